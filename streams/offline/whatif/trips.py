"""One day's trips in the network's numbering, with events' crowds added and closed stations' people set aside."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from models.network.demand import crowd_shares
from models.network.network import Network
from models.od.window import OdWindow
from streams.core.config import Settings
from streams.core.config.forecasts import Declared, DeclaredEvent
from streams.core.local_time import LocalTime
from streams.domain.history.od import SLOT_MINUTES
from streams.domain.history.tables import DayTable
from streams.ingest.tables.exit_times import journey_minutes
from streams.metro.loads.service import ServiceBuilder
from streams.offline.whatif.days import DayRows


class DayTrips:
    """Who wants to travel on a service day. People enter evenly within each of the table's intervals.

    Everyone is either in `window` or in `no_path`.
    """

    def __init__(
        self,
        table: DayTable,
        chosen: DayRows,
        day: date,
        network: Network,
        settings: Settings,
        services: ServiceBuilder,
    ) -> None:
        self._services = services
        self._network, self._settings, self._time = network, settings, LocalTime(settings.time)
        minute_of_slot = self._time.minutes_of(day)
        self.minutes = range(minute_of_slot[0], self._time.minutes_of(day + timedelta(1))[0])
        self.stations = [*network.stations, *network.unknown_names(table.source.names)]
        length, known = max(len(self.minutes), len(minute_of_slot)), len(network.stations)
        self._trips = np.zeros((length // SLOT_MINUTES, known, known), np.float32)
        self._entries = np.zeros((length, known))
        # [minute, origin]: those whose origin or destination is closed, or is not in the network.
        self.no_path = np.zeros((length, len(self.stations)))

        number = network.numbers_of(table.source.names)
        number[number < 0] = [self.stations.index(table.source.names[n]) for n in np.flatnonzero(number < 0)]
        start = (minute_of_slot - minute_of_slot[0])[table.slots[chosen.rows]]
        origin, destination = number[table.source.keys[chosen.rows].T]
        self._add_rows(start, origin, destination, chosen.trips, table.interval)
        self._add_events(settings.events)
        self._close_stations(settings.closures)
        self.total = float(self._entries.sum() + self.no_path.sum())

    @property
    def window(self) -> OdWindow:
        first, entries = self.minutes.start, self._entries.clip(0).astype(np.float32)
        return OdWindow(first, first, SLOT_MINUTES, entries, self._trips)

    def _add_rows(
        self, start: np.ndarray, origin: np.ndarray, destination: np.ndarray, trips: np.ndarray, interval: int
    ) -> None:
        rides = np.maximum(origin, destination) < len(self._network.stations)
        for by_minute, some in ((self._entries, rides), (self.no_path, ~rides)):
            cells = start[some] * by_minute.shape[1] + origin[some]
            totals = np.bincount(cells, trips[some] / interval, by_minute.size).reshape(by_minute.shape)
            by_minute += sum(np.roll(totals, later, 0) for later in range(interval))
        grain, (_, known, _) = math.gcd(interval, SLOT_MINUTES), self._trips.shape
        pairs, people = (
            (origin * known + destination)[rides],
            (trips[rides] * grain / interval).astype(np.float32),
        )
        for later in range(0, interval, grain):
            np.add.at(self._trips.ravel(), (start[rides] + later) // SLOT_MINUTES * known**2 + pairs, people)

    def _add_events(self, events: Sequence[DeclaredEvent]) -> None:
        usual = self._trips.sum(0, dtype=float) if events else np.zeros(0)
        for event in events:
            station, start, end = self._resolved(event)
            bound, coming = crowd_shares(usual, station)
            minutes = np.arange(len(self._entries))[:, None]
            entering, leaving = ((start <= at) & (at < end) for at in (minutes, self._arrivals(station)))
            self._add_from(station, entering * bound * event.entries / (end - start))
            self._add_to(station, leaving * coming * event.exits / (end - start))

    def _close_stations(self, closures: Sequence[Declared]) -> None:
        """Nobody enters or leaves there. Trains still run through, and people still change."""
        closed = np.zeros((len(self._entries) + 1, self._entries.shape[1]), bool)  # the last is for any later
        for station, start, end in map(self._resolved, closures):
            closed[max(start, 0) : max(end, 0), station] = True
        for station in np.flatnonzero(closed.any(0)).tolist():
            people = self._trips[:, station].repeat(SLOT_MINUTES, 0) * self._timing()[:, [station]]
            people *= closed[:-1, [station]]
            self._add_from(station, -people)
            self.no_path[:, station] += people.sum(1)
        for station in np.flatnonzero(closed.any(0)).tolist():
            people = self._trips[:, :, station].repeat(SLOT_MINUTES, 0) * self._timing()
            people *= closed[np.minimum(self._arrivals(station), len(closed) - 1), station]
            self._add_to(station, -people)
            self.no_path[:, : people.shape[1]] += people

    def _add_from(self, origin: int, people: np.ndarray) -> None:
        """`people` are [minute, destination]."""
        self._entries[:, origin] += people.sum(1)
        self._trips[:, origin] += _by_slot(people)

    def _add_to(self, destination: int, people: np.ndarray) -> None:
        """`people` are [minute, origin]."""
        self._entries += people
        self._trips[:, :, destination] += _by_slot(people)

    def _timing(self) -> np.ndarray:
        """[minute, origin]: its share of the slot's entries."""
        return self._entries.clip(0) / np.maximum(_by_slot(self._entries), 1e-9).repeat(SLOT_MINUTES, 0)

    def _arrivals(self, destination: int) -> np.ndarray:
        """[minute of entry, origin]: the minute of arrival."""
        return np.arange(len(self._entries))[:, None] + self._journey_minutes[:, destination]

    @cached_property
    def _journey_minutes(self) -> np.ndarray:
        return journey_minutes(self._network.stations, self._settings).round().astype(np.int64)

    def _resolved(self, declared: Declared) -> tuple[int, int, int]:
        """Its station, and its first and end minute counted from the start of the day."""
        (station,) = self._services.stations("Cannot use an event or a closure", declared.station)
        start, end = (self._time.minute_of(at) - self.minutes.start for at in (declared.start, declared.end))
        return station, start, max(end, start + 1)


def _by_slot(by_minute: np.ndarray) -> np.ndarray:
    return by_minute.reshape(-1, SLOT_MINUTES, by_minute.shape[1]).sum(1)
