"""The whole network, and one station of it."""

from functools import partial
from typing import Annotated, Literal

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from streams.core.local_time import DAY_MINUTES
from streams.domain.outputs.records.base import Time
from streams.domain.views.alerts import ExplainedAlert, alerts_between
from streams.domain.views.data import At, ViewData, whole_numbers
from streams.domain.views.view import View
from streams.metro.frame import Lack, PeriodNow, Section, TapFrame
from streams.metro.views.day import Day, known_stations, no_station, read_day, read_frame
from streams.metro.views.flow import Flow, fill_flow, flow_table
from streams.metro.views.sums import known_sum
from streams.metro.views.trips import Trips, busiest_trips, trips_table

ALERT_DAYS = 7
RECENT_MINUTES = 15
BUSIEST_ODS, MAIN_ENDS = 50, 10


class StationRow(msgspec.Struct, gc=False):
    """Counts are of the last `recent_minutes` that it has finished uploading; null if it was silent in all."""

    name: str
    entries: int | None = None
    exits: int | None = None
    usual_entries: Annotated[int | None, Meta(description="In those of the minutes that it reported.")] = None
    usual_exits: int | None = None
    x: Annotated[float | None, Meta(description="Its place on the map, if the network knows it.")] = None
    y: float | None = None
    crowding: Annotated[float | None, Meta(description="Estimated flow, over its capacity.")] = None
    crowding_ahead: Annotated[float | None, Meta(description="The most in the next hour.")] = None
    entries_today: int | None = None
    silent_since: Annotated[Time | None, Meta(description="If it reports nothing, where people are due.")] = (
        None
    )
    held_outside: Annotated[
        int | None, Meta(description="An estimate of those whom an entry limit holds.")
    ] = None
    held_outside_ahead: int | None = None
    put_off: Annotated[
        int | None, Meta(description="Stopped here by a closure in 15 minutes. An estimate.")
    ] = None
    put_off_ahead: int | None = None
    no_path: Annotated[
        int | None, Meta(description="Likewise, those from here who were stopped anywhere.")
    ] = None
    no_path_ahead: int | None = None


class Overview(Flow, kw_only=True):
    """What the network's view and a station's have in common."""

    recent_minutes: Annotated[int, Meta(description="15, or the whole steps that cover it.")] = RECENT_MINUTES
    lacks: Annotated[
        list[Lack | Literal["estimates"]],
        Meta(
            description="What is missing for the estimates. `estimates`: none were made or kept for that time."
        ),
    ] = []
    sections: list[Section] = []


class Metro(Overview, kw_only=True):
    """The whole network."""

    inside: Annotated[int | None, Meta(description="An estimate; null where too few taps pair.")] = None
    periods: list[PeriodNow] = []
    stations: list[StationRow] = []
    ods: Annotated[list[Trips], Meta(description="The 50 busiest. The CSV has all.")] = []


class Station(Overview, kw_only=True):
    """One station."""

    recent: StationRow
    origins: Annotated[list[Trips], Meta(description="The 10 busiest. The CSV has all.")] = []
    destinations: Annotated[list[Trips], Meta(description="Likewise.")] = []
    alerts: Annotated[list[ExplainedAlert], Meta(description="Of the last 7 days, newest first.")] = []


def metro(data: ViewData, at: At = None) -> Metro:
    """The network: its flow and forecast, stations, sections, busiest ODs and current periods."""
    day, frame = _read(data, at)
    if not day:
        return Metro()
    view = Metro(stations=_rows(data, day, frame), recent_minutes=_recent_minutes(day), lacks=_lacks(frame))
    fill_flow(view, data.time, day, frame, None)
    if frame:
        view.inside, view.periods, view.sections = frame.inside, frame.periods, frame.sections
        view.ods = busiest_trips(frame, BUSIEST_ODS)
    return view


def station(
    data: ViewData, name: Annotated[str, Meta(description="The station's.")], at: At = None
) -> Station:
    """One station: its flow and forecast, where its people come from and go to, and its alerts."""
    day, frame = _read(data, at)
    rows = _rows(data, day, frame, name) if day else []
    if not (rows or name in data.once(known_stations)):
        raise no_station(name)
    view = Station(recent=rows[0] if rows else StationRow(name), lacks=_lacks(frame))
    if day and name in day.stations:
        view.recent_minutes = _recent_minutes(day)
        fill_flow(view, data.time, day, frame, name)
    minute = data.minute_of(at)
    until = minute or data.now
    view.alerts = alerts_between(data, until - ALERT_DAYS * DAY_MINUTES, until, minute, "taps", name)
    if frame:
        view.sections = [one for one in frame.sections if name in (one.origin, one.destination)]
        view.origins = busiest_trips(frame, MAIN_ENDS, destination=name)
        view.destinations = busiest_trips(frame, MAIN_ENDS, origin=name)
    return view


def _read(data: ViewData, at: At) -> tuple[Day | None, TapFrame | None]:
    """A frame of another day says nothing of this one."""
    day = data.once(read_day, minute := data.minute_of(at))
    frame = data.once(read_frame, minute)
    return day, frame if day and frame and frame.minute >= day.start else None


def _lacks(frame: TapFrame | None) -> list[Lack | Literal["estimates"]]:
    is_estimated = frame and ("trips" in frame.arrays or "trips" in frame.lacks)
    return [*(frame.lacks if frame else []), *([] if is_estimated else ["estimates"])]  # type: ignore[list-item]


def _recent_minutes(day: Day) -> int:
    return -(-RECENT_MINUTES // day.step_minutes) * day.step_minutes


def _rows(data: ViewData, day: Day, frame: TapFrame | None, only: str | None = None) -> list[StationRow]:
    """Busiest first, and then the network's stations that the feed has never named."""
    chosen = np.array([n for n, name in enumerate(day.stations) if only in (None, name)], np.int64)
    minutes = len(day.counts) - day.delays[chosen] - np.arange(1, _recent_minutes(day) + 1)[:, None]
    counts, usual = np.full((2, *minutes.shape, 2), np.nan)
    back, column = np.nonzero(minutes >= 0)
    at = minutes[back, column], chosen[column]
    counts[back, column], usual[back, column] = day.counts[at], day.usual[at] + 0 * day.counts[at]
    recent = np.hstack([known_sum(counts), known_sum(usual)])
    figures, today = whole_numbers(recent), whole_numbers(known_sum(day.counts[:, chosen, 0]))
    rows = {}
    for n in np.argsort(-np.nan_to_num(recent[:, 0] + np.nan_to_num(recent[:, 1]), nan=-1), kind="stable"):
        name, silent = day.stations[chosen[n]], int(day.silent_minutes[chosen[n]])
        rows[name] = row = StationRow(name, *figures[n])
        row.entries_today, row.silent_since = today[n], data.time.iso(day.until - silent) if silent else None
    for site in frame.sites if frame else []:
        if only in (None, site.name):
            row = rows.get(site.name) or StationRow(site.name)
            rows[site.name] = msgspec.structs.replace(row, **msgspec.structs.asdict(site))
    return list(rows.values())


def _all_trips(end: str, data: ViewData, name: str, at: At) -> pa.Table:
    return trips_table(_read(data, at)[1], **{end: name})


METRO = View.of(
    metro,
    "taps",
    whole_tables={
        "flow": lambda data, at: flow_table(metro(data, at)),
        "ods": lambda data, at: trips_table(_read(data, at)[1]),
    },
)
STATION = View.of(
    station,
    "taps",
    "alerts",
    whole_tables={
        "flow": lambda data, name, at: flow_table(station(data, name, at)),
        "origins": partial(_all_trips, "destination"),
        "destinations": partial(_all_trips, "origin"),
    },
)
