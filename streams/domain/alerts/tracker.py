"""The life of alerts: open, escalate, resolve."""

from collections.abc import Container, Iterable
from datetime import date, timedelta

import msgspec

from streams.core.config.alerts import Alerts, Level
from streams.core.local_time import DAY_S, LocalTime, minute_at
from streams.domain.alerts.acts import Act, Acts
from streams.domain.alerts.adviser import Adviser
from streams.domain.alerts.finding import NETWORK, Explain, Finding
from streams.domain.alerts.incidents import join_incident
from streams.domain.alerts.kinds import AlertKind
from streams.domain.outputs.records.alerts import SEVERITIES, Alert, Change
from streams.engine import codec
from streams.engine.revisions import RevisionFloor
from streams.engine.state_store import CommittedState, StateStore

STALE_AFTER_S = 15 * 60
EXPLAINED_EVERY_MINUTES = 5  # a crowd shows its way only as it exits, but asking each minute would be slow
MAX_UNSEEN_MINUTES = 60
DEFAULT_RULES = Alerts()


class _Open(msgspec.Struct):
    alert: Alert
    seen_until: int
    explained_at: int
    first_day: date


class _OpenAlerts(msgspec.Struct):
    open: dict[str, dict[str, _Open]] = {}  # by kind, then key

    @property
    def alerts(self) -> list[Alert]:
        return [entry.alert for entries in self.open.values() for entry in entries.values()]


def _stored(store: CommittedState, name: str) -> _OpenAlerts:
    return codec.decode(store.get(f"{name}:alerts"), _OpenAlerts)


def open_alerts(store: CommittedState, name: str) -> list[Alert]:
    return _stored(store, name).alerts


def log_key(name: str, day: date) -> str:
    """Holds the resolved alerts that were open on that service day."""
    return f"{name}:alerts:{day}"


class AlertTracker:
    """Turns one stream's findings into alerts that open, escalate and resolve, each under one id.

    `closed` is always the first minute that has not closed. Methods return the changes to publish.
    """

    def __init__(
        self,
        name: str,
        kinds: Iterable[AlertKind],
        state: StateStore,
        time: LocalTime,
        rules: Alerts = DEFAULT_RULES,
    ) -> None:
        self._name, self._state, self._time, self._rules = name, state, time, rules
        self._saved, self._revisions = _stored(state, name), RevisionFloor.stored(state, name)
        self._kinds, self.acts = {kind.name: kind for kind in kinds}, Acts(state)
        self._unsaved, self.adviser = False, Adviser()

    @property
    def alerts(self) -> list[Alert]:
        """The open ones."""
        return self._saved.alerts

    @property
    def any_open(self) -> bool:
        return any(self._saved.open.values())

    def detect(self, aggregates: object, closed: int, now_s: float) -> list[Alert]:
        """Run the kinds that bring their own `detect`."""
        found = [(kind, kind.detect(aggregates, closed)) for kind in self._kinds.values() if kind.detect]
        return [
            change for kind, findings in found for change in self.update(kind, closed, findings, (), now_s)
        ]

    def update(
        self,
        kind: AlertKind,
        closed: int,
        findings: Iterable[Finding],
        lingering: Container[str],
        now_s: float,
        explain: Explain = lambda finding: finding,
        *,
        blind: bool = False,
    ) -> list[Alert]:
        """`lingering` keys are too mild to raise an alert, but keep one open. So does a gate hold.

        An alert stays open for up to an hour while its detector is `blind`, or a crowd's station sends no data.
        """
        self._unsaved |= kind.name not in self._saved.open  # the order of kinds decides between incidents
        entries, changes = self._saved.open.setdefault(kind.name, {}), []
        in_force = self.acts.in_force(closed)

        def revised(alert: Alert, change: Change) -> None:
            changes.append(self._revised(alert, change, in_force, closed, now_s))

        for finding in findings:
            if (entry := entries.get(finding.key)) is None:
                entry = entries[finding.key] = self._open(kind, closed, explain(finding))
                revised(entry.alert, "opened")
            elif finding.level > entry.alert.level:
                self._rate(entry.alert, explain(finding), closed)
                revised(entry.alert, "escalated")
            elif _is_worse(finding, entry.alert, kind):
                self._describe(entry.alert, finding)
            entry.seen_until = closed
        gaps = {
            key for name, some in self._saved.open.items() if self._kinds[name].means_no_data for key in some
        }
        for key, entry in list(entries.items()):
            self._unsaved = True
            if closed - entry.explained_at >= EXPLAINED_EVERY_MINUTES:
                entry.explained_at = closed
                _attribute(entry.alert, explain(_worst_finding(entry.alert)))
            if key in lingering or (
                in_force and self.acts.operator_fields(entry.alert, kind, in_force)["held"]
            ):
                entry.seen_until = closed
                continue
            unseen = blind or (
                kind.is_crowd(entry.alert) and not gaps.isdisjoint({NETWORK, *entry.alert.ends})
            )
            if closed - entry.seen_until >= max(self._rules.calm_minutes, unseen * MAX_UNSEEN_MINUTES):
                entry.alert.status, entry.alert.end = "resolved", self._time.iso(entry.seen_until)
                entry.alert.unconfirmed, entry.alert.advice = unseen, None
                revised(entry.alert, "resolved")
                self._log(entries.pop(key), closed)
        return changes

    def review(self, closed: int, now_s: float) -> list[Alert]:
        """Take in what operators have done and any new advice. Announce the alerts that could not be before."""
        self.acts.refresh()
        in_force, changes = self.acts.in_force(closed), []
        advice = self.adviser.collect()
        for alert in self.alerts:
            had_advice = bool(alert.advice)
            if advice is not None and alert.advice != advice.get(alert.id):
                alert.advice, self._unsaved = advice.get(alert.id), True
            marks = self.acts.operator_fields(alert, self._kinds[alert.kind], in_force)
            reasons: dict[Change, bool] = {
                "reissued": (alert.silenced and not marks["silenced"])
                or (alert.stale and not _is_stale(closed, now_s)),
                "advised": bool(alert.advice) and not had_advice,
                "acknowledged": marks["acknowledged_by"] != alert.acknowledged_by,
                "silenced": marks["silenced"] != alert.silenced,
                "held": marks["held"] != alert.held,
            }
            if change := next((change for change, holds in reasons.items() if holds), None):
                changes.append(self._revised(alert, change, in_force, closed, now_s))
        return changes

    def save(self) -> None:
        if self._unsaved:
            self._state.put(f"{self._name}:alerts", codec.encode(self._saved))
            self._unsaved = False

    def _open(self, kind: AlertKind, closed: int, finding: Finding) -> _Open:
        raised_at = self._time.iso(closed)
        alert = Alert(
            id=f"{kind.name}:{finding.key}:{raised_at}",
            kind=kind.name,
            subject=finding.subject,
            ends=list(finding.ends or [finding.subject]),
            status="open",
            severity=SEVERITIES[0],
            start=self._time.iso(finding.start),
            end=None,
            raised_at=raised_at,
            observed=0,
            expected=0,
            window_minutes=None,
            revision=0,
            stale=False,
        )
        self._rate(alert, finding, closed)
        join_incident(alert, self.alerts, self._kinds)
        return _Open(alert, closed, closed, self._time.day_of(closed))

    def _rate(self, alert: Alert, finding: Finding, closed: int) -> None:
        self._describe(alert, finding)
        alert.severity = SEVERITIES[finding.level]
        alert.reached = alert.reached | {alert.severity: self._time.iso(closed)}
        level: Level = getattr(self._rules, alert.severity)
        kind = self._kinds[alert.kind]
        alert.action = level.actions.get(kind.name, level.action if kind.is_crowd(alert) else kind.action)

    def _describe(self, alert: Alert, finding: Finding) -> None:
        alert.observed, alert.expected = round(finding.observed, 1), round(finding.expected, 1)
        alert.window_start = self._time.iso(finding.window_start or finding.start)
        alert.window_minutes, alert.bridging = finding.minutes, finding.bridging
        alert.travel_date, alert.days_left, alert.seen = finding.travel_date, finding.days_left, finding.seen
        _attribute(alert, finding)
        alert.measure, alert.detail = finding.measure, finding.detail

    def _revised(self, alert: Alert, change: Change, in_force: list[Act], closed: int, now_s: float) -> Alert:
        """A copy to publish, since the alert itself lives on."""
        for field, value in self.acts.operator_fields(alert, self._kinds[alert.kind], in_force).items():
            setattr(alert, field, value)
        alert.change, alert.stale = change, _is_stale(closed, now_s)
        alert.revision = int(self._revisions.after(alert.revision, minute_at(alert.raised_at)))
        self._unsaved = True
        return msgspec.structs.replace(alert)

    def _log(self, entry: _Open, closed: int) -> None:
        alert, last_day = entry.alert, self._time.day_of(closed)
        for back in range(min((last_day - entry.first_day).days + 1, self._rules.keep_days)):
            self._state.put_fields(
                log_key(self._name, last_day - timedelta(back)),
                {alert.id: codec.encode(alert)},
                closed * 60 + (self._rules.keep_days - back) * DAY_S,
            )


def _is_stale(closed: int, now_s: float) -> bool:
    return now_s - closed * 60 > STALE_AFTER_S


def _is_worse(finding: Finding, alert: Alert, kind: AlertKind) -> bool:
    """Further from what is expected, minute for minute. An absence has lasted longer with each finding."""
    if kind.worse == "later":
        return True
    if kind.worse == "more":
        return finding.observed > alert.observed
    gap, known_gap = (finding.observed - finding.expected), (alert.observed - alert.expected)
    return (-1 if kind.worse == "lower" else 1) * (
        gap / (finding.minutes or 1) - known_gap / (alert.window_minutes or 1)
    ) > 0


def _worst_finding(alert: Alert) -> Finding:
    return Finding(
        alert.subject,
        minute_at(alert.window_start or alert.start),
        alert.window_minutes,
        alert.observed,
        alert.expected,
        alert.level,
        measure=alert.measure,
        ends=tuple(alert.ends) if alert.ends[1:] else (),
    )


def _attribute(alert: Alert, finding: Finding) -> None:
    if finding.origins or finding.destinations or finding.measure != alert.measure:
        alert.origins, alert.destinations = list(finding.origins), list(finding.destinations)
