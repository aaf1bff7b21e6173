"""The city's trains, and who is on each: the truth for section loads and platform queues.

It shares nothing with `models.network`. Each passenger walks at their own pace, joins the back of a platform's
queue, and boards the first train that has room for them. Those on board keep their place, and those who change trains
queue again. Whoever meets a closure after all finds a new route from there, or is stranded there.

    passengers = choose_routes(city, trips, "workday", midnight_s, [Closure(3, 4, 8 * 3600, 9 * 3600)])
    plain = ride_trains(city, passengers, capacity=900)
    limited = ride_trains(city, passengers, 900, [EntryLimit(7, 8 * 3600, 9 * 3600, 400)])

Times are seconds from midnight. Stations and lines are numbered as in the city.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from streams.offline.simulator.city import City
from streams.offline.simulator.passengers import (
    ARRIVED,
    CHANGE_WALK_S,
    GATE_WALK_S,
    NO_PATH,
    Passengers,
    Section,
    closure_at,
    open_route,
    platforms,
)

MINUTES = 30 * 60


class EntryLimit(NamedTuple):
    """The gates let people in at an even rate, in order of arrival. When it ends, all who are held go in at once."""

    station: int
    start_s: float
    end_s: float
    people_per_5_minutes: float


class ExtraTrain(NamedTuple):
    """It comes empty to the start of a section, leaves at `leaves_s`, and runs to the end of the line."""

    section: Section
    leaves_s: float


@dataclass(frozen=True)
class Riders:
    """What happened in each minute from midnight. A platform goes by the section that leaves it.

    Every passenger is `carried`, `stranded` or `still_waiting`.
    """

    on_section: dict[Section, np.ndarray]  # on the trains that leave
    waiting: dict[Section, np.ndarray]  # the mean on the platform, and so its person-minutes
    most_waiting: dict[Section, np.ndarray]  # the most on the platform at once
    left_behind: dict[Section, np.ndarray]  # on the platform as each train leaves
    changing: np.ndarray  # [station, minute]: boarding after a change
    passing: np.ndarray  # [station, minute]: entering, leaving or changing
    held_outside: np.ndarray  # [station, minute]: the mean outside the gates, and so their person-minutes
    stranded: np.ndarray  # [station, minute]: found to have no path, at their origin or on the way
    carried: int
    still_waiting: int  # after the last train
    in_s: np.ndarray  # [passenger]: when they tapped in; infinite if they never did
    out_s: np.ndarray  # and out, at their destination

    def platform_minutes(self) -> float:
        return float(sum(people.sum() for people in self.waiting.values()))

    def outside_minutes(self) -> float:
        return float(self.held_outside.sum())


class _Tally(NamedTuple):
    """[platform, minute], for `Riders`."""

    riding: np.ndarray
    waiting: np.ndarray
    most_waiting: np.ndarray
    left_behind: np.ndarray
    changing: np.ndarray
    leaving: np.ndarray
    stranded: np.ndarray


def ride_trains(
    city: City,
    passengers: Passengers,
    capacity: float | Sequence[float] = np.inf,
    entry_limits: Sequence[EntryLimit] = (),
    extra_trains: Sequence[ExtraTrain] = (),
) -> Riders:
    """Run the day. `capacity` is people on one train, for all lines or for each."""
    sections, service = platforms(city), passengers.service
    held_outside, passing, stranded = np.zeros((3, len(city.stations), MINUTES))
    routed = passengers.legs[passengers.first_leg, 0] != NO_PATH
    inside_s = _let_in(passengers, routed, np.array(entry_limits, float).reshape(-1, 4), held_outside)
    minute = np.minimum(inside_s / 60, MINUTES - 1).astype(int)
    np.add.at(passing, (passengers.origin, minute), routed & np.isfinite(inside_s))
    np.add.at(stranded, (passengers.origin, minute), ~routed)

    tally = _Tally(*np.zeros((len(_Tally._fields), len(sections), MINUTES)))
    room = np.floor(np.broadcast_to(capacity, len(city.lines))[service.line.repeat(2)]).astype(float)
    stops = _stops(passengers, [(sections.index(train.section), train.leaves_s) for train in extra_trains])
    out_s = _ride_all(passengers, inside_s, *stops, room, np.random.default_rng([city.seed, 4]), tally)

    def by_section(people: np.ndarray) -> dict[Section, np.ndarray]:
        return {section: own for section, own in zip(sections, people, strict=True) if section[2] >= 0}

    def by_station(people: np.ndarray) -> np.ndarray:
        return (service.station.repeat(2) == np.arange(len(city.stations))[:, None]) @ people

    stranded += by_station(tally.stranded)
    return Riders(
        by_section(tally.riding),
        by_section(tally.waiting),
        by_section(np.maximum(tally.most_waiting, tally.waiting)),
        by_section(tally.left_behind),
        by_station(tally.changing),
        passing + by_station(tally.changing + tally.leaving),
        held_outside,
        stranded,
        int(np.isfinite(out_s).sum()),
        int(tally.waiting[:, -1].sum().round() + held_outside[:, -1].sum().round()),
        inside_s,
        out_s,
    )


def _stops(
    passengers: Passengers, extra: list[tuple[int, float]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The time, train and platform of every stop, in order of time."""
    service = passengers.service
    offset_s, platform = service.offset_s, np.arange(len(service.offset_s))
    direction = 2 * service.line.repeat(2) + platform % 2
    runs = [(direction == one, train_s) for one in np.unique(direction) for train_s in service.trains_s]
    for first, leaves_s in extra:
        runs.append(
            ((direction == direction[first]) & (offset_s >= offset_s[first]), leaves_s - offset_s[first])
        )
    calls, start_s = map(np.array, zip(*runs, strict=True))
    train, platform = np.nonzero(calls)
    time_s = start_s[train] + offset_s[platform]
    order = time_s.argsort(kind="stable")
    return time_s[order], train[order], platform[order]


@njit(cache=True)
def _minute(time_s: float) -> int:
    return int(min(time_s / 60, MINUTES - 1))


@njit(cache=True)
def _add_stay(person_minutes: np.ndarray, start_s: float, end_s: float) -> None:
    for minute in range(_minute(start_s), _minute(end_s) + 1):
        person_minutes[minute] += max(min(end_s / 60, minute + 1) - max(start_s / 60, minute), 0)


@njit(cache=True)
def _let_in(passengers: Passengers, routed: np.ndarray, limits: np.ndarray, held: np.ndarray) -> np.ndarray:
    """When each passenger gets through the gates. Where limits overlap, the lowest holds."""
    inside_s, last_s = passengers.entry_s.copy(), np.full(len(held), -1e9)
    for person in np.flatnonzero(routed):
        station = passengers.origin[person]
        now_s = max(inside_s[person], last_s[station])
        while now_s < np.inf:
            free_s = now_s
            for at, start_s, end_s, people in limits:
                if at == station and start_s <= now_s < end_s:
                    free_s = max(free_s, min(end_s, last_s[station] + 300 / people) if people else end_s)
            if free_s == now_s:
                break
            now_s = free_s
        _add_stay(held[station], inside_s[person], now_s)
        inside_s[person] = last_s[station] = now_s
    return inside_s


@njit(cache=True)
def _ride_all(
    passengers: Passengers,
    inside_s: np.ndarray,
    stop_s: np.ndarray,
    stop_train: np.ndarray,
    stop_platform: np.ndarray,
    room: np.ndarray,
    rng: np.random.Generator,
    tally: _Tally,
) -> np.ndarray:
    """Step through the trains' stops. Returns when each passenger tapped out."""
    service, pace, leg = passengers.service, passengers.pace, passengers.first_leg.copy()
    legs = [(row[0], row[1]) for row in passengers.legs]
    # For each platform: a heap of those on their way to it, and its queue. Each is (when they reach it, who).
    coming = [[(0.0, 0)][:0] for _ in room]
    queues = [[(0.0, 0)][:0] for _ in room]
    aboard = [[0][:0] for _ in range(stop_train.max() + 1)]
    out_s = np.full(len(leg), np.inf)
    for person in range(len(leg)):
        platform = legs[leg[person]][0]
        if platform >= 0 and inside_s[person] < np.inf:
            heapq.heappush(coming[platform], (inside_s[person] + pace[person] * GATE_WALK_S, person))
        elif platform == ARRIVED and inside_s[person] < np.inf:
            out_s[person] = inside_s[person] + 2 * pace[person] * GATE_WALK_S
            tally.leaving[2 * service.calls_at[passengers.origin[person], 0], _minute(out_s[person])] += 1

    for stop in range(len(stop_s)):
        now_s, train, platform = stop_s[stop], stop_train[stop], stop_platform[stop]
        queue, minute = queues[platform], _minute(now_s)
        while coming[platform] and coming[platform][0][0] <= now_s:
            queue.append(heapq.heappop(coming[platform]))
            tally.most_waiting[platform, _minute(queue[-1][0])] = max(
                tally.most_waiting[platform, _minute(queue[-1][0])], len(queue)
            )
        tally.most_waiting[platform, minute] = max(tally.most_waiting[platform, minute], len(queue))

        off = [person for person in aboard[train] if legs[leg[person]][1] == platform]
        riders = [person for person in aboard[train] if legs[leg[person]][1] != platform]
        for person in off:
            leg[person] += 1
        closed = closure_at(service, platform, now_s) >= 0
        served = len(queue) if closed else int(min(len(queue), room[platform] - len(riders)))
        for since_s, person in queue[:served]:
            _add_stay(tally.waiting[platform], since_s, now_s)
            tally.changing[platform, minute] += not closed and leg[person] != passengers.first_leg[person]
            riders.append(person)
        del queue[:served]
        if closed:
            station = service.station[platform // 2]
            for person in riders:
                leg[person] = len(legs)
                legs.extend(
                    open_route(service, station, passengers.destination[person], now_s, pace[person], rng)
                )
            off.extend(riders)
            riders.clear()
        aboard[train] = riders
        tally.riding[platform, minute] += len(riders)
        tally.left_behind[platform, minute] += len(queue)

        for person in off:
            onward = legs[leg[person]][0]
            if onward == ARRIVED:
                out_s[person] = now_s + pace[person] * GATE_WALK_S
                tally.leaving[platform, _minute(out_s[person])] += 1
            elif onward == NO_PATH:
                tally.stranded[platform, minute] += 1
            else:
                heapq.heappush(coming[onward], (now_s + pace[person] * CHANGE_WALK_S, person))

    for platform in range(len(room)):
        for since_s, _ in queues[platform] + coming[platform]:
            _add_stay(tally.waiting[platform], since_s, np.inf)
    return out_s
