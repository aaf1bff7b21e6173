"""Files of earlier days' taps, into the history.

A month of a metro's taps does not fit in memory. So each file's are set aside on disk by service day, under a key
that is used once, and then counted and paired a day at a time.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from models.feed import MIN_BUSY_MINUTES, MIN_TAPS, is_a_day
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.event_files import Progress, load_events
from streams.domain.history.days import mark_history_changed
from streams.domain.history.flow import FlowHistory, LineHistory
from streams.domain.history.od import SLOT_MINUTES, OdDay, OdHistory, cells
from streams.domain.history.tables import DayTable, import_days
from streams.domain.runner import Runner
from streams.engine.admission import record_imported
from streams.engine.grouping import grouped, joined, summed
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import COUNTS, CountTable
from streams.ingest.files import InputFile, read_file_if_it_fits
from streams.ingest.outcomes import Reason, describe, tally
from streams.metro.stream import TAPS
from streams.metro.taps.decoder import ENTRY
from streams.metro.taps.pairing import TRIP
from streams.metro.taps.places import NO_LINE, Places


class TapImport:
    """Counts files of taps into the history: first `read`, then `store`. `folder` holds the taps meanwhile."""

    def __init__(self, settings: Settings, state: StateStore, folder: Path) -> None:
        self._settings, self._state, self._folder = settings, state, folder
        self._time = LocalTime(settings.time)
        self._decoder = TAPS.decoder(settings)
        self._registry = NameRegistry(TAPS.max_names, TAPS.admission_for(settings, state, whole=True))
        self._accounts: Counter[str] = Counter()
        self._days: set[date] = set()

    def read(self, paths: Iterable[Path], progress: Progress) -> list[Path]:
        """Reads the files that hold taps, and returns the others. Nothing is stored yet."""
        others = []
        with progress("Reading", None) as advance:
            for number, path in enumerate(paths):
                if file := read_file_if_it_fits(path, self._decoder.layouts, self._settings.files.encoding):
                    self._set_aside(number, file, advance)
                else:
                    others.append(path)
        return others

    def store(self, progress: Progress, commit: Callable[[], None]) -> list[str]:
        """Calls `commit` after each day. Returns what it did."""
        if not self._accounts and not self._days:
            return []
        places, counts = Places(self._registry), {}
        od = OdHistory(self._state, self._settings.retention)
        with progress("Counting", len(self._days)) as advance:
            for day in sorted(self._days):
                taps, trips = self._counted(day)
                if is_a_day(np.unique(taps["time"] // 60, return_counts=True)[1][:, None]):
                    counts[day] = _counts(taps, places.station_of)
                    self._store_lines(day, taps, places)
                    if len(trips):
                        od.write(day, self._od_day(day, trips, places))
                        commit()
                advance(1)
        summary = [f"Taps: {describe(+self._accounts)}"]
        if thin := len(self._days) - len(counts):
            summary.append(
                f"Days left out, with under {MIN_TAPS} taps or taps in under {MIN_BUSY_MINUTES} minutes: {thin}"
            )
        return summary + ([self._store_counts(counts, places, commit)] if counts else [])

    def _set_aside(self, number: int, file: InputFile, advance: Callable[[int], None]) -> None:
        rows = load_events([(number, file)], self._decoder, self._registry, time.time(), advance)
        is_valid = rows["reason"] == Reason.COUNTED
        self._accounts.update(tally(rows.compress(~is_valid)))
        rows = rows.compress(is_valid)
        for ordinal, at in grouped(self._time.days_and_slots(rows["time"] // 60)[0]):
            self._days.add(day := date.fromordinal(ordinal))
            with (self._folder / str(day)).open("ab") as spill:
                rows.take(at).tofile(spill)

    def _taps_of(self, day: date) -> np.ndarray:
        dtype = self._decoder.dtype
        return np.fromfile(self._folder / str(day), dtype) if day in self._days else np.empty(0, dtype)

    def _counted(self, day: date) -> tuple[np.ndarray, np.ndarray]:
        """The day's distinct taps, and the trips that began in it. Those may end on the next."""
        ours, following = self._taps_of(day), self._taps_of(day + timedelta(1))
        last_s = int(ours["time"].max())
        exits_by_s = last_s + self._settings.taps.max_trip_hours * 3600
        rows = joined([ours, following.compress(following["time"] <= exits_by_s)])
        changes = Runner(TAPS, self._settings, StateStore(), self._registry).engine.count(rows)
        trips = np.frombuffer(changes["trips"], TRIP)
        ours = rows[: len(ours)]
        self._accounts.update(tally(ours))
        return ours.compress(ours["reason"] == Reason.COUNTED), trips.compress(trips["time"] <= last_s)

    def _od_day(self, day: date, trips: np.ndarray, places: Places) -> OdDay:
        since_start = trips["time"] // 60 - self._time.real_minutes(day)[0]
        slots = self._time.history_slots(day)[since_start] // SLOT_MINUTES
        ends = (places.station_of[trips[end]] for end in ("origin", "destination"))
        keys, made = summed(cells(slots, *ends), trips["sign"].astype(np.int64))
        return OdDay(places.stations, keys[made > 0], made[made > 0])

    def _store_lines(self, day: date, taps: np.ndarray, places: Places) -> None:
        if len(taps := taps.compress(places.line_column_of[taps["place"]] != NO_LINE)):
            line_of_place = np.searchsorted(list(places.line_columns.values()), places.line_column_of)
            table = self._table(_counts(taps, line_of_place), list(places.line_columns))
            LineHistory(self._state, self._settings.retention).write(
                day, table.source.names, table.flow_day(day)
            )

    def _table(self, rows: np.ndarray, names: list[str]) -> DayTable:
        """By the minute, however few of them have taps."""
        table = CountTable(COUNTS, rows[:, 0], rows[:, 1:2], rows[:, 2:].astype(float), names)
        return DayTable.of(table, self._time, 1)

    def _store_counts(
        self, counts: dict[date, np.ndarray], places: Places, commit: Callable[[], None]
    ) -> str:
        table = self._table(np.vstack(list(counts.values())), places.stations)
        for _ in import_days(table, self._state, self._settings):
            commit()
        record_imported(self._state, TAPS.name, places.stations)
        mark_history_changed(self._state)
        commit()
        history = FlowHistory(self._state, self._settings.retention)
        return history.imported(f"counts and trips for {len(places.stations):,} stations", counts)


def _counts(taps: np.ndarray, number_of_place: np.ndarray) -> np.ndarray:
    """Rows of minute, the station's or the line's number, entries and exits."""
    enters = (taps["direction"] == ENTRY).astype(np.int64)
    keys = taps["time"].astype(np.int64) // 60 << 16 | number_of_place[taps["place"]]
    keys, entries, exits = summed(keys, enters, 1 - enters)
    return np.column_stack([keys >> 16, keys & 0xFFFF, entries, exits])
