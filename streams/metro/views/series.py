"""The counts of chosen stations, lines or the network, a service day at a time, and those of like days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, lru_cache
from itertools import islice

import numpy as np

from models.feed import DAYTIME
from models.flow.likeness import DayKind
from streams.core.local_time import DAY_MINUTES, calendar_of
from streams.domain.alerts.finding import NETWORK
from streams.domain.history.flow import FlowDay, for_stations
from streams.domain.views.data import ViewData
from streams.ingest.known_stations import station_lines
from streams.metro.views.stored_days import counted_days, line_day, live_day, read_aggregates, station_day
from streams.metro.views.sums import NEARLY_ALL, over_stations

LINE = "line:"  # before a line's name, as in alerts and daily series
LIKE_DAYS = 4


@dataclass(frozen=True)
class DaySeries:
    """Arrays are by real minute and subject."""

    flow: FlowDay
    is_short: np.ndarray  # people were due, and some or all have not been reported


class SeriesReader:
    """Reads days for the same subjects: stations, `line:NAME` and `network`. With none, for every station."""

    def __init__(self, data: ViewData, subjects: Sequence[str]) -> None:
        self._data, self._subjects = data, list(subjects)
        self._has_groups = any(name == NETWORK or name.startswith(LINE) for name in subjects)
        self._calendar, self._line_of = calendar_of(data.settings.time), station_lines(data.settings)
        self._complete_by_slot = lru_cache(7 * LIKE_DAYS)(self._by_slot)
        # A table that begins at midnight has the last hours of the service day before, and no more.
        self._has_daytime = cache(lambda day: station_day(data, day, []).intervals[DAYTIME].any())

    def day(self, day: date) -> DaySeries:
        data, subjects = self._data, self._subjects
        stations = station_day(data, day, None if self._has_groups else subjects or None)
        names = subjects or stations.stations
        counts = for_stations(stations.counts, stations.stations, names) if subjects else stations.counts
        is_short = np.isnan(counts[..., 0])
        lines = line_day(data, day) if any(name.startswith(LINE) for name in subjects) else None
        intervals = stations.intervals
        for n, name in enumerate(subjects):
            if lines and lines.stations and name.startswith(LINE):
                counts[:, n] = for_stations(lines.counts, lines.stations, [name.removeprefix(LINE)])[:, 0]
                is_short[:, n] = np.isnan(counts[:, n, 0])
                if (members := np.isin(stations.stations, self._fed_stations.get(name, []))).any():
                    is_short[:, n] |= _together(stations.counts.compress(members, 1))[1]
            elif name == NETWORK or name.startswith(LINE):
                members = np.array(
                    [name in (NETWORK, LINE + self._line_of.get(one, "")) for one in stations.stations], bool
                )
                counts[:, n], is_short[:, n] = _together(stations.counts.compress(members, 1))
        is_open = _open_minutes(intervals) | (day == live_day(data))
        return DaySeries(FlowDay(names, counts, intervals), is_short & is_open[:, None])

    def like_days(self, day: date) -> list[date]:
        """The last four that had its role in the week; if there are none, the last four of its type."""
        kind = DayKind.of(day, self._calendar)
        earlier = {one: its for one, its in reversed(self._kinds.items()) if one < day}
        types = kind.like_types(list(earlier.values()))

        def last(fits: Callable[[DayKind], bool]) -> list[date]:
            days = (one for one, its in earlier.items() if fits(its) and self._has_daytime(one))
            return sorted(islice(days, LIKE_DAYS))

        return last(kind.__eq__) or last(lambda its: its.day_type in types)

    def like(self, day: date, names: list[str]) -> np.ndarray:
        """[real minute, subject, measure]: the mean of the like days that have that minute in full."""
        total, days = np.zeros((2, DAY_MINUTES, len(names), 2), np.float32)
        for flow in map(self._complete_by_slot, self.like_days(day)):
            counts = for_stations(flow.counts, flow.stations, names)
            total += np.nan_to_num(counts)
            days += np.isfinite(counts)
        return (total / np.where(days, days, np.nan))[self._data.time.wall_slots(day)]

    @cached_property
    def _fed_stations(self) -> dict[str, np.ndarray]:
        """Those at which each line has had taps."""
        aggregates = self._data.once(read_aggregates)
        names, lines = np.array(aggregates.places.stations), aggregates.places.line_columns
        return {
            LINE + line: names[row > 0]
            for line, row in zip(lines, aggregates.group_shares()[1:], strict=True)
        }

    @cached_property
    def _kinds(self) -> dict[date, DayKind]:
        return {day: DayKind.of(day, self._calendar) for day in self._data.once(counted_days)}

    def _by_slot(self, day: date) -> FlowDay:
        series = self.day(day)
        counts = np.full((DAY_MINUTES, *series.flow.counts.shape[1:]), np.nan, np.float32)
        complete = np.where(series.is_short[..., None], np.float32(np.nan), series.flow.counts)
        counts[self._data.time.wall_slots(day)[::-1]] = complete[::-1]  # the first of a repeated hour stays
        return FlowDay.of(series.flow.stations, counts)


def _together(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of `counts[minute, station, measure]`, and where stations with a tenth of the people are missing."""
    entries = np.ascontiguousarray(counts[..., 0])
    is_known = np.isfinite(entries)
    people = np.nansum(entries, 0) / is_known.sum(0).clip(1)
    return over_stations(counts), (is_known @ people < NEARLY_ALL * people.sum()) | ~is_known.any(1)


def _open_minutes(intervals: np.ndarray) -> np.ndarray:
    """From the first that any station has to the last. A table may leave the night out, but not the daytime."""
    is_open = intervals > 0
    is_open[DAYTIME.start : DAYTIME.stop] = True
    return np.logical_or.accumulate(is_open) & np.logical_or.accumulate(is_open[::-1])[::-1]
