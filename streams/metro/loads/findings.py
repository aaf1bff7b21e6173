"""The alerts that a loading raises: overloads, and closures that strand people."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from models.network.bridging import stranded_by
from models.network.crowding import AHEAD_MINUTES, WINDOW_MINUTES, Crowding
from models.network.loading import Loading
from models.network.network import UNNAMED_LINE, Network
from streams.domain.alerts.finding import Finding, main_shares
from streams.domain.outputs.records.alerts import Bridging

STRANDED_LEVELS = (500, 5000)  # people within the hour, for `major` and `critical`


def section_overloads(crowding: Crowding, network: Network, now: int, warn_at: float) -> list[Finding]:
    """Where lines share two stations, the worst speaks for them."""
    findings = []
    for section, finding in _overloads(crowding, network.section_names, now, warn_at):
        line = network.lines[network.line[section]]
        ends = network.stations[network.start[section]], network.stations[network.end[section]]
        findings.append(replace(finding, detail=None if line == UNNAMED_LINE else line, ends=ends))
    findings.sort(key=lambda finding: (finding.level, finding.observed / finding.expected))
    return list({finding.key: finding for finding in findings}.values())


def station_overloads(crowding: Crowding, network: Network, now: int, warn_at: float) -> list[Finding]:
    return [finding for _, finding in _overloads(crowding, network.stations, now, warn_at)]


def with_origins(finding: Finding, loading: Loading) -> Finding:
    """Adds where the people of a section's worst window come from, if the loading still has that."""
    network, start = loading.service.network, finding.window_start or finding.start
    if start < loading.service.minutes.start + WINDOW_MINUTES:
        return finding
    columns, people = loading.service.columns(start, start + WINDOW_MINUTES), np.zeros(len(network.stations))
    for section in np.flatnonzero(np.array(network.section_names) == finding.subject).tolist():
        people += loading.riders_by_origin(section, columns.start)[:, columns].sum(1)
    return replace(finding, origins=main_shares(dict(zip(network.stations, people.tolist(), strict=True))))


def stranded(loading: Loading, now: int, bus_capacity: int) -> Iterator[Finding]:
    """One for each closure that will leave anyone without a path in the next hour."""
    stations = loading.service.network.stations
    for closure in loading.service.closures:
        start, end = max(closure.start, now), min(closure.end, now + AHEAD_MINUTES)
        stopped = stranded_by(loading, closure, bus_capacity, since=now)
        if (people := round(stopped.put_off.sum())) < 1:
            continue
        ends = tuple(stations[at] for at in closure.ends)
        yield Finding(
            ">".join(ends),
            start,
            end - start,
            people,
            0,
            sum(people >= level for level in STRANDED_LEVELS),
            origins=main_shares(dict(zip(stations, stopped.origins.tolist(), strict=True))),
            ends=ends,
            bridging=Bridging(stopped.main_stations(loading.service.network), stopped.buses_per_hour),
        )


def _overloads(
    crowding: Crowding, names: list[str], now: int, warn_at: float
) -> Iterator[tuple[int, Finding]]:
    for one in crowding.overloads(warn_at):
        first, worst = (now + window - WINDOW_MINUTES for window in (one.first_window, one.worst_window))
        yield (
            one.place,
            Finding(
                names[one.place],
                first,
                WINDOW_MINUTES,
                one.people,
                one.capacity,
                one.level,
                window_start=worst,
            ),
        )
