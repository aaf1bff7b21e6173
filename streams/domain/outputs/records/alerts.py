"""The record on the alerts topic."""

from datetime import date
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from streams.core.config.alerts import Severity
from streams.domain.outputs.records.base import Record, Revision, Time

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Change = Literal["opened", "escalated", "acknowledged", "silenced", "held", "advised", "reissued", "resolved"]
Measure = Literal["entries", "exits"]


class Share(msgspec.Struct, frozen=True, gc=False):
    """One station's part of the people behind an alert."""

    station: str
    share: Annotated[float, Meta(description="Of the people concerned, from 0 to 1. An estimate.")]


class Bridging(msgspec.Struct, frozen=True):
    """Where a closure stops people, and the buses that would carry them across it. An estimate."""

    put_off: Annotated[
        dict[str, int], Meta(description="People who get no further, at the 10 main stations.")
    ]
    buses_per_hour: Annotated[int, Meta(description="Each way, for the busier direction.")]


class AdvisedLimit(msgspec.Struct, frozen=True, gc=False):
    """Let no more people than this through a station's gates."""

    station: str
    start: Time
    end: Time
    people_per_5_minutes: int


class AdvisedTrains(msgspec.Struct, frozen=True, gc=False):
    """Run extra trains, which leave `from` evenly between `start` and `end`."""

    line: str
    first: str = msgspec.field(name="from")
    last: str = msgspec.field(name="to")
    start: Time
    end: Time
    trains: int


class Advice(msgspec.Struct, frozen=True, kw_only=True):
    """One plan for the whole network, and what it does for this alert's platform. It rests on estimates."""

    as_of: Time
    entry_limits: list[AdvisedLimit]
    extra_trains: list[AdvisedTrains]
    platform_capacity: int
    queue_without: Annotated[int, Meta(description="The most people on the platform in the next hour.")]
    queue_with: int
    overfull_minutes_without: Annotated[int, Meta(description="Of that hour.")]
    overfull_minutes_with: int
    held_outside: Annotated[int, Meta(description="With it: the most at once, outside all stations.")]


class Alert(Record, kw_only=True):
    """One change in an alert's life: it opens, may escalate, and resolves, under one id."""

    topic_name = "alerts"

    incident: Annotated[str, Meta(description="The id of the first alert with the same cause.")] = ""
    incident_station: Annotated[
        str | None, Meta(description="For a crowd: where its incident began. A silence there covers it.")
    ] = None
    change: Annotated[
        Change,
        Meta(
            description="Why this revision was sent. `acknowledged`, `silenced` and `held` follow an operator's "
            "act. `reissued` means that it is no longer stale or silenced, and should be announced now."
        ),
    ] = "opened"
    kind: str
    subject: Annotated[
        str, Meta(description="A station, `origin>destination`, `network`, or a part of the service.")
    ]
    ends: Annotated[
        list[str], Meta(description="The two of an OD or a section; otherwise just the subject.")
    ] = []
    measure: Measure | None = None
    status: Literal["open", "resolved"]
    severity: Severity
    action: Annotated[str | None, Meta(description="The operator's own text for this level.")] = None
    start: Annotated[Time, Meta(description="Since when; for a prediction, from when.")]
    end: Time | None
    raised_at: Time
    reached: Annotated[dict[Severity, Time], Meta(description="When each level was reached.")] = {}
    observed: Annotated[
        float, Meta(description="The count in the worst window; for a prediction, the forecast.")
    ]
    expected: Annotated[float, Meta(description="The usual count in that window; for `overload`, capacity.")]
    window_start: Annotated[Time | None, Meta(description="When the worst window began.")] = None
    window_minutes: int | None
    origins: Annotated[list[Share], Meta(description="Where most of that window's people come from.")] = []
    destinations: Annotated[list[Share], Meta(description="Where most of them are going.")] = []
    detail: Annotated[str | None, Meta(description="What else is known, such as a fault's cause.")] = None
    bridging: Annotated[Bridging | None, Meta(description="For `stranded`.")] = None
    advice: Annotated[Advice | None, Meta(description="For an `overload` that will overfill a platform.")] = (
        None
    )
    revision: Revision
    stale: Annotated[bool, Meta(description="Found while catching up on old events: notify nobody.")]
    silenced: Annotated[bool, Meta(description="An operator has asked that nobody be notified.")] = False
    held: Annotated[bool, Meta(description="A gate hold keeps it open.")] = False
    unconfirmed: Annotated[
        bool, Meta(description="It was resolved for lack of data, not seen to be calm.")
    ] = False
    acknowledged_by: Annotated[str | None, Meta(description="Cleared when the alert escalates.")] = None
    travel_date: Annotated[date | None, Meta(description="For alerts on ticket queries.")] = None
    days_left: int | None = None
    seen: Annotated[float | None, Meta(description="For `od_hot`: people's clicks so far.")] = None

    @property
    def level(self) -> int:
        return SEVERITIES.index(self.severity)

    @property
    def places(self) -> set[str]:
        return {self.subject, *self.ends}
