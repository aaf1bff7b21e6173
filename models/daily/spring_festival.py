"""The Spring Festival's own days. Custom fixes who travels on each, whatever the weekday and the days off."""

from datetime import date

import numpy as np

from models.calendar import Calendar

MIDDLE, WIDTH = 1, 4  # in days from the new year: the festival's hold on a day is a bell curve
REACH = 12  # days from the middle
ALIGNED_SHARE = 0.7  # at the middle
BLUR = 6  # days over which its effect changes


class SpringFestival:
    """The festival's days among `dates`, with the run-up and the return. None if no country keeps it."""

    def __init__(self, calendar: Calendar, dates: list[date]) -> None:
        new_years = [(day - dates[0]).days for day in calendar.lunar_new_years(dates[0].year, dates[-1].year)]
        offsets = np.arange(len(dates))[:, None] - np.array(new_years, dtype=int) - MIDDLE
        self._size = len(dates)
        self._days, year = np.nonzero(np.abs(offsets) <= REACH)
        self._offsets = offsets[self._days, year]
        self._hold = np.exp(-0.5 * (self._offsets / WIDTH) ** 2)

    def covariance(self) -> np.ndarray:
        """[day, day]: the same lunar day is alike in every year."""
        covariance = np.zeros((self._size, self._size), np.float32)
        apart = np.abs(self._offsets[:, None] - self._offsets)
        covariance[np.ix_(self._days, self._days)] = np.outer(self._hold, self._hold) * np.exp(-apart / BLUR)
        return covariance

    def aligned(self, covariance: np.ndarray) -> np.ndarray:
        """The pattern with each festival day blended with the same lunar day of the first year.

        So from one festival to the next, the pattern changes a lunar day by only a part of what it would
        change an ordinary one. The first year stays as it is: with no festival to go by, it is a long holiday.
        """
        covariance = covariance.astype(np.float32, copy=False)
        _, first, same = np.unique(self._offsets, return_index=True, return_inverse=True)
        in_first_year, share = self._days[first[same]], ALIGNED_SHARE * self._hold[:, None]
        for side in (covariance, covariance.T):
            side[self._days] += share * (side[in_first_year] - side[self._days])
        return covariance
