"""The city's timetable, and the route that each passenger means to take through it.

Times are seconds from midnight. A *call* is one line's stop at a station, and a line's calls are numbered in a row.
Platform `2 * call` is for trains to the next call, and `2 * call + 1` for trains to the one before.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from models.calendar import DayType
from streams.offline.simulator.city import City, run_seconds
from streams.offline.simulator.trips import HOUR_S, SimulatedTrips

_DAYS_OFF = ((5, 480), (9, 360), (20, 480))
# From each hour on, the seconds between trains as they leave their first station.
HEADWAYS: dict[DayType, tuple[tuple[float, int], ...]] = {
    "workday": ((5, 360), (7, 180), (9.5, 300), (17, 180), (20, 360)),
    "weekend": _DAYS_OFF,
    "holiday": _DAYS_OFF,
}
LAST_TRAIN_H = 24.5
GATE_WALK_S, CHANGE_WALK_S, DISLIKE_OF_A_CHANGE_S = 75, 150, 240  # means
LINE_TASTE, SECTION_TASTE = 0.1, 0.2  # standard deviations of the logarithm of a ride's felt time
ARRIVED, NO_PATH = -1, -2  # in place of a platform, these end a route

Section = tuple[int, int, int]  # line, from and to, as the city numbers them


class Closure(NamedTuple):
    """No train leaves either of two neighbouring stations for the other. The rest of the line runs as usual."""

    first: int
    second: int
    start_s: float = 0
    end_s: float = np.inf


class Service(NamedTuple):
    """The lines, their timetable and their closures."""

    station: np.ndarray  # [call]
    line: np.ndarray  # [call]
    calls_at: np.ndarray  # [station, some]: its calls, then -1
    trains_s: np.ndarray  # [train]: each leaves a platform `offset_s` after this
    offset_s: np.ndarray  # [platform]
    onward_s: np.ndarray  # [platform]: to the next call; infinite at the end of the line
    closed: np.ndarray  # [closure, platform]
    closed_s: np.ndarray  # [closure, start and end]


class Passengers(NamedTuple):
    """A day's passengers in order of entry, each with a pace and a route of their own."""

    service: Service
    origin: np.ndarray
    destination: np.ndarray
    entry_s: np.ndarray
    pace: np.ndarray  # times the mean walks
    first_leg: np.ndarray  # an index into `legs`
    legs: np.ndarray  # [leg, the platform to board at and the one to get off at]


def choose_routes(
    city: City, trips: SimulatedTrips, day_type: DayType, midnight_s: int, closures: Sequence[Closure] = ()
) -> Passengers:
    """Each passenger takes the route that feels quickest to them, of those that they would find open.

    They expect room on every train. This is the slow part of a run, and one result serves any number of runs.
    """
    service, rng = _service(city, day_type, closures), np.random.default_rng([city.seed, 3])
    _, origin, destination, entry_s, _ = trips.columns[:, trips.columns[3].argsort(kind="stable")]
    people = origin.copy(), destination.copy(), (entry_s - midnight_s).astype(float)
    pace = rng.gamma(16, 1 / 16, len(origin))
    return Passengers(service, *people, pace, *_choose_all(service, *people, pace, rng))


def platforms(city: City) -> list[Section]:
    """The section that leaves each platform. At the end of the line it leads to -1."""
    return [
        (line, station, to)
        for line, route in enumerate(city.lines)
        for station, after, before in zip(route, [*route[1:], -1], [-1, *route[:-1]], strict=True)
        for to in (after, before)
    ]


def _service(city: City, day_type: DayType, closures: Sequence[Closure]) -> Service:
    hours, headways_s = zip(*HEADWAYS[day_type], strict=True)
    spans = zip(hours, (*hours[1:], LAST_TRAIN_H), headways_s, strict=True)
    trains_s = np.concatenate([np.arange(start * HOUR_S, end * HOUR_S, gap) for start, end, gap in spans])
    offset_s, onward_s = [], []
    for line, route in enumerate(city.lines):
        run_s = run_seconds(city.position_km, route)
        along_s = np.concatenate([[0], run_s.cumsum()])
        offset_s.append(
            np.column_stack([along_s, along_s[-1] - along_s]) + (37 * line + np.array([0, 71])) % 180
        )
        onward_s.append(np.column_stack([[*run_s, np.inf], [np.inf, *run_s]]))
    station = np.concatenate(city.lines)
    calls_at = np.full((len(city.stations), np.bincount(station).max()), -1)
    for call, at in enumerate(station):
        calls_at[at, calls_at[at].argmin()] = call
    ends = [{first, second} for _, first, second in platforms(city)]
    closed = np.array([[pair == {one.first, one.second} for pair in ends] for one in closures], bool)
    return Service(
        station,
        np.repeat(np.arange(len(city.lines)), list(map(len, city.lines))),
        calls_at,
        trains_s.astype(float),
        np.concatenate(offset_s).ravel(),
        np.concatenate(onward_s).ravel(),
        closed.reshape(-1, len(ends)),
        np.array([(one.start_s, one.end_s) for one in closures], float).reshape(-1, 2),
    )


@njit(cache=True)
def _choose_all(
    service: Service,
    origin: np.ndarray,
    destination: np.ndarray,
    entry_s: np.ndarray,
    pace: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    first_leg, legs = np.zeros(len(origin), np.int64), [(ARRIVED, 0)]
    for n in range(len(origin)):
        first_leg[n] = len(legs)
        on_platform_s = entry_s[n] + pace[n] * GATE_WALK_S
        legs.extend(open_route(service, origin[n], destination[n], on_platform_s, pace[n], rng))
    return first_leg, np.array(legs)


@njit(cache=True)
def next_platform(platform: int) -> int:
    """Where a train from this platform calls next."""
    return platform - 2 if platform % 2 else platform + 2


@njit(cache=True)
def closure_at(service: Service, platform: int, now_s: float) -> int:
    """A closure that keeps trains from leaving the platform now, or -1."""
    for closure in range(len(service.closed)):
        if (
            service.closed[closure, platform]
            and service.closed_s[closure, 0] <= now_s < service.closed_s[closure, 1]
        ):
            return closure
    return -1


@njit(cache=True)
def open_route(
    service: Service, origin: int, destination: int, now_s: float, pace: float, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """One person's legs, from a platform now, avoiding each closure that they would meet by the timetable."""
    train = min(max(int(np.searchsorted(service.trains_s, now_s)), 1), len(service.trains_s) - 1)
    wait_s = (service.trains_s[train] - service.trains_s[train - 1]) / 2
    change_s = pace * CHANGE_WALK_S + wait_s + rng.gamma(3, DISLIKE_OF_A_CHANGE_S / 3)
    onward_s = service.onward_s
    while True:
        legs = _quickest(service, onward_s, origin, destination, change_s, rng)
        closure = _first_closure_met(service, legs, now_s, pace)
        if closure < 0:
            return legs
        onward_s = np.where(service.closed[closure], np.inf, onward_s)


@njit(cache=True)
def _first_closure_met(service: Service, legs: list[tuple[int, int]], now_s: float, pace: float) -> int:
    for leg in range(len(legs) - 1):
        platform, last = legs[leg]
        train = int(np.searchsorted(service.trains_s, now_s - service.offset_s[platform]))
        train_s = service.trains_s[min(train, len(service.trains_s) - 1)]
        while platform != last:
            closure = closure_at(service, platform, train_s + service.offset_s[platform])
            if closure >= 0:
                return closure
            platform = next_platform(platform)
        now_s = train_s + service.offset_s[last] + pace * CHANGE_WALK_S
    return -1


@njit(cache=True)
def _quickest(
    service: Service,
    onward_s: np.ndarray,
    origin: int,
    destination: int,
    change_s: float,
    rng: np.random.Generator,
) -> list[tuple[int, int]]:
    """Dijkstra's algorithm over the calls, with times as one person feels them."""
    taste = np.exp(rng.normal(0, LINE_TASTE, service.line[-1] + 1))
    before = np.full(len(service.line), -2)
    heap = [(0.0, call, -1) for call in service.calls_at[origin] if call >= 0]
    while heap:
        felt_s, call, last = heapq.heappop(heap)
        if before[call] > -2:
            continue
        before[call] = last
        if service.station[call] == destination:
            return _legs(service.line, before, call)
        for platform in range(2 * call, 2 * call + 2):
            if onward_s[platform] < np.inf and before[next_platform(platform) // 2] == -2:
                ride_s = onward_s[platform] * taste[service.line[call]] * rng.lognormal(0, SECTION_TASTE)
                heapq.heappush(heap, (felt_s + ride_s, next_platform(platform) // 2, call))
        for other in service.calls_at[service.station[call]]:
            if other >= 0 and before[other] == -2:
                heapq.heappush(heap, (felt_s + change_s, other, call))
    return [(NO_PATH, 0)]


@njit(cache=True)
def _legs(line: np.ndarray, before: np.ndarray, call: int) -> list[tuple[int, int]]:
    """The rides that lead to a call, given the call before each."""
    legs = [(ARRIVED, 0)]
    while call >= 0:
        last = call
        while before[call] >= 0 and line[before[call]] == line[last]:
            call = before[call]
        if call != last:
            way = int(last < call)
            legs.append((2 * call + way, 2 * last + way))
        call = before[call]
    legs.reverse()
    return legs
