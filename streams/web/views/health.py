"""How the models and the service itself are doing."""

import time
from collections.abc import Iterator
from datetime import date
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from models.calendar import DAY_TYPES, DayType
from streams.adapters.redis.queues import backlog_bytes
from streams.adapters.redis.sources import lost_records
from streams.catalog.streams import STREAMS, all_trainers
from streams.core.language import retold
from streams.domain.alerts.service_health import behind_s
from streams.domain.outputs.records.base import Time
from streams.domain.outputs.records.periods import Plan
from streams.domain.refit.versions import VersionStore
from streams.engine import codec
from streams.ingest.outcomes import OUTCOMES, Reason
from streams.metro.alert_kinds import FEED_GAP
from streams.metro.flow.scorecard import QUALITY_KEY
from streams.metro.periods.tracker import PLANS_KEY
from streams.metro.views.day import read_day, read_frame
from streams.notify.outbox import TargetStatus, target_statuses
from streams.web.views.data import RedisViewData


class ModelRow(msgspec.Struct):
    """One version of one model."""

    model: str
    version: Annotated[int | None, Meta(description="Null if it has never been fitted.")] = None
    in_service: bool = False
    outcome: str | None = None
    history_to: date | None = None
    error: Annotated[float | None, Meta(description="On held-out days, in the model's own measure.")] = None
    error_before: Annotated[float | None, Meta(description="Of what was in service then.")] = None


class PeriodRow(msgspec.Struct):
    """One period of an operating plan."""

    subject: Annotated[str, Meta(description="A line, or `network`.")]
    day_type: DayType
    start: str
    end: str
    level: int
    headway_s: int
    trains: int | None
    load_factor: float | None


class EventsRow(msgspec.Struct):
    """An outcome's total, or one reason for it."""

    outcome: str
    reason: str | None
    taps: int
    queries: int


class AilingStation(msgspec.Struct):
    """A station that is silent, uploads late, or is not in the network."""

    name: str
    silent_since: Time | None
    late_minutes: Annotated[int, Meta(description="By how much it habitually uploads late.")]
    in_network: Annotated[bool | None, Meta(description="Null without a network.")]


class Health(msgspec.Struct, kw_only=True):
    """How the models and the service are doing."""

    wmape: Annotated[
        float | None, Meta(description="Of recent forecasts up to 15 minutes ahead, in per cent.")
    ]
    baseline_wmape: float | None
    fallen_back: bool
    lag_s: Annotated[int | None, Meta(description="The largest `behind_s` in /api/status.")]
    backlog_bytes: Annotated[int, Meta(description="Counted by the shards, and not yet merged.")]
    pairing_rate: float | None
    models: list[ModelRow]
    periods: list[PeriodRow]
    events: list[EventsRow]
    stations: list[AilingStation]
    delivery: list[TargetStatus]


def health(data: RedisViewData) -> Health:
    """Live forecast error, versions and refits, periods, lag, rejects, silent stations and delivery."""
    store, quality = data.store, data.store.text_fields(QUALITY_KEY)
    lags_s = [behind_s(data.status(stream), time.time()) for stream in STREAMS]
    return Health(
        wmape=_number(quality.get("wmape")),
        baseline_wmape=_number(quality.get("baseline_wmape")),
        fallen_back=quality.get("fallen_back") == "1",
        lag_s=max((lag for lag in lags_s if lag is not None), default=None),
        backlog_bytes=sum(backlog_bytes(store, name) for name in STREAMS),
        pairing_rate=_number(store.get_field("now", "pairing_rate")),
        models=list(_models(data)),
        periods=list(_periods(data)),
        events=list(_events(data)),
        stations=list(_ailing(data)),
        delivery=[
            replace(one, last_error=one.last_error and retold(one.last_error))
            for one in target_statuses(store, data.settings)
        ],
    )


def _number(text: str | bytes | None) -> float | None:
    return float(text) if text else None


def _models(data: RedisViewData) -> Iterator[ModelRow]:
    for name, trainer in all_trainers().items():
        catalogue = VersionStore(data.state, trainer).catalogue()
        if not catalogue.versions:
            yield ModelRow(name)
        for one in reversed(catalogue.versions):
            serves = one.number == catalogue.in_service
            yield ModelRow(
                name, one.number, serves, one.outcome, one.last_day, one.error, one.error_in_service
            )


def _periods(data: RedisViewData) -> Iterator[PeriodRow]:
    stored = (codec.decode(one, Plan) for one in data.store.text_fields(PLANS_KEY).values())
    for plan in sorted(
        stored, key=lambda one: (one.scope != "network", one.subject, DAY_TYPES.index(one.day_type))
    ):
        for one in plan.periods:
            yield PeriodRow(
                plan.subject,
                plan.day_type,
                one.start,
                one.end,
                one.level,
                one.headway_s,
                one.trains,
                one.load_factor,
            )


def _events(data: RedisViewData) -> Iterator[EventsRow]:
    def counts(field: str) -> tuple[int, int]:
        taps, queries = (int(data.status(stream).get(field, 0)) for stream in ("taps", "queries"))
        return taps, queries

    for outcome in ("read", *OUTCOMES):
        yield EventsRow(outcome, None, *counts(outcome))
        for reason in Reason:
            if reason.account.startswith(f"{outcome}:") and any(counts(reason.account)):
                yield EventsRow(outcome, reason.label, *counts(reason.account))
    taps, queries = (lost_records(data.store, stream) for stream in ("taps", "queries"))
    if taps or queries:
        yield EventsRow("lost", None, taps, queries)


def _ailing(data: RedisViewData) -> Iterator[AilingStation]:
    if not (day := data.once(read_day, None)):
        return
    frame = data.once(read_frame, None)
    gaps = {one.subject: one.start for one in data.open_alerts if one.kind == FEED_GAP.name}
    known = {site.name for site in frame.sites} if frame else set()
    for name, late, missing in zip(
        day.stations, day.delays.tolist(), day.silent_minutes.tolist(), strict=True
    ):
        since = gaps.get(name) or (data.time.iso(day.until - missing) if missing else None)
        if since or late > 1 or (known and name not in known):
            yield AilingStation(name, since, late if late > 1 else 0, name in known if known else None)
