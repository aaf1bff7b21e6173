"""The people whom a closure strands, and the buses that would carry them across it."""

from dataclasses import dataclass

import numpy as np

from models.network.loading import Loading
from models.network.network import Network
from models.network.rows import in_windows
from models.network.service import SectionClosure

BUSIEST_MINUTES = 30
LISTED_STATIONS = 10


@dataclass(frozen=True, eq=False)
class Stranded:
    """What one closure does to those who cannot go round it."""

    put_off: np.ndarray  # [station]: people who get no further
    origins: np.ndarray  # [station]: the same people, by where they entered
    buses_per_hour: int  # each way, for the busier direction in its busiest half hour

    def main_stations(self, network: Network) -> dict[str, int]:
        """Where the most people are put off, and how many."""
        most = np.argsort(-self.put_off, kind="stable")[:LISTED_STATIONS]
        return {network.stations[at]: people for at in most if (people := round(self.put_off[at]))}


def stranded_by(loading: Loading, closure: SectionClosure, bus_capacity: int, since: int = 0) -> Stranded:
    """Counts from the closure's start, or the minute `since` if that is later, to the end of the loading."""
    graph, columns = loading.assignment.graph, loading.service.columns(max(closure.start, since), closure.end)
    put_off = loading.put_off[:, columns] * np.isin(np.arange(len(graph.start)), closure.sections)[:, None]
    # A bus takes on people at each closed station in turn.
    on_buses, length = put_off.copy(), min(BUSIEST_MINUTES, put_off.shape[1])
    for section in graph.running_order[np.isin(graph.running_order, closure.sections)]:
        moves = np.arange(*graph.first_move[section : section + 2])
        on_buses[section] += on_buses[graph.source[moves[~graph.is_change[moves]]]].sum(0)
    an_hour = in_windows(on_buses[closure.sections], length).max() * 60 / length if length else 0
    by_origin = (
        people for section, people in loading.put_off_by_origin.items() if section in closure.sections
    )
    origins = sum((people[:, columns].sum(1) for people in by_origin), np.zeros(len(loading.let_in)))
    return Stranded(loading.at_stations(put_off.sum(1)), origins, int(np.ceil(an_hour / bus_capacity - 1e-3)))
