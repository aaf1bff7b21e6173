"""The leader's view of the trains: loads now and for the next hour, and where they will pass capacity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from models.network.assignment import Assignment
from models.network.crowding import AHEAD_MINUTES, WINDOW_MINUTES, Crowding
from models.network.loading import Loading, load
from models.network.network import UNNAMED_LINE, Network
from models.network.paths import RouteChoice
from models.od.window import OdWindow
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.alerts.finding import Explain, Finding, main_shares
from streams.domain.outputs.records.base import Record
from streams.engine import codec
from streams.engine.state_store import StateStore
from streams.metro.loads.records import SHOWN, line_loads, station_loads, step_arrays
from streams.metro.loads.service import Declaration, ServiceBuilder

LOADS_KEY = "loads"


@dataclass(frozen=True)
class LoadEstimate:
    """The loads of sections and stations at one minute, as records, findings and arrays for the board."""

    records: list[Record]  # latest-only
    findings: list[Finding]  # of the kind `overload`
    lingering: set[str]
    explain: Explain  # adds where a section's people come from
    arrays: dict[str, np.ndarray]  # see `step_arrays`


def route_choice_of(settings: Settings) -> RouteChoice:
    rules = settings.loads
    return RouteChoice(rules.gate_walk_s, rules.transfer_walk_s, rules.transfer_penalty_s, rules.near_equal_s)


class LoadEstimator:
    """Loads the estimated trips on the trains, and finds overloads. It has no state to restore."""

    def __init__(self, settings: Settings, network: Network, state: StateStore) -> None:
        self._settings, self._network, self._state = settings, network, state
        self._time, self._services = LocalTime(settings.time), ServiceBuilder(settings, network)
        self._lacks = lru_cache(1)(network.lacks)
        self._assignment: Assignment | None = None
        self._assigned_for = np.zeros(0)

    def update(
        self, window: OdWindow, stations: Sequence[str], declared: Sequence[Declaration] = ()
    ) -> LoadEstimate:
        """`stations` names the window's rows. What is `declared` adds to the settings."""
        network, now, stations = self._network, window.now, stations[: window.trips.shape[1]]
        loading, problems = self._load(window, stations, declared)
        sections = Crowding.of(
            loading.demand[:, SHOWN], loading.capacity[:, SHOWN] * (loading.service.places[:, SHOWN] > 0)
        )
        passing = (loading.entering + loading.leaving + loading.changing)[:, SHOWN]
        at_stations = Crowding.of(
            passing, np.broadcast_to(network.station_capacity[:, None] / 60, passing.shape)
        )
        arrays = step_arrays(loading, sections, at_stations)
        time, lacks = self._time.iso(now), self._lacks(tuple(stations), self._time.day_of(now)) + problems
        records: list[Record] = [
            *line_loads(network, time, arrays),
            station_loads(network, time, arrays, lacks),
        ]
        self._state.replace_fields(LOADS_KEY, {record.id: codec.encode(record) for record in records})
        findings, lingering = self._overloads(sections, at_stations, now)
        return LoadEstimate(records, findings, lingering, self._explainer(loading), arrays)

    def closed_now(self, now: int, declared: Sequence[Declaration] = ()) -> np.ndarray:
        """By section. It is known even while there are no loads."""
        return self._services.service(range(now, now + 1), declared)[0].closed[:, 0]

    def _load(
        self, window: OdWindow, stations: Sequence[str], declared: Sequence[Declaration]
    ) -> tuple[Loading, list[str]]:
        window = window.reaching_back_to(window.now - WINDOW_MINUTES)
        minutes = range(window.first_minute, window.now + AHEAD_MINUTES)
        service, problems = self._services.service(minutes, declared)
        # Whoever has tapped in is inside, whatever the limit was.
        limits = [replace(one, start=max(one.start, window.now)) for one in service.entry_limits]
        service = replace(service, entry_limits=limits)
        return load(self._assignment_at(window.now), window, service, stations), problems

    def _explainer(self, loading: Loading) -> Explain:
        def explained(finding: Finding) -> Finding:
            network, columns = self._network, loading.service.columns(finding.start, finding.start + 30)
            sections = [n for n, name in enumerate(network.section_names) if name == finding.subject]
            people = np.sum(
                [loading.riders_by_origin(at, columns.start)[:, columns] for at in sections], (0, 2)
            )
            return replace(
                finding, origins=main_shares(dict(zip(network.stations, people.tolist(), strict=True)))
            )

        return explained

    def _overloads(
        self, sections: Crowding, at_stations: Crowding, now: int
    ) -> tuple[list[Finding], set[str]]:
        network, warn_at = self._network, self._settings.loads.warn_at
        findings, lingering = [], set()
        for crowding, names in ((sections, network.section_names), (at_stations, network.stations)):
            lingering |= {names[place] for place in crowding.lingering(warn_at)}
            for one in crowding.overloads(warn_at):
                line = network.lines[network.line[one.place]] if crowding is sections else UNNAMED_LINE
                finding = Finding(
                    names[one.place],
                    now + one.first_window - WINDOW_MINUTES,
                    WINDOW_MINUTES,
                    one.people,
                    one.capacity,
                    one.level,
                    detail=None if line == UNNAMED_LINE else line,
                    ends=self._ends(one.place) if crowding is sections else (),
                )
                findings.append(finding)
        # Where lines share two stations, the worst speaks for them.
        findings.sort(key=lambda finding: (finding.level, finding.observed / finding.expected))
        worst = {finding.key: finding for finding in findings}
        return sorted(worst.values(), key=lambda finding: (finding.start, finding.key)), lingering

    def _ends(self, section: int) -> tuple[str, ...]:
        return tuple(self._network.stations[end[section]] for end in (self._network.start, self._network.end))

    def _assignment_at(self, now: int) -> Assignment:
        """Waits, and so paths, follow the timetable of this quarter of an hour and its two neighbours."""
        start = now - now % WINDOW_MINUTES - WINDOW_MINUTES
        trains = self._services.timetabled(range(start, start + 3 * WINDOW_MINUTES)).T
        if not self._assignment or not np.array_equal(trains, self._assigned_for, equal_nan=True):
            self._assignment = Assignment(self._network, route_choice_of(self._settings), trains)
            self._assigned_for = trains
        return self._assignment
