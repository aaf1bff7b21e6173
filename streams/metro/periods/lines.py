"""Which lines get a plan of their own, and what is known of their sections and trains."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property

import numpy as np

from models.calendar import DayType
from models.network.assignment import Assignment
from models.network.network import UNNAMED_LINE, Network
from models.periods.headways import LineDay
from models.periods.sections import HOURS, line_day, typical_flows
from streams.core.config import Settings
from streams.domain.history.days import positions
from streams.domain.history.od import SLOT_MINUTES, OdDay, parts_of
from streams.domain.outputs.records.periods import Basis, PlanScope
from streams.engine.codec import pack, unpack
from streams.engine.state_store import StateStore
from streams.metro.loads.live import route_choice_of
from streams.metro.taps.aggregates import TapAggregates

FEED_LINES_KEY = "periods:lines"
OdDays = Iterable[tuple[date, OdDay]]


class Lines:
    """The lines to plan for, with each one's share of each station's entries.

    They are the network's lines if it names any, or else `feed_lines`, those that the taps name.
    """

    def __init__(
        self,
        settings: Settings,
        stations: list[str],
        network: Network | None = None,
        feed_lines: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._settings, self.stations = settings, stations
        self._network = network if network and len(network.unknown_names(stations)) < len(stations) else None
        self._named = self._network.lines if self._network and self._network.lines != [UNNAMED_LINE] else []
        lines = self._network_lines() if self._named else dict(sorted((feed_lines or {}).items()))
        self.subjects: list[tuple[PlanScope, str]] = [("network", "network")]
        self.subjects += [("line", name) for name in lines]
        self.shares = np.array([np.ones(len(stations)), *lines.values()])  # [subject, station]

    def hours(self, subject: int, day_type: DayType) -> tuple[int, int] | None:
        """The network's own hours are known only if every line's are."""
        if not self._network:
            return None
        if subject and self._named:
            return self._network.service_hours(day_type, subject - 1)
        each = [self._network.service_hours(day_type, line) for line in range(len(self._network.lines))]
        return self._network.service_hours(day_type) if all(each) else None

    @property
    def has_track(self) -> bool:
        return self._network is not None

    def on(
        self,
        day_type: DayType,
        entries: np.ndarray,
        exits: np.ndarray,
        od_days: OdDays,
        since: Mapping[str, date],
    ) -> tuple[Basis, dict[str, LineDay]]:
        """Each of the network's lines on a typical day, from its `[slot, station]` counts.

        `since` has the stations whose level has shifted, whose earlier trips are left out.
        """
        network, turnaround_s = self._network, self._settings.headways.turnaround_s
        assert network
        onto = network.numbers_of(self.stations)[:, None] == np.arange(len(network.stations))
        has_exits, trips = exits.sum() > entries.sum() / 2, _trips_by_hour(network, od_days, since)
        flows = typical_flows(
            network, self._assignment, entries @ onto, exits @ onto if has_exits else None, trips
        )
        return "balanced" if trips is None else "od", {
            name: line_day(network, line, day_type, flows, turnaround_s)
            for line, name in enumerate(network.lines)
        }

    @cached_property
    def _assignment(self) -> Assignment:
        assert self._network
        return Assignment(self._network, route_choice_of(self._settings))

    def _network_lines(self) -> dict[str, np.ndarray]:
        """A transfer station's entries are shared evenly among its lines."""
        network = self._network
        assert network
        calls = np.zeros((len(network.lines), len(network.stations) + 1))  # the last is for unknown stations
        calls[network.line, network.start] = calls[network.line, network.end] = 1
        shares = (calls / np.maximum(calls.sum(0), 1))[:, network.numbers_of(self.stations)]
        return dict(zip(network.lines, shares, strict=True))


def save_feed_lines(state: StateStore, aggregates: TapAggregates) -> None:
    """The history has only stations, so the lines that the taps name are stored here for the next refit."""
    places = aggregates.places
    if lines := list(places.line_columns):
        state.put(FEED_LINES_KEY, pack({"shares": aggregates.group_shares()[1:]}, [lines, places.stations]))


def feed_lines(state: StateStore, stations: list[str]) -> dict[str, np.ndarray]:
    if not (blob := state.get(FEED_LINES_KEY)):
        return {}
    arrays, (lines, known) = unpack(blob)
    return dict(zip(lines, shares_for(stations, known, arrays["shares"]), strict=True))


def shares_for(stations: list[str], known: list[str], shares: np.ndarray) -> np.ndarray:
    """`shares[line, known station]`, rearranged for `stations`. A new one is on no line."""
    return np.pad(shares, ((0, 0), (0, 1)))[:, positions(stations, known)]


def _trips_by_hour(network: Network, days: OdDays, since: Mapping[str, date]) -> np.ndarray | None:
    """[hour, origin, destination] on a mean day; None if no trip joins two of its stations.

    A pair counts from the later of its stations' dates in `since`, and is NaN if it has no such day.
    """
    size = len(network.stations) + 1  # the last is for unknown stations
    first = np.zeros(size, int)
    first[network.numbers_of(list(since))] = [day.toordinal() for day in since.values()]
    first = np.maximum.outer(first, first)
    trips, counted = np.zeros((HOURS, size, size), np.float32), np.zeros((size, size), np.float32)
    for day, od in days:
        (slot, origin, destination), number = parts_of(od.cells), network.numbers_of(od.stations)
        at = slot * SLOT_MINUTES // 60, number[origin], number[destination]
        counts = first <= day.toordinal()
        people = (od.trips * counts[at[1:]]).astype(np.float32)
        # `add.at` is quick only with one axis and one type.
        np.add.at(trips.ravel(), np.ravel_multi_index(at, trips.shape, "wrap"), people)
        counted += counts
    return (trips / np.where(counted, counted, np.nan))[:, :-1, :-1] if trips[:, :-1, :-1].any() else None
