"""A service day in review: every figure of the daily report."""

import datetime as dt
from typing import Annotated

import msgspec
from msgspec import Meta

from models.calendar import DayType
from streams.core.errors import NotFound
from streams.core.language import say
from streams.core.local_time import calendar_of
from streams.daily.network_days import ForecastDay, entries_on, forecast_from
from streams.domain.alerts.finding import NETWORK
from streams.domain.outputs.records.base import Time
from streams.domain.views.acts import ExplainedAct
from streams.domain.views.alerts import ExplainedAlert, IncidentRecord, shift
from streams.domain.views.data import ViewData, check_date
from streams.metro.views import day_totals
from streams.metro.views.count_range import CountRange, StepCount, known_lines
from streams.metro.views.day_totals import Gap, LateUpload, SectionTotal, Total, change, day_steps
from streams.metro.views.od_range import OdRange, StepTrips
from streams.metro.views.series import LINE, SeriesReader
from streams.metro.views.stored_days import counted_days, counted_until, live_day
from streams.railway.alert_kinds import OD_HOT

BUSIEST_ODS, OUTLOOK_DAYS = 15, 7
YEAR = dt.timedelta(weeks=52)  # so that the weekday is the same


class Extent(msgspec.Struct):
    """What there is to ask for."""

    days: Annotated[list[dt.date], Meta(description="The service days that have counts.")]
    last_whole_day: dt.date | None
    day_starts: Annotated[str, Meta(description="HH:MM")]
    lines: list[str]


class DayReview(msgspec.Struct, kw_only=True):
    """A service day in review. Lists are whole, but for `ods`."""

    date: dt.date
    day_type: DayType
    running_until: Annotated[
        Time | None, Meta(description="If the day has not ended: counts are up to this.")
    ]
    network: Total
    like_days: list[dt.date]
    new_stations: Annotated[int, Meta(description="How many were in use, but not on those days.")]
    new_stations_entries: int
    year_before: Annotated[dt.date, Meta(description="52 weeks before.")]
    entries_year_before: int | None
    against_year_before: Annotated[float | None, Meta(description="Null if either day is incomplete.")]
    forecast: ForecastDay | None
    against_forecast: Annotated[
        float | None, Meta(description="Of its `p50`. Null if the day is incomplete.")
    ]
    lines: list[Total]
    stations: list[Total]
    ods: list[StepTrips]
    sections: list[SectionTotal]
    hours: list[StepCount]
    peak_hours: list[StepCount]
    incidents: list[IncidentRecord]
    acts: list[ExplainedAct]
    gaps: list[Gap]
    late_uploads: list[LateUpload]
    outlook: list[ForecastDay]
    reads_queries: bool
    hot_dates: Annotated[list[ExplainedAlert], Meta(description="The `od_hot` alerts open that day.")]


def history(data: ViewData) -> Extent:
    """The days and the lines that /api/counts and /api/report have figures for."""
    days, starts = data.once(counted_days), f"{data.settings.time.day_starts:%H:%M}"
    return Extent(days, max(set(days) - {live_day(data)}, default=None), starts, known_lines(data))


def report(
    data: ViewData, date: Annotated[dt.date | None, Meta(description="The last whole one by default.")] = None
) -> DayReview:
    """One service day in review: the figures of the daily report."""
    settings, time, days = data.settings, data.time, data.once(counted_days)
    day = date or history(data).last_whole_day or live_day(data) or time.day_of(data.now) - dt.timedelta(1)
    check_date(day)
    start, end = (time.moment(minute) for minute in time.real_minutes(day)[[0, -1]])
    happened, reads_queries = shift(data, start, end), int(data.status("queries").get("read", 0)) > 0
    if not (day in days or happened.alerts or reads_queries):
        kept = say("The days run from {first} to {last}.", first=days[0], last=days[-1]) if days else ""
        raise NotFound(
            say("Nothing was counted on {day}. {kept}", day=day, kept=kept or say("Import history first."))
        )
    groups = day_totals.totals(data, day, [NETWORK, *(LINE + line for line in known_lines(data))])
    network = next(one for one in groups if one.name == NETWORK)
    whole = None if network.incomplete else network.entries
    hours = CountRange(data, day_steps(data, day, 60), [NETWORK], compare=True).rows()
    forecast = next(iter(forecast_from(data.state, day, 1, settings)), None)
    year_before = entries_on(data.state, day - YEAR, settings)
    like_days, stations = SeriesReader(data, []).like_days(day), day_totals.totals(data, day, [])
    before, now = (day_totals.stations_in_use(data, some) for some in (like_days, [day]))
    new = [one.entries or 0 for one in stations if like_days and one.name in now and one.name not in before]
    hot_dates = [one for one in happened.alerts if one.kind == OD_HOT.name]
    hot_incidents = {one.incident for one in hot_dates}
    return DayReview(
        date=day,
        day_type=calendar_of(settings.time).day_type(day),
        running_until=time.iso(data.once(counted_until)) if day == live_day(data) else None,
        network=network,
        like_days=like_days,
        new_stations=len(new),
        new_stations_entries=sum(new),
        year_before=day - YEAR,
        entries_year_before=year_before,
        against_year_before=change(whole, year_before),
        forecast=forecast,
        against_forecast=change(whole, forecast.p50 if forecast else None),
        lines=[
            msgspec.structs.replace(one, name=one.name.removeprefix(LINE))
            for one in groups
            if one is not network
        ],
        stations=stations,
        ods=OdRange(data, day_steps(data, day)).rows(BUSIEST_ODS),
        sections=day_totals.section_totals(data, day),
        hours=hours,
        peak_hours=day_totals.peak_hours(hours),
        incidents=[one for one in happened.incidents if one.id not in hot_incidents],
        acts=happened.acts,
        gaps=day_totals.gaps(data, day) if day in days else [],
        late_uploads=day_totals.late_uploads(data, day),
        outlook=forecast_from(data.state, day + dt.timedelta(1), OUTLOOK_DAYS, settings),
        reads_queries=reads_queries,
        hot_dates=sorted(hot_dates, key=lambda one: (str(one.travel_date), -one.observed)),
    )
