"""The shard agent's work: from a fetch of chunks to one atomic, fenced commit."""

import time
from collections.abc import Callable, Mapping

import msgspec
from prometheus_client import Histogram

from streams.config import Settings
from streams.errors import Interrupted, UserError
from streams.rejects.handover import Handover
from streams.spine.grouping import grouped
from streams.spine.messages import FORMAT, Chunk, Delta, Fetch, Log
from streams.spine.pipeline import Pipeline
from streams.spine.shard import Position, Shard
from streams.spine.shelf import Shelf
from streams.store.queues import Deltas
from streams.store.registry import SharedRegistry
from streams.store.store import Store
from streams.transport.stage import Bounds, Rewind

COMMIT_SECONDS = Histogram("railpulse_commit_seconds", "Time to commit one fetch to Redis.", ["stream"])


class _Versioned(msgspec.Struct):
    """The rest of a newer chunk may have any shape."""

    format: int


_chunk_decoder, _format_decoder = msgspec.msgpack.Decoder(Chunk), msgspec.msgpack.Decoder(_Versioned)


def position_key(stream: str, shard: int) -> str:
    return f"{stream}:position:{shard}"


def read_position(stored: bytes | None) -> Position:
    return msgspec.json.decode(stored or b"{}", type=Position)


class CountStage:
    needs_heartbeat = False

    def __init__(
        self, pipeline: Pipeline, settings: Settings, store: Store, identify: Callable[[], str]
    ) -> None:
        self.topic = pipeline.chunk_topic(settings)
        self._pipeline, self._settings, self._store = pipeline, settings, store
        self._identify, self._store_id = identify, identify()
        self._name = pipeline.name
        self._shelf = Shelf(store)
        self._deltas = Deltas(store, pipeline.name)
        self._handover = Handover(store, pipeline.name)
        self._shards: dict[int, Shard] = {}
        self._fences: dict[str, bytes] = {}  # each shard's position as we last committed it
        self._admission = pipeline.admitting(settings, self._shelf)
        self._registry = SharedRegistry(store, pipeline.name, pipeline.most_names, self._admission)

    def resume(self, log: Log, bounds: Bounds, assigned: list[int]) -> dict[int, int]:
        """Keep the shards that nobody else has touched; fence the previous owners out of the rest."""
        known, self._store_id = self._store_id, self._identify()
        if known != self._store_id:
            raise Rewind("Redis has been emptied or replaced; counting again from the start of the input")
        keys = [position_key(self._name, n) for n in assigned]
        stored = dict(zip(keys, self._store.get_many(keys), strict=True))
        kept = {
            n: self._shards[n]
            for n, key in zip(assigned, keys, strict=True)
            if self._is_ours(key, stored[key])
        }
        if not kept:  # Redis may have been restored from a backup that knows fewer names
            self._registry = SharedRegistry(
                self._store, self._name, self._pipeline.most_names, self._admission
            )
        self._shards, self._fences = {}, {}
        self._shelf.clear()
        self._handover.forget()
        shards = [
            kept.get(n) or self._restored(n, stored[key]) for n, key in zip(assigned, keys, strict=True)
        ]
        for shard in shards:
            position, (first, end) = shard.position, bounds[shard.number]
            position.epoch += 1
            if position.log != log.id or not first <= position.offset <= end:
                position.log, position.offset = log.id, first  # any chunks missed will show as a gap
        self._commit(shards, [], stored)
        self._shards = {shard.number: shard for shard in shards}
        return {shard.number: shard.position.offset for shard in shards}

    def handle(self, fetch: Fetch) -> None:
        """Why counts are exact: state, deltas and positions change in one commit, or memory is dropped."""
        self._wait_for_the_tick()
        floor_s = int(self._store.get(f"{self._name}:floor") or 0)
        fences, self._fences = self._fences, {}  # until the commit succeeds, memory is ahead of Redis
        shards, deltas = [], []
        by_shard = dict(grouped(fetch.partitions))
        for number, retry in self._handover.waiting(list(by_shard)).items():
            deltas += self._shards[number].retry(retry, floor_s)
            self._handover.note(number, retry.run, deltas[-1].accounts)
        for number, at in by_shard.items():
            shard = self._shards[number]
            deltas += shard.apply(self._chunks([fetch.values[n] for n in at.tolist()]), floor_s)
            shard.position.offset = int(fetch.offsets[at[-1]]) + 1
            shards.append(shard)
        with COMMIT_SECONDS.labels(self._name).time():
            self._commit(shards, deltas, fences)
        self._fences = fences | self._fences
        if any(shard.saw_gap for shard in shards):
            raise Rewind(f"chunks are missing from {self.topic}; reading the input again to replace them")

    def _commit(self, shards: list[Shard], deltas: list[Delta], fences: Mapping[str, bytes | None]) -> None:
        positions = {
            position_key(self._name, shard.number): msgspec.json.encode(shard.position) for shard in shards
        }
        with self._store.commit({key: fences[key] for key in positions}) as transaction:
            for key, position in positions.items():
                self._shelf.put(key, position)
            self._store.write(transaction, self._shelf, f"{self._name}:expiry")
            self._deltas.add(transaction, deltas)
            self._handover.remove_noted(transaction)
        self._fences = positions

    def _is_ours(self, key: str, stored: bytes | None) -> bool:
        return stored is not None and self._fences.get(key) == stored

    def _restored(self, number: int, stored: bytes | None) -> Shard:
        engine = self._pipeline.engine(self._settings, number, self._shelf, self._registry)
        return Shard(number, read_position(stored), engine, self._pipeline.decoder_type, self._registry)

    def _chunks(self, values: list[bytes]) -> list[Chunk]:
        try:
            if any(_format_decoder.decode(value).format > FORMAT for value in values):
                raise UserError(f"{self.topic} holds chunks from a newer railpulse. Upgrade this worker.")
            chunks = [_chunk_decoder.decode(value) for value in values]
        except msgspec.DecodeError:
            raise UserError(
                f"{self.topic} holds records that railpulse did not write. Delete the topic."
            ) from None
        return [chunk for chunk in chunks if chunk.store == self._store_id]

    def _wait_for_the_tick(self) -> None:
        deadline_s = time.monotonic() + 3
        while self._deltas.is_full():
            if time.monotonic() > deadline_s:
                raise Interrupted("the leader is behind, and its queue is full")
            time.sleep(0.1)
