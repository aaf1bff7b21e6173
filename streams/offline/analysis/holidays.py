"""Holidays as a railway plans for them: with the day before and the day after."""

from dataclasses import dataclass
from datetime import date

from models.calendar import DAY, Calendar, Holiday
from streams.core.language import language_in_use, say
from streams.offline.analysis.plots import shaded_span


@dataclass(frozen=True)
class HolidayPeriod:
    """A holiday with its eve and the day after, when people travel for it."""

    name: str
    holiday: Holiday
    calendar: Calendar  # of its country

    @property
    def title(self) -> str:
        """Its name in the language in use."""
        chinese = self.calendar.name_in_chinese(self.holiday) if language_in_use() == "zh" else None
        return self.name.replace(self.holiday.name, chinese or say(self.holiday.name))

    @property
    def first(self) -> date:
        return self.holiday.first - DAY

    @property
    def last(self) -> date:
        return self.holiday.last + DAY

    @property
    def days(self) -> list[date]:
        return [self.first + DAY * n for n in range(self.holiday.length + 2)]

    def a_year_before(self) -> "HolidayPeriod | None":
        before = self.calendar.a_year_before(self.holiday)
        return HolidayPeriod(self.name, before, self.calendar) if before else None


def holiday_periods(calendar: Calendar, first: date, last: date) -> list[HolidayPeriod]:
    """Those that touch these days, in order. With several countries, each name says whose it is."""
    found = [
        HolidayPeriod(
            f"{holiday.name} ({country.countries[0]})" if calendar.abroad else holiday.name, holiday, country
        )
        for country in (calendar, *calendar.abroad)
        for holiday in country.holidays_between(first - DAY, last + DAY)
    ]
    return sorted(found, key=lambda one: one.first)


def holiday_on(day: date, periods: list[HolidayPeriod]) -> str | None:
    """What a table calls that date."""
    names = [
        one.name + {one.first: ", eve", one.last: ", day after"}.get(day, "")
        for one in periods
        if one.first <= day <= one.last
    ]
    return "; ".join(names) or None


def holiday_shading(periods: list[HolidayPeriod]) -> list[dict]:
    """Plotly's shapes for the days off, on an axis of dates."""
    colour = "rgba(26,127,100,0.1)"
    return [
        shaded_span([f"{one.first} 12:00", f"{one.holiday.last} 12:00"], colour, layer="below")
        for one in periods
    ]
