"""Past days of entries and exits, as arrays [minute of the service day, station, measure]."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from streams.core.config.service import Retention
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.days import DayHistory, Prefer, positions
from streams.engine.state_store import StateStore


@dataclass(frozen=True)
class FlowDay:
    """One day's counts, with NaN for what is not known."""

    stations: list[str]
    counts: np.ndarray
    # For each minute, the interval of the table that it came from. Only sums over whole intervals are counts.
    intervals: np.ndarray

    @classmethod
    def of(cls, stations: list[str], counts: np.ndarray, interval: int = 1) -> "FlowDay":
        return cls(stations, counts, np.full(len(counts), interval, np.int16))

    def merged(self, new: "FlowDay", prefer: Prefer) -> "FlowDay":
        """`prefer` settles, station by station, the minutes that both have."""
        names = list(dict.fromkeys([*self.stations, *new.stations]))
        ours, theirs = (for_stations(one.counts, one.stations, names) for one in (self, new))
        new_wins = (
            np.nansum(theirs - ours, (0, 2), keepdims=True) >= 0 if prefer == "larger" else prefer == "new"
        )
        is_new = np.isnan(ours) | (new_wins & ~np.isnan(theirs))
        intervals = (
            np.where((is_used & np.isfinite(counts)).any((1, 2)), one.intervals, 1)
            for one, counts, is_used in ((self, ours, ~is_new), (new, theirs, is_new))
        )
        return FlowDay(names, np.where(is_new, theirs, ours), np.lcm(*intervals).astype(np.int16))


class FlowHistory(DayHistory):
    """The stored entries and exits of past service days, by minute and station."""

    def __init__(self, state: StateStore, retention: Retention) -> None:
        super().__init__(state, "flow", retention.history_days)

    def read(self, day: date, stations: list[str]) -> np.ndarray:
        """NaN for what is not known."""
        stored = self.day(day)
        return for_stations(stored.counts, stored.stations, stations)

    def day(self, day: date) -> FlowDay:
        """It has no stations if nothing is stored."""
        arrays, stations = self._load(day) or ({"counts": np.zeros((DAY_MINUTES, 0, 2), np.float32)}, [])
        return FlowDay(stations, arrays["counts"], arrays.get("intervals", np.ones(DAY_MINUTES, np.int16)))

    def read_days(self, dates: list[date]) -> tuple[dict[date, np.ndarray], list[str]]:
        """Those days, for every station that any of them has, and the names of those stations."""
        stations = sorted({station for day in dates for station in self.stations(day)})
        return {day: self.read(day, stations) for day in dates}, stations

    def write(
        self, day: date, stations: list[str], counts: np.ndarray, prefer: Prefer = "new", interval: int = 1
    ) -> None:
        """Add to what is known of the day. `interval` is that of the table that `counts` were spread from."""
        merged = self.day(day).merged(FlowDay.of(stations, counts, interval), prefer)
        self._store(day, {"counts": merged.counts, "intervals": merged.intervals}, merged.stations)


def for_stations(counts: np.ndarray, known: list[str], stations: list[str]) -> np.ndarray:
    """`counts[time, known station, measure]`, rearranged for `stations`. NaN for a station that is not known."""
    arranged, at = np.full((len(counts), len(stations), 2), np.nan, np.float32), positions(stations, known)
    arranged[:, at >= 0] = counts[:, at[at >= 0]]
    return arranged
