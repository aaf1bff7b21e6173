"""A running service with a small city, its network and a week of history, whose morning is fed on demand."""

import json
import urllib.error
import urllib.request
from collections import Counter
from contextlib import contextmanager
from datetime import time, timedelta

from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.tables import DayTable, import_days
from streams.engine.state_store import StateStore
from streams.ingest.json_lines import json_lines
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.demo import count_tables_of
from streams.offline.simulator.feed import CLEAN
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.scenario import MetroScenario, Surge
from tests.feeds import WORKDAY
from tests.servers import RedisServer, Service, eventually

HTML_NAME = '<img src=x onerror="throw 1">&amp;后海'  # where the crowd enters
READER, OPERATOR, SECOND_OPERATOR = (
    "a-token-that-only-reads",
    "a-token-that-operates",
    "another-token-that-operates",
)
TRIPS = 70_000


class ControlRoom:
    def __init__(self, service, folder):
        self.service, city = service, City(12)
        city.stations[city.stations.index(STADIUM)] = HTML_NAME
        self.stations, settings = city.stations, Settings()
        self._scenario = MetroScenario(
            settings, city, TRIPS, faults=CLEAN, surges=[Surge(HTML_NAME, WORKDAY, time(8, 5), 2500)]
        )
        write_network(city, TRIPS, folder / "network")
        store = RedisStore(service.redis_server.url, service.prefix)
        state = StateStore(store)
        for back in (1, 2, 5, 6):
            for counted in count_tables_of(self._scenario.trips(WORKDAY - timedelta(back))):
                list(import_days(DayTable.of(counted, LocalTime(settings.time)), state, settings))
        store.save(state)
        self.feed, self._fed, self._sent = self._scenario.feed(WORKDAY), 0, 0
        service.env |= {
            "RAILPULSE_NETWORK__FILES": str(folder / "network"),
            "RAILPULSE_WEB__TOKENS": json.dumps(
                {
                    "wall": {"secret": READER},
                    "desk 1": {"secret": OPERATOR, "role": "operate"},
                    "desk 2": {"secret": SECOND_OPERATOR, "role": "operate"},
                }
            ),
            "RAILPULSE_WEB__STALE_AFTER_S": "600",
            "RAILPULSE_ALERTS__CRITICAL__ACTION": "Hold at the entrances",
        }
        self.worker = service.start_worker().ready()

    def feed_until(self, hour, minute):
        """Returns when the board's estimates have come that far."""
        until = int(
            self.feed.arrival_s.searchsorted(self._scenario.moment_s(WORKDAY, time(hour, minute, 50)))
        )
        lines = list(json_lines(self.feed.events[self._fed : until]))
        lines += lines[-1:] * 1000  # duplicates, which bring the median time up to the last tap
        self.service.produce([b"\n".join(lines[start : start + 50]) for start in range(0, len(lines), 50)])
        self._fed, self._sent = until, self._sent + len(lines)
        self.service.settled(self._sent, within_s=120)
        eventually(lambda: self._has_estimated(f"T{hour:02}:{minute:02}"))

    @property
    def taps(self):
        """Those fed so far."""
        return self.feed.events[: self._fed].to_pandas()

    @property
    def crowds_destinations(self):
        """The three stations that it truly went to most."""
        _, origin, destination, entry_s, _ = self._scenario.trips(WORKDAY).columns
        after_s = entry_s - self._scenario.moment_s(WORKDAY, time(8, 5))
        crowd = (origin == self.stations.index(HTML_NAME)) & (after_s > 0) & (after_s < 1200)
        return {self.stations[n] for n, _ in Counter(destination[crowd]).most_common(3)}

    def _has_estimated(self, clock):
        metro = self.get("/api/metro")  # a leader that is catching up shows forecasts first, without trips
        return clock in str(metro["estimated_at"]) and metro["ods"] and metro["time"] > metro["estimated_at"]

    def call(self, path, body=None, token=OPERATOR, **headers):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"} | headers
        request = urllib.request.Request(self.worker.url + path, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def get(self, path):
        status, text = self.call(path, token=READER)
        assert status == 200, text
        return json.loads(text)

    def act(self, **act_request):
        status, text = self.call("/api/acts", act_request)
        assert status == 201, text
        return json.loads(text)


@contextmanager
def control_room(folder):
    """At 08:00."""
    with RedisServer(folder / "redis") as redis, Service(folder, redis, None, "railpulse") as service:
        service.env["RAILPULSE_STATE_DIR"] = str(folder / "state")
        room = ControlRoom(service, folder)
        room.feed_until(8, 0)
        yield room
