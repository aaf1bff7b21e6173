"""People boarding trains that have only so many places, minute by minute.

Trains fill in running order. Those on board keep their place, and the rest board first come, first served,
whether they came from the gates or from another train. People are a fluid, told apart only by destination.
When each train comes is not known, so a minute has its share of the trains, and each person's first train
comes at any moment within a headway.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from models.network.paths import Graph
from models.network.queues import NOBODY, empty_queues, join, serve


class Routes(NamedTuple):
    """The `Paths` for each set of closed sections, stacked."""

    in_force: np.ndarray  # [minute]: which set
    boarding: np.ndarray  # [set, section, destination]
    onward: np.ndarray  # [set, move, destination]
    has_path: np.ndarray  # [set, station, destination]


class Trains(NamedTuple):
    """What runs, as [minute, section]."""

    places: np.ndarray  # may be infinite
    headway: np.ndarray  # minutes; 0 where none run
    closed: np.ndarray
    turn_short: np.ndarray  # fewer trains go on than arrive, so not everyone on board may be able to stay


class Tally(NamedTuple):
    """People, as [minute, section]. A section's platform is at its start."""

    carried: np.ndarray
    boarded: np.ndarray
    changed: np.ndarray  # came to the platform from another train
    arrived: np.ndarray  # of those carried, bound for its end
    put_off: np.ndarray  # came to it while it was closed, and had no other path
    on_platform: np.ndarray  # at the end of the minute
    refused: np.ndarray  # of those on the platform, the ones whose first train has gone
    first_train: np.ndarray  # the people whose first train came


@njit(cache=True, fastmath={"reassoc", "contract", "nsz"})
def board(
    graph: Graph,
    routes: Routes,
    trains: Trains,
    trips: np.ndarray,
    slot_totals: np.ndarray,
    from_gates: np.ndarray,
    tally: Tally,
) -> None:
    """Fills in `tally`. `from_gates[minute, station]` reach the platforms, in the order of `trips`' slots."""
    (minutes, sections), stations = tally.carried.shape, from_gates.shape[1]
    # Each section keeps its departures for as long as its slowest move takes.
    depth = np.ones(sections, np.int64)
    for move, source in enumerate(graph.source):
        depth[source] = max(depth[source], graph.lag[move] + 1)
    first_row = depth.cumsum() - depth
    departed = np.empty((depth.sum(), stations), np.float32)
    platforms, coming = empty_queues(sections, stations), np.empty(stations, np.float32)
    entering, turned = np.zeros((2, stations, stations), np.float32)
    anyone, any_turned = np.zeros((2, stations), np.bool_)
    slot, let_in = np.zeros(stations, np.int64), np.zeros(stations)
    came, gone = np.zeros((2, sections))  # so far
    due = np.zeros(
        (minutes + 1, sections)
    )  # those who had come by the start of each minute, while trains ran
    had_train = np.zeros(sections)

    for minute in range(minutes):
        now = routes.in_force[minute]
        for station in range(stations):
            if anyone[station]:
                entering[station] = 0
            anyone[station] = any_turned[station] or from_gates[minute, station] > 0
            _let_in(trips, slot_totals, slot, let_in, station, from_gates[minute, station], entering)
            if any_turned[station]:
                entering[station] += turned[station]
                turned[station], any_turned[station] = 0, False

        for section in graph.running_order:
            start, aboard = graph.start[section], departed[first_row[section] + minute % depth[section]]
            staying = changing = entered = np.float32(0)
            for destination in range(stations):
                aboard[destination] = 0
                coming[destination] = (
                    entering[start, destination] * routes.boarding[now, section, destination]
                )
                entered += coming[destination]
            for move in range(graph.first_move[section], graph.first_move[section + 1]):
                source, then = graph.source[move], minute - graph.lag[move]
                if then >= 0 and tally.carried[then, source] > 0:
                    riders = departed[first_row[source] + then % depth[source]]
                    shares = routes.onward[routes.in_force[then], move]
                    if graph.is_change[move]:
                        changing += _add_shares(riders, shares, coming)
                    else:
                        staying += _add_shares(riders, shares, aboard)

            places, on_board, joining = (
                trains.places[minute, section],
                float(staying),
                float(entered + changing),
            )
            if trains.turn_short[minute, section] and on_board > places:
                coming += aboard * np.float32(1 - places / on_board)
                aboard *= np.float32(places / on_board)
                on_board, joining = places, joining + on_board - places
            if joining > 0:
                join(platforms, section, coming, joining)
                came[section] += joining
            tally.changed[minute, section] = changing

            if trains.closed[minute, section]:
                serve(platforms, section, np.inf, aboard)
                gone[section] = had_train[section] = came[section]
                due[minute + 1, section] = came[section]
                for destination in range(stations):
                    if routes.has_path[now, start, destination]:
                        turned[start, destination] += aboard[destination]
                    else:
                        tally.put_off[minute, section] += aboard[destination]
                any_turned[start] = True
                continue

            headway, before = trains.headway[minute, section], had_train[section]
            due[minute + 1, section] = came[section] if headway else due[minute, section]
            if headway:
                had_train[section] = max(before, _trailing_mean(due, section, minute + 1, headway))
            boarding = max(min(had_train[section] - gone[section], places - on_board), 0)
            serve(platforms, section, boarding, aboard)
            gone[section] += boarding
            refused = had_train[section] - gone[section]
            tally.carried[minute, section], tally.boarded[minute, section] = on_board + boarding, boarding
            tally.arrived[minute, section] = aboard[graph.end[section]]
            tally.on_platform[minute, section] = max(came[section] - gone[section], 0)
            tally.refused[minute, section] = refused if refused > NOBODY else 0
            tally.first_train[minute, section] = had_train[section] - before


@njit(cache=True, fastmath=True, inline="always")
def _add_shares(people: np.ndarray, shares: np.ndarray, into: np.ndarray) -> np.float32:
    total = np.float32(0)
    for destination in range(len(into)):
        some = people[destination] * shares[destination]
        into[destination] += some
        total += some
    return total


@njit(cache=True, fastmath=True, inline="always")
def _let_in(
    trips: np.ndarray,
    totals: np.ndarray,
    slot: np.ndarray,
    let_in: np.ndarray,
    station: int,
    people: float,
    entering: np.ndarray,
) -> None:
    """Adds the station's next `people` to `entering`. It has reached `slot`, and `let_in` so many of that."""
    while people > 0 and slot[station] < len(trips):
        at, total = slot[station], totals[slot[station], station]
        taken = min(people, total - let_in[station])
        if taken > 0:
            share = np.float32(taken / total)
            for destination in range(trips.shape[2]):
                entering[station, destination] += share * trips[at, station, destination]
        if taken < people:
            slot[station], let_in[station] = at + 1, 0
        else:
            let_in[station] += taken
        people -= taken


@njit(cache=True, inline="always")
def _trailing_mean(so_far: np.ndarray, column: int, row: int, minutes: float) -> float:
    """Of a running total that grows evenly within each minute, over the `minutes` that end at `row`."""
    area, left = 0.0, minutes
    while left > 0 and row > 0:
        part, later, earlier = min(left, 1.0), so_far[row, column], so_far[row - 1, column]
        area += part * (later - (later - earlier) * part / 2)
        left, row = left - part, row - 1
    return area / minutes
