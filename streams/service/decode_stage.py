"""The decode agent's work: from a fetch of the input topic to chunks for the shards."""

import logging
from collections.abc import Callable

from streams.adapters.redis.positions import cursor_of, position_key, read_position
from streams.adapters.redis.store import RedisStore
from streams.adapters.stage import Bounds, SendChunks
from streams.core.config import Settings
from streams.domain.stream import Stream
from streams.engine.dispatcher import Dispatcher
from streams.engine.messages import Fetch, Log
from streams.ingest.pseudonyms import Pseudonyms
from streams.service.deserialising import FetchDeserialiser
from streams.service.takeover import Takeover

logger = logging.getLogger("railpulse")


class DecodeStage:
    """Decodes this worker's partitions of one input topic, and sends each shard its rows."""

    def __init__(
        self,
        stream: Stream,
        settings: Settings,
        store: RedisStore,
        check_store_id: Callable[[], str],
        pseudonyms: Pseudonyms,
        send_chunks: SendChunks,
    ) -> None:
        self.topic = stream.source(settings).topic
        self._name, self._start = stream.name, stream.source(settings).start
        self._shards, self._store = settings.shards, store
        self._check_store_id, self._send_chunks = check_store_id, send_chunks
        self._decoder = stream.decoder(settings, pseudonyms)
        self._deserialiser = FetchDeserialiser(stream, settings, store)
        # Without a broker nothing is ever in flight, since all shards commit together.
        self._takeover = Takeover(stream, settings, store, pseudonyms) if settings.kafka.brokers else None

    def resume(self, log: Log, bounds: Bounds, assigned: list[int]) -> dict[int, int]:
        """From the first record that some shard has yet to count."""
        store_id = self._check_store_id()
        self._note_starts(log, bounds)
        if self._takeover:
            cursors = self._takeover.cursors(log, assigned)
        else:
            stored = self._store.get_many([position_key(self._name, shard) for shard in range(self._shards)])
            cursors = {n: cursor_of(list(map(read_position, stored)), log.source(n)) for n in assigned}
        self._deserialiser.resume(log)
        self._dispatcher = Dispatcher(self._decoder, self._shards, store_id, log, cursors)
        starts = self._store.text_fields(f"{self._name}:starts")
        return {
            n: self._first_kept(log, n, max(cursors[n].offset, int(starts[log.source(n)])), bounds[n][0])
            for n in assigned
        }

    def handle(self, fetch: Fetch) -> None:
        if self._takeover:
            self._takeover.check(fetch)
        self._send_chunks(self._dispatcher.dispatch(self._deserialiser.as_json(fetch), self._store.now_s()))

    def _note_starts(self, log: Log, bounds: Bounds) -> None:
        """Where each partition's counting began, fixed when it is first seen."""
        key = f"{self._name}:starts"
        known = self._store.field_names(key)
        latest = self._start == "latest" and log.id != "inbox" and not known
        if known and log.source(0) not in known:
            logger.warning(
                "%s is a new topic, and is read from its start. Whatever was unread in the old one is not counted.",
                self.topic,
            )
        with self._store.commit({}) as transaction:
            for n, (first, end) in bounds.items():
                transaction.hsetnx(self._store.key(key), log.source(n), end if latest else first)

    def _first_kept(self, log: Log, partition: int, offset: int, first: int) -> int:
        if offset < first:
            logger.error(
                "Kafka deleted offsets %d to %d of %s, partition %d, before they were read. They are not counted.",
                *(offset, first - 1, self.topic, partition),
            )
            key = self._store.key(f"{self._name}:lost")
            self._store.redis.hset(key, f"{log.source(partition)}/{offset}", first - offset)
        return max(offset, first)
