"""One worker's look at the service itself, every few seconds."""

import secrets
import time
from collections.abc import Iterator

from streams.adapters.redis.identity import HEALTH_CHECKER_KEY
from streams.adapters.redis.queues import DeltaQueue, Outbox
from streams.adapters.redis.sources import lost_records
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS, all_trainers, enabled
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.alerts.finding import Finding
from streams.domain.alerts.kinds import (
    DATA_LOSS,
    DELIVERY_FAILING,
    MODEL_FALLBACK,
    REFIT_FAILED,
    SERVICE_ALERTS,
)
from streams.domain.alerts.service_health import (
    MAJOR,
    WARNING,
    Fault,
    StreamHealthCheck,
    late_partitions,
)
from streams.domain.alerts.tracker import AlertTracker, open_alerts
from streams.domain.refit.versions import VersionStore
from streams.domain.views.data import SERVICE
from streams.engine.state_store import StateStore
from streams.metro.flow.scorecard import QUALITY_KEY
from streams.metro.flow.trainer import FLOW
from streams.notify.outbox import enqueue, target_statuses
from streams.service.compiling import is_compiling
from streams.service.forgotten_alerts import resolve_forgotten

EVERY_S, TURN_S = 3, 15
DELIVERY_PATIENCE_S = 120
_STATE_KEY, _EXPIRY_KEY, _CHECKS_KEY = (f"{SERVICE}:{part}" for part in ("alerts", "expiry", "watch"))


class HealthChecker:
    """Raises the service's own alerts. It reads them afresh for each check, so a second checker does no harm."""

    def __init__(self, settings: Settings, store: RedisStore) -> None:
        self._settings, self._store = settings, store
        self._streams = {
            one.name: StreamHealthCheck(one.name, store.get_field(_CHECKS_KEY, one.name))
            for one in enabled(settings)
        }
        self._rules = settings.alerts.model_copy(update={"calm_minutes": 1})  # a fault that is mended is over
        self._name, self._next_check_s = secrets.token_hex(8).encode(), 0.0

    def check(self, leading: bool, crashed_refits: set[str]) -> None:
        if time.monotonic() < self._next_check_s:
            return
        self._next_check_s = time.monotonic() + EVERY_S
        if not self._takes_the_turn(leading):
            return
        resolve_forgotten(self._settings, self._store)
        store, now_s = self._store, self._store.now_s()
        minute = int(now_s) // 60
        state, fence = StateStore(store), {_STATE_KEY: store.get(_STATE_KEY)}
        findings = list(self._faults(state, crashed_refits, now_s))
        if not (findings or open_alerts(store, SERVICE)):
            return
        tracker = AlertTracker(SERVICE, SERVICE_ALERTS, state, LocalTime(self._settings.time), self._rules)
        changes = []
        for kind in SERVICE_ALERTS:
            changes += tracker.update(kind, minute, [one for of, one in findings if of is kind], (), now_s)
        changes += tracker.review(minute, now_s)
        tracker.save()
        with store.commit(fence) as transaction:
            store.expire(transaction, _EXPIRY_KEY, int(now_s))
            store.write(transaction, state, _EXPIRY_KEY)
            Outbox(store, SERVICE).add(transaction, list(changes))
            enqueue(transaction, store, self._settings, changes)

    def _takes_the_turn(self, leading: bool) -> bool:
        """The leader's, but while Kafka is down nobody leads, and that is when a check is needed most."""
        if not leading and self._store.get(HEALTH_CHECKER_KEY) not in (None, self._name):
            return False
        return self._store.redis.set(self._store.key(HEALTH_CHECKER_KEY), self._name, ex=TURN_S)

    def _faults(self, state: StateStore, crashed_refits: set[str], now_s: float) -> Iterator[Fault]:
        store, minute = self._store, int(now_s) // 60
        for name, check in self._streams.items():
            # An input that has not begun has read nothing, so a flood of rejects as its first records is seen.
            unbegun = {} if DeltaQueue(store, name).has_begun() else {"updated_at_s": str(now_s)}
            busy = {"updated_at_s": str(now_s)} if is_compiling(store, name) else {}
            status = store.text_fields(f"{name}:status")
            yield from check.faults((status or unbegun) | busy, now_s)
            store.redis.hset(store.key(_CHECKS_KEY), name, check.state)
            yield from late_partitions(STREAMS[name].source(self._settings).topic, status, minute)
            if lost := lost_records(store, name):
                yield DATA_LOSS, Finding(name, minute, None, lost, 0, MAJOR)
        if store.get_field(QUALITY_KEY, "fallen_back") == b"1":
            yield MODEL_FALLBACK, Finding(FLOW.name, minute, None, 0, 0, WARNING)
        for name, trainer in all_trainers().items():
            versions = VersionStore(state, trainer).catalogue().versions
            if name in crashed_refits or (versions and versions[-1].outcome == "failed"):
                yield REFIT_FAILED, Finding(name, minute, None, 0, 0, WARNING)
        for target in target_statuses(store, self._settings):
            if target.failing_since_s and now_s - target.failing_since_s > DELIVERY_PATIENCE_S:
                since = int(target.failing_since_s) // 60
                yield (
                    DELIVERY_FAILING,
                    Finding(target.name, since, None, target.waiting, 0, MAJOR, detail=target.last_error),
                )
