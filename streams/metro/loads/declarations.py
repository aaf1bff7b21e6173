"""Operators' acts that change the service, in the form in which the settings declare the same changes."""

from collections.abc import Iterable

from streams.core.config.network import ClosedSection, ExtraService, GateLimit
from streams.core.local_time import DAY_MINUTES
from streams.domain.alerts.acts import Act, ActSpan

Declaration = ClosedSection | ExtraService | GateLimit


def declaration_of(act: Act) -> Declaration | None:
    """None for an act that changes nothing in the service."""
    span, track = {"start": act.start, "end": act.end}, {"from": act.station, "to": act.to, "line": act.line}
    if act.kind == "limit":
        return GateLimit.model_validate(
            span | {"station": act.station, "people_per_5_minutes": act.people_per_5_minutes}
        )
    if act.kind == "trains":
        return ExtraService.model_validate(span | track | {"trains": act.trains})
    return ClosedSection.model_validate(span | track) if act.kind == "closure" and act.to else None


def declarations(spans: Iterable[ActSpan], now: int) -> list[Declaration]:
    """What operators have changed since a day ago, as far as they have not cut it short."""
    as_run = (span.as_run for span in spans if span.end > now - DAY_MINUTES)
    return [one for act in as_run if act.trains != 0 and (one := declaration_of(act))]
