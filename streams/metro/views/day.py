"""A service day's counts beside the usual, from the live aggregates and the history."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.feed import SILENT_MINUTES, SILENT_PEOPLE
from streams.core.errors import NotFound
from streams.core.language import say
from streams.domain.history.flow import FlowHistory
from streams.domain.views.data import ViewData
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.frame import FRAMES, TapFrame
from streams.metro.views.stored_days import (
    counted_days,
    counted_until,
    live_day,
    read_aggregates,
    station_day,
    todays_stations,
    usual_of,
)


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
    step_minutes: int  # on a past day, no finer than the table that it was imported from
    is_spread: np.ndarray  # for each minute: it is a share of a table's interval that the steps may split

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


def read_frame(data: ViewData, at: int | None) -> TapFrame | None:
    return FRAMES.get(data.store, at)


def known_stations(data: ViewData) -> list[str]:
    """Those of the feed, the history's last day and the network."""
    frame, history = data.once(read_frame, None), FlowHistory(data.state, data.settings.retention)
    stored = (name for day in history.dates()[-1:] for name in history.stations(day))
    counted = [*data.once(read_aggregates).places.stations, *stored]
    return list(dict.fromkeys([*counted, *(site.name for site in (frame.sites if frame else []))]))


def no_station(name: str) -> NotFound:
    return NotFound(say("No station is called {name!r}. Spell it as the board does.", name=name))


def are_taps_expected(data: ViewData) -> bool:
    """So that a board does not turn stale each night. With no usual day to go by, they are."""
    if not (day := data.once(read_day, None)):
        return True
    usual = day.usual[max(0, len(day.counts) - SILENT_MINUTES) : len(day.counts)]
    return bool(np.isnan(day.usual).all() or np.nansum(usual) >= SILENT_PEOPLE)


def read_day(data: ViewData, at: int | None) -> Day | None:
    """The service day up to the minute `at`, or up to now. None if nothing has been counted by then."""
    today, time = live_day(data), data.time
    if (
        at
        and (day := time.day_of(at - 1)) != today
        and ((today and day < today) or day in data.once(counted_days))
    ):
        flow, start = station_day(data, day), int(time.real_minutes(day)[0])
        interval = int(np.lcm.reduce(flow.intervals.clip(1), dtype=np.int64))
        counts = flow.counts[: (at - start) // interval * interval]
        delays = np.zeros(len(flow.stations), np.int64)
        return Day(
            start,
            flow.stations,
            counts,
            usual_of(data, day, flow.stations),
            delays,
            math.lcm(interval, STEP_MINUTES),
            np.zeros(len(counts), bool),
        )
    if not today:
        return None
    now, start = data.once(counted_until), int(time.real_minutes(today)[0])
    flow = todays_stations(data, today, until := min(at or now, now))
    delays = (data.once(read_aggregates).station_delays() - (data.published_before("taps") - until)).clip(0)
    return Day(
        start,
        flow.stations,
        flow.counts[: until - start],
        usual_of(data, today, flow.stations),
        np.pad(delays, (0, len(flow.stations) - len(delays))),
        STEP_MINUTES,
        flow.intervals[: until - start] > 1,
    )
