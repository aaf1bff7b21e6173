"""A leader that is restarted between commits, against one that never is. All data is simulated."""

import random
import signal
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from streams.cli.common import progress
from streams.core.config import Settings
from streams.domain.outputs.tables import write_table
from streams.domain.refit.refit import refit
from streams.engine.state_store import StateStore
from streams.metro.periods.trainer import PERIODS
from streams.metro.stream import TAPS
from streams.offline.replay.importing import import_history
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.feed import FeedFaults
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.railway import Burst, RailwaySimulator
from streams.offline.simulator.railway_feed import query_feed
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.railway.stream import QUERIES
from streams.railway.trainers import PRESALE
from tests.feeds import WORKDAY, as_records, tap
from tests.leaders import counted, past_workdays, published
from tests.servers import eventually

pytestmark = pytest.mark.slow


CITY, TRIPS = City(8, 2), 50_000
RAILWAY = {"seed": 3, "daily_queries": 60_000}


def at_s(hour, minute=0):
    return MetroScenario(Settings(), CITY).moment_s(WORKDAY, time(hour, minute))


def alerts_in(records):
    return [one for one in records if "raised_at" in one]


def by_chance(seed, share):
    rng = random.Random(seed)
    return lambda: rng.random() < share


def a_troubled_morning():
    """Crowds, a station that falls silent, one that always uploads late, and gates that go offline."""
    write_network(CITY, TRIPS, Path("network"))
    settings = Settings(network={"files": ["network"]}, alerts={"calm_minutes": 2})
    crowds = [Surge(name, WORKDAY, time(8, 40), 1500) for name in CITY.stations[-4:] if name != STADIUM]
    crowds.append(Surge(STADIUM, WORKDAY, time(9, 30), 5000))
    scenario = MetroScenario(settings, CITY, TRIPS, faults=FeedFaults(offline_gates=0.1), surges=crowds)
    refit(PERIODS, settings, history := past_workdays(scenario))

    feed = scenario.feed(WORKDAY)
    silent, late = (
        pc.equal(feed.events["station"], name).to_numpy()
        for name in [name for name in CITY.stations if name != STADIUM][:2]
    )
    arrival_s = feed.arrival_s + 150 * late
    arrival_s[silent & (arrival_s > at_s(8, 30)) & (arrival_s < at_s(9))] = at_s(9)
    order = arrival_s.argsort(kind="stable")
    commits_s = np.r_[
        at_s(6) : at_s(8, 20) : 1200, at_s(8, 20) : at_s(11, 30) : 100, at_s(9, 5) + 30 : at_s(10) : 300
    ]
    commits = counted(TAPS, settings, feed.events.take(order), arrival_s[order], np.unique(commits_s))
    return TAPS, settings, history, *commits


@pytest.mark.parametrize("share", [0.1, pytest.param(1, marks=pytest.mark.chaos)])
def test_a_restarted_leader_of_taps_publishes_what_a_steady_one_does(share):
    run = a_troubled_morning()
    records, latest = published(*run)
    kinds = {one["kind"] for one in alerts_in(records)}
    assert kinds >= {"surge", "predicted_surge", "od_surge", "overload", "feed_gap", "off_plan"}

    again, latest_again = published(*run, by_chance(0, share))
    assert alerts_in(again) == alerts_in(records)
    assert again == records
    assert latest_again == latest


def test_restarts_change_nothing_across_a_night_nor_when_late_taps_revise_yesterday():
    settings, days = Settings(), [WORKDAY - timedelta(1), WORKDAY]
    feeds = [MetroScenario(settings, CITY, 10_000).feed(day) for day in days]
    arrival_s = np.concatenate([feed.arrival_s for feed in feeds])
    arrival_s[: len(feeds[0].arrival_s) : 10] = at_s(7, 30)
    order = arrival_s.argsort(kind="stable")
    events = pa.concat_tables([feed.events for feed in feeds]).take(order)
    commits_s = np.r_[at_s(8) - 86_400 : at_s(7) : 10_800, at_s(7) : at_s(8, 30) : 300]
    run = TAPS, settings, StateStore(), *counted(TAPS, settings, events, arrival_s[order], commits_s)

    records, latest = published(*run)
    assert any(name.startswith("od:") and one.status == "ok" for (name, _), one in latest.items())
    assert published(*run, lambda: True) == (records, latest)


def test_a_restart_keeps_a_stations_delay_and_its_share_of_each_line():
    taps = [tap(f"08:{n // 20:02}", f"C{n}", line="Red" if n < 30 else "Blue") for n in range(200)]
    events, arrival_s = pa.Table.from_pylist(taps), at_s(8, 3) + 30 + 60 * (np.arange(200) // 20)
    commits_s = np.r_[at_s(8) + 10 : at_s(8, 14) : 30]
    run = TAPS, Settings(), StateStore(), *counted(TAPS, Settings(), events, arrival_s, commits_s)
    assert published(*run, lambda: True) == published(*run)


def write_query_history():
    write_table(
        path := Path("history.csv"), RailwaySimulator(**RAILWAY).features(WORKDAY - timedelta(21), 21)
    )
    return path


def test_a_restarted_leader_of_queries_raises_the_alerts_of_a_steady_one():
    settings, history = Settings(), StateStore()
    import_history([write_query_history()], history, settings, progress, lambda: None)
    refit(PRESALE, settings, history)
    flood = Burst(datetime.combine(WORKDAY, time(11, 5)), 60)
    rush = Burst(datetime.combine(WORKDAY, time(11, 20)), 3000, origin="VNP", destination="QAK", lead_days=3)
    feed = query_feed(RailwaySimulator(**RAILWAY, flood=flood, surge=rush), WORKDAY)
    commits_s = np.r_[at_s(9), at_s(11) : at_s(12, 30) : 420]
    run = QUERIES, settings, history, *counted(QUERIES, settings, feed.events, feed.arrival_s, commits_s)

    records, _ = published(*run)
    assert {one["kind"] for one in records} == {"od_hot", "od_surge", "bot_storm"}
    assert published(*run, lambda: True)[0] == records


def test_a_leader_killed_between_two_looks_raises_the_hot_dates_of_a_run_never_stopped(on_kafka):
    service, settings, history = on_kafka, Settings(), StateStore()
    import_history([write_query_history()], history, settings, progress, lambda: None)
    refit(PRESALE, settings, history)
    feed = query_feed(RailwaySimulator(**RAILWAY), WORKDAY)
    stops_s = [at_s(11, 50), at_s(12, 20)]
    commits = counted(QUERIES, settings, feed.events, feed.arrival_s, stops_s)
    records, _ = published(QUERIES, settings, history, *commits)
    expected = {one["id"] for one in records if one["kind"] == "od_hot"}

    service.make_topic(service.queries_topic, 1)
    service.command("history", "import", "history.csv")
    service.command("models", "refit", "presale")
    first, last = feed.arrival_s.searchsorted(stops_s).tolist()
    events = feed.events[:last].to_pylist()

    def send(start, end, closing):
        service.produce(as_records(events[start:end], 500), service.queries_topic)
        eventually(lambda: service.settled(end, "queries").get("closed_until", "")[11:16] >= closing)

    worker = service.start_worker()
    send(0, first, "11:30")
    worker.signal_all(signal.SIGKILL)
    service.start_worker()
    send(first, last, "12:00")
    assert expected
    eventually(
        lambda: {one["id"] for one in service.records("alerts") if one["kind"] == "od_hot"} == expected
    )
