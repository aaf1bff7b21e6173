"""Compile the service's loops into numba's cache, so that its first events need not wait for that."""

from contextlib import nullcontext
from datetime import date, time
from pathlib import Path

from streams.core.config import Settings
from streams.core.config.network import NetworkFiles
from streams.domain.outputs.tables import write_table
from streams.offline.replay.results import replay
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.railway import RailwaySimulator
from streams.offline.simulator.railway_feed import query_feed
from streams.offline.simulator.scenario import MetroScenario, Surge

DAY, TRIPS, QUERIES = date(2025, 3, 12), 20_000, 5000


def warm_up(folder: Path) -> None:
    """Replays a small city's early morning, with its network and a crowd, and some ticket queries."""
    city, files = City(6), [folder / "taps.csv", folder / "queries.csv"]
    write_network(city, TRIPS, folder / "network")
    settings = Settings(network=NetworkFiles(files=[folder / "network"]))
    scenario = MetroScenario(settings, city, TRIPS, surges=[Surge(STADIUM, DAY, time(8), TRIPS // 10)])
    feeds = scenario.feed(DAY), query_feed(RailwaySimulator(daily_queries=QUERIES), DAY)
    for file, feed in zip(files, feeds, strict=True):
        write_table(file, feed.events[: feed.arrival_s.searchsorted(scenario.moment_s(DAY, time(8, 30)))])
    replay(files, [], folder, settings, lambda *_: nullcontext(lambda _: None), refitting=False)
