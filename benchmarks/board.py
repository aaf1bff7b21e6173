"""What 200 open boards cost: the API's latency, and the ingest that is lost.

It is the job of `benchmarks.throughput`, at 500 simulated stations with their network, so the worker is as busy
as it can be. The worker and all its processes share one core; with --apart, the board's process joins Kafka,
Redis and the boards on the others. Runs with and without boards take turns.
Each board holds a stream of events; besides that, the API is asked 50 times a second, on a fixed schedule.
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

import aiohttp
import numpy as np
import psutil

from benchmarks.jobs import STATIONS, TRIPS, load, tap_job
from benchmarks.workers import measure, spare_a_core
from infra.local_kafka import LocalKafka, free_port
from streams.adapters.redis.connect import connect
from streams.core.config import Settings
from streams.core.config.service import Kafka
from streams.offline.simulator.city import City
from streams.offline.simulator.network_tables import write_network

BOARDS, REQUESTS_A_SECOND = 200, 50


class Boards:
    """Six in ten show the metro, two a station of their own, and the rest the other views."""

    def __init__(self, port: int, stations: list[str]) -> None:
        views = [*["metro"] * 6, "station", "station", "health", "shift"]
        self._views = [
            (view, f"name={quote(name)}" * (view == "station"))
            for view, name in zip(views * (BOARDS // 10), stations, strict=False)
        ]
        self._url, self._stopping = f"http://127.0.0.1:{port}/api", False
        self.replies: list[
            tuple[float, float, int]
        ] = []  # when it was asked, the seconds it took, the status
        self.connected = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        thread = threading.Thread(target=asyncio.run, args=[self._run()])
        thread.start()
        try:
            yield
        finally:
            self._stopping = True
            thread.join()

    async def _run(self) -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            tasks = [asyncio.create_task(self._listen(session, *view)) for view in self._views]
            started_s = time.perf_counter()
            for n in count():
                await asyncio.sleep(started_s + n / REQUESTS_A_SECOND - time.perf_counter())
                tasks.append(asyncio.create_task(self._ask(session, *self._views[n % BOARDS])))
                if self._stopping:
                    break
            for task in tasks:
                task.cancel()

    async def _listen(self, session: aiohttp.ClientSession, view: str, query: str) -> None:
        while True:
            with suppress(aiohttp.ClientError):
                async with session.get(f"{self._url}/events?views={view},incidents&{query}") as reply:
                    self.connected += 1
                    async for _ in reply.content.iter_any():
                        pass
            await asyncio.sleep(0.2)

    async def _ask(self, session: aiohttp.ClientSession, view: str, query: str) -> None:
        asked_s, status = time.perf_counter(), 0
        with suppress(aiohttp.ClientError):
            async with session.get(f"{self._url}/{view}?{query}") as reply:
                await reply.read()
                status = reply.status
        self.replies.append((asked_s, time.perf_counter() - asked_s, status))


def move_the_board(cores: list[int]) -> None:
    while not (found := [one for one in psutil.Process().children(recursive=True) if _serves_the_board(one)]):
        time.sleep(0.1)
    for thread in found[0].threads():
        os.sched_setaffinity(thread.id, cores)


def _serves_the_board(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "streams.service.web_server" in process.cmdline()
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--apart", action="store_true")
    options = parser.parse_args()
    core, others = spare_a_core(), list(os.sched_getaffinity(0))

    job, city = tap_job(options.events), City(STATIONS, seed=7)
    speeds, latencies_s = {False: list[float](), True: list[float]()}, list[float]()
    with tempfile.TemporaryDirectory() as name, LocalKafka(Path(name) / "kafka") as broker:
        folder, kafka = Path(name), Kafka(brokers=broker.address)
        write_network(city, TRIPS, folder / "network")
        load(Settings(kafka=kafka), job)
        for run in range(2 * options.runs):
            settings = Settings(prefix=f"run{run}", kafka=kafka, state_dir=folder / f"run{run}")
            port, watched = free_port(), run % 2 == 1
            os.environ |= {
                "RAILPULSE_WEB__PORT": str(port),
                "RAILPULSE_NETWORK__FILES": str(folder / "network"),
            }
            boards = Boards(port, city.stations)
            with connect(settings, "own") as store, boards.watching() if watched else nullcontext():
                if options.apart:
                    threading.Thread(target=move_the_board, args=[others], daemon=True).start()
                figures = measure(settings, store, job, core)
            timed = [one for one in boards.replies if figures["started_s"] <= one[0] <= figures["ended_s"]]
            speeds[watched].append(figures["per_second"])
            latencies_s += [seconds for _, seconds, _ in timed]
            statuses = dict(Counter(status for *_, status in timed))
            print(
                f"{boards.connected} boards: {figures['per_second']:,.0f} taps a second, statuses {statuses}",
                flush=True,
            )
    alone, watched_speed = (statistics.median(speeds[one]) for one in (False, True))
    median, p99, worst = np.quantile(latencies_s, [0.5, 0.99, 1]) * 1000
    print(
        f"Ingest: {alone:,.0f} a second alone, and {1 - watched_speed / alone:.1%} slower with the boards (medians)"
    )
    print(
        f"API, {len(latencies_s):,} requests: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms"
    )


if __name__ == "__main__":
    main()
