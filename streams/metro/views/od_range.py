"""Trips between stations over any range of time."""

import math
from datetime import date
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from streams.domain.history.flow import for_stations
from streams.domain.history.od import SLOT_MINUTES, cells, parts_of
from streams.domain.outputs.records.base import Time
from streams.domain.outputs.tables import labelled
from streams.domain.views.data import ViewData
from streams.domain.views.view import View
from streams.engine.grouping import summed
from streams.ingest.known_stations import station_names
from streams.metro.views.day import known_stations, no_station
from streams.metro.views.steps import Since, StepMinutes, Steps, Until, check_size, too_fine
from streams.metro.views.stored_days import counted_until, live_day, od_day, station_day
from streams.metro.views.sums import by_step

End = Annotated[str | None, Meta(description="A station. All by default.")]
Top = Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="Only so many rows, the largest first.")]


class StepTrips(msgspec.Struct, gc=False):
    """Finished trips that began from `time` until the next step."""

    time: Time
    origin: str
    destination: str
    trips: Annotated[int | None, Meta(description="Null is unknown, which is not zero.")]


class OdTrips(msgspec.Struct):
    """Trips over a range of time."""

    since: Time
    until: Time
    missing_days: Annotated[
        list[date], Meta(description="Days that have no trips on record, or none that fit the steps.")
    ]
    od: Annotated[
        list[StepTrips], Meta(description="Rows with no trips are left out, unless both ends are named.")
    ]


class OdRange:
    """Sums trips by step, origin and destination."""

    def __init__(
        self, data: ViewData, steps: Steps, origin: str | None = None, destination: str | None = None
    ) -> None:
        self.steps, self._data, self._ends = steps, data, (origin, destination)
        self.missing_days: list[date] = []
        self.coarser_days: dict[date, int] = {}  # with their intervals
        self._numbers = {name: n for n, name in enumerate(dict.fromkeys(filter(None, self._ends)))}
        self._is_known = np.zeros(len(steps), bool)
        self.seen: set[str] = set()  # the stations of the days read
        done, keys, trips = [], np.zeros(0, np.int64), np.zeros(0)
        for day, within, edges in steps.by_day():
            # Only the step that the day before ended in can still grow.
            ended = int(keys.searchsorted(within.start << 32))
            done.append((keys[:ended], trips[:ended]))
            more_keys, more_trips = self._of_day(day, within, edges)
            keys, trips = summed(np.append(keys[ended:], more_keys), np.append(trips[ended:], more_trips))
            check_size(len(keys) + sum(len(some) for some, _ in done))
        self._keys, self._trips = map(np.concatenate, zip(*done, (keys, trips), strict=True))

    def table(self, top: int | None = None, *, with_offsets: bool = False) -> pa.Table:
        """An od table, as `history import` reads it."""
        keys, trips, time, names = self._keys, self._trips.round(), self.steps.time, list(self._numbers)
        if all(self._ends):
            trips = np.bincount(keys >> 32, trips, len(self.steps))
            trips = np.where(self._is_known | (trips > 0), trips, np.nan)
            ends = (np.array(self._numbers[str(end)]) for end in self._ends)
            keys = cells(np.arange(len(self.steps)), *ends)
        order = np.argsort(-trips, kind="stable")[:top] if top else slice(None)
        step, origin, destination = parts_of(keys[order])
        return pa.table(
            {"time": labelled(self.steps.edges[step], time.iso if with_offsets else time.plain)}
            | {
                "origin": labelled(origin, names.__getitem__),
                "destination": labelled(destination, names.__getitem__),
            }
            | {"trips": pa.array(trips[order], from_pandas=True).cast(pa.int64())}
        )

    def rows(self, top: int | None = None) -> list[StepTrips]:
        columns = self.table(top, with_offsets=True).columns
        return list(
            map(
                StepTrips,
                *(one.cast(getattr(one.type, "value_type", one.type)).to_pylist() for one in columns),
            )
        )

    def _of_day(self, day: date, within: slice, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data, stored = self._data, od_day(self._data, day)
        start = int(data.time.real_minutes(day)[0])
        counted = data.once(counted_until) - start if day == live_day(data) else math.inf
        if stored and (edges[edges < counted] % (interval := math.lcm(stored.interval, SLOT_MINUTES))).any():
            self.coarser_days[day], stored = interval, None
        if not stored:
            self.missing_days.append(day)
            return np.zeros(0, np.int64), np.zeros(0)
        if (only := self._ends[0]) and self._ends[1]:  # no trips are a zero only while the origin reported
            flow = station_day(data, day, [only])
            entries = for_stations(flow.counts[: edges[-1]], flow.stations, [only])[:, 0, 0]
            self._is_known[within] |= np.isfinite(by_step(entries, edges[:-1]))
        self.seen.update(stored.stations)
        slots = data.time.history_slots(day)[::SLOT_MINUTES] // SLOT_MINUTES
        step_of_slot = np.full(max(slots.max(), stored.cells.max(initial=0) >> 32) + 1, -1)
        part = edges.searchsorted(np.arange(len(slots)) * SLOT_MINUTES, "right") - 1
        step_of_slot[slots] = np.where((part >= 0) & (part < len(edges) - 1), within.start + part, -1)
        slot, origin, destination = parts_of(stored.cells)
        wanted = step_of_slot[slot] >= 0
        for numbers, name in zip((origin, destination), self._ends, strict=True):
            if name:
                wanted &= numbers == (stored.stations.index(name) if name in stored.stations else -1)
        number = np.array([self._numbers.setdefault(name, len(self._numbers)) for name in stored.stations])
        keys = cells(step_of_slot[slot[wanted]], number[origin[wanted]], number[destination[wanted]])
        return keys, stored.trips[wanted].astype(float)


def od(
    data: ViewData,
    since: Since = None,
    until: Until = None,
    step: StepMinutes = 60,
    origin: End = None,
    destination: End = None,
    top: Top = None,
) -> OdTrips:
    """Trips by their time of entry, over any range of today and the history. They are kept by 15 minutes.

    A trip counts once it has ended. Rows with no trips are left out, unless both ends are named.
    """
    found = _asked_for(data, since, until, step, origin, destination)
    first, last = map(data.time.iso, found.steps.edges[[0, -1]].tolist())
    return OdTrips(first, last, found.missing_days, found.rows(top))


def _asked_for(data: ViewData, since: Since, until: Until, step: int, *ends: str | None) -> OdRange:
    origin, destination = (end and station_names(data.settings).canonical(end) for end in ends)
    found = OdRange(data, Steps.of(data, since, until, step), origin, destination)
    if found.coarser_days and not found.seen:
        raise too_fine(*next(iter(found.coarser_days.items())))
    for name in filter(None, (origin, destination)):
        if name not in found.seen and name not in data.once(known_stations):
            raise no_station(name)
    return found


OD = View.of(od, whole_tables={"od": lambda *asked: _asked_for(*asked[:-1]).table(asked[-1])})
