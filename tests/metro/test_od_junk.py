"""Live OD of a simulated city, in a feed with more station names than it has room for."""

from datetime import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streams.core.config import Settings
from streams.domain.history.od import MAX_STATIONS
from streams.domain.outputs.records.base import Outputs
from streams.domain.runner import Runner
from streams.engine.state_store import StateStore
from streams.metro.frame import FRAMES
from streams.metro.od import stations
from streams.metro.stream import TAPS
from streams.metro.views.trips import busiest_trips
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.feed import CLEAN
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.scenario import MetroScenario, Surge
from tests.feeds import WORKDAY, tap
from tests.leaders import counted, past_workdays, published

CITY, TRIPS = City(8, 2), 50_000


def morning(settings, junk_names=0, each=1):
    """Until 08:30, with a crowd from 08:00. The junk comes first, and so has the lowest numbers."""
    scenario = MetroScenario(
        settings, CITY, TRIPS, faults=CLEAN, surges=[Surge(STADIUM, WORKDAY, time(8), 5000)]
    )
    feed, ends_s = scenario.feed(WORKDAY), scenario.moment_s(WORKDAY, time(8, 30))
    junk = [tap("06:00", f"J{n} {m}", f"Junk {n}") for n in range(junk_names) for m in range(each)]
    real = feed.events.select(list(tap("06:00"))).to_pandas().astype(str)
    events = pa.Table.from_pandas(pd.concat([pd.DataFrame(junk), real]), preserve_index=False)
    arrival_s = np.r_[np.zeros(len(junk)), feed.arrival_s]
    commits = counted(TAPS, settings, events, arrival_s, [ends_s - 300, ends_s])
    return TAPS, settings, past_workdays(scenario), *commits


def estimates(run, **options):
    """The crowd's alerts, and each origin's estimate of the trips that began in the last half hour."""
    records, latest = published(*run, **options)
    alerts = {(one["kind"], one["subject"]) for one in records if one.get("kind") in ("od_surge", "overload")}
    return alerts, {one.origin: one for (name, _), one in latest.items() if name.startswith("od:")}


def error(found, expected):
    pairs = [(origin, to) for origin in CITY.stations for to in expected[origin].trips]
    ours, theirs = (
        np.array([sum(some[origin].trips.get(to, [0])[:2]) for origin, to in pairs])
        for some in (found, expected)
    )
    return np.abs(ours - theirs).sum() / theirs.sum()


def test_real_stations_keep_their_estimates_loads_and_alerts_among_more_junk_names_than_there_is_room_for():
    write_network(CITY, TRIPS, Path("network"))
    settings = Settings(network={"files": ["network"]})
    alerts, expected = estimates(morning(settings))
    among_junk, found = estimates(morning(settings, MAX_STATIONS + 100))

    assert {kind for kind, _ in alerts} == {"od_surge", "overload"}
    assert among_junk == alerts
    assert error(found, expected) < 0.1  # a new name is given a few trips, which so small a city notices


@pytest.mark.parametrize(("listed", "each"), [([], 5), (CITY.stations, 8000)], ids=["busier", "listed"])
def test_a_station_that_is_listed_or_busier_than_the_junk_keeps_its_place(monkeypatch, listed, each):
    monkeypatch.setattr(stations, "MAX_STATIONS", 10)
    run = morning(Settings(taps={"stations": listed}), 11, each)
    alerts, found = estimates(run)
    assert len(found) == 10 and found.keys() > set(CITY.stations)
    assert estimates(run, restarts=lambda: True) == (alerts, found)


def test_trips_to_stations_that_are_left_out_are_not_put_on_other_destinations(monkeypatch):
    _, expected = estimates(run := morning(Settings()))
    monkeypatch.setattr(stations, "MAX_STATIONS", 6)
    _, found = estimates(run)

    assert len(found) == 6
    ours, theirs = (
        sum(sum(some[origin].trips.get(to, [0])[:2]) for origin in found for to in found)
        for some in (found, expected)
    )
    assert ours == pytest.approx(theirs, rel=0.1)


def test_the_board_names_a_stations_own_destinations_among_junk(monkeypatch):
    def main_destination(run):
        _, settings, history, registry, commits = run
        aggregator = Runner(TAPS, settings, state := StateStore(history), registry).aggregator
        aggregator.merge([changes for _, changes in commits])
        now_s = commits[-1][0]
        aggregator.close_minutes(now_s // 60, now_s, Outputs())
        aggregator.prepare_commit(now_s // 60, True, now_s, Outputs())
        return busiest_trips(FRAMES.get(state), 1, origin=STADIUM)[0].destination

    monkeypatch.setattr(stations, "MAX_STATIONS", 10)
    assert main_destination(morning(Settings(), 30)) == main_destination(morning(Settings()))
