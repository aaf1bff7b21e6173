"""One shard's taps: de-duplicate, pair, and report the changes."""

import numpy as np

from streams.core.config import Settings
from streams.engine.grouping import grouped, joined
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.outcomes import Reason
from streams.metro.taps.count_changes import added, taken_back
from streams.metro.taps.pairing import DUPLICATE, NEW, TAP, TripMatcher
from streams.metro.taps.places import Places

FORGOTTEN_SHARE = 0.2  # of the taps in memory: the least that is dropped at a time


class TapEngine:
    """De-duplicates one shard's taps, pairs them into trips, and returns the changes to counts and trips.

    Every tap is stored under its hour. Memory holds only the hours that recent taps have needed.
    """

    def __init__(self, settings: Settings, shard: int, state: StateStore, registry: NameRegistry) -> None:
        self._key = f"taps:cards:{shard}"
        self._state = state
        self._registry = registry
        self._places = Places(registry)
        self._trip_hours = settings.taps.max_trip_hours
        self._matcher = TripMatcher(self._trip_hours * 3600)
        self._hours: dict[int, int] = {}  # those in memory, with about how many taps each has
        self._forget_at = 0  # taps in memory

    def count(self, rows: np.ndarray) -> dict[str, bytes]:
        valid = np.flatnonzero(rows["reason"] == Reason.COUNTED)
        if not len(valid):
            return {}
        taps, some = np.empty(len(valid), TAP), rows if len(valid) == len(rows) else rows.take(valid)
        taps["card"], taps["time"] = some["key"], some["time"]
        taps["place"], taps["direction"] = some["place"], some["direction"]
        hours = taps["time"] // 3600
        by_hour = dict(grouped(hours))

        self._load_hours(list(by_hour), int(hours[len(hours) // 2]))
        outcomes, trips = self._matcher.insert(taps, self._places)
        rows["reason"][valid[outcomes != NEW]] = Reason.DUPLICATE

        remembered = (outcomes != DUPLICATE) & (taps["card"] != 0)
        for hour, at in by_hour.items():
            segment = taps.take(at[remembered[at]])
            self._hours[hour] += len(segment)
            self._state.append(f"{self._key}:{hour}", segment.tobytes(), (hour + 1 + self._trip_hours) * 3600)

        displacing = outcomes >= 0
        counts = added(taps, outcomes != DUPLICATE), taken_back(taps[displacing], outcomes[displacing])
        return {"counts": joined(list(counts)).tobytes(), "trips": trips.tobytes()}

    def _load_hours(self, present: list[int], typical: int) -> None:
        """Bring in every hour that could hold a partner of these taps."""
        reach = range(-self._trip_hours, self._trip_hours + 1)
        needed = {hour + step for hour in present for step in reach}
        self._forget({hour for hour in self._hours.keys() - needed if hour < typical + reach[0]})
        blobs = {
            hour: self._state.get(f"{self._key}:{hour}") or b""
            for hour in sorted(needed - self._hours.keys())
        }
        self._hours |= {hour: len(blob) // TAP.itemsize for hour, blob in blobs.items()}
        loaded = np.frombuffer(bytearray().join(blobs.values()), TAP)
        if len(loaded):
            self._registry.refresh()  # an earlier owner of the shard may have known more places
        self._places.update()
        if len(loaded):
            self._matcher.insert(loaded, self._places)
            self._forget_at += len(loaded)  # or late uploads would have them dropped and loaded by turns

    def _forget(self, hours: set[int]) -> None:
        """Only once it is worth a pass over all the taps in memory."""
        held = len(self._matcher)
        if held >= self._forget_at and sum(map(self._hours.__getitem__, hours)) > FORGOTTEN_SHARE * held:
            self._hours = {hour: taps for hour, taps in self._hours.items() if hour not in hours}
            self._matcher.keep(self._hours)
            self._forget_at = int(len(self._matcher) * (1 + FORGOTTEN_SHARE))
