"""Operators' acts as they turned out, for the board and the reports."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from streams.core.language import language_in_use, listed, say, sentences
from streams.domain.alerts.acts import Act
from streams.domain.alerts.wording import alert_name, place_name, wording_of
from streams.domain.outputs.records.alerts import Alert
from streams.domain.views.data import ViewData


class ExplainedAct(Act, kw_only=True):
    """An act as it turned out: if it was cut short, `end` is when."""

    planned_end: Annotated[datetime | None, Meta(description="As first declared.")] = None
    ended_by: Annotated[str | None, Meta(description="Who cut it short.")] = None
    subject: Annotated[str, Meta(description="In words: its place, or the alerts acknowledged.")] = ""
    detail: Annotated[str, Meta(description="In words: what it covers, its size, and who ended it.")] = ""


def explained_acts(
    data: ViewData, acts: list[Act], alerts: Mapping[str, Alert], by: datetime | None = None
) -> list[ExplainedAct]:
    """`alerts` name those acknowledged. With `by`, the acts are as they stood at that time."""
    by_id = {act.id: act for act in data.acts.all}
    explained = [ExplainedAct(**msgspec.structs.asdict(act), planned_end=act.end) for act in acts]
    for act in explained:
        about = by_id.get(act.ends or act.id, act)
        act.subject = _place(about) or listed(_alert_name(data, alerts, one) for one in act.alerts)
        act.detail = _extent(data, about)
        ending = data.acts.endings.get(act.id)
        if ending and act.start and act.end and (by is None or ending.time <= by):
            act.end, act.ended_by = max(act.start, ending.time), ending.operator
            early = say(
                "Ended early by {name}, not at {time:%m-%d %H:%M}.", name=act.ended_by, time=act.planned_end
            )
            act.detail = sentences(act.detail, early)
    return explained


def _place(act: Act) -> str:
    if act.to:
        return " ".join(filter(None, (act.line, f"{act.station} {'→' if act.trains else '↔'} {act.to}")))
    return place_name(act.station or "")


def _extent(data: ViewData, act: Act) -> str:
    if act.kind == "event":
        return say(
            "{entries:,.0f} extra entries and {exits:,.0f} extra exits.", entries=act.entries, exits=act.exits
        )
    if act.kind == "limit":
        return say("{n:,} people per 5 minutes.", n=act.people_per_5_minutes)
    if act.kind == "trains":
        return say("Extra trains: {n}.", n=act.trains)
    if act.kind != "silence":
        return ""
    if not act.only:
        return say("Covers every kind of alert.")
    return say("Covers only: {kind}.", kind=wording_of(data.alert_kinds[act.only], language_in_use()).title)


def _alert_name(data: ViewData, alerts: Mapping[str, Alert], alert_id: str) -> str:
    return alert_name(alert, data.alert_kinds[alert.kind]) if (alert := alerts.get(alert_id)) else alert_id
