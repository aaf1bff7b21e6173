"""The leader's process: merges, commits and publishes, apart from the agents so that it never stalls them."""

import secrets
import time

from streams.adapters.output_topics import OutputTopics
from streams.adapters.redis.queues import DeltaQueue, Outbox
from streams.adapters.redis.registry import SharedNameRegistry
from streams.adapters.redis.reject_log import RejectLog
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS
from streams.core.config import Settings
from streams.domain.minute_closer import MinuteCloser
from streams.domain.outputs.records.base import encoded_by_topic
from streams.domain.runner import Runner
from streams.domain.stream import Stream
from streams.engine.state_store import StateStore
from streams.notify.outbox import enqueue
from streams.service.child import run_as_child
from streams.service.compiling import announce_compiling
from streams.service.garbage import tune_garbage_collector
from streams.service.republishing import revisions_kept_rising

WAIT_MS = 300


class Leader:
    """Commits and publishes one stream's results. After a failure its memory may be ahead of Redis: make a new one."""

    def __init__(self, stream: Stream, settings: Settings, store: RedisStore) -> None:
        self._settings, self._store, name = settings, store, stream.name
        self._output_topics = OutputTopics(settings, store)
        self._fence_key, self._fence = f"{name}:leader", secrets.token_hex(8).encode()
        store.redis.set(store.key(self._fence_key), self._fence)
        self._expiry_key, self._status_key = f"{name}:expiry", f"{name}:status"
        self._state, self._deltas, self._outbox = (
            StateStore(store),
            DeltaQueue(store, name),
            Outbox(store, name),
        )
        self._rejects = RejectLog(store, name)
        self._registry = SharedNameRegistry(store, name, stream.max_names)
        with revisions_kept_rising(stream, settings, store):
            self._outbox.empty(self._output_topics.publish)
        runner = Runner(stream, settings, self._state, self._registry)
        self._closer = MinuteCloser(runner, stream.source(settings).topic)

    def step(self) -> None:
        deltas = self._deltas.take(WAIT_MS)
        self._closer.merge(deltas, self._store.now_s())
        self._rejects.note(deltas)
        is_due = self._closer.is_commit_due(self._store.now_s()) or self._deltas.has_taken_much
        while is_due:
            is_due = self._commit_and_publish()

    def _commit_and_publish(self) -> bool:
        """Says whether more is waiting to be published."""
        started_s = time.perf_counter()
        outputs = self._closer.prepare_commit(self._store.now_s())
        self._state.put_fields(self._status_key, {"tick_s": round(time.perf_counter() - started_s, 4)})
        # A new fence with each commit, so that a Redis that has lost one refuses the next.
        fence, self._fence = {self._fence_key: self._fence}, secrets.token_hex(8).encode()
        self._state.put(self._fence_key, self._fence)
        with self._store.commit(fence, self._deltas.check, self._registry.check) as transaction:
            self._store.expire(transaction, self._expiry_key, self._closer.expired_before_s)
            self._store.write(transaction, self._state, self._expiry_key)
            self._deltas.remove_taken(transaction)
            self._rejects.add_noted(transaction)
            self._outbox.add(transaction, outputs.records)
            enqueue(transaction, self._store, self._settings, outputs.records)
        if outputs.records:
            self._rejects.trim()
            self._outbox.empty(self._output_topics.publish)
        self._output_topics.publish(encoded_by_topic(outputs.latest))
        return outputs.has_more


def lead(stream_name: str, settings: Settings, store: RedisStore) -> None:
    announce_compiling(store, stream_name)
    leader = Leader(STREAMS[stream_name], settings, store)
    tune_garbage_collector()
    while True:
        leader.step()


if __name__ == "__main__":
    run_as_child(lead)
