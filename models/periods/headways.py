"""How often trains should run in each period, and what that takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.forecast.series import DAY_MINUTES

PEAK_MINUTES = 30


@dataclass(frozen=True)
class Limits:
    min_s: int
    max_s: int
    step_s: int

    def headway_s(self, trains_per_hour: float) -> int:
        """Rounded down, so that rounding never overfills a train."""
        exact_s = 3600 / max(trains_per_hour, 1e-9)
        return int(np.clip((exact_s + 1e-3) // self.step_s * self.step_s, self.min_s, self.max_s))

    def relative_headway_s(self, demand: float, busiest: float) -> int:
        """The minimum for the busiest demand, and for any other the headway that fills trains as much."""
        return self.headway_s(3600 / self.min_s * demand / busiest)


@dataclass(frozen=True)
class LineDay:
    """One line on a typical day."""

    sections: Sequence[str]
    flows: np.ndarray  # [slot, section], by the time at which people entered
    capacity: float | None  # of one train
    round_trip_s: float  # with its turnarounds
    timetable_s: np.ndarray  # the operator's headway in each minute, or NaN

    def peak(self, start: int, end: int) -> tuple[str, float]:
        """The busiest section between those minutes, and its flow an hour over its busiest half hour."""
        interval, window = DAY_MINUTES // len(self.flows), min(PEAK_MINUTES, end - start)
        by_minute = self.flows[np.arange(start, end) // interval] / interval
        total = np.pad(by_minute.cumsum(0, dtype=float), ((1, 0), (0, 0)))
        flow = (total[window:] - total[:-window]).max(0) * 60 / window
        return self.sections[int(flow.argmax())], float(flow.max())

    def trains(self, headway_s: np.ndarray | float) -> np.ndarray:
        """How many are in service at once."""
        return np.ceil(self.round_trip_s / np.asarray(headway_s) - 1e-9)
