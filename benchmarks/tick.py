"""What the leader spends on a minute, and a nightly refit costs, with 500 simulated stations and their network.

Eight weeks of history are drawn around one simulated day's counts. The timed hour is the evening peak, with a
crowd leaving the stadium, so alerts open and are explained. A declared event fills the trains, so the leader loads
them twice and advises. Times are processor time.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from datetime import time as clock
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.jobs import DAY, STATIONS, TRIPS
from benchmarks.tapped_days import Day
from streams.core.config import Settings, load_settings
from streams.core.local_time import LocalTime
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import SLOT_MINUTES, OdDay, OdHistory, cells
from streams.domain.outputs.records.base import encoded_by_topic
from streams.domain.refit.refit import refit
from streams.domain.refit.trainer import Trainer
from streams.domain.runner import Runner
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.metro.flow.trainer import FLOW, TRAINING_DAYS
from streams.metro.periods.trainer import PERIODS
from streams.metro.stream import TAPS
from streams.metro.taps.places import MAX_PLACES, place_name
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.service.garbage import tune_garbage_collector

OD_DAYS = 21
FIRST_SLOT, WARM_UP_MINUTES, TIMED_MINUTES = 15 * 60 - 3, 3, 60  # timed from 18:00
CROWD = Surge(STADIUM, DAY, clock(18, 10), 15_000)
EVENT = {"station": STADIUM, "start": f"{DAY}T17:50", "end": f"{DAY}T18:30", "entries": 600_000}


def main(folder: Path) -> None:
    city, state, registry = City(STATIONS), StateStore(), NameRegistry(MAX_PLACES)
    write_network(city, TRIPS, folder)
    settings = load_settings(
        None, {"network": {"files": [folder]}, "loads": {"spare_trains": 4}, "events": [EVENT]}
    )
    first_minute = int(LocalTime(settings.time).minutes_of(DAY)[0])
    registry.numbers(list(map(place_name, city.stations, city.line_of)))
    write_history(
        state, settings, city.stations, Day.clean(MetroScenario(settings, city, TRIPS, 1), DAY), DAY
    )
    refits: dict[str, Trainer] = {"first flow": FLOW, "warm-started flow": FLOW, "periods": PERIODS}
    for name, trainer in refits.items():
        print(f"A {name} refit, with its judging: {_seconds(partial(refit, trainer, settings, state)):.0f} s")

    taps = Day.clean(MetroScenario(settings, city, TRIPS, surges=[CROWD]), DAY).taps
    runner = Runner(TAPS, settings, state, registry)
    minutes = first_minute + FIRST_SLOT + np.arange(WARM_UP_MINUTES + TIMED_MINUTES)
    blocks = np.split(taps, taps["time"].searchsorted(minutes * 60))
    ticks, advice = [], []
    tune_garbage_collector()
    for closed, block in zip(minutes.tolist(), blocks, strict=False):
        changes, started_s = runner.engine.count(block), time.process_time()
        ticks.append(_seconds(partial(_close_minute, runner, changes, closed), time.thread_time))
        if (job := runner.alerts.adviser.running) and job.result():
            advice.append(time.process_time() - started_s - ticks[-1])
    print("A new leader's first ticks:", ", ".join(f"{one:.1f} s" for one in ticks[:WARM_UP_MINUTES]))
    timed = ticks[WARM_UP_MINUTES:]
    print(f"A whole tick, records encoded: median {statistics.median(timed):.2f} s, worst {max(timed):.2f} s")
    print(f"Advice, beside the tick: at worst {max(advice):.1f} s")
    print(f"Open alerts at the end: {len(runner.alerts.alerts)}")


def _close_minute(runner: Runner, changes: dict[str, bytes], closed: int) -> None:
    runner.merge([changes])
    runner.close_minutes(closed, closed * 60)
    has_more = True
    while has_more:
        outputs = runner.prepare_commit(closed, False, closed * 60)
        encoded_by_topic(outputs.records + outputs.latest)
        has_more = outputs.has_more


def write_history(state: StateStore, settings: Settings, stations: list[str], day: Day, today: date) -> None:
    """The weeks before `today`, drawn around that one day's counts."""
    first_minute = int(LocalTime(settings.time).minutes_of(day.service_day)[0])
    by_ten, rng, taps = np.zeros((144, STATIONS, 2)), np.random.default_rng(0), day.taps
    np.add.at(by_ten, ((taps["time"] // 60 - first_minute) // 10, taps["place"], taps["direction"]), 1)
    _, origin, destination, entry_s, _ = day.truth
    pairs, trips = np.unique(
        cells((entry_s // 60 - first_minute) // SLOT_MINUTES, origin, destination), return_counts=True
    )
    for back in range(1, TRAINING_DAYS + 1):
        counts = rng.poisson(by_ten.repeat(10, 0) / 10 * rng.normal(1, 0.03))
        FlowHistory(state, settings.retention).write(
            today - timedelta(back), stations, counts.astype(np.float32)
        )
        if back <= OD_DAYS:
            drawn = rng.poisson(trips)
            od = OdDay(stations, pairs[drawn > 0], drawn[drawn > 0])
            OdHistory(state, settings.retention).write(today - timedelta(back), od)


def _seconds(work: Callable[[], Any], timer: Callable[[], float] = time.process_time) -> float:
    started_s = timer()
    work()
    return timer() - started_s


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
