"""Time every command, route and refit on simulated inputs, and print a Markdown table.

The inputs come from a seed that no model was tuned on; inputs.py gives the usual sizes. Small is a tenth of usual,
and large is ten times usual. Each figure is one run's CPU time, of the command and its children, with start-up
and without Redis's own time. The numeric libraries get one thread, and numba's cache is filled first.
A route's figure is the median of three first replies, and that of its slowest path.
Only `rejects retry` has a broker: `run` and `send` pass their records through files.
"""

import argparse
import json
import sys
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks.corners.commands import command_costs
from benchmarks.corners.costs import Cost
from benchmarks.corners.inputs import Inputs
from benchmarks.corners.service import service_costs
from streams.offline.warm_up import warm_up

SCALES = {"small": 0.1, "usual": 1, "large": 10}
HEADER = ("", "Small", "Usual", "Large", "Growth for 10× the input", "Wall time", "Peak memory")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corners", description=__doc__)
    parser.add_argument("names", nargs="*", help="Only the rows that begin so, such as replay or /api.")
    parser.add_argument("--sizes", nargs="*", choices=SCALES, default=list(SCALES))
    parser.add_argument("--keep", type=Path, help="A folder that keeps inputs, reports and earlier figures.")
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return name.startswith(tuple(options.names or [""]))

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        kept = folder / "costs.json"
        costs = json.loads(kept.read_text()) if kept.exists() else {}
        warm_up(Path(scratch))
        for size in options.sizes:
            inputs = Inputs(folder / size, SCALES[size])
            for name, cost in chain(command_costs(inputs, wanted), service_costs(inputs, wanted)):
                print(f"{name} ({size}): {_seconds(cost.cpu_s)}", file=sys.stderr)
                costs.setdefault(name, {})[size] = cost
                kept.write_text(json.dumps(costs))
    rows = [
        _row(name, {size: Cost(*cost) for size, cost in by_size.items()}) for name, by_size in costs.items()
    ]
    for cells in (HEADER, ["---"] * len(HEADER), *rows):
        print(f"| {' | '.join(cells)} |")


def _row(name: str, costs: dict[str, Cost]) -> list[str]:
    """Wall time and memory are those of the largest size."""
    command, comma, remark = name.partition(",")
    largest = costs[max(costs, key=SCALES.__getitem__)]
    return [
        f"`{command}`{comma}{remark}",
        *(_seconds(costs[size].cpu_s) if size in costs else "" for size in SCALES),
        f"{costs['large'].cpu_s / costs['usual'].cpu_s:.1f}×" if {"usual", "large"} <= costs.keys() else "",
        _seconds(largest.wall_s),
        f"{largest.peak_gb:.2f} GB" if largest.peak_gb else "",
    ]


def _seconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.5 else f"{seconds:.1f} s"


if __name__ == "__main__":
    main()
