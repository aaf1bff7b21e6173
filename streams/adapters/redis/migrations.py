"""Numbered changes of the stored format. No other module knows an older format.

To change what is stored, raise `FORMAT` and add its steps to `MIGRATIONS`. A step reads and writes plain JSON and
bytes, never today's classes, which will change again. Any key may be absent, as after `--history-only`.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta

import msgspec
import numpy as np
from safetensors import SafetensorError

from streams.adapters.redis.store import RedisStore, Transaction
from streams.engine.codec import FORMAT, pack, unpack
from streams.engine.state_store import StateStore

Step = Callable[[StateStore], None]

_STREAMS = ("taps", "queries")

log = logging.getLogger("railpulse")


def _position_keys(state: StateStore) -> list[str]:
    shards = int(state.get_field("meta", "shards") or 0)
    keys = (f"{stream}:position:{shard}" for stream in _STREAMS for shard in range(shards))
    return [key for key in keys if state.get(key)]


def _fence_out_older_workers(state: StateStore) -> None:
    """Their next commit fails. They then read `meta` again, find a newer format, and stop."""
    for key in _position_keys(state):
        position = msgspec.json.decode(state.get(key) or b"")
        state.put(key, msgspec.json.encode(position | {"epoch": position["epoch"] + 1}))
    for key in (f"{stream}:leader" for stream in _STREAMS):
        if state.get(key):
            state.put(key, b"migrated")  # format 1 would raise a number, and lead again


def _keep_models_as_candidates(state: StateStore) -> None:
    """Format 1 served the candidate that it had judged, and named the last held-out day as its last day.

    The day is corrected, and a refit is made due, which will learn from the rest.
    """
    for name, held_out_days in {"flow": 1, "periods": 1, "daily": 14, "presale": 2, "clusters": 2}.items():
        if not (stored := state.get(key := f"models:{name}")):
            continue
        catalogue = msgspec.json.decode(stored)
        kept = state.field_names(f"{key}:weights")
        for version in catalogue["versions"]:
            if version["error"] is not None and (number := str(version["number"])) in kept:
                state.put_fields(f"{key}:candidates", {number: state.get_field(f"{key}:weights", number)})
                version["last_day"] = date.fromisoformat(version["last_day"]) - timedelta(held_out_days)
        changes = {"answered": "format 1", "first_kept": min(map(int, kept), default=0)}
        state.put(key, msgspec.json.encode(catalogue | changes))


def _start_counting_published(state: StateStore) -> None:
    """Format 1 did not count them. Each stream's first leader takes what is on the topics for what was published."""
    state.put_fields("published", {f"untallied:{stream}": 1 for stream in _STREAMS})


def _frame_keys(state: StateStore, stream: str, every_minutes: int) -> Iterator[str]:
    """The newest frame's, and those kept for looking back, until two days pass without one."""
    if not (newest := state.get(key := f"{stream}:frame")):
        return
    yield key
    slot = last_kept = unpack(newest)[1]["minute"] // every_minutes
    while (last_kept - slot) * every_minutes < 2 * 1440:
        if state.get(f"{key}:{slot}"):
            last_kept = slot
            yield f"{key}:{slot}"
        slot -= 1


def _gather_frames_trips(state: StateStore) -> None:
    """Format 2 kept each station's ten main origins and destinations, and the busiest ODs. They become one matrix."""
    for key in _frame_keys(state, "taps", 5):
        arrays, about = unpack(state.get(key) or b"")
        busiest, number = about.pop("ods"), about["stations"].index
        if "origins" in arrays:
            trips = np.zeros((len(about["stations"]),) * 2, np.int32)
            for side, matrix in (("destination", trips), ("origin", trips.T)):
                others, people = arrays.pop(f"{side}s"), arrays.pop(f"{side}_trips")
                matrix[people.nonzero()[0], others[people > 0]] = people[people > 0]
            for one in busiest:
                trips[number(one["origin"]), number(one["destination"])] = one["trips"]
            arrays |= {"trips": trips, "trip_stations": np.arange(len(trips))}
        state.put(key, pack(arrays, about))


def _add_spring_festival_weight(state: StateStore) -> None:
    """The daily model has one more pattern. Each series gets its typical weight, until the next refit."""
    name = "calendar.profiles.weights"
    for key in ("models:daily:weights", "models:daily:candidates"):
        for number in state.field_names(key):
            with suppress(OSError, SafetensorError):  # damaged weights stay so, and are refitted
                arrays, about = unpack(state.get_field(key, number) or b"")
                if name in arrays:
                    arrays[name] = np.pad(arrays[name], ((0, 0), (0, 1)), constant_values=0.3**2)
                    state.put_fields(key, {number: pack(arrays, about)})


def _start_presale_models_untaught(state: StateStore) -> None:
    """Format 2 projected in one way only. Its usual demand is kept, and a refit is made due to teach the blend."""
    key = "models:presale"
    for weights in (f"{key}:weights", f"{key}:candidates"):
        for number in state.field_names(weights):
            with suppress(OSError, SafetensorError, KeyError):  # damaged weights stay so, and are refitted
                old = unpack(state.get_field(weights, number) or b"")[0]
                rows, _, leads = old["curve"].shape
                ones = {"by_od": (rows, leads), "by_travel_day": (7, leads), "by_query_day": (7, leads)}
                zeros = {"weighting": (12, 8), "widening": (12,), "deciles": (21, 2), "calibration": (24,)}
                arrays = {name: old[name] for name in ("ods", "level", "curve", "history")}
                arrays |= {name: np.ones(shape, np.float32) for name, shape in ones.items()}
                arrays |= {name: np.zeros(shape, np.float32) for name, shape in zeros.items()}
                state.put_fields(weights, {number: pack(arrays | {"dispersion": np.array([5.0])})})
    if stored := state.get(key):
        state.put(key, msgspec.json.encode(msgspec.json.decode(stored) | {"answered": "format 2"}))


def _add_frames_chances(state: StateStore) -> None:
    """Format 2 gave no chance of ending hot, so it is unknown in the frames that it left."""
    for key in _frame_keys(state, "queries", 30):
        arrays, about = unpack(state.get(key) or b"")
        state.put(key, pack(arrays | {"p_hot": np.full_like(arrays["p50"], np.nan)}, about))


def _split_flow_days_into_blocks(state: StateStore) -> None:
    """Format 2 kept a day as one array, and not the interval of an imported one. All count as by the minute."""
    for day in state.field_names("history:flow"):
        arrays, stations = unpack(state.get_field("history:flow", day) or b"")
        counts = arrays["counts"]
        blocks = {
            f"from {first}": np.frombuffer(pack({"counts": counts[:, first : first + 16]}), np.uint8)
            for first in range(0, len(stations), 16)
        }
        intervals = np.isfinite(counts).any((1, 2)).astype(np.int16)
        state.put_fields("history:flow", {day: pack(blocks | {"intervals": intervals}, stations)})


# Migration n takes format n - 1 to format n. Each step sees what those before it wrote.
MIGRATIONS: dict[int, list[Step]] = {
    2: [_fence_out_older_workers, _keep_models_as_candidates, _start_counting_published],
    3: [
        _fence_out_older_workers,
        _gather_frames_trips,
        _split_flow_days_into_blocks,
        _add_spring_festival_weight,
        _start_presale_models_untaught,
        _add_frames_chances,
    ],
}


def stored_format(store: RedisStore) -> int:
    """Today's, if nothing is stored yet."""
    return int(store.get_field("meta", "format") or FORMAT)


def migrate(store: RedisStore) -> None:
    """Bring the store to today's format in one transaction, which starts over if a key that it read has changed.

    So it happens whole and once, through crashes, and with any number of workers, old or new, at work.
    """

    def attempt(transaction: Transaction) -> int:
        state = StateStore(_WatchedReads(store, transaction))
        found = int(state.get_field("meta", "format") or FORMAT)
        for number in range(found + 1, FORMAT + 1):
            for step in MIGRATIONS[number]:
                step(state)
            state.put_fields("meta", {"format": number})
        transaction.multi()
        store.write(transaction, state, "")
        return found

    if (found := store.redis.transaction(attempt, value_from_callable=True)) < FORMAT:
        log.info("Migrated the data in Redis from format %d to format %d.", found, FORMAT)


class _WatchedReads:
    """Reads Redis so that the transaction fails if another client then changes a key that was read."""

    def __init__(self, store: RedisStore, transaction: Transaction) -> None:
        self._store, self._transaction = store, transaction

    def get(self, key: str) -> bytes | None:
        return self._transaction.get(self._watched(key))

    def get_field(self, key: str, field: str) -> bytes | None:
        return self._transaction.hget(self._watched(key), field)

    def field_names(self, key: str) -> list[str]:
        return [field.decode() for field in self._transaction.hkeys(self._watched(key))]

    def _watched(self, key: str) -> str:
        self._transaction.watch(self._store.key(key))
        return self._store.key(key)
