"""The Spring Festival's own days. Custom fixes who travels on each, whatever the weekday and the days off.

Each series learns its own value for each lunar day, so arrivals and departures keep their separate peaks. The pattern
is strongest on the day after the new year, and fades over about a week on each side. With no earlier festival, it is
forecast as a long holiday.
"""

from datetime import date

import numpy as np

from models.calendar import Calendar

MIDDLE, WIDTH = 1, 4  # in days from the new year: the festival's strength follows a bell curve
REACH = 12  # days from the middle
ALIGNED_SHARE = 0.7  # at the middle
BLUR = 6  # days over which its effect changes
ONE_OFF = 0.02  # the share of its variance that is new each year


class SpringFestival:
    """The festival's days among `dates`, with the run-up and the return, if any country keeps it."""

    def __init__(self, calendar: Calendar, dates: list[date]) -> None:
        new_years = [(day - dates[0]).days for day in calendar.lunar_new_years(dates[0].year, dates[-1].year)]
        offsets = np.arange(len(dates))[:, None] - np.array(new_years, dtype=int) - MIDDLE
        self._days, self._years = np.nonzero(np.abs(offsets) <= REACH)
        self._offsets = offsets[self._days, self._years]
        self.strength = np.zeros(len(dates))  # from 0 on an ordinary day to 1 at the middle
        self.strength[self._days] = np.exp(-0.5 * (self._offsets / WIDTH) ** 2)

    def covariance(self) -> np.ndarray:
        """[day, day]: the same lunar day is alike in every year."""
        covariance = np.zeros((len(self.strength),) * 2, np.float32)
        strength, same_year = self.strength[self._days], self._years[:, None] == self._years
        alike = np.exp(-np.abs(self._offsets[:, None] - self._offsets) / BLUR) * (1 + ONE_OFF * same_year)
        covariance[np.ix_(self._days, self._days)] = np.outer(strength, strength) * alike
        return covariance

    def aligned(self, covariance: np.ndarray) -> np.ndarray:
        """The pattern with each festival day blended with the same lunar day of the first year.

        So from one festival to the next, the pattern changes a lunar day by only a part of what it would
        change an ordinary one. The first year stays as it is: with no festival to go by, it is a long holiday.
        """
        covariance = covariance.astype(np.float32, copy=False)
        _, first, same = np.unique(self._offsets, return_index=True, return_inverse=True)
        in_first_year, share = self._days[first[same]], ALIGNED_SHARE * self.strength[self._days, None]
        for side in (covariance, covariance.T):
            side[self._days] += share * (side[in_first_year] - side[self._days])
        return covariance
