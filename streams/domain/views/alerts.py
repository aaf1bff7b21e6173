"""Alerts and operators' acts: those of now, and those of a shift."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta

from streams.core.config.alerts import Severity
from streams.core.errors import UserError
from streams.core.language import language_in_use, listed, retold, say, sentences, term
from streams.core.local_time import DAY_MINUTES, minute_at
from streams.domain.alerts.acts import ActSpan, silences
from streams.domain.alerts.wording import advice_lines, alert_name, explanation
from streams.domain.outputs.records.alerts import SEVERITIES, Advice, Alert
from streams.domain.outputs.records.base import Time
from streams.domain.views.acts import ExplainedAct, explained_acts
from streams.domain.views.data import SERVICE, ViewData

SHIFT_MINUTES = 12 * 60
MAX_SHIFT_DAYS = 35


class Acknowledgement(msgspec.Struct):
    """Who acknowledged an alert, when, and at what level."""

    operator: str
    time: datetime
    severity: Severity


class ExplainedAlert(Alert, kw_only=True):
    """An alert as it stands, with its explanation in English and Chinese."""

    text_en: str = ""
    text_zh: str = ""
    advice_lines: Annotated[
        list[str], Meta(description="The `advice` in words: its effect, then its steps.")
    ] = []
    acknowledgements: Annotated[list[Acknowledgement], Meta(description="All of them, oldest first.")] = []
    response: Annotated[str, Meta(description="In words: who has acknowledged or silenced it.")] = ""

    @property
    def text(self) -> str:
        """In the language in use."""
        return getattr(self, f"text_{language_in_use()}")


class Incident(msgspec.Struct):
    """Open alerts with one cause."""

    id: str
    severity: Annotated[Severity, Meta(description="The highest of its alerts'.")]
    unanswered: Annotated[Severity | None, Meta(description="The highest neither acknowledged nor silenced.")]
    alerts: Annotated[list[ExplainedAlert], Meta(description="The first is the oldest.")]
    acknowledged: Annotated[
        Acknowledgement | None, Meta(description="The latest, also if the incident has grown since.")
    ]


class Incidents(msgspec.Struct):
    """What needs attention now."""

    incidents: Annotated[list[Incident], Meta(description="The most urgent first.")]
    acts: Annotated[list[ExplainedAct], Meta(description="Those that last, if they are in force or to come.")]


class IncidentRecord(msgspec.Struct):
    """One incident from its first alert to its last."""

    id: str
    raised_at: Time
    end: Annotated[Time | None, Meta(description="Null while any of its alerts is open.")]
    severity: Annotated[Severity, Meta(description="The highest that it reached.")]
    subject: Annotated[str, Meta(description="In words: its first alert's kind and place.")]
    alerts: int
    text: Annotated[str, Meta(description="Its first alert's explanation.")]
    response: Annotated[str, Meta(description="In words: who acknowledged or silenced any of it.")]


class Shift(msgspec.Struct):
    """What happened between two times."""

    since: Time
    until: Time
    alerts: Annotated[list[ExplainedAlert], Meta(description="Those open at any time in it, newest first.")]
    acts: list[ExplainedAct]
    incidents: Annotated[list[IncidentRecord], Meta(description="Of those alerts, newest first.")]


def incidents(
    data: ViewData, at: Annotated[datetime | None, Meta(description="A past time.")] = None
) -> Incidents:
    """The open alerts by incident, and what operators have declared."""
    past = data.minute_of(at)
    minute = past or data.now
    alerts = alerts_between(data, past, past, past) if past else _as_of(data, data.open_alerts, None)
    members = _by_incident(alert for alert in alerts if alert.status == "open")
    found, by = [], _moment(data, past)
    resolved = [one for name in data.streams for one in data.resolved_on(data.time.day_of(minute), name)]
    for name, some in members.items():
        unanswered = _gravest([one for one in some if not (one.acknowledged_by or one.silenced)])
        gravest = _gravest(some) or some[0]
        urgency = (unanswered.level if unanswered else -1, gravest.level, minute_at(some[0].raised_at))
        members_ever = [*some, *(one for one in resolved if one.incident == name)]
        acknowledgements = (one for alert in members_ever for one in _acknowledgements(data, alert, by))
        latest = max(acknowledgements, key=lambda one: one.time, default=None)
        incident = Incident(name, gravest.severity, unanswered.severity if unanswered else None, some, latest)
        found.append((urgency, incident))
    spans = [span for span in data.acts.spans if span.end > minute and (not past or span.start <= past)]
    return Incidents(
        [incident for _, incident in sorted(found, key=lambda pair: pair[0], reverse=True)],
        explained_acts(data, [span.act for span in sorted(spans, key=lambda span: span.start)], {}, by),
    )


def shift(
    data: ViewData,
    since: Annotated[datetime | None, Meta(description="12 hours before `until` by default.")] = None,
    until: Annotated[datetime | None, Meta(description="Now by default.")] = None,
) -> Shift:
    """Every alert and act between two times."""
    end = data.minute_of(until) or data.now
    start = data.minute_of(since) or end - SHIFT_MINUTES
    if not 0 <= end - start <= MAX_SHIFT_DAYS * DAY_MINUTES:
        raise UserError(say("The start must be before the end, by {days} days at most.", days=MAX_SHIFT_DAYS))
    alerts = alerts_between(data, start, end, None)
    if until is None:  # the inputs and the service each have a clock, and one may be ahead of `now`
        listed = {alert.id for alert in alerts}
        alerts = _as_of(data, [one for one in data.open_alerts if one.id not in listed], None) + alerts
    overlapping = {span.act.id for span in data.acts.spans if span.start <= end and span.end > start}
    acts = [
        act for act in data.acts.all if act.id in overlapping or start <= data.time.minute_of(act.time) <= end
    ]
    explained = explained_acts(data, acts[::-1], {alert.id: alert for alert in alerts})
    return Shift(data.time.iso(start), data.time.iso(end), alerts, explained, _incident_records(data, alerts))


def _incident_records(data: ViewData, alerts: list[ExplainedAlert]) -> list[IncidentRecord]:
    records, silenced = [], _silences_by(data, data.now)
    for name, some in _by_incident(alerts).items():
        first, ends = some[0], [one.end for one in some if one.end]
        subject = alert_name(first, data.alert_kinds[first.kind])
        end = max(ends, key=minute_at) if len(ends) == len(some) else None
        severity = (_gravest(some) or first).severity
        response = _response(data, some, silenced)
        records.append(
            IncidentRecord(name, first.raised_at, end, severity, subject, len(some), first.text, response)
        )
    return sorted(records, key=lambda one: minute_at(one.raised_at), reverse=True)


def _by_incident(alerts: Iterable[ExplainedAlert]) -> dict[str, list[ExplainedAlert]]:
    """Each incident's first alert comes first."""
    members: dict[str, list[ExplainedAlert]] = {}
    for alert in sorted(alerts, key=lambda alert: (alert.id != alert.incident, minute_at(alert.raised_at))):
        members.setdefault(alert.incident, []).append(alert)
    return members


def alerts_between(
    data: ViewData, start: int, end: int, at: int | None, stream: str | None = None, place: str | None = None
) -> list[ExplainedAlert]:
    """Those open at any time from `start` to `end`, newest first, as they stood `at` that minute or stand now."""
    first, last = data.time.day_of(start), data.time.day_of(end)
    days = [first + timedelta(n) for n in range((last - first).days + 1)]
    streams = [stream] if stream else [*data.streams, SERVICE]
    logged = {alert.id: alert for day in days for name in streams for alert in data.resolved_on(day, name)}
    alerts = [
        alert
        for alert in ({alert.id: alert for alert in data.open_alerts} | logged).values()
        if (place is None or (place in alert.places and not alert.travel_date))
        and minute_at(alert.raised_at) <= end
        and (alert.end is None or minute_at(alert.end) >= start)
    ]
    return _as_of(data, sorted(alerts, key=lambda alert: minute_at(alert.raised_at), reverse=True), at)


def _as_of(data: ViewData, alerts: list[Alert], at: int | None) -> list[ExplainedAlert]:
    """Operators' acts are read afresh, so that they show before the leader's next commit."""
    minute, by = at or data.now, _moment(data, at)
    in_force = data.acts.in_force(minute)
    spans = _silences_by(data, minute)
    explained = [ExplainedAlert(**msgspec.structs.asdict(alert)) for alert in alerts]
    for alert in explained:
        if at is not None and (alert.end is None or minute_at(alert.end) >= at):
            alert.status, alert.end = "open", None
            alert.reached = {level: time for level, time in alert.reached.items() if minute_at(time) <= at}
            alert.severity = next(reversed(alert.reached), alert.severity)
        kind = data.alert_kinds[alert.kind]
        if alert.status == "open":
            for field, value in data.acts.operator_fields(alert, kind, in_force, by).items():
                setattr(alert, field, value)
        if alert.advice and (at is not None or _has_been_overtaken(alert.advice, data)):
            alert.advice = None
        alert.advice_lines = advice_lines(alert, language_in_use())
        alert.text_en, alert.text_zh = explanation(alert, kind, "en"), explanation(alert, kind, "zh")
        alert.action = alert.action and retold(alert.action)
        alert.acknowledgements = _acknowledgements(data, alert, by)
        alert.response = _response(data, [alert], spans)
    return explained


def _has_been_overtaken(advice: Advice, data: ViewData) -> bool:
    """By a limit or by extra trains that it knew nothing of. Recorded again, it would add the trains twice."""
    as_of = datetime.fromisoformat(advice.as_of)
    return any(span.act.kind in ("limit", "trains") and span.act.time >= as_of for span in data.acts.spans)


def _acknowledgements(data: ViewData, alert: Alert, by: datetime | None) -> list[Acknowledgement]:
    acts = data.acts.acknowledgements.get(alert.id, ())
    return [
        Acknowledgement(act.operator, act.time, act.alerts[alert.id])
        for act in acts
        if not by or act.time <= by
    ]


def _silences_by(data: ViewData, minute: int) -> list[ActSpan]:
    return [span for span in data.acts.spans if span.act.kind == "silence" and span.start <= minute]


def _response(data: ViewData, alerts: list[ExplainedAlert], spans: list[ActSpan]) -> str:
    """One press acknowledges several alerts, and is told once, with the gravest of their levels."""
    every = (one for alert in alerts for one in alert.acknowledgements)
    in_order = sorted(every, key=lambda one: (one.time, SEVERITIES.index(one.severity)))
    acknowledged = (
        say("Acknowledged by {name} at {time:%H:%M} ({level}).", name=name, time=time, level=term(level))
        for (name, time), level in {(one.operator, one.time): one.severity for one in in_order}.items()
    )
    silencers = dict.fromkeys(
        span.act.operator
        for span in spans
        for alert in alerts
        if silences(span.act, alert, data.alert_kinds[alert.kind])
        and span.end > minute_at(alert.raised_at)
        and (alert.end is None or span.start <= minute_at(alert.end))
    )
    return sentences(*acknowledged, say("Silenced by {name}.", name=listed(silencers)) if silencers else None)


def _moment(data: ViewData, minute: int | None) -> datetime | None:
    return None if minute is None else data.time.moment(minute)


def _gravest(alerts: list[ExplainedAlert]) -> ExplainedAlert | None:
    return max(alerts, key=lambda alert: alert.level, default=None)
