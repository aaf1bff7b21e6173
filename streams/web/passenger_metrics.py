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
from streams.web.metrics import gauge
from streams.web.view_cache import ViewCache
from streams.web.views.catalogue import view_named
from streams.web.views.status import Status

MAX_LINES, MAX_SECTIONS = 40, 10
RUNNING = ("live", "quiet", "behind")  # in any other state, the last figures would pass for those of now

FLOW = {
    "entries": "Entries in the latest 5 minutes.",
    "exits": "Exits in the latest 5 minutes.",
    "usual_entries": "The usual entries in those minutes.",
    "usual_exits": "The usual exits in those minutes.",
    "against_usual": "Reported entries in those minutes, over usual.",
}
SECTIONS = {
    "flow": "People an hour in the busiest sections. An estimate.",
    "load": "Flow over what the trains can carry, in the fullest sections. An estimate.",
    "load_ahead": "The highest load in the next hour, in the sections that will be fullest. An estimate.",
}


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
    for name, meaning, levels in (
        ("open_incidents", "Incidents now open.", [one.severity for one in incidents]),
        ("unanswered_incidents", "Neither acknowledged nor silenced.", [one.unanswered for one in incidents]),
    ):
        yield gauge(name, meaning, ["severity"], [(level, levels.count(level)) for level in SEVERITIES])


def _flows(network: LatestFlow, lines: list[LatestFlow]) -> Iterator[Metric]:
    until_s = minute_at(network.until) * 60 if network.until else None
    yield gauge("network_until_seconds", "Event time at which the network's 5 minutes end.", [], [(until_s,)])
    for field, meaning in FLOW.items():
        yield gauge(f"network_{field}", meaning, [], [(getattr(network, field),)])
        yield gauge(f"line_{field}", meaning, ["line"], map(attrgetter("line", field), lines))


def _today(metro: Metro) -> Iterator[Metric]:
    yield gauge("today_entries", "Entries so far in the service day.", [], [(metro.entries_today,)])
    yield gauge("today_against_usual", "Reported entries today, over usual.", [], [(metro.against_usual,)])
    yield gauge("estimated_inside", "People now in the network. An estimate.", [], [(metro.inside,)])


def _sections(sections: list[Section]) -> Iterator[Metric]:
    labels = ["line", "origin", "destination"]
    for field, meaning in SECTIONS.items():
        known = [one for one in sections if getattr(one, field) is not None]
        highest = nlargest(MAX_SECTIONS, known, key=attrgetter(field))
        yield gauge(f"estimated_section_{field}", meaning, labels, map(attrgetter(*labels, field), highest))
