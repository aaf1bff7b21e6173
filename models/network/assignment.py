"""Which sections a trip rides, whatever room the trains have."""

from functools import cached_property, lru_cache

import numpy as np
import scipy  # loads a subpackage when it is first used, which spares a start with no network
from numba import njit
from scipy.sparse import coo_array

from models.network.network import Network
from models.network.paths import Graph, Paths, RouteChoice, find_paths, graph_of

DEFAULT_WAIT_S, MAX_WAIT_S = 120, 1800
KEPT_PATHS_BYTES = 250_000_000  # for the sets of closed sections


class Assignment:
    """A network's paths. Each set of them is found once, for any number of loadings."""

    def __init__(
        self, network: Network, choice: RouteChoice | None = None, trains_per_hour: np.ndarray | None = None
    ) -> None:
        """`trains_per_hour`, as [any times, section], sets the waits. Unset: a workday's, if that is known."""
        if trains_per_hour is None and (plan := network.timetable.plan("workday")):
            trains_per_hour = plan.trains_per_hour
        self.network, self.choice = network, choice or RouteChoice()
        self.graph = graph_of(network, _waits(trains_per_hour, len(network.start)), self.choice)
        self._open = self._find_paths(np.zeros(len(network.start), bool))
        kept = max(1, KEPT_PATHS_BYTES // sum(array.nbytes for array in self._open))
        self._paths_without = lru_cache(kept)(self._detours)

    def paths(self, closed: np.ndarray | None = None) -> Paths:
        """While these sections are `closed`, people go round. Whoever cannot keeps to the usual path."""
        return self._paths_without(closed.tobytes()) if closed is not None and closed.any() else self._open

    def riders(self, trips: np.ndarray) -> np.ndarray:
        """[slot, section]: how many of `trips[slot, origin, destination]` ride it, sooner or later."""
        return _riders(self.graph, self._open, np.require(trips, np.float32, ["C", "W"]))

    def chance_of_reaching(self, section: int, closed: np.ndarray, on_foot: bool = False) -> np.ndarray:
        """[origin, destination]: the share of people who come to it, and to no `closed` section before.

        With `on_foot`, only those count who come by its platform, and not on its train.
        """
        graph = self.graph
        barred = closed[graph.source] | (on_foot & (graph.target == section) & ~graph.is_change)
        return _chance_of_reaching(graph, self.paths(closed), section, barred)

    def minutes_to(self, section: int) -> np.ndarray:
        """[station]: from its gates until a train leaves on the section, by the quickest way. 0 if there is none."""
        graph = self.graph
        after_s = scipy.sparse.csgraph.dijkstra(self._seconds_backwards, indices=section)
        seconds = np.full(len(self.network.stations), np.inf)
        np.minimum.at(seconds, graph.start, self.choice.gate_walk_s + graph.wait_s + after_s)
        return np.nan_to_num(seconds / 60, posinf=0).round().astype(np.int64)

    @cached_property
    def _seconds_backwards(self) -> "scipy.sparse.csr_array":
        graph = self.graph
        seconds = graph.cost_s - graph.is_change * self.choice.transfer_penalty_s
        return coo_array((seconds, (graph.target, graph.source)), (len(graph.start),) * 2).tocsr()

    def _detours(self, closed: bytes) -> Paths:
        graph, detours = self.graph, self._find_paths(np.frombuffer(closed, bool).copy())
        return detours._replace(
            boarding=np.where(detours.has_path[graph.start], detours.boarding, self._open.boarding),
            onward=np.where(detours.leads_there[graph.source], detours.onward, self._open.onward),
        )

    def _find_paths(self, closed: np.ndarray) -> Paths:
        return find_paths(self.graph, len(self.network.stations), closed, float(self.choice.near_equal_s))


def _waits(trains_per_hour: np.ndarray | None, sections: int) -> np.ndarray:
    """Half the mean headway while the network runs, so a section with few trains or none is shunned."""
    if trains_per_hour is None or not (running := (trains_per_hour > 0).any(1)).any():
        return np.full(sections, float(DEFAULT_WAIT_S))
    mean = np.maximum(trains_per_hour[running].mean(0, dtype=float), 1800 / MAX_WAIT_S)
    return np.nan_to_num(1800 / mean, nan=DEFAULT_WAIT_S)


@njit(cache=True, fastmath=True)
def _riders(graph: Graph, paths: Paths, trips: np.ndarray) -> np.ndarray:
    """Each sweep along the lines takes people through one more change of trains, until all have arrived."""
    totals = np.zeros((len(trips), len(graph.start)))
    for slot in range(len(trips)):
        riding, moved = np.zeros(paths.boarding.shape, np.float32), trips[slot].any()
        people = np.empty(trips.shape[2], np.float32)
        while moved:
            moved = False
            for section in graph.running_order:
                for destination in range(len(people)):
                    entering = trips[slot, graph.start[section], destination]
                    people[destination] = entering * paths.boarding[section, destination]
                for move in range(graph.first_move[section], graph.first_move[section + 1]):
                    before = riding[graph.source[move]]
                    for destination in range(len(people)):
                        people[destination] += before[destination] * paths.onward[move, destination]
                total = 0.0
                for destination in range(len(people)):
                    riding[section, destination] = people[destination]
                    total += people[destination]
                moved |= total > totals[slot, section]
                totals[slot, section] = total
    return totals


@njit(cache=True, nogil=True, fastmath=True)
def _chance_of_reaching(graph: Graph, paths: Paths, section: int, barred: np.ndarray) -> np.ndarray:
    """Passes the chance backwards along the moves that lead there, until it has come to the gates."""
    chance = np.zeros(paths.has_path.shape, np.float32)
    to_pass, has_some = np.zeros(paths.boarding.shape, np.float32), np.zeros(len(graph.start), np.bool_)
    to_pass[section], has_some[section] = 1, True
    while has_some.any():
        for target in graph.running_order[::-1]:
            if not has_some[target]:
                continue
            for move in range(graph.first_move[target], graph.first_move[target + 1]):
                source, total = graph.source[move], np.float32(0)
                for destination in range(0 if barred[move] else len(chance)):
                    some = to_pass[target, destination] * paths.onward[move, destination]
                    to_pass[source, destination] += some
                    total += some
                has_some[source] |= total > 0
            start = graph.start[target]
            for destination in range(len(chance)):
                chance[start, destination] += (
                    to_pass[target, destination] * paths.boarding[target, destination]
                )
                to_pass[target, destination] = 0
            has_some[target] = False
    return chance
