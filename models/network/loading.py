"""Trips laid along their paths and through time.

The work grows with origins × sections, not with pairs of stations: an origin's trips are summed backwards
along its paths, and reach each section after one lag whatever their destination.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from models.network.paths import Graph, Paths


class Demand(NamedTuple):
    """Trips between places, which may be numbered unlike the stations. A slot is a whole number of steps."""

    trips: np.ndarray  # float32 [slot, place, place]
    station_of: np.ndarray  # [place]; -1 for a place that is no station
    timing: np.ndarray  # float32 [place, step]: the share of its slot's trips that enter in each step
    step_s: float


class Flows(NamedTuple):
    """People in each step, from `first_step` of the demand on."""

    first_step: int
    riding: np.ndarray  # [section, step], as the train leaves the section's start
    changing: np.ndarray  # [station, step], as the next train leaves
    leaving: np.ndarray  # [station, step]
    entering: np.ndarray  # [station, step]
    stranded: np.ndarray  # [station, step]: those entering who have no path
    unplaced: np.ndarray  # [1, step]: those entering whose origin or destination is no station

    @classmethod
    def none(cls, first_step: int, steps: int, sections: int, stations: int) -> "Flows":
        return cls(first_step, *(np.zeros((rows, steps)) for rows in (sections, *[stations] * 4, 1)))


@njit(cache=True)
def load(
    graph: Graph,
    paths: Paths,
    places: np.ndarray,
    rows: np.ndarray,
    demand: Demand,
    walk_s: float,
    flows: Flows,
) -> None:
    """Adds the trips from `places` to `flows`. `rows` are theirs in `paths`."""
    slots, stations = len(demand.trips), len(flows.leaving)
    bound_for = np.empty((stations + 1, slots), np.float32)  # -1, the last, is for places that are no station
    riding = np.empty((len(graph.start), slots), np.float32)
    for n, place in enumerate(places):
        origin, row, timing = demand.station_of[place], rows[n], demand.timing[place]
        bound_for[:] = 0
        for slot in range(slots):
            for destination, station in enumerate(demand.station_of):
                bound_for[station, slot] += demand.trips[slot, place, destination]
        everyone, now = bound_for.sum(0), -float(flows.first_step)
        _spread(everyone if origin < 0 else bound_for[-1], timing, now, 1.0, flows.unplaced[0])
        if origin < 0:
            continue
        _spread(everyone, timing, now, 1.0, flows.entering[origin])
        for station in range(stations):
            lag = now + (walk_s + (0 if station == origin else paths.arrives_s[row, station])) / demand.step_s
            if lag < np.inf:
                _spread(bound_for[station], timing, lag, 1.0, flows.leaving[station])
            else:
                _spread(bound_for[station], timing, now, 1.0, flows.stranded[origin])

        _sum_backwards(graph, paths, row, bound_for, riding)
        for section in range(len(riding)):
            lag, changed = (
                now + paths.leaves_s[row, section] / demand.step_s,
                paths.changed_share[row, section],
            )
            if lag < np.inf:
                _spread(riding[section], timing, lag, 1.0, flows.riding[section])
                if changed:
                    _spread(riding[section], timing, lag, changed, flows.changing[graph.start[section]])


@njit(cache=True)
def _sum_backwards(graph: Graph, paths: Paths, row: int, bound_for: np.ndarray, riding: np.ndarray) -> None:
    for section, station in enumerate(graph.end):
        for slot in range(riding.shape[1]):
            riding[section, slot] = paths.last_share[row, section] * bound_for[station, slot]
    for step in range(paths.first_step[row + 1] - 1, paths.first_step[row] - 1, -1):
        source, target = graph.source[paths.step_move[step]], graph.target[paths.step_move[step]]
        for slot in range(riding.shape[1]):
            riding[source, slot] += paths.step_share[step] * riding[target, slot]


@njit(cache=True)
def _spread(by_slot: np.ndarray, timing: np.ndarray, lag: float, share: float, into: np.ndarray) -> None:
    """Those who enter in step `n` are added at `n + lag`, which lies between two steps of `into`."""
    whole, per_slot = int(np.floor(lag)), len(timing) // len(by_slot)
    late = lag - whole
    for slot in range(
        max(0, (-whole - 1) // per_slot), min(len(by_slot), (len(into) - whole) // per_slot + 1)
    ):
        if by_slot[slot] == 0:
            continue
        for shift in range(whole, whole + 2):
            people = by_slot[slot] * share * (late if shift > whole else 1 - late)
            for step in range(max(slot * per_slot, -shift), min((slot + 1) * per_slot, len(into) - shift)):
                # Unsigned indices cannot count from the end, so the loop needs no check for that.
                into[np.uint64(step + shift)] += people * timing[np.uint64(step)]
