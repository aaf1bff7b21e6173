"""The spreadsheet forecast to beat: the like day of last year, times the growth since then.

The growth is the median of the 28 days up to the origin, over the same median last year. The like day is the same
lunar day in the 40 days of the Spring Festival rush. Around another holiday it is as far from the same festival.
Otherwise it is 52 weeks earlier.
"""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from models.calendar import DAY, Calendar
from models.daily.history import DailySeries

LEVEL_DAYS = 28
TRAVEL_RUSH = range(-15, 25)  # the 40 days of the Spring Festival rush, counted from the lunar new year
WEEKS_52 = 364


def analyst_rule(history: DailySeries, start: int, steps: Sequence[int]) -> np.ndarray:
    """[series, day, step] for the days from `start` on. NaN where last year is unknown, or had no passengers."""
    days = np.arange(start, history.days)
    back = _days_to_last_year(history.calendar, [history.date_of(day) for day in days.tolist()])
    levels = pd.DataFrame(history.values.T).rolling(LEVEL_DAYS, min_periods=7).median().to_numpy().T
    origins = days[:, None] - np.array(steps)
    now, then = _on(levels, origins), _on(levels, origins - back[:, None])
    return _on(history.values, days - back)[..., None] * now / np.where(then > 0, then, np.nan)


def _days_to_last_year(calendar: Calendar, dates: list[date]) -> np.ndarray:
    """To the same lunar day in the rush, the same day of the festival around a holiday, or the same weekday."""
    back: dict[date, int] = {}
    for country in (*calendar.abroad, calendar):  # home comes last, and so decides
        for holiday in country.holidays_between(dates[0] - DAY, dates[-1] + DAY):
            if before := country.a_year_before(holiday):
                around = (holiday.first + DAY * n for n in range(-1, holiday.length + 1))
                back |= dict.fromkeys(around, (holiday.festival - before.festival).days)
    for last, new_year in pairwise(calendar.lunar_new_years(dates[0].year - 1, dates[-1].year)):
        back |= dict.fromkeys((new_year + DAY * n for n in TRAVEL_RUSH), (new_year - last).days)
    return np.array([back.get(day, WEEKS_52) for day in dates])


def _on(table: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Each series on these days, NaN before the table starts."""
    return np.where(days >= 0, table[:, days.clip(0)], np.nan)
