"""Which days are alike: workdays, weekends and holidays, and the breaks that holidays make."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, get_args

import holidays
from holidays import HolidayBase

DayType = Literal["workday", "weekend", "holiday"]
DAY_TYPES: tuple[DayType, ...] = get_args(DayType)

DAY = timedelta(days=1)
NEARBY = timedelta(days=31)  # how far to look for the end of a break
SAME_FESTIVAL = timedelta(days=35)  # a lunar festival moves by less from one year to the next
OWN_HOLIDAY = "Operator's holiday"
CHINESE = "zh_CN"
LUNAR_NEW_YEAR = "Chinese New Year (Spring Festival)"  # in China's calendar

# The package's default is the statutory list. In these countries offices also close on its other categories:
# Easter in Hong Kong and Macao, the New Year break in Japan, and Midsummer Eve in Sweden.
USUAL_CATEGORIES = {"HK": {"optional"}, "MO": {"optional"}, "JP": {"bank"}, "SE": {"de_facto"}}
# Here every subdivision has holidays that the national list lacks.
REGIONAL = ("AU", "CA", "CH", "DE", "ES", "GB", "MY")
DEFAULT_SUBDIVISIONS = {"GB": "ENG"}  # whose list is also that of Wales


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

    Each is an ISO code, perhaps with a subdivision and more categories of holiday: `CN`, `US-NY`, `BR-SP+optional`.
    Raises ValueError, with the choices, for one that the `holidays` package does not know.

    The first country is home: the operator's own dates apply to it, and the methods speak of it.
    The others, whose holidays also move people, are in `abroad`.
    """

    def __init__(
        self,
        countries: str | Sequence[str] = "CN",
        extra_holidays: Iterable[date] = (),
        extra_workdays: Iterable[date] = (),
    ) -> None:
        codes = (countries,) if isinstance(countries, str) else tuple(countries)
        if not codes:
            raise ValueError("a calendar needs at least one country")
        self._region = _Region.of(codes[0])
        self.abroad = tuple(Calendar(code) for code in codes[1:])
        self.countries: tuple[str, ...] = (self._region.code, *(one.countries[0] for one in self.abroad))
        self._public = self._region.holidays()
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

    def a_year_before(self, holiday: Holiday) -> Holiday | None:
        """Last year's holiday for the same festival, if there was one."""
        then = holiday.festival - timedelta(days=365)
        near = self.holidays_between(then - SAME_FESTIVAL, then + SAME_FESTIVAL)
        return next((one for one in near if one.name == holiday.name), None)

    def name_in_chinese(self, holiday: Holiday) -> str | None:
        """None where the `holidays` package has none, as for most countries."""
        if CHINESE not in self._public.supported_languages:
            return None
        return min(self._region.holidays(language=CHINESE).get_list(holiday.festival), key=len, default=None)

    def lunar_new_years(self, first_year: int, last_year: int) -> list[date]:
        """The first day of the Spring Festival in each of these years, if any of the countries keeps it."""
        china = _Region.of("CN").holidays(range(first_year, last_year + 1))
        firsts = {day.year: day for day in sorted(china.get_named(LUNAR_NEW_YEAR, "exact"), reverse=True)}
        countries = self, *self.abroad
        return [day for day in sorted(firsts.values()) if any(c._has_new_year_on(day) for c in countries)]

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
        public = self._region.holidays(years)
        decreed = {workday.year for workday in public.weekend_workdays}
        latest = max(decreed, default=day.year)
        declared = any(workday.year == day.year for workday in self._extra_workdays)
        return latest < day.year and {latest - 1, latest - 2} <= decreed and not declared

    def subdivisions_to_choose_from(self) -> tuple[str, ...]:
        """None, unless the home country needs one and was given without."""
        region = self._region
        return self._public.subdivisions if region.country in REGIONAL and not region.subdivision else ()

    def _names(self, day: date) -> list[str]:
        return self._public.get_list(day) or [OWN_HOLIDAY] * (day in self._extra_holidays)

    def _has_new_year_on(self, day: date) -> bool:
        """On a Sunday, some countries list only the days after it."""
        return any("New Year" in name for name in self._names(day) + self._names(day + DAY))

    def _holiday(self, run: list[date]) -> Holiday:
        counts = Counter(name for day in run for name in self._names(day))
        # On a tie the shortest name is the festival itself, not "the day after" or "(observed)".
        name = min(counts, key=lambda name: (-counts[name], len(name)))
        return Holiday(name, next(day for day in run if name in self._names(day)), run[0], run[-1])


@dataclass(frozen=True)
class _Region:
    """A calendar's code in its parts, as they were given, and spelt as the `holidays` package spells them."""

    country: str
    subdivision: str | None
    categories: tuple[str, ...]

    @classmethod
    def of(cls, code: str) -> "_Region":
        place, *categories = code.lower().split("+")
        country, _, subdivision = place.upper().partition("-")
        try:
            national = holidays.country_holidays(country)
        except NotImplementedError:
            raise ValueError(
                f"No holiday calendar is known for {code!r}. Use an ISO code such as CN, US or GB-ENG."
            ) from None
        known = {name: name for name in national.subdivisions} | national.subdivisions_aliases
        spelt = {name.upper(): short for name, short in known.items()}
        if subdivision and subdivision not in spelt:
            fix = f"Choose from {', '.join(national.subdivisions)}" if known else "It has none: leave it out"
            raise ValueError(f"{country} has no subdivision {subdivision}. {fix}.")
        if unknown := set(categories) - set(national.supported_categories):
            raise ValueError(
                f"{country} has no holidays of the category {min(unknown)!r}. "
                f"Choose from {', '.join(national.supported_categories)}."
            )
        return cls(national.country, spelt.get(subdivision), tuple(sorted(categories)))

    @property
    def code(self) -> str:
        return "+".join(["-".join(filter(None, [self.country, self._subdivision])), *self.categories])

    @property
    def _subdivision(self) -> str | None:
        return self.subdivision or DEFAULT_SUBDIVISIONS.get(self.country)

    def holidays(self, years: Iterable[int] = (), language: str = "en_US") -> HolidayBase:
        categories = {"public", *USUAL_CATEGORIES.get(self.country, ()), *self.categories}
        # A fixed language, so that names do not follow the machine's locale.
        public = holidays.country_holidays(
            self.country, self._subdivision, years, language=language, categories=categories
        )
        if self.country == "HK":  # offices and schools close on Saturdays too
            public.weekend = {5, 6}
        return public
