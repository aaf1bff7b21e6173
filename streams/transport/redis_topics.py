"""Topics for a service that has no Kafka: an inbox for each input, and a capped stream for each output.

Input records hold personal data, so they wait in files that only their owner can read. Redis holds their order.
"""

import os
import secrets
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from streams.config import Settings
from streams.errors import UserError
from streams.outputs.records.base import Letter
from streams.store.store import Store

MOST_WAITING_RECORDS = 2000
RECORDS_PER_ENTRY = 100
ENTRIES_KEPT = 2000


class RedisTopics:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._redis, self._folder = store, store.redis, settings.inbox_path

    @classmethod
    def of_the_service(cls, store: Store, settings: Settings) -> "RedisTopics":
        """For a command, whose settings may not be the service's."""
        topics, meta = cls(store, settings), store.text_fields("meta")
        if meta.get("brokers"):
            raise UserError(f"This service reads Kafka. Give --broker {meta['brokers']}.")
        topics._folder = Path(meta.get("inbox", topics._folder))
        if "inbox" in meta and not topics._folder.parent.is_dir():
            raise UserError("The service runs on another machine. Run this there, or give both a --broker.")
        return topics

    def send(self, topic: str, values: Iterable[bytes]) -> None:
        inbox = self._store.key(f"inbox:{topic}")
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for value in values:
            with (self._folder / (name := secrets.token_hex(12))).open("wb") as file:
                file.write(value)
                file.flush()
                os.fsync(file.fileno())
            waiting = self._redis.rpush(inbox, name)
            while waiting > MOST_WAITING_RECORDS:
                time.sleep(0.05)
                waiting = self._redis.llen(inbox)

    def bounds(self, topic: str) -> tuple[int, int]:
        inbox = self._store.key(f"inbox:{topic}")
        first, waiting = self._redis.pipeline().get(f"{inbox}:first").llen(inbox).execute()
        return int(first or 0), int(first or 0) + waiting

    def peek(self, topic: str, most: int) -> list[bytes]:
        """A record whose file has gone is empty, and will be rejected as such."""
        return [path.read_bytes() if path.is_file() else b"" for path in self._oldest(topic, most)]

    def _oldest(self, topic: str, most: int) -> list[Path]:
        names = self._redis.lrange(self._store.key(f"inbox:{topic}"), 0, most - 1)
        return [self._folder / Path(name.decode()).name for name in names]

    def discard(self, topic: str, first: int, up_to: int) -> None:
        """Drop the records from offset `first`, which must be the oldest, up to `up_to`."""
        inbox = f"inbox:{topic}"
        if up_to > first:
            for path in self._oldest(topic, up_to - first):
                path.unlink(missing_ok=True)
            with self._store.commit({f"{inbox}:first": b"%d" % first if first else None}) as transaction:
                transaction.ltrim(self._store.key(inbox), up_to - first, -1)
                transaction.set(self._store.key(f"{inbox}:first"), up_to)

    def publish(self, topic: str, letters: Iterable[Letter]) -> None:
        values = (value for _, value in letters)
        with self._store.commit({}) as transaction:
            while some := list(islice(values, RECORDS_PER_ENTRY)):
                transaction.xadd(
                    self._store.key(f"topic:{topic}"), {"lines": b"\n".join(some)}, maxlen=ENTRIES_KEPT
                )

    def read(self, topic: str, *, from_start: bool, follow: bool) -> Iterator[bytes]:
        key = self._store.key(f"topic:{topic}")
        newest = [] if from_start else self._redis.xrevrange(key, count=1)
        cursor = newest[0][0] if newest else b"0"
        while (
            found := self._redis.xread({key: cursor}, count=100, block=1000 if follow else None)
        ) or follow:
            for cursor, fields in found[0][1] if found else ():  # noqa: B007
                yield from fields[b"lines"].split(b"\n")
