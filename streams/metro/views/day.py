"""A service day's counts beside the usual, from the live aggregates and the history."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from models.feed import SILENT_MINUTES, SILENT_PEOPLE, reported
from streams.domain.history.flow import FlowDay, FlowHistory
from streams.domain.views.data import ViewData
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.frame import FRAMES, TapFrame, read_usual
from streams.metro.taps.aggregates import TapAggregates


@dataclass(frozen=True)
class Day:
    """Arrays are [minute since `start`, station, measure], with NaN for what is not known.

    They follow the real minutes, so a day on which the clocks change is an hour longer or shorter.
    """

    start: int
    stations: list[str]
    counts: np.ndarray  # up to `until`
    usual: np.ndarray  # for the whole day
    delays: np.ndarray  # each station's last minutes, which it has yet to finish uploading
    step_minutes: int  # no finer than the table that the day was imported from

    @property
    def until(self) -> int:
        return self.start + len(self.counts)

    @cached_property
    def is_complete(self) -> np.ndarray:
        """Where a station has reported all that it will."""
        uploaded = np.arange(len(self.counts))[:, None] < len(self.counts) - self.delays
        return np.isfinite(self.counts) & uploaded[..., None]

    @cached_property
    def silent_minutes(self) -> np.ndarray:
        """For how long each station has reported nothing, where people were due. 0 within its usual delay."""
        missing = np.isnan(self.counts[::-1, :, 0])
        minutes = np.where(missing.all(0), len(missing), missing.argmin(0)) if len(missing) else self.delays
        return np.where(minutes > self.delays, minutes, 0)


def read_aggregates(data: ViewData) -> TapAggregates:
    return TapAggregates(data.settings, data.state, data.names("taps"))


def read_frame(data: ViewData, at: int | None) -> TapFrame | None:
    return FRAMES.get(data.store, at)


def known_stations(data: ViewData) -> list[str]:
    """Those of the feed and the network; before the first tap, those of the history's last day."""
    frame, history = data.once(read_frame, None), FlowHistory(data.state, data.settings.retention)
    counted = data.once(read_aggregates).places.stations or [
        name for day in history.dates()[-1:] for name in history.stations(day)
    ]
    return list(dict.fromkeys([*counted, *(site.name for site in (frame.sites if frame else []))]))


def are_taps_expected(data: ViewData) -> bool:
    """So that a board does not turn stale each night. With no usual day to go by, they are."""
    if not (day := data.once(read_day, None)):
        return True
    usual = day.usual[max(0, len(day.counts) - SILENT_MINUTES) : len(day.counts)]
    return bool(np.isnan(day.usual).all() or np.nansum(usual) >= SILENT_PEOPLE)


def read_day(data: ViewData, at: int | None) -> Day | None:
    """The service day up to the minute `at`, or up to now. None if nothing has been counted by then."""
    aggregates, time = data.once(read_aggregates), data.time
    closed = aggregates.checkpoint.closed
    today = time.day_of(closed - 1) if closed and aggregates.places.stations else None
    if at and (day := time.day_of(at - 1)) != today:
        history = FlowHistory(data.state, data.settings.retention)
        if (today and day < today) or day in history.dates():
            return _past_day(data, day, at, history.day(day))
    if not today:
        return None
    minutes = _minutes_of(data, today)
    counts, published = _counted(aggregates, minutes), data.published_before("taps")
    tapped = minutes[counts.any((1, 2)) & (minutes < published)]
    now = max(closed, int(tapped.max(initial=0)) + 1)
    until = min(at or now, now)
    stations, usual = aggregates.places.stations, _usual(data, today, minutes, aggregates.places.stations)
    delays = (aggregates.station_delays() - (published - until)).clip(0)
    counts = reported(counts[: until - minutes[0]], usual)
    return Day(int(minutes[0]), stations, counts, usual, delays, STEP_MINUTES)


def _past_day(data: ViewData, day: date, at: int, stored: FlowDay) -> Day:
    """Late taps reach the history only within the hour, and the aggregates know nothing of an import."""
    aggregates, minutes = data.once(read_aggregates), _minutes_of(data, day)
    slots = data.time.days_and_slots(minutes)[1]
    flow = FlowDay(stored.stations, stored.counts[slots], stored.intervals[slots])
    flow.counts[minutes != data.time.minutes_of(day)[slots]] = np.nan  # it keeps the first of a repeated hour
    stations = aggregates.places.stations
    counts = _counted(aggregates, minutes)
    live = reported(counts, _usual(data, day, minutes, stations)) if counts.any() else counts * np.nan
    flow = flow.merged(FlowDay.of(stations, live), "larger")
    interval = int(np.lcm.reduce(flow.intervals, dtype=np.int64))
    counts = flow.counts[: (at - minutes[0]) // interval * interval]
    usual, delays = _usual(data, day, minutes, flow.stations), np.zeros(len(flow.stations), np.int64)
    return Day(int(minutes[0]), flow.stations, counts, usual, delays, math.lcm(interval, STEP_MINUTES))


def _minutes_of(data: ViewData, day: date) -> np.ndarray:
    return np.arange(*(data.time.minutes_of(one)[0] for one in (day, day + timedelta(1))))


def _counted(aggregates: TapAggregates, minutes: np.ndarray) -> np.ndarray:
    return aggregates.minutes.counts(minutes).take(aggregates.places.station_columns, 1)


def _usual(data: ViewData, day: date, minutes: np.ndarray, stations: list[str]) -> np.ndarray:
    return read_usual(data.state, day, stations)[data.time.days_and_slots(minutes)[1]]
