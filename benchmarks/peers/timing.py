"""Runs a peer in a process of its own on one core, and times it between its two marks."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psutil

from benchmarks.peers.protocol import DONE, OUTPUTS, WARM, Task

ROOT = Path(__file__).parents[2]
GIVE_UP_AFTER_S = 1200


def time_peer(python: Path, name: str, task: Task, core: int) -> dict[str, float]:
    """A peer that marks each partition's warm-up apart is timed from the mean of its marks."""
    for output in OUTPUTS:
        task.path(output).mkdir(parents=True)
    log = task.path("errors.log")
    command = [str(python), "-m", f"benchmarks.peers.on_{name}", json.dumps(asdict(task))]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            ["taskset", "-c", str(core), *command],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,  # so that Flink's JVM ends with it
        ) as peer,
    ):
        watchdog = threading.Timer(GIVE_UP_AFTER_S, _end, [peer])
        watchdog.start()
        try:
            marks = _follow(peer)
        finally:
            watchdog.cancel()
            _end(peer)
    if marks is None:
        raise SystemExit(f"{name} did not finish. Its last words:\n{log.read_text()[-3000:]}")
    head_start, (seconds, cpu_s) = marks
    timed = task.events - head_start
    if timed < task.events / 4:
        raise SystemExit(f"{name} was nearly done before its clock started. Give it more --events.")
    return {"per_second": timed / seconds, "cpu_ns": cpu_s / timed * 1e9}


def _follow(peer: subprocess.Popen[str]) -> tuple[int, np.ndarray] | None:
    """The taps that earn no credit, and the wall and processor time of the rest."""
    assert peer.stdout
    head_start, starts = 0, []
    for line in peer.stdout:
        if line.startswith(WARM):
            starts.append(_clocks_s(peer))
            head_start += int("".join(filter(str.isdigit, line)))
        elif line.strip() == DONE and starts:
            return head_start, _clocks_s(peer) - np.mean(starts, axis=0)
    return None


def _clocks_s(peer: subprocess.Popen[str]) -> np.ndarray:
    now_s, parent = time.perf_counter(), psutil.Process(peer.pid)
    return np.array([now_s, sum(sum(one.cpu_times()[:2]) for one in [parent, *parent.children(True)])])


def _end(peer: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(peer.pid, signal.SIGKILL)
