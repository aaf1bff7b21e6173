"""Range queries over 30 days of 500 simulated stations: how long they take, and the ingest that they cost.

They are timed over HTTP on a worker that has counted the job of `benchmarks.throughput`. No reply is cached.
For the cost, both are asked once in every 5 seconds while it counts. The worker and its leader share one core, and the
board's process shares the others with Kafka and Redis. Runs with and without the queries take turns.
"""

import argparse
import os
import statistics
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks.board import move_the_board
from benchmarks.jobs import STATIONS, TRIPS, load, tap_job
from benchmarks.workers import measure, running, spare_a_core, wait_until
from infra.local_kafka import LocalKafka, free_port
from streams.adapters.redis.connect import connect
from streams.catalog.streams import all_trainers
from streams.core.config import Settings
from streams.core.config.service import Kafka
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.flow import FlowHistory
from streams.domain.refit.refit import history_stamp
from streams.domain.refit.versions import VersionStore
from streams.engine.state_store import StateStore
from streams.offline.simulator.city import City

FIRST_DAY, DAYS, ASK_EVERY_S = date(2024, 3, 1), 30, 5


def history(stations: list[str]) -> StateStore:
    """Two peaks a day, with stations of many sizes. No refit is due, since one would take the core."""
    state, rng, hour = StateStore(), np.random.default_rng(0), np.arange(DAY_MINUTES) / 60 + 3
    shape = ((hour > 5.5) & (hour < 23.5)) * (
        1 + 3 * np.exp(-((hour - 8.3) ** 2)) + 2.5 * np.exp(-((hour - 18) ** 2))
    )
    rate = np.outer(shape, sizes := rng.lognormal(0, 0.8, len(stations))) * TRIPS / shape.sum() / sizes.sum()
    for n in range(DAYS):
        counts = rng.poisson(np.dstack([rate, rate])).astype(np.float32)
        FlowHistory(state, Settings().retention).write(FIRST_DAY + timedelta(n), stations, counts)
    for trainer in all_trainers().values():
        VersionStore(state, trainer).record(None, None, history_stamp(trainer, state))
    return state


def seconds_of(address: str) -> float | None:
    """None if the worker does not answer yet."""
    started_s = time.perf_counter()
    with suppress(OSError), urllib.request.urlopen(address) as reply:
        reply.read()
        return time.perf_counter() - started_s
    return None


def keep_asking(addresses: list[str], stopping: threading.Event) -> None:
    while not stopping.wait(-time.monotonic() % ASK_EVERY_S):
        list(map(seconds_of, addresses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=8_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    core, others = spare_a_core(), list(os.sched_getaffinity(0))
    job, stations, port = tap_job(options.events), City(STATIONS, seed=7).stations, free_port()
    span = urlencode({"since": f"{FIRST_DAY}T03:00", "until": f"{FIRST_DAY + timedelta(DAYS)}T03:00"})
    asked = {
        "One station by 15 minutes": f"counts?{span}&step=15&{urlencode({'station': stations[77]})}",
        "All stations by the hour": f"counts?{span}",
        "The same as CSV": f"counts.csv?{span}",
        "The network by the hour, with like days": f"counts?{span}&station=network&compare=true",
        "One day's report": f"report.html?date={FIRST_DAY + timedelta(DAYS - 1)}",
    }
    addresses = [f"http://127.0.0.1:{port}/api/{path}" for path in asked.values()]
    os.environ["RAILPULSE_WEB__PORT"] = str(port)
    speeds = {False: list[float](), True: list[float]()}
    with tempfile.TemporaryDirectory() as name, LocalKafka(Path(name) / "kafka") as broker:
        load(Settings(kafka=(kafka := Kafka(brokers=broker.address))), job)
        for run in range(2 * options.runs):
            settings = Settings(prefix=f"run{run}", kafka=kafka, state_dir=Path(name) / f"run{run}")
            with connect(settings, "own") as store:
                store.save(history(stations))
                stopping, is_asked = threading.Event(), run % 2 == 1
                threading.Thread(target=move_the_board, args=[others], daemon=True).start()
                threading.Thread(target=keep_asking, args=[addresses[: 2 * is_asked], stopping]).start()
                speeds[is_asked].append(measure(settings, store, job, core)["per_second"])
                stopping.set()
                if run == 0:
                    with running(settings, store, core, {}) as worker:
                        wait_until(lambda: seconds_of(f"http://127.0.0.1:{port}/readyz"), worker)
                        time.sleep(10)  # until its leader has started
                        for title, address in zip(asked, addresses, strict=True):
                            times_s = [seconds_of(address) or np.nan for _ in range(5)]
                            print(
                                f"{title}: median {np.median(times_s):.3f} s, longest {max(times_s):.3f} s",
                                flush=True,
                            )
    alone, beside = (statistics.median(speeds[one]) for one in (False, True))
    print(f"Ingest: {alone:,.0f} taps a second alone, and {beside:,.0f} beside the queries (medians)")


if __name__ == "__main__":
    main()
