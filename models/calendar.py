"""Which days are alike: workdays, weekends and holidays, and the breaks that holidays make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Literal

import holidays

DayType = Literal["workday", "weekend", "holiday"]

DAY = timedelta(days=1)
NEARBY = timedelta(days=31)  # how far to look for the end of a break
OWN_HOLIDAY = "Operator's holiday"


@dataclass(frozen=True)
class Holiday:
    """An unbroken run of days off, with at least one holiday among them."""

    name: str  # of its main festival, the same every year
    festival: date  # the first day that bears that name
    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1


class Calendar:
    """The calendars of one or more countries, make-up workdays included.

    The first country is home: the operator's own dates apply to it, and the methods speak of it.
    The others, whose holidays also move people, are in `abroad`.
    """

    def __init__(
        self,
        countries: str | Sequence[str] = "CN",
        extra_holidays: Iterable[date] = (),
        extra_workdays: Iterable[date] = (),
    ) -> None:
        self.countries = (countries,) if isinstance(countries, str) else tuple(countries)
        if not self.countries:
            raise ValueError("a calendar needs at least one country")
        self.abroad = tuple(Calendar(country) for country in self.countries[1:])
        self._public = _public_holidays(self.countries[0])
        self._extra_holidays = frozenset(extra_holidays)
        self._extra_workdays = frozenset(extra_workdays)

    def day_type(self, day: date) -> DayType:
        """A weekend that adjoins a holiday is part of it: people travel as on one long break."""
        if self.is_workday(day):
            return "workday"
        for step in (DAY, -DAY):
            neighbour = day
            while not self.is_workday(neighbour):
                if self._names(neighbour):
                    return "holiday"
                neighbour += step
        return "weekend"

    def is_workday(self, day: date) -> bool:
        if day in self._extra_workdays:
            return True
        return day not in self._extra_holidays and self._public.is_working_day(day)

    def is_make_up_workday(self, day: date) -> bool:
        """Whether this is a weekend day on which people work."""
        return self.is_workday(day) and self._public.is_weekend(day)

    def holidays_between(self, first: date, last: date) -> list[Holiday]:
        """The holidays that touch these days, whole and in order."""
        days = (first - NEARBY + DAY * offset for offset in range((last - first + 2 * NEARBY).days + 1))
        breaks = (list(run) for working, run in groupby(days, self.is_workday) if not working)
        return [
            self._holiday(run)
            for run in breaks
            if run[-1] >= first and run[0] <= last and any(map(self._names, run))
        ]

    def has_run_out(self, day: date) -> bool:
        """Whether, for any of the countries, this day's year is missing or not yet complete.

        Make-up workdays are decreed year by year. So a country that had them in each of its last three
        known years, and has none from this year on, is taken to be unknown, until the operator adds some.
        """
        if any(calendar.has_run_out(day) for calendar in self.abroad):
            return True
        if not self._public.start_year <= day.year <= self._public.end_year:
            return True
        years = range(min(day.year, 2020) - 3, day.year + 2)
        public = holidays.country_holidays(self.countries[0], years=years)
        decreed = {workday.year for workday in public.weekend_workdays}
        latest = max(decreed, default=day.year)
        declared = any(workday.year == day.year for workday in self._extra_workdays)
        return latest < day.year and {latest - 1, latest - 2} <= decreed and not declared

    def _names(self, day: date) -> list[str]:
        return self._public.get_list(day) or [OWN_HOLIDAY] * (day in self._extra_holidays)

    def _holiday(self, run: list[date]) -> Holiday:
        counts = Counter(name for day in run for name in self._names(day))
        # On a tie the shortest name is the festival itself, not "the day after" or "(observed)".
        name = min(counts, key=lambda name: (-counts[name], len(name)))
        return Holiday(name, next(day for day in run if name in self._names(day)), run[0], run[-1])


def _public_holidays(country: str) -> holidays.HolidayBase:
    # A fixed language, so that names do not follow the machine's locale.
    public = holidays.country_holidays(country, language="en_US")
    if public.country == "HK":
        # The package gives the statutory minimum. Offices and schools also close on Saturdays
        # and on the general holidays, such as Easter.
        public = holidays.country_holidays(country, language="en_US", categories=("public", "optional"))
        public.weekend = {5, 6}
    return public
