"""Real workers, each pinned to a core with all its processes, and what they achieve."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.jobs import Job
from streams.adapters.redis.positions import position_key, read_position
from streams.adapters.redis.queues import Outbox
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings


def spare_a_core() -> int:
    """Returns it. This process, and the servers that it starts, keep to the others."""
    *others, core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [core])
    return core


@contextmanager
def running(
    settings: Settings, store: RedisStore, core: int, more: Mapping[str, str]
) -> Iterator[psutil.Popen]:
    environment = {"RAILPULSE_PREFIX": settings.prefix, "RAILPULSE_HASH_KEY": "only for this benchmark"}
    program = str(Path(sys.executable).with_name("railpulse"))
    with psutil.Popen(
        [
            "taskset",
            "-c",
            str(core),
            program,
            "run",
            "--broker",
            str(settings.kafka.brokers),
            "--redis",
            store.url,
        ],
        env={**os.environ, **environment, **more},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as worker:
        try:
            yield worker
        finally:
            if worker.poll() is None:
                worker.terminate()


def wait_until(is_so: Callable[[], object], *workers: psutil.Popen) -> None:
    while not is_so():
        if any(worker.poll() is not None for worker in workers):
            raise SystemExit("A worker has exited; run it by hand to see why")
        time.sleep(0.02)


def status(store: RedisStore, job: Job, field: str) -> int:
    return int(store.get_field(f"{job.stream}:status", field) or 0)


def committed(store: RedisStore, settings: Settings, stream: str) -> list[dict[str, int]]:
    """For each shard, how far it has counted each source partition."""
    stored = store.get_many([position_key(stream, shard) for shard in range(settings.shards)])
    return [read_position(one).sources for one in stored]


def check_count(store: RedisStore, job: Job) -> None:
    if (counted := status(store, job, "counted")) != job.counted:
        raise SystemExit(f"Counted {counted:,}, but an independent count gives {job.counted:,}")


def measure(settings: Settings, store: RedisStore, job: Job, *cores: int) -> dict[str, float]:
    """From the leader's first commit to the one that accounts for the last event, with a worker on each core."""

    def records_counted() -> int:
        return max(sum(sources.values()) for sources in committed(store, settings, job.stream))

    with ExitStack() as stack:
        workers = [stack.enter_context(running(settings, store, core, job.environment)) for core in cores]
        wait_until(lambda: status(store, job, "read"), *workers)
        head_start, before = records_counted(), clocks_s(store, workers)
        wait_until(lambda: status(store, job, "read") >= len(job.events), *workers)
        all_read = clocks_s(store, workers)
        wait_until(lambda: status(store, job, "quiet") and not Outbox(store, job.stream), *workers)
        at_rest = clocks_s(store, workers)
        # Some output waits for the feed to fall silent. That work is charged, though not the wait for it.
        seconds = all_read[0] - before[0] + (at_rest - all_read)[1:3].sum()
        agents_s, leader_s, redis_s = (at_rest - before)[1:]
        agents_mb = max(map(_peak_mb, workers))
        leader_mb = max(_peak_mb(child) for worker in workers for child in worker.children())
    check_count(store, job)
    if not (timed := len(job.events) * (1 - head_start / records_counted())):
        raise SystemExit("railpulse was done before its clock started. Give it more --events.")
    return {
        "per_second": timed / seconds,
        "agents_cpu_ns": agents_s / timed * 1e9,
        "leader_cpu_ns": leader_s / timed * 1e9,
        "redis_cpu_ns": redis_s / timed * 1e9,
        "agents_mb": agents_mb,
        "leader_mb": leader_mb,
        "redis_mb": store.redis.info("memory")["used_memory_peak"] / 1e6,
        "started_s": before[0],
        "ended_s": all_read[0],
    }


def clocks_s(store: RedisStore, workers: Sequence[psutil.Process]) -> np.ndarray:
    """Wall time, then the processor time of the agents, of the leader with the board, and of Redis."""
    redis, children = store.redis.info("cpu"), [child for worker in workers for child in worker.children()]
    return np.array(
        [
            time.perf_counter(),
            *(sum(sum(one.cpu_times()[:2]) for one in processes) for processes in (workers, children)),
            sum(redis[f"used_cpu_{mode}{whose}"] for mode in ("sys", "user") for whose in ("", "_children")),
        ]
    )


def _peak_mb(process: psutil.Process) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) * 1024 / 1e6
