"""The two queues in Redis: deltas from the shards to the leader, and the outbox on its way to the topics."""

from collections.abc import Callable

from streams.adapters.redis.store import Fenced, RedisStore, Transaction
from streams.domain.outputs.records.base import EncodedRecord, Record, encoded_by_topic
from streams.engine import codec
from streams.engine.messages import Delta

MAX_DELTA_BYTES = 256 << 20  # past this, the shards wait for the leader
TAKEN_AT_ONCE, MAX_TAKEN_BYTES = 32, 2 << 20
RECORDS_AN_ENTRY = 2000
PUBLISHED_KEY = "published"  # for each output topic, the records that have entered an outbox


def _size_key(stream: str) -> str:
    return f"{stream}:deltas:bytes"


def backlog_bytes(store: RedisStore, stream: str) -> int:
    """Counted by the shards, and not yet merged."""
    return int(store.get(_size_key(stream)) or 0)


class DeltaQueue:
    """The queue of new counts from a stream's shards to its leader.

    An entry stays until the commit that has merged it, so a new leader starts from the first.
    """

    def __init__(self, store: RedisStore, stream: str) -> None:
        self._store = store
        self._key, self._size_key = store.key(f"{stream}:deltas"), store.key(_size_key(stream))
        self._cursor = b"0"
        self._taken: list[bytes] = []
        self._taken_bytes = 0
        self._last_taken: list[tuple[bytes, dict[bytes, bytes]]] = []  # since the last commit; one at most

    def has_begun(self) -> bool:
        return bool(self._store.redis.exists(self._key))

    def is_full(self) -> bool:
        return int(self._store.redis.get(self._size_key) or 0) > MAX_DELTA_BYTES

    @property
    def has_taken_much(self) -> bool:
        """Then it is time to commit, before the shards have to wait."""
        return self._taken_bytes > MAX_DELTA_BYTES // 2

    def add(self, transaction: Transaction, deltas: list[Delta]) -> None:
        blobs = [codec.encode_binary(delta) for delta in deltas]
        for blob in blobs:
            transaction.xadd(self._key, {"delta": blob})
        transaction.incrby(self._size_key, sum(map(len, blobs)))

    def take(self, wait_ms: int) -> list[Delta]:
        """As many as are waiting, up to a few megabytes."""
        blobs: list[bytes] = []
        while sum(map(len, blobs)) < MAX_TAKEN_BYTES:
            found = self._store.redis.xread(
                {self._key: self._cursor}, count=TAKEN_AT_ONCE, block=None if blobs else wait_ms
            )
            entries = found[0][1] if found else []
            if entries and not self.check(self._store.redis):
                raise Fenced("Redis has gone back in time")
            self._last_taken = entries[-1:] or self._last_taken
            for self._cursor, fields in entries:
                self._taken.append(self._cursor)
                blobs.append(fields[b"delta"])
            if len(entries) < TAKEN_AT_ONCE:
                break
        self._taken_bytes += sum(map(len, blobs))
        return [codec.decode_binary(blob, Delta) for blob in blobs]

    def check(self, redis: Transaction) -> bool:
        """Whether Redis still has all that was taken. If it has lost some, the shards will send those again."""
        return not self._last_taken or redis.xrange(self._key, self._cursor, self._cursor) == self._last_taken

    def remove_taken(self, transaction: Transaction) -> None:
        if self._taken:
            transaction.xdel(self._key, *self._taken)
            transaction.decrby(self._size_key, self._taken_bytes)
        self._taken, self._taken_bytes, self._last_taken = [], 0, []


class Outbox:
    """Output records that are committed but not yet published. A leader empties it before its next commit."""

    def __init__(self, store: RedisStore, stream: str) -> None:
        self._redis, self._key = store.redis, store.key(f"{stream}:outbox")
        self._published_key = store.key(PUBLISHED_KEY)

    def __len__(self) -> int:
        return self._redis.xlen(self._key)

    def add(self, transaction: Transaction, records: list[Record]) -> None:
        for start in range(0, len(records), RECORDS_AN_ENTRY):
            encoded = encoded_by_topic(records[start : start + RECORDS_AN_ENTRY])
            transaction.xadd(self._key, {"letters": codec.encode_binary(encoded)})
            for topic, some in encoded.items():
                transaction.hincrby(self._published_key, topic, len(some))

    def replace(self, transaction: Transaction, records: list[Record]) -> None:
        """For forecasts, which supersede any that are still waiting."""
        if records:
            transaction.unlink(self._key)
            self.add(transaction, records)

    def empty(self, publish: Callable[[dict[str, list[EncodedRecord]]], None]) -> None:
        while entries := self._redis.xrange(self._key, count=10):
            encoded: dict[str, list[EncodedRecord]] = {}
            for _, fields in entries:
                entry = codec.decode_binary(fields[b"letters"], dict[str, list[EncodedRecord]])
                for topic, some in entry.items():
                    encoded.setdefault(topic, []).extend(some)
            publish(encoded)
            self._redis.xdel(self._key, *(entry_id for entry_id, _ in entries))
