"""What the demo shows: a morning peak and a crowd leaving the stadium; a flood of bots and a rush for tickets."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streams.core.config import Settings
from streams.core.config.alerts import Alerts, Level
from streams.core.config.inputs import Stations
from streams.core.config.network import NetworkFiles
from streams.core.config.web import Web
from streams.core.local_time import LocalTime, calendar_of
from streams.domain.history.od import cells, parts_of
from streams.domain.history.queries import QueryHistory
from streams.domain.history.tables import DayTable, import_days
from streams.engine.grouping import summed
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import COUNTS, FEATURES, OD, CountTable
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.feed import SimulatedFeed
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.pacing import paced
from streams.offline.simulator.railway import Burst, RailwaySimulator
from streams.offline.simulator.railway_feed import query_feed
from streams.offline.simulator.railway_line import STATIONS
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.offline.simulator.trips import SimulatedTrips
from streams.railway.tables import days_of_features

HISTORY_DAYS, QUERY_HISTORY_DAYS = 14, 42
STATION_NAMES = {station.code: station.name for station in STATIONS}
STARTS, SURGE_STARTS, SURGE_PEOPLE = time(7, 55), time(8, 5), 4000
TRIPS_A_STATION = 7500
ACTIONS = Alerts(
    warning=Level(action="Send staff to the platforms"),
    major=Level(action="Hold passengers at the gates"),
    critical=Level(action="Hold passengers at the entrances, and add trains"),
)


def demo_settings(folder: Path, city: City, port: int | None) -> Settings:
    write_network(city, TRIPS_A_STATION * len(city.stations), folder / "network")
    return Settings(
        state_dir=folder,
        web=Web(port=port),
        stations=Stations(aliases=STATION_NAMES),
        network=NetworkFiles(files=[folder / "network"]),
        alerts=ACTIONS,
    )


class Demo:
    """The demo's two feeds. Each stores some weeks of history, and returns the records that follow it."""

    def __init__(self, settings: Settings, city: City, today: date, speed: float) -> None:
        self._settings, self._speed, calendar = settings, speed, calendar_of(settings.time)
        self._time = LocalTime(settings.time)
        # Far enough back that a sped-up clock takes hours to reach the present.
        earlier = (today - timedelta(days=back) for back in count(14))
        self.day = next(day for day in earlier if calendar.day_type(day) == "workday")
        self.scenario = MetroScenario(
            settings,
            city,
            TRIPS_A_STATION * len(city.stations),
            surges=[Surge(STADIUM, self.day, SURGE_STARTS, SURGE_PEOPLE)],
        )

    def taps(self, state: StateStore) -> Iterator[bytes]:
        for back in range(1, HISTORY_DAYS + 1):
            for table in count_tables_of(self.scenario.trips(self.day - timedelta(days=back))):
                list(import_days(DayTable.of(table, self._time), state, self._settings))
        return self._played(self.scenario.feed)

    def queries(self, state: StateStore) -> Iterator[bytes]:
        flood = Burst(datetime.combine(self.day, time(8, 12)), 30)
        rush = Burst(datetime.combine(self.day, time(8, 20)), 3000, origin="VNP", destination="QAK")
        railway = RailwaySimulator(daily_queries=200_000, flood=flood, surge=rush)
        past = railway.features(self.day - timedelta(QUERY_HISTORY_DAYS), QUERY_HISTORY_DAYS)
        codes = pa.array(list(STATION_NAMES))
        counts = CountTable(
            FEATURES,
            past["travel_date"].to_numpy().astype("datetime64[m]").astype(np.int64),
            np.column_stack([pc.index_in(past[end], codes) for end in ("origin", "destination")]),
            np.column_stack([past[name] for name in FEATURES.required[3:] + FEATURES.optional]),
            list(STATION_NAMES.values()),
        )
        for day, one in days_of_features(counts, self._time).items():
            QueryHistory(state, self._settings.retention).write(day, one)
        return self._played(partial(query_feed, railway))

    def _played(self, feed_of: Callable[[date], SimulatedFeed]) -> Iterator[bytes]:
        feeds = (feed_of(self.day + timedelta(days=n)) for n in count())
        return paced(feeds, self._speed, self.scenario.moment_s(self.day, STARTS))


def count_tables_of(trips: SimulatedTrips) -> tuple[CountTable, CountTable]:
    """A counts table by 5 minutes, and an od table by 15."""
    _, origin, destination, entry_s, exit_s = trips.columns
    taps = np.concatenate([entry_s // 300 << 16 | origin, exit_s // 300 << 16 | destination])
    is_exit = np.repeat([0.0, 1.0], len(origin))
    taps, entries, exits = summed(taps, 1 - is_exit, is_exit)
    counts = CountTable(
        COUNTS, (taps >> 16) * 5, (taps & 0xFFFF)[:, None], np.column_stack([entries, exits]), trips.stations
    )
    pairs, made = np.unique(cells(entry_s // 900, origin, destination), return_counts=True)
    slot, *ends = parts_of(pairs)
    return counts, CountTable(
        OD, slot * 15, np.column_stack(ends), made[:, None].astype(float), trips.stations
    )
