"""What operators have done: a record that only grows, and what follows from it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from streams.core.config.alerts import Severity
from streams.domain.alerts.finding import NETWORK
from streams.domain.alerts.kinds import AlertKind
from streams.domain.outputs.records.alerts import SEVERITIES, Alert
from streams.engine import codec
from streams.engine.state_store import CommittedState

ACTS_KEY, COUNT_KEY = "acts", "acts:count"
MAX_ACTS = 20_000

ActKind = Literal["acknowledge", "silence", "event", "hold", "closure", "limit", "trains", "end"]


class Act(msgspec.Struct, kw_only=True):
    """One thing that an operator did. None is ever changed: an `end` cuts an earlier one short."""

    id: int
    kind: ActKind
    operator: str
    at: Annotated[datetime, Meta(description="When it was done, by the wall clock.")]
    time: Annotated[datetime, Meta(description="The time that the feed had reached then.")]
    note: str = ""
    alerts: Annotated[dict[str, Severity], Meta(description="Those acknowledged, and at what level.")] = {}
    station: str | None = None
    to: Annotated[str | None, Meta(description="For closed track or extra trains: the other end.")] = None
    line: Annotated[str | None, Meta(description="For those too: the line, if one was named.")] = None
    only: Annotated[str | None, Meta(description="For a silence: the one kind of alert that it covers.")] = (
        None
    )
    start: datetime | None = None
    end: datetime | None = None
    entries: float = 0
    exits: float = 0
    people_per_5_minutes: Annotated[int | None, Meta(description="For an entry `limit`.")] = None
    trains: Annotated[int | None, Meta(description="For extra `trains`, from `station` to `to`.")] = None
    ends: Annotated[int | None, Meta(description="The id of the act that an `end` cuts short.")] = None
    request_id: Annotated[str | None, Meta(description="The one that the request gave.")] = None


class ActSpan(msgspec.Struct, frozen=True):
    """An act that lasts, in minutes since the epoch, as far as it has not been cut short."""

    act: Act
    start: int
    end: int
    share: float  # of the length first declared

    @property
    def as_run(self) -> Act:
        """With its true end, and only the extra trains that had left by then."""
        end, trains = datetime.fromtimestamp(self.end * 60, UTC), self.act.trains
        return msgspec.structs.replace(self.act, end=end, trains=trains and round(trains * self.share))


class Acts:
    """Operators' acts as Redis has them. `refresh` reads any new ones."""

    def __init__(self, store: CommittedState) -> None:
        self._store, self._count = store, b""
        self.all: list[Act] = []
        self.spans: list[ActSpan] = []
        self.endings: dict[int, Act] = {}  # by the id of the act that each cuts short
        self.acknowledgements: dict[str, list[Act]] = {}  # by the alert's id, oldest first
        self.refresh()

    def refresh(self) -> None:
        if (count := self._store.get(COUNT_KEY) or b"0") == self._count:
            return
        self._count = count
        self.all = codec.decode(self._store.get(ACTS_KEY), list[Act])
        self.endings = {act.ends: act for act in reversed(self.all) if act.ends}
        self.spans, self.acknowledgements = list(_spans(self.all, self.endings)), {}
        for act in self.all:
            for alert_id in act.alerts:
                self.acknowledgements.setdefault(alert_id, []).append(act)

    @property
    def at_stations(self) -> list[ActSpan]:
        """The events, holds, entry limits and closures of stations, which the models must know of."""
        return [span for span in self.spans if span.act.kind != "silence" and not span.act.to]

    def in_force(self, minute: int) -> list[Act]:
        return [span.act for span in self.spans if span.start <= minute < span.end]

    def operator_fields(
        self, alert: Alert, kind: AlertKind, in_force: list[Act], by: datetime | None = None
    ) -> dict[str, object]:
        """The fields of an open alert that operators decide; with `by`, as they stood at that time."""
        acknowledgers = (
            act.operator
            for act in self.acknowledgements.get(alert.id, ())
            if SEVERITIES.index(act.alerts[alert.id]) >= alert.level and (by is None or act.time <= by)
        )
        return {
            "acknowledged_by": next(acknowledgers, None),
            "silenced": any(silences(act, alert, kind) for act in in_force),
            "held": kind.is_crowd(alert)
            and any(act.kind in ("hold", "limit") and act.station == alert.ends[0] for act in in_force),
        }


def kept(acts: list[Act], days: int) -> list[Act]:
    """Those that can still bear on the history. Past the cap, acknowledgements go first."""
    since = acts[-1].at - timedelta(days)
    recent = [act for act in acts if max(act.at, act.end or act.at) >= since]
    ids = {act.id for act in sorted(recent, key=lambda act: act.kind != "acknowledge")[-MAX_ACTS:]}
    return [act for act in acts if act.id in ids or act.ends in ids]


def silences(act: Act, alert: Alert, kind: AlertKind) -> bool:
    """A silence of the network covers every station, and one of a station all that its crowd causes."""
    return (
        act.kind == "silence"
        and kind.group != "service"
        and act.only in (None, alert.kind)
        and act.station in (NETWORK, alert.incident_station, *alert.places)
    )


def _spans(acts: list[Act], endings: dict[int, Act]) -> Iterator[ActSpan]:
    for act in acts:
        if act.start and act.end:
            cut_at = endings[act.id].time if act.id in endings else act.end
            start, planned_end, cut = (int(at.timestamp()) // 60 for at in (act.start, act.end, cut_at))
            if start < (end := min(planned_end, cut)):
                yield ActSpan(act, start, end, (end - start) / (planned_end - start))
