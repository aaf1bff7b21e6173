"""Where a decoder starts in the Kafka partitions that it is given, and with which settings.

The shards drop repeats by offset. That is exact only while an offset means one record, which goes to one shard.
A lost tail breaks the first, and a changed mapping the second. After either, one commit cancels the chunks in
flight by raising the partition's generation, and settles what the shards have counted.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import cache, partial

from streams.adapters.kafka.rereader import KafkaRereader
from streams.adapters.kafka.truncation import truncated_at
from streams.adapters.redis.positions import cursor_of, position_key, read_position
from streams.adapters.redis.sources import SourceState, source_states, write_source_state
from streams.adapters.redis.store import Fenced, RedisStore, Transaction
from streams.core.config import Settings
from streams.core.errors import Interrupted
from streams.domain.stream import Stream
from streams.engine import codec
from streams.engine.dispatcher import Cursor
from streams.engine.messages import Fetch, Log, RecordFingerprint
from streams.engine.shard import Position
from streams.ingest.decoder import Decoder
from streams.ingest.pseudonyms import Pseudonyms

MAX_TRIES = 20  # busy shards may commit between our read and our write

Finder = Callable[[int, RecordFingerprint | None], int | None]  # `truncated_at`, for one partition

logger = logging.getLogger("railpulse")


class Takeover:
    """Finds where a decoder must start after a rebalance, and notices when it must start again."""

    def __init__(self, stream: Stream, settings: Settings, store: RedisStore, pseudonyms: Pseudonyms) -> None:
        self._stream, self._settings, self._store = stream, settings, store
        self._name, self._pseudonyms = stream.name, pseudonyms
        self._topic = stream.source(settings).topic
        decoding = {"stations": True, self._name: {"mapping", "placeholder_cards"}}
        self._decoding = codec.encode(settings.model_dump(include=decoding), order="sorted")  # type: ignore[arg-type]
        self._has_registry = bool(settings.schema_registry.url)
        self._log, self._cursors = Log("", 0), dict[int, Cursor]()  # the dispatcher advances these

    def cursors(self, log: Log, assigned: list[int]) -> dict[int, Cursor]:
        if log.id != self._log.id:
            self._cursors = {}
        self._log = log
        with closing(KafkaRereader(self._settings, self._topic)) as kafka:
            ends = kafka.offsets.ends(self._topic, log)
            finders = {n: cache(partial(truncated_at, kafka, n)) for n in assigned}
            self._cursors = self._settled({n: ends[n].leader_epoch for n in assigned}, finders)
            for n, cursor in self._cursors.items():
                # As after an upgrade or a lost tail.
                if not cursor.stamp and cursor.offset > kafka.bounds(n)[0]:
                    stamp = kafka.stamp_from(n, cursor.offset - 1)
                    cursor.stamp = stamp if stamp and stamp.offset < cursor.offset else None
        return self._cursors

    def check(self, fetch: Fetch) -> None:
        """Raises if the shards would pass our chunks over, or a new leader lacks records that we have read."""
        generations = read_position(self._store.get(position_key(self._name, 0))).generations
        for n, cursor in self._cursors.items():
            if generations.get(self._log.source(n), 0) != cursor.generation:
                raise Fenced("another worker has taken over, or Redis has gone back in time")
            if cursor.stamp and cursor.stamp.leader_epoch != fetch.stamps.get(n, cursor.stamp).leader_epoch:
                with closing(KafkaRereader(self._settings, self._topic)) as kafka:
                    if truncated_at(kafka, n, cursor.offset, cursor.stamp) is not None:
                        raise Interrupted(f"Kafka has lost the tail of {self._topic}, partition {n}")

    def _settled(self, epochs: dict[int, int], finders: Mapping[int, Finder]) -> dict[int, Cursor]:
        for _ in range(MAX_TRIES):
            with suppress(Fenced):
                return self._settle(epochs, finders)
        raise Interrupted("the shards kept committing while their positions were being moved")

    def _settle(self, epochs: dict[int, int], finders: Mapping[int, Finder]) -> dict[int, Cursor]:
        store, keys = self._store, [position_key(self._name, n) for n in range(self._settings.shards)]
        states, stored = source_states(store, self._name), dict(zip(keys, store.get_many(keys), strict=True))
        positions = list(map(read_position, stored.values()))
        sources = {n: self._log.source(n) for n in epochs}
        changed, losses, cancels = {}, {}, False
        for n, source in sources.items():
            state = states.get(source) or SourceState(
                epochs[n],
                self._pseudonyms.encrypt(self._decoding),
                registry_from=0 if self._has_registry else None,
            )
            if lost := _rewind(positions, source, finders[n], self._cursors.get(n)):
                losses[n] = lost
            reads_otherwise = self._differs(state.settings) or self._has_registry == (
                state.registry_from is None
            )
            # A new leader may have lost records that are in no commit yet, but in chunks on their way.
            if lost or state.leader_epoch != epochs[n] or reads_otherwise:
                changed[source] = self._next_generation(positions, source, state, epochs[n], lost)
                cancels = True
            elif source not in states:
                changed[source] = state
        if changed:
            with store.commit(stored if cancels else {}) as transaction:
                for source, state in changed.items():
                    write_source_state(transaction, store, self._name, source, state)
                for key, position in zip(keys, positions, strict=True) if cancels else ():
                    transaction.set(store.key(key), codec.encode(position))
                for n, lost in losses.items():
                    self._note_loss(transaction, sources[n], lost)
        for n, lost in losses.items():
            logger.error(
                "Kafka has lost offsets %d to %d of %s, partition %d, and any after them that were still unread. "
                "What was counted of them stays counted. The records that take their offsets are counted too.",
                *(lost.start, lost.stop - 1, self._topic, n),
            )
        return {
            n: self._cursor(positions, source, (states | changed)[source]) for n, source in sources.items()
        }

    def _note_loss(self, transaction: Transaction, source: str, lost: range) -> None:
        store, starts_key = self._store, f"{self._name}:starts"
        transaction.hset(store.key(f"{self._name}:lost"), f"{source}/{lost.start}", len(lost))
        transaction.hset(
            store.key(starts_key), source, min(int(store.get_field(starts_key, source) or 0), lost.start)
        )

    def _differs(self, encrypted_settings: bytes) -> bool:
        return self._pseudonyms.decrypt(encrypted_settings) != self._decoding

    def _next_generation(
        self, positions: list[Position], source: str, state: SourceState, epoch: int, lost: range | None
    ) -> SourceState:
        # By the clock, so that it passes any generation that a Redis gone back in time has forgotten.
        generation = max(positions[0].generations.get(source, 0) + 1, int(self._store.now_s() * 1000))
        for position in positions:
            position.generations[source] = generation
        offsets = [position.sources.get(source, 0) for position in positions]
        earlier = [(min(until, max(offsets)), old) for until, old in state.earlier_settings]
        if self._differs(state.settings):
            earlier.append((max(offsets), state.settings))
        registry_from = (
            max(offsets) if state.registry_from is None else min(state.registry_from, max(offsets))
        )
        return SourceState(
            epoch,
            self._pseudonyms.encrypt(self._decoding),
            [(until, old) for until, old in earlier if until > min(offsets)],
            state.truncations + ([(lost.start, lost.stop)] if lost else []),
            registry_from if self._has_registry else None,
        )

    def _cursor(self, positions: list[Position], source: str, state: SourceState) -> Cursor:
        cursor = cursor_of(positions, source)
        cursor.earlier = [
            (until, self._decoder(old)) for until, old in state.earlier_settings if until > cursor.offset
        ]
        return cursor

    def _decoder(self, encrypted: bytes) -> Decoder:
        old, now = codec.decode(self._pseudonyms.decrypt(encrypted), dict), self._settings.model_dump()
        if self._name in old:  # a stream need not have a section
            old[self._name] = now[self._name] | old[self._name]
        return self._stream.decoder(Settings(**now | old), self._pseudonyms)


def _rewind(positions: list[Position], source: str, find: Finder, dispatched: Cursor | None) -> range | None:
    """Moves each position that is in a lost tail back to where that began. Returns the offsets known to be lost.

    `dispatched` says how far this worker had come, which may be past any commit.
    """
    cuts, ends = [], []

    def cut_for(offset: int, stamp: RecordFingerprint | None) -> int | None:
        if offset and (cut := find(offset, stamp)) is not None:
            cuts.append(cut)
            ends.append(max(offset, stamp.offset + 1 if stamp else 0))
            return cut
        return None

    for position in positions:
        offset = position.sources.get(source, 0)
        if (cut := cut_for(offset, position.stamps.get(source))) is not None:
            position.sources[source], position.stamps[source] = min(offset, cut), None
    if dispatched and dispatched.generation == positions[0].generations.get(source, 0):
        cut_for(dispatched.offset, dispatched.stamp)
    return range(min(cuts), max(ends)) if cuts else None
