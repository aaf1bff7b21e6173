"""Past days of entries and exits, as arrays [minute of the service day, station, measure]."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from streams.core.config.service import Retention
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.days import DayHistory, Prefer, positions
from streams.engine.codec import pack, unpack
from streams.engine.state_store import StateStore

BLOCK_STATIONS = 16  # each block is compressed by itself, so that one station can be read without the rest


@dataclass(frozen=True)
class FlowDay:
    """One day's counts, with NaN for what is not known."""

    stations: list[str]
    counts: np.ndarray
    # For each minute, the interval of the table that it came from, or 0 if no station has it.
    # Only sums over whole intervals are counts.
    intervals: np.ndarray

    @classmethod
    def of(cls, stations: list[str], counts: np.ndarray, interval: int = 1) -> "FlowDay":
        return cls(stations, counts, np.isfinite(counts).any((1, 2)) * np.int16(interval))

    def padded(self, minutes: int) -> "FlowDay":
        more = (0, max(minutes - len(self.counts), 0))
        counts = np.pad(self.counts.astype(np.float32), (more, (0, 0), (0, 0)), constant_values=np.nan)
        return FlowDay(self.stations, counts, np.pad(self.intervals, more))

    def merged(self, new: "FlowDay", prefer: Prefer) -> "FlowDay":
        """`prefer` settles, station by station, the minutes that both have.

        An interval of a table comes from one of the two alone, since a part of it is no count.
        """
        old, new = self.padded(len(new.counts)), new.padded(len(self.counts))
        if not old.stations:
            return new
        names = list(dict.fromkeys([*old.stations, *new.stations]))
        ours, theirs = (for_stations(one.counts, one.stations, names) for one in (old, new))
        begins = np.arange(len(ours)) % np.lcm(old.intervals.clip(1), new.intervals.clip(1)) == 0
        our_minutes, their_minutes = (
            np.add.reduceat(np.isfinite(one), np.flatnonzero(begins), dtype=np.int16)[begins.cumsum() - 1]
            for one in (ours, theirs)
        )
        is_new = their_minutes > 0 if prefer == "new" else our_minutes == 0
        if prefer == "larger":
            both_have = their_minutes == our_minutes
            is_larger = np.nansum((theirs - ours) * both_have, (0, 2), keepdims=True) >= 0
            is_new = np.where(both_have, is_larger, their_minutes > our_minutes)
        intervals = (
            np.where((is_used & np.isfinite(counts)).any((1, 2)), one.intervals, 1)
            for one, counts, is_used in ((old, ours, ~is_new), (new, theirs, is_new))
        )
        is_known = old.intervals + new.intervals > 0
        return FlowDay(
            names, np.where(is_new, theirs, ours), (np.lcm(*intervals) * is_known).astype(np.int16)
        )


class FlowHistory(DayHistory):
    """The stored entries and exits of past service days, by station and `LocalTime.history_slots`."""

    KIND = "flow"

    def __init__(self, state: StateStore, retention: Retention) -> None:
        super().__init__(state, self.KIND, retention.history_days)

    def read(self, day: date, stations: list[str]) -> np.ndarray:
        """As the models take it: NaN for what is not known, and only the first of an hour that the clocks repeat."""
        stored = self.day(day, stations)
        return for_stations(stored.counts[:DAY_MINUTES], stored.stations, stations)

    def day(self, day: date, only: list[str] | None = None) -> FlowDay:
        """It has no stations if nothing is stored. With `only`, other stations may be left out."""
        arrays, stations = self._load(day) or ({"intervals": np.zeros(DAY_MINUTES, np.int16)}, [])
        at = np.arange(len(stations)) if only is None else positions(only, stations)
        firsts = (np.unique(at[at >= 0] // BLOCK_STATIONS) * BLOCK_STATIONS).tolist()
        blocks = [unpack(arrays[f"from {first}"].tobytes())[0]["counts"] for first in firsts]
        counts = np.hstack([np.zeros((len(arrays["intervals"]), 0, 2), np.float32), *blocks])
        names = [name for first in firsts for name in stations[first : first + BLOCK_STATIONS]]
        return FlowDay(names, counts, arrays["intervals"])

    def read_days(self, dates: list[date]) -> tuple[dict[date, np.ndarray], list[str]]:
        """Those days, for every station that any of them has, and the names of those stations."""
        stations = sorted({station for day in dates for station in self.stations(day)})
        return {day: self.read(day, stations) for day in dates}, stations

    def write(
        self, day: date, stations: list[str], counts: np.ndarray, prefer: Prefer = "new", interval: int = 1
    ) -> None:
        """Add to what is known of the day. `interval` is that of the table that `counts` were spread from."""
        merged = self.day(day).merged(FlowDay.of(stations, counts, interval), prefer)
        blocks = {
            f"from {first}": np.frombuffer(
                pack({"counts": merged.counts[:, first : first + BLOCK_STATIONS]}), np.uint8
            )
            for first in range(0, len(merged.stations), BLOCK_STATIONS)
        }
        self._store(day, blocks | {"intervals": merged.intervals}, merged.stations)


class LineHistory(FlowHistory):
    """The same for lines, on the days that came from taps. Only taps say which line an interchange's people took."""

    KIND = "lines"


def for_stations(counts: np.ndarray, known: list[str], stations: list[str]) -> np.ndarray:
    """`counts[time, known station, measure]`, rearranged for `stations`. NaN for a station that is not known."""
    if not known:
        return np.full((len(counts), len(stations), 2), np.nan, np.float32)
    at = positions(stations, known)
    arranged = counts.take(at, 1).astype(np.float32, copy=False)
    arranged[:, at < 0] = np.nan
    return arranged
