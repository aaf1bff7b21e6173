"""A simulated day of a very large city and railway, through a hundred kills. CHAOS_SEED chooses another run."""

import os
import random
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
import pyarrow.compute as pc
import pytest

from streams.config import Settings
from streams.simulator.city import City
from streams.simulator.railway import Railway
from streams.simulator.railway_feed import query_feed
from streams.simulator.scenario import Scenario
from tests import oracle
from tests.faults.both import STREAMS, Both, machine_load, records_of, spread
from tests.feeds import WORKDAY
from tests.servers import eventually

SEED, SHARE = int(os.environ.get("CHAOS_SEED", 0)), float(os.environ.get("CHAOS_SHARE", 1))
TRIPS, QUERIES = int(SHARE * 8_700_000), int(SHARE * 3_000_000)
# How often each number of workers, of leaders' processes and of servers is killed at once.
ROUNDS = {
    ("worker", 1): 6,
    ("worker", 2): 10,
    ("worker", 3): 16,
    ("leader", 2): 12,
    ("redis", 1): 3,
    ("broker", 1): 1,
}
WORKERS = PARTITIONS = 4
PATIENCE_S = 240


def simulated_day():
    """Some taps have no card, so that de-duplication cannot hide a double; a silent hour raises an alert."""
    taps = Scenario(Settings(), City(40), TRIPS, SEED).feed(WORKDAY).events.drop_columns(["device"])
    silent = pc.and_(pc.equal(taps["station"], "Stadium"), pc.starts_with(taps["time"], f"{WORKDAY} 10"))
    blank = np.random.default_rng(SEED).random(len(taps)) < 0.02
    taps = taps.set_column(1, "card", pc.if_else(blank, "", taps["card"])).filter(pc.invert(silent))
    return {"taps": taps, "queries": query_feed(Railway(SEED, QUERIES), WORKDAY).events}


def expected():
    """The oracle, for taps on a few of the cards at a time. No rule reaches from one card to another."""
    os.nice(5)
    taps, queries = simulated_day().values()
    counts, trips = defaultdict(lambda: np.zeros(2, int)), Counter()
    group = taps["card"].combine_chunks().dictionary_encode().indices.to_numpy() % 16
    for n in range(16):
        some = taps.filter(group == n).to_pandas(categories=["station", "direction"])
        some["direction"] = some["direction"].cat.reorder_categories(["in", "out"])
        some["station"] = some["station"].cat.reorder_categories(sorted(some["station"].cat.categories))
        some["time"] = pd.to_datetime(some["time"])
        for cell, found in oracle.counts(some).items():
            counts[cell] += found
        trips.update(oracle.trips(some))
    queries = queries.to_pandas()
    return dict(counts), trips, oracle.features(queries, oracle.verdicts(queries))


def lost_and_doubled(expected, found):
    excess = [
        np.subtract(found.get(cell, 0), expected.get(cell, 0)) for cell in expected.keys() | found.keys()
    ]
    excess = np.array(excess).ravel()
    return int(-excess[excess < 0].sum()), int(excess[excess > 0].sum())


class Havoc:
    def __init__(self, both, kafka, rng):
        self._both, self._service, self._kafka, self._rng = both, both.service, kafka, rng
        self._workers = [self._service.start_worker() for _ in range(WORKERS)]
        self.kills, self.takeovers = Counter(), defaultdict(list)

    def round(self, kind, victims, feed):
        """The kill comes while most of the round's events are in flight. The rest must then get through too."""
        eventually(
            lambda: self._supervise() or all("Counting" in one.log for one in self._workers), PATIENCE_S
        )
        feed(0, 0.9)
        time.sleep(self._rng.uniform(0, 0.8))
        getattr(self, f"_kill_{kind}")(victims)
        killed_s = time.monotonic()
        feed(0.9, 1)
        for stage, is_done in (("counting", self._both.is_counted), ("merging", self._both.is_merged)):
            eventually(lambda is_done=is_done: self._supervise() or is_done(), PATIENCE_S)
            self.takeovers[kind, stage].append(time.monotonic() - killed_s)

    def _kill_worker(self, victims):
        for n in self._rng.sample(range(WORKERS), victims):
            self.kills["worker"] += 1
            assert self._workers[n].stop(signal.SIGKILL) == -signal.SIGKILL
            self._workers[n] = self._service.start_worker()

    def _kill_leader(self, victims):
        def leaders():
            found = [leader for worker in self._workers for leader in worker.leaders()]
            return len(found) >= victims and found

        for leader in eventually(leaders, PATIENCE_S):
            with suppress(psutil.NoSuchProcess):
                leader.kill()
                self.kills["leader"] += 1

    def _supervise(self):
        """A worker whose leaders keep dying exits, to be started again. Any other exit is a failure."""
        for n, worker in enumerate(self._workers):
            if worker.process.poll() is not None:
                if "keeps failing" not in worker.log:
                    pytest.fail(worker.log)
                self._workers[n] = self._service.start_worker()

    def _kill_redis(self, _):
        self._service.redis_server.kill()
        self._service.redis_server.start()
        self.kills["Redis"] += 1

    def _kill_broker(self, _):
        self._kafka.process.kill()
        self._kafka.process.wait()
        self._kafka.start()
        self.kills["broker"] += 1


@pytest.mark.chaos
def test_nothing_is_lost_or_doubled_through_a_hundred_kills(on_kafka, kafka, say):
    service, rng, day = on_kafka, random.Random(SEED), simulated_day()
    plan = [blow for blow, times in ROUNDS.items() for _ in range(max(1, int(times * SHARE)))]
    judging = (judge := ProcessPoolExecutor(1, get_context("spawn"))).submit(expected)
    rng.shuffle(plan)
    havoc = Havoc(both := Both(service, PARTITIONS), kafka, rng)
    for number, (kind, victims) in enumerate(plan):

        def feed(start, end, number=number):
            for stream, table in day.items():
                first, last = (int(len(table) * (number + share) / len(plan)) for share in (start, end))
                both.send_records(stream, records_of(table[first:last]), last - first)

        havoc.round(kind, victims, feed)
        took = " and ".join(f"{havoc.takeovers[kind, stage][-1]:.1f}" for stage in ("counting", "merging"))
        say(f"{number + 1}/{len(plan)}: {victims} {kind}, {took} s, {machine_load()}")
    report = [f"Seed {SEED}. Kills: {', '.join(f'{n} {what}' for what, n in havoc.kills.items())}."]
    report += [
        f"{kind} killed, until {stage}: {spread(took)}"
        for (kind, stage), took in sorted(havoc.takeovers.items())
    ]
    say("\n".join([*report, f"Measured at {machine_load()}. For a server, times run from its restart."]))

    statuses = {stream: service.settled(len(day[stream]), stream, PATIENCE_S) for stream in STREAMS}
    counts, trips, features = judging.result()
    judge.shutdown()
    comparisons = {
        "events read": ({s: len(day[s]) for s in STREAMS}, {s: int(statuses[s]["read"]) for s in STREAMS}),
        "taps in Redis": (counts, oracle.counts_in_redis(service)),
        "taps on the topic": (counts, oracle.counts_on_topic(service.records("counts"))),
        "trips in Redis": (trips, oracle.trips_in_redis(service)),
        "trips on the topic": (trips, oracle.trips_on_topic(service.records("od"))),
        "query features": (features, both.features()),
    }
    errors = {what: lost_and_doubled(*pair) for what, pair in comparisons.items()}
    say(f"{len(day['taps']):,} taps and {len(day['queries']):,} queries")
    say("\n".join(f"{what}: {lost:,} lost, {doubled:,} doubled" for what, (lost, doubled) in errors.items()))
    assert set(errors.values()) == {(0, 0)}
    assert SHARE < 1 or (both.sent.total() >= 20_000_000 and havoc.kills.total() >= 100)
    eventually(lambda: both.lag() == 0)
    oracle.assert_alerts_whole(service)
    assert "Stadium" in {one["subject"] for one in both.alerts("feed_gap")}
