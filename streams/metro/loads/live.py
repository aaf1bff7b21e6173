"""The trips around now, loaded on the trains that run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.network.assignment import Assignment
from models.network.crowding import AHEAD_MINUTES, WINDOW_MINUTES
from models.network.gates import unseen_queues
from models.network.loading import Loading, load
from models.network.network import Network, some_of
from models.network.paths import RouteChoice
from models.od.window import OdWindow
from streams.core.config import Settings
from streams.metro.loads.declarations import Declaration
from streams.metro.loads.service import ServiceBuilder

# A loading's time grows with sections × stations × minutes. So a very large network looks less far back.
MAX_WORK, MIN_MINUTES_BACK = 80_000_000, 90


def route_choice_of(settings: Settings) -> RouteChoice:
    rules = settings.loads
    return RouteChoice(rules.gate_walk_s, rules.transfer_walk_s, rules.transfer_penalty_s, rules.near_equal_s)


class LiveLoader:
    """Loads windows whose past was counted at the gates. It keeps only paths, so it has no state to restore."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self._network, self._choice = network, route_choice_of(settings)
        self.services = ServiceBuilder(settings, network)
        cells = len(network.start) * len(network.stations)
        self._most_minutes_back = max(MAX_WORK // cells - AHEAD_MINUTES, MIN_MINUTES_BACK)
        self._assignment: Assignment | None = None
        self._assigned_for = np.zeros(0)

    def load(
        self,
        window: OdWindow,
        stations: Sequence[str],
        declared: Sequence[Declaration],
        ahead: int = AHEAD_MINUTES,
    ) -> tuple[Loading, list[str]]:
        """Until `ahead` minutes from now, with a sentence for each thing that it had to leave out or assume.

        `stations` names the window's rows. What is `declared` adds to the settings.
        """
        now = window.now
        window = window.starting_at(
            min(max(window.first_minute, now - self._most_minutes_back), now - WINDOW_MINUTES)
        )
        service, problems = self.services.service(range(window.first_minute, now + ahead), declared)
        station_of, past = self._network.numbers_of(stations), now - window.first_minute
        limits = np.where(station_of[:, None] < 0, np.inf, service.gate_capacity[station_of, :past])
        if (outside := unseen_queues(window.entries[:past].T, limits)).any():
            window = window.with_entries_now(outside)
            names = some_of(np.array(stations)[outside > 0], str.format)
            problems.append(
                f"The gates of {names} run at their limit. Taps do not show how many wait outside, "
                "so that is guessed from how fast people came before."
            )
        # Whoever has tapped in is inside, whatever the limit was.
        from_now = [replace(one, start=max(one.start, now)) for one in service.entry_limits]
        return load(
            self._assignment_at(now), window, replace(service, entry_limits=from_now), stations
        ), problems

    def _assignment_at(self, now: int) -> Assignment:
        """Waits, and so paths, follow the timetable of this quarter of an hour and its two neighbours."""
        start = now - now % WINDOW_MINUTES - WINDOW_MINUTES
        trains = self.services.timetabled(range(start, start + 3 * WINDOW_MINUTES)).T
        if not self._assignment or not np.array_equal(trains, self._assigned_for, equal_nan=True):
            self._assignment, self._assigned_for = Assignment(self._network, self._choice, trains), trains
        return self._assignment
