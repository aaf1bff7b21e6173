"""Metrics on passengers. They are copied from the API's replies, and a null there is no sample here.

The series are bounded: lines are capped, and stations are named only as the ends of the network's sections.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import Any

import msgspec
from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streams.adapters.stage import OUTAGES
from streams.core.local_time import minute_at
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.views.alerts import Incident, Incidents
from streams.metro.frame import Section
from streams.metro.views.lines import LatestFlow, Lines
from streams.metro.views.metro import Metro
from streams.web.metric_types import FLOW, metric
from streams.web.view_cache import ViewCache
from streams.web.views.catalogue import view_named
from streams.web.views.status import Status

MAX_LINES, MAX_SECTIONS = 40, 10
RUNNING = ("live", "quiet", "behind")  # in any other state, the last figures would pass for those of now


@dataclass(frozen=True)
class PassengerMetrics(Collector):
    """The metrics of one scrape."""

    status: Status
    incidents: Incidents
    lines: Lines
    metro: Metro

    def collect(self) -> Iterator[Metric]:
        yield from _incidents(self.incidents.incidents)
        if self.status.feeds["taps"].state in RUNNING:
            yield from _flows(self.lines.network, self.lines.lines[:MAX_LINES])
            yield from _today(self.metro)
            yield from _sections(self.metro.sections)


async def passenger_metrics(views: ViewCache) -> bytes:
    """In Prometheus's text format. Empty while Redis does not answer."""

    async def reply(name: str) -> Any:
        view = view_named(name)
        return msgspec.json.decode(await views.json(view.parse_request(())), type=view.reply)

    try:
        replies = [await reply(name) for name in ("status", "incidents", "lines", "metro")]
    except OUTAGES:
        return b""
    return generate_latest(PassengerMetrics(*replies))


def _incidents(incidents: list[Incident]) -> Iterator[Metric]:
    for name, levels in (
        ("open_incidents", [one.severity for one in incidents]),
        ("unanswered_incidents", [one.unanswered for one in incidents]),
    ):
        yield metric(name, [(level, levels.count(level)) for level in SEVERITIES])


def _flows(network: LatestFlow, lines: list[LatestFlow]) -> Iterator[Metric]:
    yield metric("network_until_seconds", [(minute_at(network.until) * 60 if network.until else None,)])
    for field in FLOW:
        yield metric(f"network_{field}", [(getattr(network, field),)])
        yield metric(f"line_{field}", map(attrgetter("line", field), lines))


def _today(metro: Metro) -> Iterator[Metric]:
    yield metric("today_entries", [(metro.entries_today,)])
    yield metric("today_against_usual", [(metro.against_usual,)])
    yield metric("estimated_inside", [(metro.inside,)])


def _sections(sections: list[Section]) -> Iterator[Metric]:
    for field in ("flow", "load", "load_ahead"):
        known = [one for one in sections if getattr(one, field) is not None]
        highest = nlargest(MAX_SECTIONS, known, key=attrgetter(field))
        rows = map(attrgetter("line", "origin", "destination", field), highest)
        yield metric(f"estimated_section_{field}", rows)
