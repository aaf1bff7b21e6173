"""The life of alerts: open, escalate, resolve."""

from collections.abc import Container, Iterable
from typing import get_args

import msgspec

from streams.alerts.finding import Finding
from streams.local_time import LocalTime
from streams.outputs.records.alerts import Alert, Severity
from streams.spine.shelf import Shelf

CALM_MINUTES = 5  # an alert outlives a lull shorter than this
STALE_AFTER_S = 15 * 60
RESOLVED_KEPT = 200
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class _Open(msgspec.Struct):
    alert: Alert
    seen_until: int


class _State(msgspec.Struct):
    open: dict[str, dict[str, _Open]] = {}  # by kind, then key
    resolved: list[Alert] = []


class AlertBook:
    def __init__(self, name: str, shelf: Shelf, time: LocalTime) -> None:
        self._key, self._shelf, self._time = f"{name}:alerts", shelf, time
        self._state = msgspec.json.decode(shelf.get(self._key) or b"{}", type=_State)
        self._unsaved = False

    @property
    def alerts(self) -> list[Alert]:
        """The open ones, then the latest to be resolved; newest first within each."""
        still_open = [entry.alert for entries in self._state.open.values() for entry in entries.values()]
        return sorted(still_open, key=lambda alert: alert.raised_at, reverse=True) + self._state.resolved

    @property
    def any_open(self) -> bool:
        return any(self._state.open.values())

    def update(
        self, kind: str, closed: int, findings: Iterable[Finding], lingering: Container[str], now_s: float
    ) -> list[Alert]:
        """`lingering` keys are too mild to raise an alert, but keep one open. Returns the changes."""
        entries = self._state.open.setdefault(kind, {})
        changed = [alert for finding in findings if (alert := self._raise(kind, closed, finding))]
        for key, entry in list(entries.items()):
            self._unsaved = True
            if key in lingering:
                entry.seen_until = closed
            elif closed - entry.seen_until >= CALM_MINUTES:
                changed.append(self._resolve(entries.pop(key)))
        for alert in changed:
            alert.stale = now_s - closed * 60 > STALE_AFTER_S
        return [msgspec.structs.replace(alert) for alert in changed]

    def save(self) -> None:
        if self._unsaved:
            self._shelf.put(self._key, msgspec.json.encode(self._state))
            self._unsaved = False

    def _raise(self, kind: str, closed: int, finding: Finding) -> Alert | None:
        entries = self._state.open[kind]
        observed, expected = round(finding.observed, 1), round(finding.expected, 1)
        if finding.key not in entries:
            raised_at = self._time.iso(closed)
            alert = Alert(
                id=f"{kind}:{finding.key}:{raised_at}",
                kind=kind,
                subject=finding.subject,
                status="open",
                severity=SEVERITIES[finding.level],
                start=self._time.iso(finding.start),
                end=None,
                raised_at=raised_at,
                observed=observed,
                expected=expected,
                window_minutes=finding.minutes,
                revision=1,
                stale=False,
                travel_date=finding.travel_date,
                days_left=finding.days_left,
                seen=finding.seen,
            )
            entries[finding.key] = _Open(alert, closed)
            return alert

        entries[finding.key].seen_until = closed
        alert = entries[finding.key].alert
        pace = (observed - expected) / (finding.minutes or 1)
        if pace > (alert.observed - alert.expected) / (alert.window_minutes or 1):
            alert.observed, alert.expected, alert.window_minutes = observed, expected, finding.minutes
            alert.travel_date, alert.days_left, alert.seen = (
                finding.travel_date,
                finding.days_left,
                finding.seen,
            )
        if finding.level <= SEVERITIES.index(alert.severity):
            return None
        alert.severity = SEVERITIES[finding.level]
        alert.revision += 1
        return alert

    def _resolve(self, entry: _Open) -> Alert:
        alert = entry.alert
        alert.status, alert.end = "resolved", self._time.iso(entry.seen_until)
        alert.revision += 1
        self._state.resolved = [alert, *self._state.resolved[: RESOLVED_KEPT - 1]]
        return alert
