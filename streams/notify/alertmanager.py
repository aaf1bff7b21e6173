"""Prometheus Alertmanager, API v2. Each request holds all that is firing, and all that has just ended.

- The labels are `alertname` (the kind), `severity`, `subject`, `service` (the prefix), `incident` and `id`.
- The annotations are `summary`, `description`, `action`, `advice` and `acknowledged_by`.
- Open alerts are sent again every 30 seconds. If railpulse stops, they end after Alertmanager's `resolve_timeout`.
- An escalation ends the old `severity` and fires the new one in one request.
- The test alert of `doctor` has `alertname="test"`, and ends after 2 minutes.
"""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from streams.catalog.streams import alert_kinds
from streams.core.config import Settings
from streams.domain.alerts.wording import advice_lines, explanation, headline
from streams.domain.outputs.records.alerts import Alert
from streams.notify.channel import Channel
from streams.notify.threads import AlertThread, LastSent, Message, message_of

PATH = "/api/v2/alerts"
RESEND_S = 30  # Alertmanager forgets an alert after its `resolve_timeout`, 5 minutes by default
TEST_ALERT_S = 120  # longer than a route's default `group_wait`


class Alertmanager(Channel):
    """Posts all the alerts that are firing, and again before Alertmanager would forget them."""

    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(settings, name)
        self._url = self._url.with_path(self._url.path.rstrip("/").removesuffix(PATH) + PATH, keep_query=True)
        self._sent_at_s = -math.inf

    def send(self, payload: Any, now_s: float) -> None:
        super().send(payload, now_s)
        self._sent_at_s = now_s

    def messages(
        self, threads: list[AlertThread], sent_before: dict[str, LastSent], room: float, now_s: float
    ) -> Iterator[Message]:
        if not threads and (not sent_before or abs(now_s - self._sent_at_s) < RESEND_S):
            return
        alerts = {id_: one.alert for id_, one in sent_before.items()} | {
            one.latest.id: one.latest_news for one in threads
        }
        firing = {self._labels(alert): alert for alert in alerts.values() if alert.status == "open"}
        # Labels are an alert's identity there. A request whose reply was lost may have set any of these firing.
        earlier = [one.alert for one in sent_before.values()] + [
            alert for one in threads for _, alert in one.entries
        ]
        ended = {labels: alert for alert in earlier if (labels := self._labels(alert)) not in firing}
        payload = [self._posted(alert, now_s) | {"endsAt": _rfc3339(now_s)} for alert in ended.values()]
        yield message_of(payload + [self._posted(alert, now_s) for alert in firing.values()], threads)

    def test_payload(self, now_s: float) -> list[dict[str, Any]]:
        labels = {"alertname": "test", "severity": "warning", "service": self._settings.prefix}
        annotations = {"summary": "A test from railpulse doctor. No action is needed."}
        return [{"labels": labels, "annotations": annotations, "endsAt": _rfc3339(now_s + TEST_ALERT_S)}]

    def _labels(self, alert: Alert) -> tuple[tuple[str, str], ...]:
        return (
            ("alertname", alert.kind),
            ("severity", alert.severity),
            ("subject", alert.subject),
            ("service", self._settings.prefix),
            ("incident", alert.incident),
            ("id", alert.id),
        )

    def _posted(self, alert: Alert, now_s: float) -> dict[str, Any]:
        """With no `endsAt`: were our clock ahead, one in the future would overrule a later resolution."""
        annotations = {
            "summary": headline(alert, alert_kinds()[alert.kind], self._target.language),
            "description": explanation(alert, alert_kinds()[alert.kind], self._target.language),
            "action": alert.action,
            "advice": "\n".join(advice_lines(alert, self._target.language)),
            "acknowledged_by": alert.acknowledged_by,
        }
        # A prediction starts in the future, and an alert that ends before it starts is refused.
        starts_s = min(datetime.fromisoformat(alert.start).timestamp(), now_s)
        return {
            "labels": dict(self._labels(alert)),
            "annotations": {name: text for name, text in annotations.items() if text},
            "startsAt": _rfc3339(starts_s),
        } | ({"generatorURL": link} if (link := self._link(alert)) else {})


def _rfc3339(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")
