"""A shift's alerts and acts, as a page to hand over."""

from collections import Counter
from collections.abc import Mapping

from streams.core.language import board_words, language_in_use, say, term
from streams.domain.alerts.kinds import AlertKind
from streams.domain.alerts.wording import subject_name, wording_of
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.outputs.report import Report
from streams.domain.views.acts import ExplainedAct
from streams.domain.views.alerts import ExplainedAlert, Shift


def shift_report(shift: Shift, kinds: Mapping[str, AlertKind], notice: str) -> str:
    words, span = board_words(language_in_use()), f"{_shown(shift.since)} – {_shown(shift.until)}"
    report = Report(say("Shift report"), f"{span} · {words[notice]}" if notice else span)
    reached = Counter(alert.severity for alert in shift.alerts)
    report.figures(
        {say("Incidents"): len({alert.incident for alert in shift.alerts})}
        | {term(level): reached[level] for level in SEVERITIES}
        | {words["acts"]: len(shift.acts)}
    )
    report.heading(say("Alerts"))
    report.table(
        [words[name] for name in ("raised", "ended", "level", "kind", "subject", "explanation", "response")],
        [_alert_row(alert, kinds[alert.kind]) for alert in reversed(shift.alerts)],
    )
    report.heading(words["acts"])
    report.table(
        [words[name] for name in ("time", "operator", "act", "subject", "from", "until", "detail", "note")],
        [_act_row(act, words[f"act_{act.kind}"]) for act in reversed(shift.acts)],
    )
    return report.html()


def _shown(time: object) -> str | None:
    return str(time)[:16].replace("T", " ") if time else None


def _alert_row(alert: ExplainedAlert, kind: AlertKind) -> list[object]:
    language = language_in_use()
    return [
        _shown(alert.raised_at),
        _shown(alert.end),
        term(alert.severity),
        wording_of(kind, language).title,
        subject_name(alert, kind, language),
        getattr(alert, f"text_{language}"),
        alert.response,
    ]


def _act_row(act: ExplainedAct, kind: str) -> list[object]:
    return [
        _shown(act.time),
        act.operator,
        kind,
        act.subject,
        _shown(act.start),
        _shown(act.end),
        act.detail,
        act.note,
    ]
