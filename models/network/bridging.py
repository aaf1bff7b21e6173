"""The people whom a closure strands, and the buses that would carry them across it."""

from dataclasses import dataclass

import numpy as np

from models.network.loading import Loading
from models.network.rows import in_windows
from models.network.service import SectionClosure

BUSIEST_MINUTES = 30


@dataclass(frozen=True, eq=False)
class Gap:
    """What one closure does to those who cannot go round it."""

    put_off: np.ndarray  # [station]: people who get no further
    buses_per_hour: int  # each way, for the busier direction in its busiest half hour


def gap_of(loading: Loading, closure: SectionClosure, bus_capacity: int, since: int = 0) -> Gap:
    """Counts from the closure's start, or the minute `since` if that is later, to the end of the loading."""
    graph, columns = loading.assignment.graph, loading.service.columns(max(closure.start, since), closure.end)
    put_off = loading.put_off[:, columns] * np.isin(np.arange(len(graph.start)), closure.sections)[:, None]
    # A bus takes on people at each closed station in turn.
    on_buses, length = put_off.copy(), min(BUSIEST_MINUTES, put_off.shape[1])
    for section in graph.running_order[np.isin(graph.running_order, closure.sections)]:
        moves = np.arange(*graph.first_move[section : section + 2])
        on_buses[section] += on_buses[graph.source[moves[~graph.is_change[moves]]]].sum(0)
    an_hour = in_windows(on_buses[closure.sections], length).max() * 60 / length if length else 0
    return Gap(loading.at_stations(put_off.sum(1)), int(np.ceil(an_hour / bus_capacity - 1e-3)))
