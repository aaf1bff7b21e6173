"""What a command costs, or a stretch of a running service's work."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.corners import stopwatch

RAILPULSE = str(Path(sys.executable).with_name("railpulse"))
# Idle threads of the numeric libraries spin, which would count as work.
ENVIRONMENT = os.environ | {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_gb: float = 0


def cost_of_command(words: str, folder: Path, **environment: str) -> Cost:
    """Runs `railpulse WORDS` in that folder. What it prints is left there, in said.txt."""
    command = [sys.executable, "-S", stopwatch.__file__, "cost.txt", RAILPULSE, *shlex.split(words)]
    with (folder / "said.txt").open("w") as said:
        ended = subprocess.run(command, cwd=folder, env=ENVIRONMENT | environment, stdout=said, stderr=said)
    if ended.returncode:
        raise RuntimeError(f"railpulse {words}: {(folder / 'said.txt').read_text()}")
    return Cost(*map(float, (folder / "cost.txt").read_text().split()))


def cost_of_work(work: Callable[[], object], *beside: psutil.Process) -> Cost:
    """Of those processes and their children while `work` goes on; the memory is what they hold at its end."""
    before_s, started_s = _used(beside)[0], time.perf_counter()
    work()
    after_s, held_gb = _used(beside)
    return Cost(after_s - before_s, time.perf_counter() - started_s, held_gb)


def _used(parents: tuple[psutil.Process, ...]) -> tuple[float, float]:
    cpu_s = held_gb = 0.0
    for process in (one for parent in parents for one in (parent, *parent.children(recursive=True))):
        with suppress(psutil.NoSuchProcess):
            cpu_s += sum(process.cpu_times()[:4])
            held_gb += process.memory_info().rss / 1e9
    return cpu_s, held_gb
