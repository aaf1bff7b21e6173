"""Any service day's counts, from the history and the live aggregates together."""

from datetime import date, timedelta

import numpy as np

from models.feed import reported
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.flow import FlowDay, FlowHistory, LineHistory, for_stations
from streams.domain.history.od import OdDay, OdHistory
from streams.domain.views.data import ViewData
from streams.metro.flow.usual import read_usual
from streams.metro.taps.aggregates import TapAggregates

UNARCHIVED_DAYS = 3  # a day with too few taps for the history is in the aggregates for no longer than this


def read_aggregates(data: ViewData) -> TapAggregates:
    return TapAggregates(data.settings, data.state, data.names("taps"))


def live_day(data: ViewData) -> date | None:
    """The service day that the feed has reached."""
    aggregates = data.once(read_aggregates)
    closed = aggregates.checkpoint.closed
    return data.time.day_of(closed - 1) if closed and aggregates.places.stations else None


def counted_days(data: ViewData) -> list[date]:
    """Those in the history, and the feed's own. Oldest first."""
    days = set(FlowHistory(data.state, data.settings.retention).dates())
    unarchived = data.once(read_aggregates).checkpoint.unarchived_days
    if today := live_day(data):
        days |= {today, *(day for day in unarchived if day < today)}
    return sorted(days)


def counted_until(data: ViewData) -> int:
    """The last closed minute's end; when an old feed has stopped, that of the day's last tap."""
    aggregates, today = data.once(read_aggregates), live_day(data)
    closed = aggregates.checkpoint.closed
    ends = data.time.real_minutes(today)[-1] + 1 if today else closed
    minutes = np.arange(closed, min(ends, data.published_before("taps")))
    return int(minutes[aggregates.minutes.counts(minutes).any((1, 2))].max(initial=closed - 1)) + 1


def usual_of(data: ViewData, day: date, stations: list[str]) -> np.ndarray:
    """[real minute, station, measure]"""
    return read_usual(data.state, day, stations)[data.time.wall_slots(day)]


def live_stations(data: ViewData, day: date, until: int) -> FlowDay:
    """By real minute, and unknown from `until` on."""
    aggregates = data.once(read_aggregates)
    places = aggregates.places
    return _live(
        data, day, until, places.stations, places.station_columns, usual_of(data, day, places.stations)
    )


def station_day(data: ViewData, day: date, only: list[str] | None = None) -> FlowDay:
    """By real minute. With `only`, other stations may be left out."""
    stored = _by_real_minute(data, day, FlowHistory(data.state, data.settings.retention).day(day, only))
    if not _is_live(data, day, stored):
        return stored
    return stored.merged(live_stations(data, day, data.once(counted_until)), "larger")


def todays_stations(data: ViewData, today: date, until: int) -> FlowDay:
    """The feed's stations in their own order, with whatever has been imported for today."""
    live = live_stations(data, today, until)
    stored = _by_real_minute(data, today, FlowHistory(data.state, data.settings.retention).day(today))
    if not stored.stations:
        return live
    both, names = stored.merged(live, "larger"), list(dict.fromkeys([*live.stations, *stored.stations]))
    return FlowDay(names, for_stations(both.counts, both.stations, names), both.intervals)


def line_day(data: ViewData, day: date) -> FlowDay:
    """By real minute. It has no lines if the day came from a table of stations."""
    stored = _by_real_minute(data, day, LineHistory(data.state, data.settings.retention).day(day))
    lines = data.once(read_aggregates).places.line_columns
    if not (lines and _is_live(data, day, stored)):
        return stored
    no_usual = np.full((len(stored.counts), len(lines), 2), np.nan)
    live = _live(data, day, data.once(counted_until), list(lines), np.array(list(lines.values())), no_usual)
    return stored.merged(live, "larger") if np.isfinite(live.counts).any() else stored


def od_day(data: ViewData, day: date) -> OdDay | None:
    """Its slots are numbered as in the history."""
    stored = OdHistory(data.state, data.settings.retention).read(day)
    aggregates = data.once(read_aggregates)
    if (stored and day not in aggregates.checkpoint.unarchived_days) or not _is_recent(data, day):
        return stored
    live = aggregates.trips_of(day)
    return (stored.merged(live, "larger") if stored else live) if len(live.trips) else stored


def _is_recent(data: ViewData, day: date) -> bool:
    today, unarchived = live_day(data), data.once(read_aggregates).checkpoint.unarchived_days
    return (
        today is not None
        and day <= today
        and (day in unarchived or day >= today - timedelta(UNARCHIVED_DAYS))
    )


def _is_live(data: ViewData, day: date, stored: FlowDay) -> bool:
    """Late taps reach the history only within the hour."""
    is_archived = stored.intervals.any() and day not in data.once(read_aggregates).checkpoint.unarchived_days
    return _is_recent(data, day) and not is_archived


def _live(
    data: ViewData, day: date, until: int, names: list[str], columns: np.ndarray, usual: np.ndarray
) -> FlowDay:
    minutes = data.time.real_minutes(day)
    counted = data.once(read_aggregates).minutes.counts(minutes[minutes < until]).take(columns, 1)
    counts = np.full((len(minutes), len(names), 2), np.nan, np.float32)
    if counted.any() or day == live_day(data):
        counts[: len(counted)] = reported(counted, usual)
    return FlowDay.of(names, counts)


def _by_real_minute(data: ViewData, day: date, stored: FlowDay) -> FlowDay:
    slots = data.time.history_slots(day)
    if len(slots) == len(stored.counts) == DAY_MINUTES:
        return stored
    stored = stored.padded(slots.max() + 1)
    return FlowDay(stored.stations, stored.counts[slots], stored.intervals[slots])
