"""Read rejected records again with today's settings, and hand those that now read otherwise to the shards."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from streams.adapters.kafka.rereader import KafkaRereader
from streams.adapters.redis.identity import check_identity, pseudonyms_of
from streams.adapters.redis.reject_log import ROWS_A_BATCH, RejectBatch, RejectLog
from streams.adapters.redis.retry_queue import RetryQueue
from streams.adapters.redis.sources import source_states
from streams.adapters.redis.store import RedisStore
from streams.adapters.schema_registry.connect import json_reader
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.domain.stream import Stream
from streams.engine.dispatcher import chunks_by_shard, decoded, shard_of
from streams.engine.grouping import grouped, joined
from streams.engine.messages import Retry
from streams.ingest.decoder import Events
from streams.ingest.outcomes import Reason, exclude, tally
from streams.ops.rejects.matching import match

EXPIRED, RESHAPED = "expired", "reshaped"


@dataclass
class _RetryBatch:
    """The rows that one commit moves from the reject log to the retry queue."""

    names: dict[str, int] = field(default_factory=dict)
    rows: list[np.ndarray] = field(default_factory=list)
    replaced: list[np.ndarray] = field(default_factory=list)  # positions in the batch
    shards: list[np.ndarray] = field(default_factory=list)  # that withdraw each of those


class RetryRun:
    """One run of `rejects retry` on one stream. No row is counted twice, wherever the run is interrupted."""

    def __init__(
        self, stream: Stream, settings: Settings, store: RedisStore, source: KafkaRereader, wait_s: float
    ) -> None:
        pseudonyms = pseudonyms_of(settings)
        self._store_id = check_identity(store, settings, pseudonyms)
        self._name, self._shards, self._store = stream.name, settings.shards, store
        self._decoder, self._source, self._wait_s = stream.decoder(settings, pseudonyms), source, wait_s
        self._rejects, self._retries = RejectLog(store, self._name), RetryQueue(store, self._name)
        self._log, self._states = source.offsets.log_of(source.topic), source_states(store, self._name)
        self._as_json = json_reader(settings)
        self._run = secrets.token_hex(8)

    def run(self) -> Counter[str]:
        """What became of the rows: their accounts, or `EXPIRED` or `RESHAPED`."""
        remaining = Counter[str]()
        for batch in self._rejects.batches(self._rejects.keys()):
            remaining.update(self._retry(batch))
        self._wait_for_the_shards()
        return remaining + Counter(self._retries.outcomes(self._run))

    def _retry(self, batch: RejectBatch) -> dict[str, int]:
        """Returns the accounts of the rows that stay in the reject log."""
        if batch.log != self._log.id:
            return {EXPIRED: len(batch.rows)}
        rows, message = batch.rows, _RetryBatch()
        found, (reshaped, moved) = rows["reason"] == Reason.UNREADABLE_BATCH, np.zeros((2, len(rows)), bool)
        for at, events in self._read_again(rows):
            matches = match(rows[at], events.rows)
            moving = matches.successors >= 0
            found[at], reshaped[at], moved[at] = True, matches.reshaped, moving
            if moving.any():
                message.replaced.append(at[moving])
                message.shards.append(shard_of(events.rows[matches.successors[moving]], self._shards))
                taken = events.rows[matches.taken]
                message.rows.append(self._decoder.renumbered(taken, events.names, message.names))
            if sum(map(len, message.rows)) >= ROWS_A_BATCH:
                batch, message = self._enqueue(batch, rows, moved, message), _RetryBatch()
        if message.rows:
            self._enqueue(batch, rows, moved, message)
        remaining = tally(rows[found & ~reshaped & ~moved])
        return remaining | {EXPIRED: int((~found).sum()), RESHAPED: int(reshaped.sum())}

    def _read_again(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Events]]:
        """Some records' events, each time with the positions of the rows that came from them."""
        for partition, at in grouped(rows["partition"]):
            state = self._states.get(self._log.source(partition))
            for start, stop in state.truncations if state else ():  # another record may have the offset now
                at = at[(rows["offset"][at] < start) | (rows["offset"][at] >= stop)]
            at = at[rows["reason"][at] != Reason.UNREADABLE_BATCH]
            for fetch in self._source.read(partition, np.unique(rows["offset"][at])):
                readable = replace(fetch, values=self._as_json(fetch.values))
                events = decoded(readable, self._decoder, self._store.now_s())
                floor_s = int(self._store.get(f"{self._name}:floor") or 0)
                exclude(events.rows, events.rows["time"] < floor_s, Reason.TOO_LATE, "time")
                yield at[np.isin(rows["offset"][at], fetch.offsets)], events

    def _enqueue(
        self, batch: RejectBatch, rows: np.ndarray, moved: np.ndarray, message: _RetryBatch
    ) -> RejectBatch:
        """Returns what is left of the batch."""
        events = Events(joined(message.rows), list(message.names))
        chunks = chunks_by_shard(events, self._shards, self._store_id, self._log, [])
        replaced, shards = rows[np.concatenate(message.replaced)], np.concatenate(message.shards)
        retries = [Retry(self._run, chunk, tally(replaced[shards == n])) for n, chunk in enumerate(chunks)]
        self._wait_for_the_shards()
        with self._store.commit(batch.pages | self._retries.vacancies(self._shards)) as transaction:
            left = self._rejects.replace(transaction, batch, rows[~moved])
            self._retries.add(transaction, retries)
        return left

    def _wait_for_the_shards(self) -> None:
        deadline_s = time.monotonic() + self._wait_s
        while not self._retries.is_empty(self._shards):
            if time.monotonic() > deadline_s:
                raise UserError(
                    f"No worker took the retried {self._name} within {self._wait_s:g} seconds. They are kept, and "
                    "will be counted once. Start `railpulse run`, and retry again for the rest."
                )
            time.sleep(0.1)
