"""The ways in which two days can be alike, each as a [day, day] covariance of log passengers.

They are level, growth, week, season, make-up workdays and the run of days off around a day. Each country adds its
days off, the distance from a holiday's first and last day, and the same festival in earlier years.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import toeplitz
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from models.calendar import Calendar, Holiday
from models.daily.spring_festival import SpringFestival

YEAR = 365.25
HOLIDAY_REACH = 28  # days: the Spring Festival rush is felt this far from the festival
TRIP_DAYS = 4  # days off this near to a day shape its trips
ABROAD = 0.7  # the typical effect of another country's days off, as a share of those at home

Pattern = tuple[float, np.ndarray]
"""How far a pattern typically moves log passengers, and its covariance at a size of one."""


@dataclass(frozen=True)
class Patterns:
    """The calendar's covariance patterns. A series' covariance is their sum, weighted by variances."""

    typical_weights: np.ndarray  # [pattern]
    covariances: np.ndarray  # [pattern, day, day]

    @classmethod
    def of(cls, calendar: Calendar, first_day: date, days: int) -> "Patterns":
        dates = [first_day + timedelta(days=offset) for offset in range(-1, days + 1)]
        sizes, covariances = [], []
        for size, covariance in _all_patterns(calendar, dates):
            sizes.append(size)
            covariances.append(covariance.astype(np.float32, copy=False))
        return cls(np.square(sizes), np.stack(covariances))


def _all_patterns(calendar: Calendar, dates: list[date]) -> Iterator[Pattern]:
    """`dates` has one day to spare at each end, so that every day has a yesterday and a tomorrow."""
    festival = SpringFestival(calendar, dates[1:-1])
    yield from _rhythms(calendar, dates[1:-1], festival)
    yield 0.10, festival.aligned(_like_surroundings(calendar, dates[1:-1]))
    yield from _days_off(calendar, dates, festival)
    for country in calendar.abroad:
        yield from ((ABROAD * size, covariance) for size, covariance in _days_off(country, dates, festival))
    yield 0.30, festival.covariance()


def _rhythms(calendar: Calendar, dates: list[date], festival: SpringFestival) -> Iterator[Pattern]:
    """The level, the week and the year."""
    lag = np.arange(len(dates), dtype=np.float32)
    year_lag = np.abs((lag + YEAR / 2) % YEAR - YEAR / 2)
    same_weekday = lag % 7 == 0
    same_season = np.exp(-0.5 * (year_lag / 12) ** 2)
    working = np.array([[c.is_workday(day) for day in dates] for c in (calendar, *calendar.abroad)])
    make_up = np.array([calendar.is_make_up_workday(day) for day in dates])
    ordinary = np.array([calendar.day_type(day) != "holiday" for day in dates])
    both_ordinary = np.outer(ordinary, ordinary)  # on a holiday the day of the week hardly matters
    aligned = festival.aligned

    yield 0.02, toeplitz(lag == 0)  # noise
    yield 0.02, np.diag(~working[0])  # days off are noisier
    yield 0.02, toeplitz(np.exp(-lag / 1.5))  # weather
    yield 0.03, toeplitz(np.exp(-lag / 8))  # a busy or a quiet spell
    yield 0.15, toeplitz(np.exp(-lag / 1000))  # the level
    yield 0.20, toeplitz(np.exp(-0.5 * (lag / 1000) ** 2))  # growth
    yield 0.03, aligned(toeplitz(same_weekday * np.exp(-lag / 1500)) * both_ordinary)
    yield 0.01, toeplitz(np.cos(2 * np.pi * lag / 7) * np.exp(-lag / 12)) * both_ordinary  # the week, lately
    yield 0.04, aligned(toeplitz(same_season))
    yield 0.01, aligned(toeplitz(same_season * same_weekday) * both_ordinary)
    yield 0.02, aligned(toeplitz(same_season) * _same(working[0]))
    yield 0.04, aligned(toeplitz(np.exp(-0.5 * (year_lag / 5) ** 2)))  # school terms
    yield 0.01, aligned(toeplitz(np.exp(-year_lag / 2)))  # the date itself
    yield 0.08, aligned(np.outer(make_up, make_up))
    if calendar.abroad:
        yield 0.03, aligned(_same(2 ** np.arange(len(working)) @ working))  # who is off together


def _like_surroundings(calendar: Calendar, dates: list[date]) -> np.ndarray:
    """Days are alike if the days around them are off alike in every country, the nearest counting most."""
    near = [dates[0] + timedelta(days=offset) for offset in range(-TRIP_DAYS, len(dates) + TRIP_DAYS)]
    working = np.array([[c.is_workday(day) for c in (calendar, *calendar.abroad)] for day in near])
    nearness = 0.7 ** np.abs(np.arange(-TRIP_DAYS, TRIP_DAYS + 1))
    surroundings = (sliding_window_view(working, len(nearness), axis=0) * nearness).reshape(len(dates), -1)
    return np.exp(-0.5 * cdist(surroundings, surroundings, "sqeuclidean"))


def _days_off(calendar: Calendar, dates: list[date], festival: SpringFestival) -> Iterator[Pattern]:
    """One country's weekends and holidays."""
    off = np.array([not calendar.is_workday(day) for day in dates], dtype=int)
    holiday = np.array([calendar.day_type(day) == "holiday" for day in dates])
    by_a_holiday = holiday[:-2] | holiday[1:-1] | holiday[2:]
    lag = np.arange(len(dates) - 2, dtype=np.float32)
    drift = toeplitz(np.exp(-lag / 1500))

    yield 0.10, festival.aligned(drift * _same(off[1:-1]) + drift * _same(off[1:-1] + holiday[1:-1]))
    # An eve is like a Friday, and so on.
    yield 0.05, festival.aligned(drift * _same(4 * off[:-2] + 2 * off[1:-1] + off[2:]))
    yield 0.02, toeplitz(np.exp(-lag / 3)) * np.outer(by_a_holiday, by_a_holiday)  # no two are the same
    yield 0.03, np.diag(by_a_holiday)

    reach = timedelta(days=HOLIDAY_REACH)
    holidays = calendar.holidays_between(dates[0] - reach, dates[-1] + reach)
    log_length = np.log([each.length for each in holidays])
    like_length = np.exp(-np.abs(log_length[:, None] - log_length))
    same_name = _same(np.array([each.name for each in holidays]))
    long = log_length > np.log(3)

    def around(anchor: Callable[[Holiday], date], alike: np.ndarray, blur: float, fade: float) -> np.ndarray:
        return _around(holidays, anchor, alike, blur, fade, dates[1], len(lag))

    same_side = _same(holiday[1:-1])  # both within a holiday, or both outside
    yield 0.15, festival.aligned(around(lambda each: each.first, like_length, blur=4, fade=2))
    # Not aligned: people return when the break ends, whichever lunar day that is.
    yield 0.15, around(lambda each: each.last, like_length, blur=4, fade=2)
    yield 0.05, around(lambda each: each.festival, same_name, blur=1, fade=3) * same_side
    yield (
        0.12,
        around(lambda each: each.festival, same_name * np.outer(long, long), blur=12, fade=8) * same_side,
    )


def _around(
    holidays: list[Holiday],
    anchor: Callable[[Holiday], date],
    alike: np.ndarray,
    blur: float,
    fade: float,
    first_day: date,
    days: int,
) -> np.ndarray:
    """Days are alike if they lie equally far, give or take `blur` days, from the anchors of like holidays.

    Outside the holiday the effect fades, over `fade` days.
    """
    spans = np.array([[(d - first_day).days for d in (h.first, h.last, anchor(h))] for h in holidays])
    first, last, anchors = spans.reshape(-1, 3).T[:, :, None]
    distance = np.maximum(first - np.arange(days), np.arange(days) - last)
    which, day = np.nonzero(distance <= 3 * fade)
    strength = np.exp(-distance.clip(0) / fade)
    offset = day - anchors[which, 0]
    between = alike[np.ix_(which, which)] * np.exp(-np.abs(offset[:, None] - offset) / blur)
    onto_days = csr_array((strength[which, day], (day, np.arange(len(day)))), shape=(days, len(day)))
    return onto_days @ (onto_days @ between).T


def _same(labels: np.ndarray) -> np.ndarray:
    return labels[:, None] == labels
