"""A shift's incidents, alerts and acts, as a page to hand over."""

from collections import Counter

from streams.catalog.streams import alert_kinds
from streams.core.language import board_words, language_in_use, say, term
from streams.domain.alerts.wording import alert_name
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.outputs.report import Report
from streams.domain.views.acts import ExplainedAct
from streams.domain.views.alerts import IncidentRecord, Shift


def shift_report(shift: Shift, notice: str) -> Report:
    report = Report(
        say("Shift report"), with_notice(f"{_shown(shift.since)} – {_shown(shift.until)}", notice)
    )
    reached = Counter(alert.severity for alert in shift.alerts)
    report.figures(
        {say("Incidents"): len(shift.incidents)}
        | {term(level): reached[level] for level in SEVERITIES}
        | {say("Operators' acts"): len(shift.acts)}
    )
    add_incidents(report, shift.incidents, shift.acts)
    report.heading(say("Alerts"))
    report.table(
        _headings("raised", "ended", "level", "subject", "explanation", "response"),
        [
            [
                _shown(one.raised_at),
                _shown(one.end),
                term(one.severity),
                alert_name(one, alert_kinds()[one.kind]),
                one.text,
                one.response,
            ]
            for one in reversed(shift.alerts)
        ],
    )
    return report


def add_incidents(report: Report, incidents: list[IncidentRecord], acts: list[ExplainedAct]) -> None:
    """What happened and who did what, oldest first."""
    words = board_words(language_in_use())
    report.heading(say("Incidents"))
    if not (incidents or acts):
        report.note(
            say("None are on record, and no operator acted. Imported days are not watched for incidents.")
        )
        return
    report.table(
        _headings("raised", "ended", "level", "subject", "alerts", "explanation", "response"),
        [
            [
                _shown(one.raised_at),
                _shown(one.end),
                term(one.severity),
                one.subject,
                one.alerts,
                one.text,
                one.response,
            ]
            for one in reversed(incidents)
        ],
    )
    report.heading(say("Operators' acts"))
    report.table(
        _headings("time", "operator", "act", "subject", "from", "until", "detail", "note"),
        [_act_row(act, words[f"act_{act.kind}"]) for act in reversed(acts)],
    )


def with_notice(subtitle: str, notice: str) -> str:
    return f"{subtitle} · {board_words(language_in_use())[notice]}" if notice else subtitle


def _headings(*keys: str) -> list[str]:
    return list(map(board_words(language_in_use()).__getitem__, keys))


def _shown(time: object) -> str | None:
    return str(time)[:16].replace("T", " ") if time else None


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
