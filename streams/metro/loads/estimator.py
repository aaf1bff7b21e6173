"""The leader's view of the trains: loads and queues now and for the next hour, and the alerts that they raise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from models.network.crowding import AHEAD_MINUTES, Crowding
from models.network.loading import Loading
from models.network.network import Network
from models.od.window import OdWindow
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.alerts.finding import Finding
from streams.domain.outputs.records.alerts import Advice
from streams.domain.outputs.records.base import Record
from streams.engine import codec
from streams.engine.state_store import StateStore
from streams.metro.loads.advice import advice_by_section
from streams.metro.loads.declarations import Declaration
from streams.metro.loads.findings import section_overloads, station_overloads, stranded
from streams.metro.loads.last_window import put_window
from streams.metro.loads.live import LiveLoader
from streams.metro.loads.records import SHOWN, line_loads, station_loads, step_arrays

LOADS_KEY = "loads"


@dataclass(frozen=True)
class LoadEstimate:
    """The loads of sections and stations at one minute, as records, findings and arrays for the board."""

    loading: Loading
    records: list[Record]  # latest-only
    overloads: list[Finding]
    lingering: set[str]  # of the overloads
    stranded: list[Finding]
    arrays: dict[str, np.ndarray]  # see `step_arrays`


class LoadEstimator:
    """Loads the estimated trips on the trains, and finds what is wrong. It has no state to restore."""

    def __init__(self, settings: Settings, network: Network, state: StateStore) -> None:
        self._rules, self._network, self._state = settings.loads, network, state
        self._time, self._loader = LocalTime(settings.time), LiveLoader(settings, network)
        self._lacks = lru_cache(1)(network.lacks)

    def update(
        self, window: OdWindow, stations: Sequence[str], declared: Sequence[Declaration] = ()
    ) -> LoadEstimate:
        """`stations` names the window's rows. What is `declared` adds to the settings."""
        network, now, stations = self._network, window.now, stations[: window.trips.shape[1]]
        loading, problems = self._loader.load(window, stations, declared)
        sections, at_stations = Crowding.of_sections(loading, SHOWN), Crowding.of_stations(loading, SHOWN)
        arrays = step_arrays(loading, sections, at_stations)
        time, lacks = self._time.iso(now), self._lacks(tuple(stations), self._time.day_of(now)) + problems
        records: list[Record] = [
            *line_loads(network, time, arrays),
            station_loads(network, time, arrays, lacks),
        ]
        self._state.replace_fields(LOADS_KEY, {record.id: codec.encode(record) for record in records})
        put_window(self._state, window, list(stations))

        warn_at = self._rules.warn_at
        overloads = section_overloads(sections, network, now, warn_at)
        overloads += station_overloads(at_stations, network, now, warn_at)
        overloads.sort(key=lambda finding: (finding.start, finding.key))
        # An overload is not over while people whom it left behind still wait.
        queuing = np.flatnonzero(loading.refused[:, -AHEAD_MINUTES] >= 1)
        lingering = {network.section_names[at] for at in (*sections.lingering(warn_at), *queuing)}
        lingering |= {network.stations[at] for at in at_stations.lingering(warn_at)}
        cut_off = list(stranded(loading, now, self._rules.bus_capacity))
        return LoadEstimate(loading, records, overloads, lingering, cut_off, arrays)

    def advice(self, loading: Loading, alerts: Mapping[str, str]) -> dict[str, Advice]:
        """By the id of each overload that gets any. `alerts` are the open ones' ids by subject. For any thread."""
        now = loading.service.minutes.stop - AHEAD_MINUTES
        advice = advice_by_section(loading, now, alerts, self._loader.services.fleet, self._time)
        return {alerts[subject]: one for subject, one in advice.items()}

    def closed_now(self, now: int, declared: Sequence[Declaration] = ()) -> np.ndarray:
        """By section. It is known even while there are no loads."""
        return self._loader.services.service(range(now, now + 1), declared)[0].closed[:, 0]
