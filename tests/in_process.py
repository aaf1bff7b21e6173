"""The whole service with no servers. Time is passed in, and a crash is a method."""

import copy

import msgspec
import numpy as np

from streams.core.config import Settings
from streams.domain.minute_closer import MinuteCloser
from streams.domain.runner import Runner
from streams.engine.dispatcher import Cursor, Dispatcher
from streams.engine.messages import Fetch, Log
from streams.engine.registry import NameRegistry
from streams.engine.shard import Position, Shard
from streams.engine.state_store import StateStore
from streams.ingest.outcomes import summarise
from streams.ingest.pseudonyms import Pseudonyms
from streams.metro.stream import TAPS

NOW_S = 1_790_000_000  # long after the tests' events


class InProcess:
    def __init__(self, stream=TAPS, partitions=1, now_s=NOW_S, **settings):
        self.settings, self.stream, self.now_s = Settings(**{"shards": 2} | settings), stream, now_s
        self.state = StateStore()
        self.registry = NameRegistry(stream.max_names, stream.admission_for(self.settings, self.state))
        self._log, self._stored = Log("log", partitions), [[] for _ in range(partitions)]
        self._positions = [Position() for _ in range(self.settings.shards)]
        self.published = []
        self.restart()

    def restart(self, rewind=0):
        """Lose all memory, and read up to `rewind` records of each partition again."""
        settings, stream, state, registry = self.settings, self.stream, self.state, self.registry
        self._positions = copy.deepcopy(self._positions)
        self.shards = [
            Shard(n, at, stream.engine(settings, n, state, registry), stream.decoder_type, registry)
            for n, at in enumerate(self._positions)
        ]
        self._runner = Runner(stream, settings, state, registry)
        self._closer = MinuteCloser(self._runner, "input")
        self._read = {n: max(0, len(records) - rewind) for n, records in enumerate(self._stored)}
        decoder = stream.decoder(settings, Pseudonyms("a key for tests"))
        cursors = {n: Cursor(offset) for n, offset in self._read.items()}
        self._dispatcher = Dispatcher(decoder, settings.shards, "store", self._log, cursors)

    def feed(self, records, partition=0, after_s=0.1, lose_chunks=False):
        self.count(records, partition, after_s, lose_chunks)
        outputs = self._closer.prepare_commit(self.now_s)  # one commit, even if it `has_more`
        self.published += outputs.records + outputs.latest
        if advice := self._runner.alerts.adviser.running:
            advice.result()  # so that it always joins the next commit

    def count(self, records, partition=0, after_s=0.1, lose_chunks=False):
        """With no commit by the leader."""
        self._stored[partition] += records
        self.now_s += after_s
        unread = [(n, at) for n, first in self._read.items() for at in range(first, len(self._stored[n]))]
        self._read = {n: len(records) for n, records in enumerate(self._stored)}
        partitions, offsets = np.array(unread, np.int64).reshape(-1, 2).T
        fetch = Fetch([self._stored[n][at] for n, at in unread], partitions, offsets, dict(self._read))
        floor_s = int(self.state.get(f"{self.stream.name}:floor") or 0)
        for chunks in self._dispatcher.dispatch(fetch, self.now_s):
            for shard, chunk in zip(self.shards, chunks, strict=True):
                if not lose_chunks:
                    self._closer.merge(shard.apply([chunk], floor_s), self.now_s)

    def expire(self):
        self.state.expire(self._closer.expired_before_s)

    def go_quiet(self):
        for _ in range(4):
            self.feed([], after_s=2.5)

    def records(self, topic):
        return [msgspec.to_builtins(one) for one in self.published if one.topic_name == topic]

    def hash(self, key):
        return {field: self.state.get_field(key, field).decode() for field in self.state.field_names(key)}

    def hashes(self, family):
        keys = [key for key in list(self.state.fields) if key.startswith(f"{family}:")]
        return {key.removeprefix(f"{family}:"): self.hash(key) for key in keys}

    def accounts(self):
        status = self.hash(f"{self.stream.name}:status")
        return {name: int(status[name]) for name in summarise({})}
