"""Counts and od tables as service days, and those days as history."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from models.feed import DAYTIME, silent
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES, LocalTime
from streams.domain.history.daily import DailyHistory, day_totals
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import SLOT_MINUTES, OdDay, OdHistory, cells
from streams.engine.grouping import grouped, summed
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import OD, CountTable

MAX_INTERVAL = 60


@dataclass(frozen=True)
class DayTable:
    """A counts or od table, with its rows grouped by service day."""

    source: CountTable
    interval: int  # minutes
    slots: np.ndarray  # each row's first minute within its service day
    rows_by_day: dict[date, np.ndarray]
    time: LocalTime

    @classmethod
    def of(cls, source: CountTable, time: LocalTime, interval: int | None = None) -> "DayTable":
        """The interval is found from the times, unless it is given."""
        days, slots = time.days_and_slots(source.minutes)
        starts = np.unique(days * DAY_MINUTES + slots)
        interval = interval or int(np.gcd.reduce(np.diff(starts), initial=DAY_MINUTES))
        if interval > MAX_INTERVAL:
            raise UserError(
                "The table's times must be 1 to 60 minutes apart. Give counts by the hour or finer."
            )
        if (slots % interval).any():
            raise UserError(
                f"The table's {interval}-minute intervals straddle the turn of the service day. "
                "Set time.day_starts to the start of one."
            )
        rows_by_day = {date.fromordinal(day): rows for day, rows in grouped(days)}
        return cls(source, interval, slots, rows_by_day, time)

    @cached_property
    def open_slots(self) -> np.ndarray:
        """Which intervals of the day the table has on any day. It says nothing of the others."""
        listed = np.bincount(self.slots // self.interval, minlength=DAY_MINUTES // self.interval) > 0
        return np.logical_or.accumulate(listed) & np.logical_or.accumulate(listed[::-1])[::-1]

    def flow_days(self) -> Iterator[tuple[date, np.ndarray]]:
        """Each day as the models take it: `flow_day`, with only the first of an hour that the clocks repeat."""
        return ((day, self.flow_day(day)[: DAY_MINUTES // self.interval]) for day in self.rows_by_day)

    def flow_day(self, day: date) -> np.ndarray:
        """[interval as the history keeps it, station, measure], NaN where missing. Trips count as entries."""
        source, rows, slots = self.source, self.rows_by_day[day], self.time.history_slots(day)
        repeated = self.time.wall_slots(day)[slots >= DAY_MINUTES][:: self.interval] // self.interval
        open_slots = np.append(self.open_slots, self.open_slots[repeated])
        counts = np.zeros((len(open_slots), len(source.names), 2), np.float32)
        listed = np.zeros(counts.shape[:2], bool)
        at = (self._history_slots(day, rows) // self.interval, source.keys[rows, 0])
        listed[at] = True
        for measure in range(2):
            values = source.values[rows, measure] if measure < source.values.shape[1] else np.nan
            np.add.at(counts[..., measure], at, values)
        counts[..., np.isnan(counts[listed]).all(0)] = np.nan
        if self._leaves_zeros_out:  # so an absent row is a zero, unless the station seems to have been silent
            taps = np.repeat(np.nansum(counts, 2) / self.interval, self.interval, 0)
            listed |= ~silent(taps, np.full(taps.shape, np.nan))[:: self.interval] & open_slots[:, None]
        return np.where(listed[..., None], counts, np.float32(np.nan))

    def od_day(self, day: date) -> OdDay:
        rows, grain = self.rows_by_day[day], math.gcd(self.interval, SLOT_MINUTES)
        rows = rows[self.source.values[rows, 0] > 0]
        slots = (self._history_slots(day, rows) + np.arange(0, self.interval, grain)[:, None]) // SLOT_MINUTES
        trips = np.tile(self.source.values[rows, 0] * grain / self.interval, len(slots))
        keys, trips = summed(cells(slots, *self.source.keys[rows].T).ravel(), trips)
        return OdDay(self.source.names, keys, trips, math.lcm(self.interval, SLOT_MINUTES))

    @cached_property
    def _leaves_zeros_out(self) -> bool:
        return not (np.nansum(self.source.values, 1) == 0).any()

    def _history_slots(self, day: date, rows: np.ndarray) -> np.ndarray:
        return self.time.history_slots(day)[self.source.minutes[rows] - self.time.real_minutes(day)[0]]


def import_days(table: DayTable, state: StateStore, settings: Settings) -> Iterator[date]:
    """Write the table to the history, yielding after each day.

    An od table's entries are used only where there are no counts.
    """
    flow, od = FlowHistory(state, settings.retention), OdHistory(state, settings.retention)
    is_od = table.source.schema is OD
    # A table of a few hours says nothing of a day's total.
    spans_a_day = table.open_slots[np.array([DAYTIME[0], DAYTIME[-1]]) // table.interval].all()
    for day in table.rows_by_day:
        counts = table.flow_day(day)
        by_minute = _by_minute(counts, table.interval, day)
        flow.write(day, table.source.names, by_minute, "old" if is_od else "new", table.interval)
        if spans_a_day and not is_od:
            seen = np.isfinite(counts[..., 0]).sum(0) / table.open_slots.sum()
            totals = day_totals(np.nansum(counts[..., 0], 0, dtype=float), seen, table.source.names, {})
            DailyHistory(state, settings.retention).write({day: totals})
        if is_od:
            od.write(day, table.od_day(day))
        yield day


def _by_minute(counts: np.ndarray, interval: int, day: date) -> np.ndarray:
    """Split each interval's people among its minutes at random, leaning towards the busier neighbour.

    Minutes spread evenly would be far smoother than real ones, and the models would learn to trust that.
    """
    if interval == 1:
        return counts
    known = np.nan_to_num(counts).astype(float)
    slope = np.gradient(known, axis=0).clip(-1.8 * known, 1.8 * known)
    weights = known[..., None] + slope[..., None] * ((np.arange(interval) + 0.5) / interval - 0.5) + 1e-9
    shares = weights / weights.sum(-1, keepdims=True)
    split = np.random.default_rng(day.toordinal()).multinomial(np.rint(known).astype(np.int64), shares)
    by_minute = np.where(np.isnan(counts)[..., None], np.nan, split).astype(np.float32)
    return np.moveaxis(by_minute, -1, 1).reshape(-1, *counts.shape[1:])
