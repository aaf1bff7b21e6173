"""Past days of trips, by 15-minute slot of entry, origin and destination."""

import math
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.sparse import csr_array

from models.od.journeys import TRIPS, no_timings
from streams.core.config.service import Retention
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.days import DayHistory, Prefer, positions
from streams.engine.grouping import summed
from streams.engine.state_store import StateStore

SLOT_MINUTES = 15
JOURNEY_DAYS = 5
MAX_STATIONS = 600  # for the OD model, which holds every pair in every slot


def cells(slot: np.ndarray | int, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
    """One sortable number for each slot and OD."""
    return np.asarray(slot, np.int64) << 32 | origin.astype(np.int64) << 16 | destination


def parts_of(cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return cell >> 32, cell >> 16 & 0xFFFF, cell & 0xFFFF


@dataclass(frozen=True)
class OdDay:
    """One service day's trips, for each slot, origin and destination that had any.

    An hour that the clocks repeat has slots after the day's last, as in `LocalTime.history_slots`.
    """

    stations: list[str]
    cells: np.ndarray  # sorted; zeros are left out
    trips: np.ndarray
    interval: int = SLOT_MINUTES  # of the table that they were spread from

    def merged(self, new: "OdDay", prefer: Prefer) -> "OdDay":
        """An origin's slot that `new` has is replaced whole, and so are the others of its table's interval."""
        stations = list(dict.fromkeys([*self.stations, *new.stations]))
        renumbered = positions(new.stations, stations)
        slot, origin, destination = parts_of(new.cells)
        added = cells(slot, renumbered[origin], renumbered[destination])
        slots = math.lcm(self.interval, new.interval) // SLOT_MINUTES
        ours, theirs = ((one >> 32) // slots << 16 | one >> 16 & 0xFFFF for one in (self.cells, added))
        kept = ~np.isin(ours, theirs)
        if prefer == "larger" and new.trips.sum() < self.trips[~kept].sum():
            return self
        keys, trips = summed(
            np.concatenate([self.cells[kept], added]), np.concatenate([self.trips[kept], new.trips])
        )
        return OdDay(stations, keys, trips, math.lcm(self.interval if kept.any() else 1, new.interval))

    def by_origin(self) -> dict[str, float]:
        """The trips from each station."""
        trips = np.bincount(self.cells >> 16 & 0xFFFF, self.trips, len(self.stations))
        return dict(zip(self.stations, trips.tolist(), strict=True))

    def matrix(self, stations: list[str]) -> csr_array:
        """[slot, origin * len(stations) + destination], without the trips of other stations."""
        at, slots = positions(self.stations, stations).astype(np.int32), DAY_MINUTES // SLOT_MINUTES
        destination, origin = (at[self.cells.view(np.uint16)[part::4]] for part in range(2))
        trips = np.where((origin < 0) | (destination < 0), np.float32(0), self.trips)
        starts = self.cells.searchsorted(np.arange(slots + 1) << 32).astype(np.int32)
        pairs = np.maximum(origin * len(stations) + destination, 0)
        matrix = csr_array((trips, pairs, starts), (slots, len(stations) ** 2), np.float32)
        matrix.eliminate_zeros()
        return matrix


class OdHistory(DayHistory):
    """The stored trips of past service days."""

    def __init__(self, state: StateStore, retention: Retention) -> None:
        super().__init__(state, "od", retention.od_history_days)

    def read(self, day: date) -> OdDay | None:
        if not (stored := self._load(day)):
            return None
        arrays, stations = stored
        return OdDay(
            stations, arrays["gaps"].cumsum(), arrays["trips"], int(arrays.get("interval", SLOT_MINUTES))
        )

    def matrix(self, day: date, stations: list[str]) -> csr_array:
        """As `OdDay.matrix`; empty if the day is not known."""
        return (self.read(day) or OdDay([], np.zeros(0, np.int64), np.zeros(0, np.float32))).matrix(stations)

    def write(self, day: date, new: OdDay, prefer: Prefer = "new") -> None:
        """Add to what is known of the day."""
        new = old.merged(new, prefer) if (old := self.read(day)) else new
        arrays = {"gaps": np.diff(new.cells, prepend=0), "trips": new.trips.astype(np.float32)}
        if new.interval != SLOT_MINUTES:
            arrays["interval"] = np.array(new.interval)
        self._store(day, arrays, new.stations)


class JourneyHistory(DayHistory):
    """The stored journey times of the last few days. Only taps give them; an od table has none."""

    def __init__(self, state: StateStore) -> None:
        super().__init__(state, "journeys", JOURNEY_DAYS)

    def read(self, before: date, stations: list[str]) -> np.ndarray:
        """The days' timings together."""
        timings = no_timings(len(stations))
        for day in self.before(before):
            if stored := self._load(day):
                at = positions(stations, stored[1])
                timings += stored[0]["timings"][:, at][:, :, at] * np.outer(at >= 0, at >= 0)
        return timings

    def write(self, day: date, stations: list[str], timings: np.ndarray) -> None:
        old = self._load(day)
        if not old or old[0]["timings"][TRIPS].sum() <= timings[TRIPS].sum():
            self._store(day, {"timings": timings.astype(np.float32)}, stations)
