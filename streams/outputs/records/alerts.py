"""What people are told."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta

from streams.outputs.records.base import Record, Revision, Time

Severity = Literal["warning", "major", "critical"]


class Alert(Record, kw_only=True):
    """One change in an alert's life: it opens, may escalate, and resolves, under one id."""

    topic_name = "alerts"

    kind: str
    subject: Annotated[str, Meta(description="A station, or `origin>destination`.")]
    status: Literal["open", "resolved"]
    severity: Severity
    start: Time
    end: Time | None
    raised_at: Time
    observed: Annotated[
        float, Meta(description="The count in the worst window; for `od_hot`, projected clicks.")
    ]
    expected: Annotated[float, Meta(description="The usual count in that window.")]
    window_minutes: int | None
    revision: Revision
    stale: Annotated[bool, Meta(description="Found while catching up on old events: notify nobody.")]
    travel_date: Annotated[date | None, Meta(description="For alerts on ticket queries.")] = None
    days_left: int | None = None
    seen: Annotated[float | None, Meta(description="For `od_hot`: people's clicks so far.")] = None
