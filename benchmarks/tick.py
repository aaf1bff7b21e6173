"""What the leader spends on a minute, and a nightly refit costs, with 500 simulated stations.

Eight weeks of history are drawn around one simulated day's 10-minute counts. Times are processor time.
"""

import statistics
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np

from streams.config import Settings
from streams.history.flow import FlowHistory
from streams.local_time import LocalTime
from streams.outputs.records.base import Outputs, letters_by_topic
from streams.refit.refit import refit
from streams.simulator.city import City
from streams.simulator.scenario import Scenario
from streams.spine.index import mixed
from streams.spine.registry import Registry
from streams.spine.shelf import Shelf
from streams.taps.decoder import TapDecoder
from streams.taps.engine import TapEngine
from streams.taps.learner import FLOW, TRAINING_DAYS
from streams.taps.monitor import NEAR_STEPS, TapMonitor
from streams.taps.places import MOST_PLACES, place_name

DAY, STATIONS, TRIPS = date(2025, 3, 12), 500, 12_500_000
FIRST_TIMED_SLOT, TIMED_MINUTES = 15 * 60, 30  # from 18:00


def main() -> None:
    settings, shelf, registry = Settings(), Shelf(), Registry(MOST_PLACES)
    first_minute = int(LocalTime(settings.time).minutes_of(DAY)[0])
    trips = Scenario(settings, City(STATIONS), TRIPS).trips(DAY)
    registry.numbers(list(map(place_name, trips.stations, trips.lines)))
    taps = _taps(trips.columns)
    _write_history(FlowHistory(shelf, settings.retention), trips.stations, taps, first_minute)
    for name in ("first", "warm-started"):
        print(f"A {name} refit, with its judging: {_seconds(partial(refit, FLOW, settings, shelf)):.0f} s")

    engine, monitor = TapEngine(settings, 0, shelf, registry), TapMonitor(settings, shelf, registry)
    timed = range(first_minute + FIRST_TIMED_SLOT, first_minute + FIRST_TIMED_SLOT + TIMED_MINUTES + 1)
    ticks, forecasts = [], []
    for closed, block in zip(
        timed, np.split(taps, taps["time"].searchsorted(np.array(timed) * 60)), strict=False
    ):
        ticks.append(_seconds(partial(_tick, monitor, engine.count(block), closed)))
        forecasts.append(_seconds(partial(monitor.forecast, NEAR_STEPS)))
    print(f"A minute's forecasts: median {statistics.median(forecasts[1:]) * 1000:.0f} ms")
    print(
        f"A whole tick, records encoded: median {statistics.median(ticks[1:]):.2f} s, worst {max(ticks[1:]):.2f} s"
    )


def _tick(monitor: TapMonitor, changes: dict[str, bytes], closed: int) -> None:
    outputs = Outputs()
    monitor.apply([changes])
    monitor.advance(closed, closed * 60, outputs)
    monitor.publish(closed, False, closed * 60, outputs)
    letters_by_topic(outputs.records + outputs.latest)


def _taps(columns: np.ndarray) -> np.ndarray:
    card, origin, destination, entry_s, exit_s = columns
    taps = np.zeros(2 * len(card), TapDecoder.dtype)
    taps["key"], taps["direction"] = np.tile(mixed(card), 2), np.repeat([0, 1], len(card))
    taps["place"], taps["time"] = np.concatenate([origin, destination]), np.concatenate([entry_s, exit_s])
    return taps.take(taps["time"].argsort())


def _write_history(history: FlowHistory, stations: list[str], taps: np.ndarray, first_minute: int) -> None:
    by_ten, rng = np.zeros((144, STATIONS, 2)), np.random.default_rng(0)
    np.add.at(by_ten, ((taps["time"] // 60 - first_minute) // 10, taps["place"], taps["direction"]), 1)
    for back in range(1, TRAINING_DAYS + 1):
        counts = rng.poisson(by_ten.repeat(10, 0) / 10 * rng.normal(1, 0.03))
        history.write(DAY - timedelta(back), stations, counts.astype(np.float32))


def _seconds(work: Callable[[], Any]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s


if __name__ == "__main__":
    main()
