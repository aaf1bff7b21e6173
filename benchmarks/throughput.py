"""Events a second from Kafka to Redis, through one real worker on one core.

The input is simulated, one JSON event to a record, and is in Kafka before the clock starts. The worker and
its leader share one core; Kafka, Redis and this script get the others. The clock runs from the leader's first
commit, so that start-up is left out, to the commit of its that accounts for the last event. Events that the shards
had counted before the clock started earn no credit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from confluent_kafka import Producer

from infra.local_kafka import LocalKafka
from streams.agents.count_stage import position_key, read_position
from streams.config import Settings
from streams.config.service import Kafka
from streams.outputs.tables import json_lines
from streams.simulator.city import City
from streams.simulator.railway import Railway
from streams.simulator.railway_feed import query_feed
from streams.simulator.scenario import Scenario
from streams.store.connect import connect
from streams.store.store import Store
from streams.transport.kafka_topics import KafkaTopics

PARTITIONS = 4
STATIONS, TRIPS = 500, 12_500_000


@dataclass(frozen=True)
class Job:
    stream: str
    topic: str
    events: pa.Table
    counted: int  # by an independent count


def tap_job(events: int) -> Job:
    """The first hours of a day of 25 million taps at 500 stations."""
    taps = Scenario(Settings(), City(STATIONS, seed=7), TRIPS, seed=7).feed(date(2025, 3, 12)).events[:events]
    counted = len(taps.group_by(["card", "time", "station", "direction"]).aggregate([]))
    return Job("taps", Settings().taps.topic, taps, counted)


def query_job(events: int) -> Job:
    """A day of the Beijing-Shanghai line, four in ten of them by bots."""
    queries = query_feed(Railway(7, events / 1.5), date(2025, 3, 12)).events[:events]
    return Job("queries", Settings().queries.topic, queries, len(queries))


def load(settings: Settings, job: Job) -> None:
    KafkaTopics(settings).ensure({job.topic: (PARTITIONS, {})})
    producer = Producer({"bootstrap.servers": settings.kafka.brokers, "linger.ms": 20})
    for number, line in enumerate(json_lines(job.events), 1):
        producer.produce(job.topic, line, partition=number % PARTITIONS)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()


def measure(settings: Settings, store: Store, job: Job, core: int) -> dict[str, float]:
    environment = os.environ | {
        "RAILPULSE_PREFIX": settings.prefix,
        "RAILPULSE_HASH_KEY": "only for this benchmark",
        f"RAILPULSE_{job.stream.upper()}__TOPIC": job.topic,
    }
    program = str(Path(sys.executable).with_name("railpulse"))
    command = [program, "run", "--broker", str(settings.kafka.brokers), "--redis", store.url]
    with subprocess.Popen(
        ["taskset", "-c", str(core), *command],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as worker:
        try:
            while not store.get_field(f"{job.stream}:status", "read"):
                _pause(worker)
            head_start = _committed(store, job)
            before = _clocks_s(store, worker)
            while int(store.get_field(f"{job.stream}:status", "read") or 0) < len(job.events):
                _pause(worker)
            seconds, agents_s, leader_s, redis_s = _clocks_s(store, worker) - before
            memory = psutil.Process(worker.pid).memory_info().rss
        finally:
            worker.terminate()
    counted = int(store.get_field(f"{job.stream}:status", "counted") or 0)
    if counted != job.counted:
        raise SystemExit(f"Counted {counted:,}, but an independent count gives {job.counted:,}")
    timed = len(job.events) - head_start
    return {
        "per_second": timed / seconds,
        "agents_cpu_ns": agents_s / timed * 1e9,
        "leader_cpu_ns": leader_s / timed * 1e9,
        "redis_cpu_ns": redis_s / timed * 1e9,
        "worker_mb": memory / 1e6,
        "started_s": before[0],
        "ended_s": before[0] + seconds,
    }


def _committed(store: Store, job: Job) -> int:
    return sum(read_position(store.get(position_key(job.stream, 0))).sources.values())


def _clocks_s(store: Store, worker: subprocess.Popen[bytes]) -> np.ndarray:
    """Wall time, then the processor time of the agents, the leader and Redis."""
    agents, redis = psutil.Process(worker.pid), store.redis.info("cpu")
    leader_s = sum(sum(child.cpu_times()[:2]) for child in agents.children())  # and the board's
    return np.array(
        [
            time.perf_counter(),
            sum(agents.cpu_times()[:2]),
            leader_s,
            redis["used_cpu_sys"] + redis["used_cpu_user"],
        ]
    )


def _pause(worker: subprocess.Popen[bytes]) -> None:
    if worker.poll() is not None:
        raise SystemExit("The worker has exited; run it by hand to see why")
    time.sleep(0.02)


JOBS = {"taps": tap_job, "queries": query_job}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=list(JOBS))
    parser.add_argument("--events", type=int, default=8_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    *others, core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [core])

    results = {}
    for stream in options.streams:
        job, runs = JOBS[stream](options.events), []
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            kafka = Kafka(brokers=stack.enter_context(LocalKafka(folder / "kafka")).address)
            load(Settings(kafka=kafka), job)
            for run in range(options.runs):
                settings = Settings(prefix=f"run{run}", kafka=kafka, state_dir=folder / f"run{run}")
                with connect(settings, "own") as store:
                    runs.append(measure(settings, store, job, core))
                print(f"{stream}, run {run + 1}: {runs[-1]['per_second']:,.0f} a second", flush=True)
        results[stream] = {
            name: round(statistics.median(run[name] for run in runs))
            for name in runs[0]
            if not name.endswith("_s")
        }
        print(f"{stream}, {len(job.events):,} simulated events, medians: {results[stream]}")
    Path(".bench").mkdir(exist_ok=True)
    Path(".bench/throughput.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
