"""The whole service's figures, read from Redis at each scrape. Every worker reports the same."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streams.agents.pipelines import PIPELINES
from streams.alerts.book import open_alerts
from streams.board.views.source import BOOKS
from streams.board.word import LastWord
from streams.config import Settings
from streams.delivery.outbox import target_statuses
from streams.reading.verdicts import Reason
from streams.store.queues import Outbox
from streams.store.store import Store
from streams.taps.scorecard import QUALITY_KEY

QUALITY = {
    "wmape": "Recent error of station forecasts up to 15 minutes ahead, in per cent.",
    "baseline_wmape": "The same for the like-day average.",
    "fallen_back": "1 while the flow model is set aside for doing worse than that.",
}


class StoredMetrics(Collector):
    def __init__(self, settings: Settings, store: Store, worker: LastWord) -> None:
        self._settings, self._store, self._worker = settings, store, worker

    def collect(self) -> Iterator[Metric]:
        answers = self._store.answers()
        yield GaugeMetricFamily(
            "railpulse_ready", "1 while this worker can count.", answers and not self._worker.waiting_for
        )
        if not answers:
            return
        events = CounterMetricFamily(
            "railpulse_events", "Events read.", labels=["stream", "outcome", "reason"]
        )
        lost = CounterMetricFamily(
            "railpulse_lost_records", "Records that Kafka deleted unread.", labels=["stream"]
        )
        closed = GaugeMetricFamily(
            "railpulse_closed_until_seconds", "Event time up to which minutes have closed.", labels=["stream"]
        )
        ticked = GaugeMetricFamily(
            "railpulse_last_tick_seconds", "Wall time of the leader's last commit.", labels=["stream"]
        )
        outbox = GaugeMetricFamily(
            "railpulse_outbox_entries", "Commits not yet published.", labels=["stream"]
        )
        for name in PIPELINES:
            status = self._store.text_fields(f"{name}:status")
            for reason in Reason:
                outcome, _, why = reason.account.partition(":")
                events.add_metric([name, outcome, why], int(status.get(reason.account, 0)))
            lost.add_metric([name], sum(map(int, self._store.text_fields(f"{name}:lost").values())))
            if "closed_until" in status:
                closed.add_metric([name], datetime.fromisoformat(status["closed_until"]).timestamp())
            if status:
                ticked.add_metric([name], float(status["updated_at_s"]))
            outbox.add_metric([name], len(Outbox(self._store, name)))
        yield from (events, lost, closed, ticked, outbox)
        quality = self._store.text_fields(QUALITY_KEY)
        for field, meaning in QUALITY.items():
            if field in quality:
                yield GaugeMetricFamily(f"railpulse_forecast_{field}", meaning, float(quality[field]))
        yield from self._alerts()

    def _alerts(self) -> Iterator[Metric]:
        alerts = GaugeMetricFamily("railpulse_open_alerts", "Alerts now open.", labels=["kind", "severity"])
        counted = Counter(
            (one.kind, one.severity) for name in BOOKS for one in open_alerts(self._store, name)
        )
        for labels, number in counted.items():
            alerts.add_metric(labels, number)
        waiting = GaugeMetricFamily(
            "railpulse_delivery_waiting", "Changes to alerts not yet sent.", labels=["target"]
        )
        failing = GaugeMetricFamily(
            "railpulse_delivery_failing", "1 while a target refuses them.", labels=["target"]
        )
        for target in target_statuses(self._store, self._settings):
            waiting.add_metric([target.name], target.waiting)
            failing.add_metric([target.name], target.failing_since_s is not None)
        yield from (alerts, waiting, failing)
