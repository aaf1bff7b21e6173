"""A registry that all workers share."""

from collections.abc import Callable

import redis

from streams.spine.admission import Admission
from streams.spine.registry import Registry
from streams.store.store import Store


class SharedRegistry(Registry):
    def __init__(self, store: Store, stream: str, limit: int, admission: Admission | None = None) -> None:
        super().__init__(limit, admission)
        self._redis, self._key = store.redis, store.key(f"{stream}:names")

    def refresh(self) -> None:
        self._learn([name.decode() for name in self._redis.lrange(self._key, len(self.names), -1)])

    def _enrol(self, choose: Callable[[], list[str]]) -> None:
        while True:
            with self._redis.pipeline() as transaction:
                transaction.watch(self._key)
                self.refresh()
                if not (admitted := self._admissible(choose())):
                    return
                transaction.multi()
                transaction.rpush(self._key, *admitted)
                try:
                    transaction.execute()
                except redis.WatchError:
                    continue  # another worker added names first
