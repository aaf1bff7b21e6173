"""What the leader spends on a minute, and a nightly refit costs, with 500 simulated stations and their network.

Eight weeks of history are drawn around one simulated day's counts. The timed hour is the evening peak, with a
crowd leaving the stadium, so alerts open and are explained. Times are processor time.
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
from streams.config import Settings
from streams.config.network import NetworkFiles
from streams.history.flow import FlowHistory
from streams.history.od import SLOT_MINUTES, OdDay, OdHistory, cells
from streams.local_time import LocalTime
from streams.outputs.records.base import Outputs, letters_by_topic
from streams.periods.learner import PERIODS
from streams.refit.learner import Learner
from streams.refit.refit import refit
from streams.simulator.city import STADIUM, City
from streams.simulator.network_tables import write_network
from streams.simulator.scenario import Scenario, Surge
from streams.spine.registry import Registry
from streams.spine.shelf import Shelf
from streams.taps.engine import TapEngine
from streams.taps.learner import FLOW, TRAINING_DAYS
from streams.taps.monitor import TapMonitor
from streams.taps.places import MOST_PLACES, place_name

OD_DAYS = 21
FIRST_SLOT, WARM_UP_MINUTES, TIMED_MINUTES = 15 * 60 - 3, 3, 60  # timed from 18:00
CROWD = Surge(STADIUM, DAY, clock(18, 10), 15_000)


def main(folder: Path) -> None:
    city, shelf, registry = City(STATIONS), Shelf(), Registry(MOST_PLACES)
    write_network(city, TRIPS, folder)
    settings = Settings(network=NetworkFiles(files=[folder]))
    first_minute = int(LocalTime(settings.time).minutes_of(DAY)[0])
    registry.numbers(list(map(place_name, city.stations, city.line_of)))
    write_history(shelf, settings, city.stations, Day.clean(Scenario(settings, city, TRIPS, 1), DAY), DAY)
    refits: dict[str, Learner] = {"first flow": FLOW, "warm-started flow": FLOW, "periods": PERIODS}
    for name, learner in refits.items():
        print(f"A {name} refit, with its judging: {_seconds(partial(refit, learner, settings, shelf)):.0f} s")

    taps = Day.clean(Scenario(settings, city, TRIPS, surges=[CROWD]), DAY).taps
    engine, monitor = TapEngine(settings, 0, shelf, registry), TapMonitor(settings, shelf, registry)
    minutes = first_minute + FIRST_SLOT + np.arange(WARM_UP_MINUTES + TIMED_MINUTES)
    blocks = np.split(taps, taps["time"].searchsorted(minutes * 60))
    ticks = [
        _seconds(partial(_tick, monitor, engine.count(block), closed))
        for closed, block in zip(minutes.tolist(), blocks, strict=False)
    ]
    print("A new leader's first ticks:", ", ".join(f"{one:.1f} s" for one in ticks[:WARM_UP_MINUTES]))
    timed = ticks[WARM_UP_MINUTES:]
    print(f"A whole tick, records encoded: median {statistics.median(timed):.2f} s, worst {max(timed):.2f} s")
    print(f"Open alerts at the end: {len(monitor.alerts.alerts)}")


def _tick(monitor: TapMonitor, changes: dict[str, bytes], closed: int) -> None:
    outputs = Outputs()
    monitor.apply([changes])
    monitor.advance(closed, closed * 60, outputs)
    monitor.publish(closed, False, closed * 60, outputs)
    letters_by_topic(outputs.records + outputs.latest)


def write_history(shelf: Shelf, settings: Settings, stations: list[str], day: Day, today: date) -> None:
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
        FlowHistory(shelf, settings.retention).write(
            today - timedelta(back), stations, counts.astype(np.float32)
        )
        if back <= OD_DAYS:
            drawn = rng.poisson(trips)
            od = OdDay(stations, pairs[drawn > 0], drawn[drawn > 0])
            OdHistory(shelf, settings.retention).write(today - timedelta(back), od)


def _seconds(work: Callable[[], Any]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
