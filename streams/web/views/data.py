"""The views' data, read from Redis."""

import time
from datetime import date
from functools import lru_cache

from streams.adapters.redis.registry import SharedNameRegistry
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS, alert_kinds
from streams.core.config import Settings
from streams.domain.alerts.acts import COUNT_KEY, Acts
from streams.domain.alerts.tracker import log_key
from streams.domain.history.days import IMPORTED_KEY
from streams.domain.outputs.records.alerts import Alert
from streams.domain.views.data import SERVICE, ViewData
from streams.engine import codec


def stamps_of(store: RedisStore) -> dict[str, object]:
    """One for each stream, and one for alerts. Each changes whenever what it names may have."""
    alerts = (*store.get_many([COUNT_KEY, f"{SERVICE}:alerts"]), time.time() // 60)  # acts lapse
    imported = store.get(IMPORTED_KEY)
    streams = {name: (store.get_field(f"{name}:status", "updated_at_s"), imported) for name in STREAMS}
    return {"alerts": alerts, **streams}


class RedisViewData(ViewData):
    """`ViewData` for all the streams of the catalog."""

    store: RedisStore

    def __init__(
        self, settings: Settings, store: RedisStore, acts: Acts, notice: str, stamps: dict[str, object]
    ) -> None:
        super().__init__(settings, store, acts, notice, stamps)
        self.streams, self.alert_kinds = list(STREAMS), alert_kinds()
        self._log_length = lru_cache(lambda key: store.redis.hlen(store.key(key)))

    @classmethod
    def of(cls, settings: Settings, store: RedisStore, notice: str = "") -> "RedisViewData":
        """For one use."""
        return cls(settings, store, Acts(store), notice, stamps_of(store))

    def names(self, stream: str) -> SharedNameRegistry:
        return SharedNameRegistry(self.store, stream, STREAMS[stream].max_names)

    def resolved_on(self, day: date, stream: str) -> list[Alert]:
        key = log_key(stream, day)
        return _decoded_log(self.store, key, self._log_length(key))


@lru_cache(128)
def _decoded_log(store: RedisStore, key: str, length: int) -> list[Alert]:
    """A log only grows, so its length says whether it has changed."""
    return [codec.decode(alert, Alert) for alert in store.text_fields(key).values()] if length else []
