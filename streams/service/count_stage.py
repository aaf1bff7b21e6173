"""The shard agent's work: from a fetch of chunks to one atomic, fenced commit."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

import msgspec
from prometheus_client import Histogram

from streams.adapters.redis.positions import position_key, read_position
from streams.adapters.redis.queues import DeltaQueue
from streams.adapters.redis.registry import SharedNameRegistry
from streams.adapters.redis.retry_queue import RetryQueue
from streams.adapters.redis.store import Fenced, RedisStore
from streams.adapters.stage import Bounds, Rewind
from streams.core.config import Settings
from streams.core.errors import Interrupted, UserError
from streams.domain.stream import Stream
from streams.engine import codec
from streams.engine.grouping import grouped
from streams.engine.messages import Chunk, Delta, Fetch, Log
from streams.engine.parts import Assembler
from streams.engine.shard import Shard
from streams.engine.state_store import StateStore

COMMIT_SECONDS = Histogram("railpulse_commit_seconds", "Time to commit one fetch to Redis.", ["stream"])


class CountStage:
    """Runs this worker's shards of one stream. Each fetch of chunks is committed whole, or not at all."""

    def __init__(
        self, stream: Stream, settings: Settings, store: RedisStore, check_store_id: Callable[[], str]
    ) -> None:
        self.topic = stream.chunk_topic(settings)
        self._stream, self._settings, self._store = stream, settings, store
        self._check_store_id, self._store_id = check_store_id, check_store_id()
        self._name = stream.name
        self._state = StateStore(store)
        self._deltas = DeltaQueue(store, stream.name)
        self._retries = RetryQueue(store, stream.name)
        self._shards: dict[int, Shard] = {}
        self._assemblers = defaultdict[int, Assembler](Assembler)
        admission = stream.admission_for(settings, self._state)
        self._new_registry = partial(SharedNameRegistry, store, stream.name, stream.max_names, admission)
        self._registry = self._new_registry()

    def resume(self, log: Log, bounds: Bounds, assigned: list[int]) -> dict[int, int]:
        """Keep the shards that nobody else has touched; fence the previous owners out of the rest."""
        known, self._store_id = self._store_id, self._check_store_id()
        if known != self._store_id:
            raise Rewind("Redis has been emptied or replaced; counting again from the start of the input")
        stored = self._stored_positions(assigned)
        kept = self._detach_owned_shards(stored)
        if not (kept and self._registry.is_stored(self._store.redis)):
            kept = {}
            self._registry = self._new_registry()
        self._state.clear()
        self._retries.forget()
        shards = [kept.get(n) or self._restored(n, stored[n]) for n in assigned]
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
        self._wait_for_the_leader()
        floor_s = int(self._store.get(f"{self._name}:floor") or 0)
        stored = self._stored_positions(list(self._shards))
        ours = self._detach_owned_shards(stored)
        if len(ours) < len(stored):
            raise Fenced("another worker has taken over, or Redis has gone back in time")
        by_shard = defaultdict[int, list[Chunk]](list)
        for number, at in grouped(fetch.partitions):
            by_shard[number] = self._chunks(number, [fetch.values[n] for n in at.tolist()])
            ours[number].position.offset = int(fetch.offsets[at[-1]]) + 1
        for number, chunks in fetch.own_chunks.items():
            by_shard[number] += chunks
        shards, deltas = [ours[number] for number in by_shard], []
        for number, retry in self._retries.waiting(list(by_shard)).items():
            deltas += ours[number].retry(retry, floor_s)
            self._retries.note(number, retry.run, deltas[-1].accounts)
        for shard in shards:
            chunks = [chunk for chunk in by_shard[shard.number] if chunk.store == self._store_id]
            deltas += shard.apply(chunks, floor_s)
        with COMMIT_SECONDS.labels(self._name).time():
            self._commit(shards, deltas, stored)
        self._shards = ours
        if any(shard.saw_gap for shard in shards):
            raise Rewind(f"chunks are missing from {self.topic}; reading the input again to replace them")

    def _commit(self, shards: list[Shard], deltas: list[Delta], stored: Mapping[int, bytes | None]) -> None:
        fences = {position_key(self._name, number): position for number, position in stored.items()}
        with self._store.commit(fences, self._registry.check, self._retries.check) as transaction:
            for shard in shards:
                shard.position.commit = secrets.token_hex(8)
                self._state.put(position_key(self._name, shard.number), codec.encode(shard.position))
            self._store.write(transaction, self._state, f"{self._name}:expiry")
            self._deltas.add(transaction, deltas)
            self._retries.remove_noted(transaction)

    def _stored_positions(self, shards: list[int]) -> dict[int, bytes | None]:
        stored = self._store.get_many([position_key(self._name, number) for number in shards])
        return dict(zip(shards, stored, strict=True))

    def _detach_owned_shards(self, stored: Mapping[int, bytes | None]) -> dict[int, Shard]:
        """The shards whose last commit was ours. Put them back only after the next: memory runs ahead of Redis."""
        shards, self._shards, ours = self._shards, {}, {}
        for number, position in zip(stored, map(read_position, stored.values()), strict=True):
            if (shard := shards.get(number)) and shard.position.commit == position.commit:
                shard.position, ours[number] = position, shard  # a decoder may have moved it
        return ours

    def _restored(self, number: int, stored: bytes | None) -> Shard:
        engine = self._stream.engine(self._settings, number, self._state, self._registry)
        return Shard(number, read_position(stored), engine, self._stream.decoder_type, self._registry)

    def _chunks(self, shard: int, values: list[bytes]) -> list[Chunk]:
        values = list(filter(None, values))  # chunks that Kafka's client could not read will show as a gap
        try:
            if any(codec.decode_binary(value, codec.Versioned).format > codec.FORMAT for value in values):
                raise UserError(f"{self.topic} holds chunks from a newer railpulse. Upgrade this worker.")
            return [
                codec.decode_binary(blob, Chunk)
                for blob in filter(None, map(self._assemblers[shard].add, values))
            ]
        except msgspec.DecodeError:
            raise UserError(
                f"{self.topic} holds records that railpulse did not write. Delete the topic."
            ) from None

    def _wait_for_the_leader(self) -> None:
        deadline_s = time.monotonic() + 3
        while self._deltas.is_full():
            if time.monotonic() > deadline_s:
                raise Interrupted("the leader is behind, and its queue is full")
            time.sleep(0.1)
