"""How long a live feed waits: 5,000 simulated taps a second at 500 stations, and then none.

The worker has the network, eight weeks of history and trained models, and one core. The feed is an evening's
taps stamped with the wall clock, in a zone where it is evening. At five times the usual rate, it raises alerts.
"""

import argparse
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.jobs import DAY, PARTITIONS, STATIONS, TRIPS
from benchmarks.tapped_days import Day
from benchmarks.tick import write_history
from benchmarks.workers import clocks_s, committed, running, spare_a_core, wait_until
from infra.local_kafka import LocalKafka
from streams.adapters.kafka.topics import KafkaTopics
from streams.adapters.redis.connect import connect
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.config.service import Kafka, Time
from streams.core.local_time import LocalTime
from streams.domain.alerts.kinds import SERVICE_ALERTS
from streams.domain.refit.refit import refit
from streams.engine.state_store import StateStore
from streams.ingest.json_lines import json_lines
from streams.metro.flow.trainer import FLOW
from streams.metro.periods.trainer import PERIODS
from streams.offline.simulator.city import City
from streams.offline.simulator.feed import CLEAN, local_text
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.scenario import MetroScenario
from streams.service.topics import OUTPUT_PARTITIONS

RATE, SENDS_A_SECOND = 5000, 100
EVENING_HOUR, WARM_UP_S, SETTLE_S, IDLE_S = 17, 120, 15, 60


class Feed(threading.Thread):
    """Record `n` is due `n / RATE` seconds after the start, and goes to partition `n % PARTITIONS`."""

    def __init__(self, settings: Settings, taps: pa.Table) -> None:
        super().__init__(daemon=True)
        self._producer = Producer({"bootstrap.servers": settings.kafka.brokers, "linger.ms": 0})
        self._settings, self._taps, self.started_s = settings, taps, time.time()
        self.sent_s = np.zeros(len(taps))

    def run(self) -> None:
        for first in range(0, len(self._taps), at_once := RATE // SENDS_A_SECOND):
            some = self._taps.slice(first, at_once)
            time.sleep(max(0, self.started_s + first / RATE - time.time()))
            stamps = local_text(np.full(len(some), int(time.time())), ZoneInfo(self._settings.time.zone))
            lines = list(json_lines(some.set_column(0, "time", stamps)))
            self.sent_s[first : first + at_once] = time.time()
            for n, line in enumerate(lines, first):
                self._producer.produce(self._settings.taps.topic, line, partition=n % PARTITIONS)
            self._producer.poll(0)
        self._producer.flush()


def follow(
    feed: Feed, settings: Settings, store: RedisStore
) -> tuple[np.ndarray, dict[str, dict[int, float]]]:
    """When each record had been counted by all shards; and by topic, when each minute's last record came."""
    consumer = Consumer(
        {"bootstrap.servers": settings.kafka.brokers, "group.id": "latency", "fetch.wait.max.ms": 20}
    )
    arrivals: dict[str, dict[int, float]] = {settings.topic(name): {} for name in ("forecasts", "alerts")}
    consumer.assign([TopicPartition(topic, n, 0) for topic in arrivals for n in range(OUTPUT_PARTITIONS)])
    counted_s, reached = np.full((len(feed.sent_s) // PARTITIONS, PARTITIONS), np.nan), [0] * PARTITIONS
    while min(reached) < len(counted_s):
        shards, now_s = committed(store, settings, "taps"), time.time()
        for source in shards[0]:
            n, end = int(source.rpartition("/")[2]), min(sources.get(source, 0) for sources in shards)
            counted_s[reached[n] : end, n], reached[n] = now_s, end
        for message in consumer.consume(2000, 0.002):
            minute, late_s = divmod(time.time() - settings.time.grace_s, 60)
            if msgspec.json.decode(message.value() or b"{}").get("kind") not in {
                kind.name for kind in SERVICE_ALERTS
            }:  # which keep no time
                arrivals[str(message.topic())][int(minute)] = late_s
    consumer.close()
    return counted_s.ravel(), arrivals


def prepared(settings: Settings, store: RedisStore, folder: Path, seconds: int) -> pa.Table:
    """Stores the network, the history and the models, and returns the taps to send."""
    city, state, today = (
        City(STATIONS),
        StateStore(store),
        LocalTime(settings.time).day_of(int(time.time()) // 60),
    )
    write_network(city, TRIPS, folder)
    scenario = MetroScenario(settings, city, TRIPS, faults=CLEAN)
    write_history(state, settings, city.stations, Day.clean(scenario, DAY), today)
    refit(FLOW, settings, state)
    refit(PERIODS, settings, state)
    store.save(state)
    taps = scenario.feed(DAY).events
    return taps.filter(pc.greater(taps["time"], f"{DAY} {EVENING_HOUR}"))[: seconds * RATE].combine_chunks()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    seconds, core = WARM_UP_S + parser.parse_args().minutes * 60, spare_a_core()
    zone = f"Etc/GMT{(datetime.now(UTC).hour - EVENING_HOUR + 12) % 24 - 12:+}"
    with tempfile.TemporaryDirectory() as name, LocalKafka(Path(name, "kafka")) as broker:
        environment = {"RAILPULSE_TIME__ZONE": zone, "RAILPULSE_NETWORK__FILES": f"{name}/network"}
        settings = Settings(
            kafka=Kafka(brokers=broker.address),
            state_dir=Path(name),
            time=Time(zone=zone),
        )
        KafkaTopics(settings).ensure({settings.taps.topic: (PARTITIONS, {})})
        with connect(settings, "own") as store:
            taps = prepared(settings, store, Path(name, "network"), seconds)
            with running(settings, store, core, environment) as worker:
                wait_until(lambda: store.get("taps:tick"), worker)
                (feed := Feed(settings, taps)).start()
                counted_s, arrivals = follow(feed, settings, store)
                time.sleep(SETTLE_S)
                before = clocks_s(store, [worker])
                time.sleep(IDLE_S)
                wall_s, *idle_s = clocks_s(store, [worker]) - before

    waits_ms = (counted_s - feed.sent_s)[WARM_UP_S * RATE :] * 1000
    print(
        "Producer to Redis, ms: median {:.0f}, p99 {:.0f}, worst {:.0f}".format(
            *np.quantile(waits_ms, [0.5, 0.99, 1])
        )
    )
    for topic, by_minute in arrivals.items():
        timed = [
            f"{late_s:.2f}"
            for minute, late_s in by_minute.items()
            if minute * 60 > feed.started_s + WARM_UP_S
        ]
        print(f"From each minute's close to its last record on {topic}, s:", *timed)
    print(
        "Idle, of a core: agents {:.1%}, leader and board {:.1%}, Redis {:.1%}".format(
            *np.divide(idle_s, wall_s)
        )
    )


if __name__ == "__main__":
    main()
