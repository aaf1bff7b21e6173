"""railpulse beside other stream engines: one job, one Kafka topic, one core. See docs/how-it-works/peers.md."""

import argparse
import json
import shutil
import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.jobs import PARTITIONS, Job, load, tap_job
from benchmarks.peers.check import by_slot, published_cells, true_counts, written_cells, wrong_shares
from benchmarks.peers.environments import PEERS, python_of
from benchmarks.peers.protocol import OUTPUTS, Task
from benchmarks.peers.timing import time_peer
from benchmarks.workers import measure, spare_a_core
from infra.local_kafka import LocalKafka
from streams.adapters.redis.connect import connect
from streams.core.config import Settings
from streams.core.config.service import Kafka

OURS = "railpulse"
ENGINES = [*PEERS, OURS]
MIN_EVENTS = 10_000

Run = dict[str, float]


@dataclass(frozen=True)
class Bench:
    kafka: Kafka
    folder: Path
    core: int
    runs: int

    def ours(self, job: Job) -> list[Run]:
        truth, runs = by_slot(true_counts(job.events)), []
        for number in range(self.runs):
            settings = Settings(
                prefix=f"run{number}", kafka=self.kafka, state_dir=self.folder / f"run{number}"
            )
            with connect(settings, "own") as store:
                run = measure(settings, store, job, self.core)
            with_redis = 1 / (1 / run["per_second"] + run["redis_cpu_ns"] / 1e9)
            wrong = wrong_shares(published_cells(settings), truth)
            runs.append(_checked(OURS, run | {"per_second": with_redis}, wrong, 0))
        return runs

    def peer(self, name: str, job: Job, events: int) -> list[Run]:
        truth, runs = true_counts(job.events[:events]), []
        warm_up = int(events * PEERS[name].warm_up)
        for number in range(self.runs):
            folder = self.folder / f"{name}{number}"
            task = Task(
                str(self.kafka.brokers), job.topic, PARTITIONS, events, warm_up, folder.name, str(folder)
            )
            run = time_peer(python_of(name), name, task, self.core)
            runs.append(
                _checked(name, run, wrong_shares(written_cells(folder), truth), PEERS[name].most_wrong)
            )
            shutil.rmtree(folder)
        return runs


def _checked(name: str, run: Run, wrong: dict[str, float], most_wrong: float) -> Run:
    for output, share in wrong.items():
        if share > most_wrong:
            raise SystemExit(f"{name} got {share:.3%} of the cells of {output} wrong.")
    costs = ", ".join(f"{key} {value:,.0f}" for key, value in run.items() if key.endswith("cpu_ns"))
    print(f"{name}: {run['per_second']:,.0f} a second; for each tap, {costs}", flush=True)
    return run | wrong


def events_for(name: str, events: int) -> int:
    """The same number from each partition, so that the next load carries on in turn."""
    share = PEERS[name].share if name in PEERS else 1
    return min(events, max(MIN_EVENTS, int(events * share))) // PARTITIONS * PARTITIONS


def table(results: dict[str, list[Run]], sizes: dict[str, int], medians: dict[str, int]) -> str:
    rows = [
        "| Engine | Taps read | Taps a second | Slowest and fastest run | Wrong cells: stations, trips |",
        "|---|---|---|---|---|",
    ]
    for name in sorted(medians, key=lambda name: -medians[name]):
        speeds = [run["per_second"] for run in results[name]]
        wrong = ", ".join(f"{max(run[output] for run in results[name]):.3%}" for output in OUTPUTS)
        spread = f"{min(speeds):,.0f} to {max(speeds):,.0f}"
        rows.append(f"| {name} | {sizes[name]:,} | {medians[name]:,} | {spread} | {wrong} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument(
        "engines", nargs="*", default=ENGINES, help=f"any of {', '.join(ENGINES)}; all by default"
    )
    parser.add_argument("--events", type=int, default=8_000_000, help="in the topic; slow peers read a part")
    parser.add_argument("--runs", type=int, default=3, help="of each engine")
    options = parser.parse_args()
    if unknown := set(options.engines) - set(ENGINES):
        parser.error(f"no engine is called {min(unknown)}; choose from {', '.join(ENGINES)}")
    if options.runs < 1 or options.events < MIN_EVENTS:
        parser.error(f"give at least 1 run and {MIN_EVENTS} events")
    for name in PEERS.keys() & options.engines:
        python_of(name)
    core = spare_a_core()

    job = tap_job(options.events // PARTITIONS * PARTITIONS)
    sizes = {name: events_for(name, len(job.events)) for name in ENGINES if name in options.engines}
    results, loaded = {}, 0
    with tempfile.TemporaryDirectory() as folder, LocalKafka(Path(folder, "kafka")) as broker:
        bench = Bench(Kafka(brokers=broker.address), Path(folder), core, options.runs)
        # Not every engine can stop at an offset, so the topic grows, and each reads it to its end.
        for name, events in sorted(sizes.items(), key=lambda size: size[1]):
            load(Settings(kafka=bench.kafka), replace(job, events=job.events[loaded:events]))
            loaded = events
            results[name] = bench.ours(job) if name == OURS else bench.peer(name, job, events)

    medians = {name: round(statistics.median(run["per_second"] for run in results[name])) for name in results}
    Path(".bench").mkdir(exist_ok=True)
    Path(".bench/peers.json").write_text(json.dumps(medians, indent=2) + "\n")
    print(f"\nSimulated taps, one core, medians of {options.runs}. Ours counts Redis's processor time too.\n")
    print(table(results, sizes, medians))
    if "flink" in results:
        print("\nFlink orders a card's taps by arrival and drops late ones, which is less than the job asks.")


if __name__ == "__main__":
    main()
