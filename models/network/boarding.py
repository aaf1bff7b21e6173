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


class Entries(NamedTuple):
    """Who comes from the gates. Each station's people come in the order of the slots."""

    trips: np.ndarray  # float32 [slot, origin, destination]
    totals: np.ndarray  # [slot, origin]
    from_gates: np.ndarray  # [minute, station]: how many reach its platforms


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


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"})
def board(graph: Graph, routes: Routes, trains: Trains, entries: Entries, tally: Tally) -> None:
    """Fills in `tally`."""
    (minutes, sections), stations = tally.carried.shape, entries.trips.shape[2]
    # Each section keeps its departures for as long as its slowest move takes.
    depth = np.ones(sections, np.int64)
    for move, source in enumerate(graph.source):
        depth[source] = max(depth[source], graph.lag[move] + 1)
    first_row, departed = depth.cumsum() - depth, np.empty((depth.sum(), stations), np.float32)
    platforms, coming = empty_queues(sections, stations), np.empty(stations, np.float32)
    turned, any_turned = np.zeros((sections, stations), np.float32), np.zeros(sections, np.bool_)
    slot, of_slot = np.zeros(sections, np.int64), np.zeros(sections)  # how far its station's entries have got
    came, had_train, gone = np.zeros((3, sections))  # so far
    due = np.zeros((minutes + 1, sections))  # `came` at the start of each minute, but only while trains run

    for minute in range(minutes):
        for section in graph.running_order:
            aboard = departed[first_row[section] + minute % depth[section]]
            aboard[:], coming[:] = 0, 0
            shares, start = routes.boarding[routes.in_force[minute], section], graph.start[section]
            joining, slot[section], of_slot[section] = _enter(
                entries, minute, start, slot[section], of_slot[section], shares, coming
            )
            if any_turned[section]:
                coming += turned[section]
                joining += turned[section].sum()
                turned[section], any_turned[section] = 0, False

            on_board = 0.0
            for move in range(graph.first_move[section], graph.first_move[section + 1]):
                source, then = graph.source[move], minute - graph.lag[move]
                if then >= 0 and tally.carried[then, source] > 0:
                    riders = departed[first_row[source] + then % depth[source]]
                    shares = routes.onward[routes.in_force[then], move]
                    if graph.is_change[move]:
                        tally.changed[minute, section] += _add(riders, shares, 1, coming)
                    else:
                        on_board += _add(riders, shares, 1, aboard)
            joining += tally.changed[minute, section]

            places = trains.places[minute, section]
            if trains.turn_short[minute, section] and on_board > places:
                coming += aboard * np.float32(1 - places / on_board)
                aboard *= np.float32(places / on_board)
                on_board, joining = places, joining + on_board - places
            if joining > 0:
                join(platforms, section, coming, joining)
                came[section] += joining

            if trains.closed[minute, section]:
                serve(platforms, section, np.inf, aboard)
                gone[section] = had_train[section] = due[minute + 1, section] = came[section]
                tally.put_off[minute, section] = _turn_back(
                    graph, routes, minute, start, aboard, turned, any_turned
                )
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
def _add(people: np.ndarray, shares: np.ndarray, part: float, into: np.ndarray) -> float:
    """Adds a `part` of `people * shares` to `into`, and returns how many that is."""
    total, scale = np.float32(0), np.float32(part)
    for destination in range(len(into)):
        some = people[destination] * shares[destination] * scale
        into[destination] += some
        total += some
    return float(total)


@njit(cache=True, inline="always")
def _enter(
    entries: Entries,
    minute: int,
    station: int,
    slot: int,
    of_slot: float,
    shares: np.ndarray,
    into: np.ndarray,
) -> tuple[float, int, float]:
    """Adds a platform's `shares` of the station's next people. Returns how many, and how far the entries have got."""
    people, total = entries.from_gates[minute, station], 0.0
    while people > 0 and slot < len(entries.trips):
        in_slot = entries.totals[slot, station]
        taken = min(people, in_slot - of_slot)
        if taken > 0:
            total += _add(entries.trips[slot, station], shares, taken / in_slot, into)
        slot, of_slot = (slot + 1, 0.0) if taken < people else (slot, of_slot + taken)
        people -= taken
    return total, slot, of_slot


@njit(cache=True)
def _turn_back(
    graph: Graph,
    routes: Routes,
    minute: int,
    station: int,
    people: np.ndarray,
    turned: np.ndarray,
    any_turned: np.ndarray,
) -> float:
    """Sends those who have a path from the station to its other platforms. Returns how many have none."""
    now = routes.in_force[minute]
    going_on = people * routes.has_path[now, station]
    for section in np.flatnonzero(graph.start == station):
        any_turned[section] |= _add(going_on, routes.boarding[now, section], 1, turned[section]) > 0
    return (people - going_on).sum()


@njit(cache=True, inline="always")
def _trailing_mean(so_far: np.ndarray, column: int, row: int, minutes: float) -> float:
    """Of a running total that grows evenly within each minute, over the `minutes` that end at `row`."""
    area, left = 0.0, minutes
    while left > 0 and row > 0:
        part, later, earlier = min(left, 1.0), so_far[row, column], so_far[row - 1, column]
        area += part * (later - (later - earlier) * part / 2)
        left, row = left - part, row - 1
    return area / minutes
