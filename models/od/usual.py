"""Where each origin's passengers usually go at each time of day, from the like days before."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from models.calendar import Calendar
from models.forecast.series import DAY_MINUTES, median_of_days

Day: TypeAlias = csr_array  # trips as [slot of entry, origin * stations + destination]

LIKE_DAYS, MEDIAN_DAYS = 15, 5
HALF_LIFE_DAYS, SAME_WEEKDAY_WEIGHT = 10, 1.5
CROWDED = 1.5  # times its median, past which an origin's slot says less and less about ordinary days
# Ever narrower windows of the day, in minutes, each with the trips at which it outweighs the wider one.
WINDOWS = ((90, 10.0), (30, 10.0), (5, 50.0))
ECHO_MINUTES = 45
# How much of one day's departure from the usual comes back: by pair at this time of day, by destination
# at this time of day, and by pair over the whole day.
LAST_DAY_ECHO, LAST_WEEK_ECHO = (0.05, 0.15, 0.17), (0.24, 0.7, 0.0)
ECHO_DOUBT = (70.0, 300.0, 50.0)


def like_days(day: date, known: Iterable[date], calendar: Calendar) -> list[date]:
    """Newest first. With none of its own type, a day borrows the days off, or else any."""
    past, own = sorted((one for one in known if one < day), reverse=True), calendar.day_type(day)
    alike = [one for one in past if calendar.day_type(one) == own]
    days_off = [one for one in past if not calendar.is_workday(one)]
    return (alike or days_off or past)[:LIKE_DAYS]


def as_shares(trips: np.ndarray) -> np.ndarray:
    """Each origin's row scaled to a sum of 1."""
    return trips / np.maximum(trips.sum(-1, keepdims=True), np.float32(1e-20))


def ratio(seen: np.ndarray, expected: np.ndarray, doubt: float) -> np.ndarray:
    """Near 1 until more than `doubt` trips have been seen or expected."""
    return (seen + doubt) / (expected + doubt)


class Usual:
    """`read` is called for one day at a time, since a large network's days do not fit in memory together."""

    def __init__(
        self,
        day: date,
        past: list[date],
        read: Callable[[date], Day],
        calendar: Calendar,
        stations: int,
        slot_minutes: int,
    ) -> None:
        self.stations, self.slot_minutes, self.slots = stations, slot_minutes, DAY_MINUTES // slot_minutes
        typical = np.full((self.slots, stations), np.nan, np.float32)
        if past:
            typical = median_of_days(np.array([self._entries_of(read(one)) for one in past[:MEDIAN_DAYS]]))
        # [slot, origin]; NaN where no like day says. Unlike days lend their shares, but not their level.
        borrowed = bool(past) and calendar.day_type(past[0]) != calendar.day_type(day)
        self.entries = np.full_like(typical, np.nan) if borrowed else typical

        self._trips: np.ndarray = np.zeros((self.slots, stations**2), np.float32)
        echoes = []
        for one in past:
            trips, age = self._without_crowds(read(one), typical), (past[0] - one).days
            same_weekday = one.weekday() == day.weekday()
            weight = 0.5 ** (age / HALF_LIFE_DAYS) * (SAME_WEEKDAY_WEIGHT if same_weekday else 1)
            for slot, (start, end) in enumerate(zip(trips.indptr, trips.indptr[1:], strict=False)):
                self._trips[slot, trips.indices[start:end]] += np.float32(weight) * trips.data[start:end]
            if one == past[0]:
                echoes.append((trips, LAST_DAY_ECHO))
            if (day - one).days == 7:
                echoes.append((trips, LAST_WEEK_ECHO))

        by_pair = self._trips.sum(0).reshape(stations, stations)
        self.known = by_pair.any(0) | by_pair.any(1)
        self._all_day = as_shares(by_pair + 0.1 * stations * as_shares(by_pair.sum(0) + 1))
        self._echoes = [(trips, weights[:2]) for trips, weights in echoes]
        self._all_day_echo = np.ones_like(self._all_day)
        for trips, weights in echoes:
            seen = trips.sum(0).reshape(stations, stations)
            self._all_day_echo *= ratio(seen, _like(seen, self._all_day), ECHO_DOUBT[2]) ** weights[2]

    def shares(self, slot: int) -> np.ndarray:
        """[origin, destination]"""
        shares = self._all_day
        for minutes, doubt in WINDOWS:
            seen = self._around(self._trips, slot, minutes)
            shares = as_shares(shares * ratio(seen.sum(0), _like(seen, shares).sum(0), doubt))
            shares = as_shares(shares * ratio(seen, _like(seen, shares), doubt))
        echoed = shares * self._all_day_echo
        around = as_shares(self._around(self._trips, slot, ECHO_MINUTES))
        for trips, (by_pair, by_destination) in self._echoes:
            seen = self._around(trips, slot, ECHO_MINUTES)
            expected = _like(seen, around)
            echoed *= ratio(seen, expected, ECHO_DOUBT[0]) ** by_pair
            echoed *= ratio(seen.sum(0), expected.sum(0), ECHO_DOUBT[1]) ** by_destination
        return as_shares(echoed)

    def _around(self, trips: Day | np.ndarray, slot: int, minutes: int) -> np.ndarray:
        """The trips near a slot, under a bell curve that `minutes` is the standard deviation of."""
        reach = 2 * minutes // self.slot_minutes
        start, end = max(slot - reach, 0), min(slot + reach + 1, self.slots)
        weights = np.exp(-0.5 * ((np.arange(start, end) - slot) * self.slot_minutes / minutes) ** 2)
        return (weights.astype(np.float32) @ trips[start:end]).reshape(self.stations, self.stations)

    def _entries_of(self, trips: Day) -> np.ndarray:
        """A slot with no trips anywhere, or an origin with none all day, is missing rather than zero."""
        shape = (self.slots, self.stations)
        by_origin = csr_array((trips.data, trips.indices // self.stations, trips.indptr), shape).toarray()
        return np.where(by_origin.any(0) & by_origin.any(1, keepdims=True), by_origin, np.float32(np.nan))

    def _without_crowds(self, trips: Day, typical: np.ndarray) -> Day:
        ordinary = CROWDED * typical + 4 * np.sqrt(typical + 4)
        say = np.fmin(ordinary / np.maximum(self._entries_of(trips), 1), 1) ** 3
        slots = np.arange(self.slots, dtype=np.int32).repeat(np.diff(trips.indptr))
        damped = trips.data * say[slots, trips.indices // self.stations].astype(np.float32)
        return csr_array((damped, trips.indices, trips.indptr), trips.shape)


def _like(seen: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """As many trips from each origin as were seen, but divided by `shares`."""
    return seen.sum(1, keepdims=True) * shares
