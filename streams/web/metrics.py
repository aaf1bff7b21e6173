"""The whole service's figures, read from Redis at each scrape. Every worker reports the same."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streams.adapters.redis.queues import Outbox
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
from streams.web.worker_status import LatestWorkerStatus

QUALITY = {
    "wmape": "Recent error of station forecasts up to 15 minutes ahead, in per cent.",
    "baseline_wmape": "The same for the like-day average.",
    "fallen_back": "1 while the flow model is set aside for doing worse than that.",
}

Statuses = dict[str, dict[str, str]]


class StoredMetrics(Collector):
    """A Prometheus collector that reads Redis at each scrape."""

    def __init__(self, settings: Settings, store: RedisStore, worker: LatestWorkerStatus) -> None:
        self._settings, self._store, self._worker = settings, store, worker
        self._lag, self._time = Lag(settings, store), LocalTime(settings.time)

    def collect(self) -> Iterator[Metric]:
        answers = self._store.answers()
        yield GaugeMetricFamily(
            "railpulse_ready",
            "1 while this worker can count.",
            answers and not (self._worker.waiting_for or self._store.refusal()),
        )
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
        events = CounterMetricFamily(
            "railpulse_events", "Events read.", labels=["stream", "outcome", "reason"]
        )
        lost = CounterMetricFamily(
            "railpulse_lost_records", "Records that Kafka deleted unread.", labels=["stream"]
        )
        for name, status in statuses.items():
            for reason in Reason:
                outcome, _, why = reason.account.partition(":")
                # A retry takes events off the rejected, but a counter may never fall.
                ever = int(status.get(reason.account, 0)) + int(status.get(f"retried_{reason.label}", 0))
                events.add_metric([name, outcome, why], ever)
            lost.add_metric([name], sum(map(int, self._store.text_fields(f"{name}:lost").values())))
        yield from (events, lost)

    def _times(self, statuses: Statuses, closed_s: dict[str, float]) -> Iterator[Metric]:
        def field(name: str) -> dict[str, float]:
            return {
                one.name: float(statuses[one.name][name])
                for one in enabled(self._settings)
                if name in statuses[one.name]
            }

        delays_s = {name: time.time() - at_s for name, at_s in closed_s.items()}
        yield _gauge_by(
            "closed_until_seconds", "Event time up to which minutes have closed.", "stream", closed_s
        )
        yield _gauge_by("event_time_delay_seconds", "From there to the wall clock.", "stream", delays_s)
        yield _gauge_by(
            "last_tick_seconds", "Wall time of the leader's last commit.", "stream", field("updated_at_s")
        )
        yield _gauge_by("tick_duration_seconds", "How long its last tick took.", "stream", field("tick_s"))

    def _queues(self) -> Iterator[Metric]:
        lags = {one.name: self._lag.of(one) for one in enabled(self._settings)}
        backlogs = {name: int(self._store.get(f"{name}:deltas:bytes") or 0) for name in STREAMS}
        outboxes = {name: len(Outbox(self._store, name)) for name in (*STREAMS, SERVICE, "models")}
        yield _gauge_by("consumer_lag_records", "Input records not yet counted.", "stream", lags)
        yield _gauge_by("backlog_bytes", "Counted by the shards, and not yet merged.", "stream", backlogs)
        yield _gauge_by(
            "outbox_entries", "Batches of records committed, and not yet published.", "stream", outboxes
        )

    def _models(self, now_s: float) -> Iterator[Metric]:
        quality = self._store.text_fields(QUALITY_KEY)
        for field, meaning in QUALITY.items():
            if field in quality:
                yield GaugeMetricFamily(f"railpulse_forecast_{field}", meaning, float(quality[field]))
        today = self._time.day_of(int(now_s) // 60)
        ages_s, failed = {}, {}
        for name, trainer in all_trainers().items():
            catalogue = VersionStore(StateStore(self._store), trainer).catalogue()
            for version in catalogue.versions:
                failed[name] = version.outcome == "failed"
                if version.number == catalogue.in_service and version.last_day:
                    ages_s[name] = (today - version.last_day).total_seconds()
        yield _gauge_by(
            "model_age_seconds", "From the last day that it learned from to the feed's day.", "model", ages_s
        )
        yield _gauge_by("model_refit_failed", "1 if its last refit failed.", "model", failed)

    def _alerts(self) -> Iterator[Metric]:
        alerts = GaugeMetricFamily("railpulse_open_alerts", "Alerts now open.", labels=["kind", "severity"])
        counted = Counter(
            (one.kind, one.severity) for name in (*STREAMS, SERVICE) for one in open_alerts(self._store, name)
        )
        for labels, number in counted.items():
            alerts.add_metric(labels, number)
        yield alerts
        targets = target_statuses(self._store, self._settings)
        waiting = {one.name: one.waiting for one in targets}
        failing = {one.name: one.failing_since_s is not None for one in targets}
        yield _gauge_by("delivery_waiting", "Changes to alerts not yet sent.", "target", waiting)
        yield _gauge_by("delivery_failing", "1 while a target refuses them.", "target", failing)


def gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row is the labels' values and then the figure. A figure of None is left out."""
    family = GaugeMetricFamily(f"railpulse_{name}", meaning, labels=labels)
    for *labelled, value in rows:
        if value is not None:
            family.add_metric(labelled, value)
    return family


def _gauge_by(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Metric:
    return gauge(name, meaning, [label], values.items())
