"""Days of simulated taps, as the commands ask for them."""

from dataclasses import dataclass, field
from datetime import date, datetime, time

import numpy as np

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import LocalTime, calendar_of
from streams.domain.history.tables import DayTable
from streams.offline.simulator.city import City
from streams.offline.simulator.feed import REAL, FeedFaults, SimulatedFeed, tap_feed
from streams.offline.simulator.trips import SimulatedTrips, city_day, spread_day


@dataclass(frozen=True)
class Surge:
    """A crowd that enters one station within half an hour."""

    station: str
    day: date
    start: time
    people: int


@dataclass
class MetroScenario:
    """Simulates days of trips and taps, in an invented city or from a real od table."""

    settings: Settings
    source: City | DayTable
    workday_trips: int = 400_000
    seed: int = 0
    faults: FeedFaults = REAL
    surges: list[Surge] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._time, self._calendar = LocalTime(self.settings.time), calendar_of(self.settings.time)

    def trips(self, day: date) -> SimulatedTrips:
        if isinstance(self.source, City):
            day_type = self._calendar.day_type(day)
            trips = city_day(self.source, day, day_type, self.midnight_s(day), self.workday_trips)
        elif day in self.source.rows_by_day:
            trips = spread_day(self.source, day, self.seed)
        else:
            days = self.source.rows_by_day
            raise UserError(
                f"The od table has no trips on {day}. Choose a date from {min(days)} to {max(days)}."
            )
        rng = np.random.default_rng([self.seed, day.toordinal(), 1])
        for surge in (surge for surge in self.surges if surge.day == day):
            if surge.station not in trips.stations:
                raise UserError(f"No station is called {surge.station}. Try {', '.join(trips.stations[:3])}.")
            trips = trips.with_surge(surge.station, self.moment_s(day, surge.start), surge.people, rng)
        return trips

    def feed_and_truth(self, day: date) -> tuple[SimulatedFeed, SimulatedTrips, np.ndarray]:
        trips = self.trips(day)
        feed, has_exit = tap_feed(
            trips, self._time.zone, self.faults, np.random.default_rng([self.seed, day.toordinal(), 2])
        )
        return feed, trips, has_exit

    def feed(self, day: date) -> SimulatedFeed:
        return self.feed_and_truth(day)[0]

    def midnight_s(self, day: date) -> int:
        return self.moment_s(day, time(12)) - 12 * 3600  # so that clock changes move the night

    def moment_s(self, day: date, at: time) -> int:
        return int(datetime.combine(day, at, self._time.zone).timestamp())
