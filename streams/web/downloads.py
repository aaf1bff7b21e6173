"""What people take away from the board: tables, and a shift's report."""

import io
from collections import Counter
from importlib.resources import files

import msgspec
import pyarrow as pa

from streams.catalog.streams import alert_kinds
from streams.core.language import Language, board_words
from streams.domain.alerts.acts import Act
from streams.domain.alerts.wording import WORDS, subject_name, wording_of
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.outputs.report import Report
from streams.domain.outputs.tables import write_csv
from streams.domain.views.alerts import ExplainedAlert, Shift

STATIC = files("streams.web") / "static"


def table_as_csv(kind: type[msgspec.Struct], rows: list[msgspec.Struct]) -> bytes:
    columns = {name: [_cell(getattr(row, name)) for row in rows] for name in kind.__struct_fields__}
    file = io.BytesIO()
    write_csv(file, pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()}))
    return file.getvalue()


def shift_report(shift: Shift, language: Language, notice: str) -> str:
    words = board_words(language)
    levels = WORDS[language]["levels"]
    span = f"{_shown(shift.since)} – {_shown(shift.until)}"
    report = Report(words["shift_report"], f"{span} · {words[notice]}" if notice else span, language)
    reached = Counter(alert.severity for alert in shift.alerts)
    report.figures(
        {words["incidents"]: len({alert.incident for alert in shift.alerts})}
        | {levels[level]: reached[level] for level in SEVERITIES}
        | {words["acts"]: len(shift.acts)}
    )
    report.heading(words["alerts"])
    report.table(
        [
            words[name]
            for name in ("raised", "ended", "level", "kind", "subject", "explanation", "acknowledged_by")
        ],
        [_alert_row(alert, language) for alert in reversed(shift.alerts)],
    )
    subjects = {alert.id: subject_name(alert, alert_kinds()[alert.kind], language) for alert in shift.alerts}
    report.heading(words["acts"])
    report.table(
        [words[name] for name in ("time", "operator", "act", "subject", "from", "until", "note")],
        [_act_row(act, subjects, words) for act in reversed(shift.acts)],
    )
    return report.html()


def _cell(value: object) -> str | None:
    plain = msgspec.to_builtins(value)
    return plain if plain is None or isinstance(plain, str) else msgspec.json.encode(plain).decode()


def _shown(time: object) -> str | None:
    return str(time)[:16].replace("T", " ") if time else None


def _alert_row(alert: ExplainedAlert, language: Language) -> list[object]:
    return [
        _shown(alert.raised_at),
        _shown(alert.end),
        WORDS[language]["levels"][alert.severity],
        wording_of(alert_kinds()[alert.kind], language).title,
        subject_name(alert, alert_kinds()[alert.kind], language),
        getattr(alert, f"text_{language}"),
        alert.acknowledged_by,
    ]


def _act_row(act: Act, subjects: dict[str, str], words: dict[str, str]) -> list[object]:
    place = " ↔ ".join(filter(None, (act.station, act.to)))
    return [
        _shown(act.time),
        act.operator,
        words[f"act_{act.kind}"],
        place or ", ".join(dict.fromkeys(subjects.get(alert, alert) for alert in act.alerts)),
        _shown(act.start),
        _shown(act.end),
        act.note,
    ]
