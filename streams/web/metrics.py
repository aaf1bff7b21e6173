"""The whole service's figures, read from Redis at each scrape. Every worker reports the same."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streams.adapters.redis.queues import Outbox, backlog_bytes
from streams.adapters.redis.sources import lost_records
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS, all_trainers, enabled
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.alerts.tracker import open_alerts
from streams.domain.refit.versions import VersionStore
from streams.domain.views.data import SERVICE
from streams.engine.state_store import StateStore
from streams.ingest.outcomes import Reason
from streams.metro.flow.scorecard import QUALITY_KEY
from streams.notify.outbox import target_statuses
from streams.web.lag import Lag
from streams.web.metric_types import metric
from streams.web.worker_status import LatestWorkerStatus

Statuses = dict[str, dict[str, str]]


class StoredMetrics(Collector):
    """A Prometheus collector that reads Redis at each scrape."""

    def __init__(self, settings: Settings, store: RedisStore, worker: LatestWorkerStatus) -> None:
        self._settings, self._store, self._worker = settings, store, worker
        self._lag, self._time = Lag(settings, store), LocalTime(settings.time)

    def collect(self) -> Iterator[Metric]:
        answers = self._store.answers()
        yield metric("ready", [(answers and not (self._worker.waiting_for or self._store.refusal()),)])
        if not answers:
            return
        statuses = {name: self._store.text_fields(f"{name}:status") for name in STREAMS}
        closed_s = {
            name: datetime.fromisoformat(status["closed_until"]).timestamp()
            for name, status in statuses.items()
            if "closed_until" in status
        }
        yield from self._accounts(statuses)
        yield from self._times(statuses, closed_s)
        yield from self._queues()
        yield from self._models(max(closed_s.values(), default=time.time()))
        yield from self._alerts()

    def _accounts(self, statuses: Statuses) -> Iterator[Metric]:
        events, lost = [], []
        for name, status in statuses.items():
            for reason in Reason:
                outcome, _, why = reason.account.partition(":")
                # A retry takes events off the rejected, but a counter may never fall.
                ever = int(status.get(reason.account, 0)) + int(status.get(f"retried_{reason.label}", 0))
                events.append((name, outcome, why, ever))
            lost.append((name, lost_records(self._store, name)))
        yield from (metric("events_total", events), metric("lost_records_total", lost))

    def _times(self, statuses: Statuses, closed_s: dict[str, float]) -> Iterator[Metric]:
        def field(name: str) -> dict[str, float]:
            return {
                one.name: float(statuses[one.name][name])
                for one in enabled(self._settings)
                if name in statuses[one.name]
            }

        delays_s = {name: time.time() - at_s for name, at_s in closed_s.items()}
        yield metric("closed_until_seconds", closed_s.items())
        yield metric("event_time_delay_seconds", delays_s.items())
        yield metric("last_tick_seconds", field("updated_at_s").items())
        yield metric("tick_duration_seconds", field("tick_s").items())

    def _queues(self) -> Iterator[Metric]:
        lags = {one.name: self._lag.of(one) for one in enabled(self._settings)}
        backlogs = {name: backlog_bytes(self._store, name) for name in STREAMS}
        outboxes = {name: len(Outbox(self._store, name)) for name in (*STREAMS, SERVICE, "models")}
        yield metric("consumer_lag_records", lags.items())
        yield metric("backlog_bytes", backlogs.items())
        yield metric("outbox_entries", outboxes.items())

    def _models(self, now_s: float) -> Iterator[Metric]:
        quality = self._store.text_fields(QUALITY_KEY)
        for field in ("wmape", "baseline_wmape", "fallen_back"):
            if field in quality:
                yield metric(f"forecast_{field}", [(float(quality[field]),)])
        today = self._time.day_of(int(now_s) // 60)
        ages_s, failed = {}, {}
        for name, trainer in all_trainers().items():
            catalogue = VersionStore(StateStore(self._store), trainer).catalogue()
            if catalogue.versions:
                failed[name] = catalogue.versions[-1].outcome == "failed"
            if (serving := catalogue.version_in_service) and serving.last_day:
                ages_s[name] = (today - serving.last_day).total_seconds()
        yield metric("model_age_seconds", ages_s.items())
        yield metric("model_refit_failed", failed.items())

    def _alerts(self) -> Iterator[Metric]:
        counted = Counter(
            (one.kind, one.severity) for name in (*STREAMS, SERVICE) for one in open_alerts(self._store, name)
        )
        yield metric("open_alerts", [(*labels, number) for labels, number in counted.items()])
        targets = target_statuses(self._store, self._settings)
        waiting = {one.name: one.waiting for one in targets}
        failing = {one.name: one.failing_since_s is not None for one in targets}
        yield metric("delivery_waiting", waiting.items())
        yield metric("delivery_failing", failing.items())
