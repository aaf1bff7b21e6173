"""One service day summed up: its totals, peaks, busiest sections, gaps and late uploads."""

from collections import Counter
from datetime import date, timedelta
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from models.feed import SILENT_PEOPLE
from models.network.assignment import Assignment
from streams.domain.alerts.finding import NETWORK
from streams.domain.history.od import SLOT_MINUTES, parts_of
from streams.domain.outputs.records.base import Time
from streams.domain.views.data import ViewData
from streams.ingest.network.reading import load_network
from streams.metro.loads.live import route_choice_of
from streams.metro.views.count_range import CountRange, StepCount
from streams.metro.views.series import SeriesReader
from streams.metro.views.steps import Steps
from streams.metro.views.stored_days import counted_until, live_day, od_day, read_aggregates, station_day
from streams.metro.views.sums import MIN_TO_COMPARE


class Total(msgspec.Struct):
    """A day's people at one station, on one line or on the network."""

    name: str
    entries: int | None
    exits: int | None
    incomplete: bool
    like_entries: Annotated[
        int | None, Meta(description="The mean of like days, in the minutes that are known.")
    ]
    against_like_days: Annotated[float | None, Meta(description="0.05 is 5 % more.")]


class SectionTotal(msgspec.Struct):
    """An estimate of the people on one section in one direction, from the day's trips on their usual paths."""

    line: str
    origin: str
    destination: str
    people: int
    busiest_hour: Annotated[Time, Meta(description="By the time at which they entered.")]
    people_in_that_hour: int


class Gap(msgspec.Struct):
    """A time for which a station, or the `network`, has no counts although people were due."""

    station: str
    since: Time
    until: Time
    minutes: int


class LateUpload(msgspec.Struct):
    """A station's taps that came 5 minutes or more after their minute had closed. They are in the counts."""

    station: str
    taps: int
    most_minutes_late: int


def change(value: float | None, reference: float | None) -> float | None:
    if value is None or reference is None or reference < MIN_TO_COMPARE:
        return None
    return round(value / reference - 1, 4)


def day_steps(data: ViewData, day: date, step: int | None = None) -> Steps:
    """The whole day is one step, by default."""
    minutes = data.time.real_minutes(day)
    return Steps(data.time, np.append(minutes[:: step or len(minutes)], minutes[-1] + 1))


def totals(data: ViewData, day: date, subjects: list[str]) -> list[Total]:
    """The busiest first. With no subjects, of every station."""
    rows = CountRange(data, day_steps(data, day), subjects, compare=True).rows()
    return [
        Total(
            one.station,
            one.entries,
            one.exits,
            one.incomplete,
            one.like_entries,
            change(one.entries, one.like_entries),
        )
        for one in sorted(rows, key=lambda one: -(one.entries or 0))
    ]


def peak_hours(hours: list[StepCount]) -> list[StepCount]:
    """The busiest hour before noon, and the busiest from then on."""
    noon = next((n for n, one in enumerate(hours) if one.time[11:13] == "12"), 0)
    halves = ([one for one in half if one.entries] for half in (hours[:noon], hours[noon:]))
    return [max(half, key=lambda one: one.entries or 0) for half in halves if half]


def section_totals(data: ViewData, day: date) -> list[SectionTotal]:
    """The busiest first. There are none without a network, or without the day's trips."""
    if not ((network := load_network(data.settings)) and (stored := od_day(data, day))):
        return []
    slots, size = data.time.history_slots(day)[::SLOT_MINUTES] // SLOT_MINUTES, len(network.stations)
    slot, origin, destination = parts_of(stored.cells)
    hour_of_slot = np.zeros(max(slots.max(), slot.max(initial=0)) + 1, np.int64)
    hour_of_slot[slots] = np.arange(len(slots)) * SLOT_MINUTES // 60
    number = network.numbers_of(stored.stations)
    rides = (number[origin] >= 0) & (number[destination] >= 0)
    trips = np.zeros((hour_of_slot.max() + 1, size, size), np.float32)
    np.add.at(
        trips,
        (hour_of_slot[slot[rides]], number[origin[rides]], number[destination[rides]]),
        stored.trips[rides],
    )
    riders = Assignment(network, route_choice_of(data.settings)).riders(trips)
    start = data.time.real_minutes(day)[0]
    return [
        SectionTotal(
            network.lines[network.line[n]],
            network.stations[network.start[n]],
            network.stations[network.end[n]],
            round(riders[:, n].sum()),
            data.time.iso(start + 60 * riders[:, n].argmax()),
            round(riders[:, n].max()),
        )
        for n in np.argsort(-riders.sum(0), kind="stable")
        if riders[:, n].any()
    ]


def stations_in_use(data: ViewData, days: list[date]) -> list[str]:
    """Those with more than a few entries on any of those days. One that has yet to open may have test taps."""
    most: Counter[str] = Counter()
    for flow in (station_day(data, day) for day in days):
        most |= dict(zip(flow.stations, np.nansum(flow.counts[..., 0], 0).tolist(), strict=True))
    return [name for name, entries in most.items() if entries >= SILENT_PEOPLE]


def gaps(data: ViewData, day: date) -> list[Gap]:
    """Of the stations in use that day, the day before or on the last like day.

    The longest first, after those that all stations share.
    """
    start, like_days = int(data.time.real_minutes(day)[0]), SeriesReader(data, []).like_days(day)
    names = stations_in_use(data, [day, day - timedelta(1), *like_days[-1:]])
    is_short = SeriesReader(data, names).day(day).is_short
    if day == live_day(data):
        is_short = is_short[: data.once(counted_until) - start]
    everywhere = np.asarray(is_short.all(1))
    missing = {NETWORK: everywhere} | dict(zip(names, (is_short & ~everywhere[:, None]).T, strict=False))
    found = [
        Gap(name, data.time.iso(start + first), data.time.iso(start + end), end - first)
        for name, minutes in missing.items()
        for first, end in np.flatnonzero(np.diff(minutes, prepend=False, append=False))
        .reshape(-1, 2)
        .tolist()
    ]
    return sorted(found, key=lambda gap: (gap.station != NETWORK, -gap.minutes))


def late_uploads(data: ViewData, day: date) -> list[LateUpload]:
    """The most taps first."""
    aggregates = data.once(read_aggregates)
    stations = aggregates.places.stations
    taps, minutes = aggregates.late.during(data.time.real_minutes(day), len(stations))
    return [
        LateUpload(stations[n], int(taps[n]), int(minutes[n]))
        for n in np.argsort(-taps, kind="stable")
        if taps[n]
    ]
