"""Time each command that trains, alone and then beside two busy processes, and print a Markdown table.

Everything is held to two cores, so that a larger machine is as crowded. The inputs are simulated, at the small size
of `benchmarks.corners` unless `--scale` says otherwise. Limits on threads are taken out of the environment, so the
commands run as they do for a user. `--threads 2` shows what thread pools cost. A fair share of the two cores makes
a command 1.5 to 2 times as slow. The exit status is 1 if any is over 3 times as slow.
"""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.corners.commands import COMMANDS
from benchmarks.corners.costs import RAILPULSE, Cost
from benchmarks.corners.inputs import Inputs
from streams.cli.libraries import THREAD_LIMITS
from streams.offline.warm_up import warm_up

MAX_RATIO, GIVE_UP_RATIO = 3, 10
ON_FILES = (
    "backtest daily",
    "backtest flow",
    "backtest od",
    "forecast, counts",
    "forecast, daily",
    "hot",
    "clusters",
    "modes fit",
)
TRAINING = {name: COMMANDS[name] for name in ON_FILES} | {"models refit": "models refit"}
HISTORY = "history import counts.csv daily.csv queries.csv"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corners.contention", description=__doc__)
    parser.add_argument("names", nargs="*", help="Only the rows that begin so, such as backtest.")
    parser.add_argument("--scale", type=float, default=0.1, help="1 is the usual size.")
    parser.add_argument("--threads", help="Sets OMP_NUM_THREADS for the commands.")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in THREAD_LIMITS:
        os.environ.pop(name, None)
    os.environ |= {"OMP_NUM_THREADS": options.threads} if options.threads else {}

    print(
        "| | Alone | Its CPU time | Beside two busy processes | Its CPU time | Ratio |\n" + "| --- " * 6 + "|"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
        inputs = Inputs(Path(scratch, "inputs"), options.scale)
        for name, command in TRAINING.items():
            if name.startswith(tuple(options.names or [""])):
                alone, crowded = _costs(command, inputs)
                ratios.append(crowded.wall_s / alone.wall_s)
                times = (f"{s:.1f} s" for cost in (alone, crowded) for s in (cost.wall_s, cost.cpu_s))
                print(f"| {name} | {' | '.join(times)} | {ratios[-1]:.2f} |", flush=True)
    sys.exit(any(ratio > MAX_RATIO for ratio in ratios))


def _costs(command: str, inputs: Inputs) -> tuple[Cost, Cost]:
    """Each run has a state of its own, or the second refit would start from the first one's models."""
    words, states = inputs.make(command), [tempfile.mkdtemp(dir=inputs.folder) for _ in range(2)]
    if words.startswith("models"):
        for state in states:
            _cost(inputs.make(HISTORY), inputs.folder, state)
    alone = _cost(words, inputs.folder, states[0])
    with _busy_process(), _busy_process():
        return alone, _cost(words, inputs.folder, states[1], GIVE_UP_RATIO * alone.wall_s)


def _cost(words: str, folder: Path, state: str, within_s: float | None = None) -> Cost:
    """The wall time of a command that does not end in time is infinite."""
    command, environment = [RAILPULSE, *shlex.split(words)], os.environ | {"RAILPULSE_STATE_DIR": state}
    before, started_s = os.times(), time.perf_counter()
    try:
        subprocess.run(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, timeout=within_s, check=True
        )
        wall_s = time.perf_counter() - started_s
    except subprocess.TimeoutExpired:
        wall_s = math.inf
    after = os.times()
    return Cost(
        after.children_user + after.children_system - before.children_user - before.children_system, wall_s
    )


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    main()
