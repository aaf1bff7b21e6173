"""How often trains should run in each period, and what that takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.flow.series import DAY_MINUTES, trailing_sum

PEAK_MINUTES = 30


@dataclass(frozen=True)
class Limits:
    """The shortest and longest headway allowed, and the step that headways are rounded to."""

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
        flow = self._flows_an_hour(start, end).max(0)
        return self.sections[int(flow.argmax())], float(flow.max())

    def timetabled_s(self, start: int, end: int) -> np.ndarray:
        """In each of those minutes. One that the timetable leaves out takes after the nearest that it has."""
        listed = np.flatnonzero(np.isfinite(self.timetable_s))
        return np.interp(np.arange(start, end), listed, self.timetable_s[listed])

    def highest_load(self, headway_s: np.ndarray, span: slice) -> float:
        """The load factor of the fullest section and half hour, given each minute's headway, or NaN for no trains."""
        running = span.start + np.flatnonzero(np.isfinite(headway_s[span]))
        if not len(running) or not self.capacity:
            return 0
        start, end = running[0], running[-1] + 1
        trains_an_hour = _moving_means(3600 / headway_s[start:end, None])
        return float((self._flows_an_hour(start, end) / trains_an_hour).max()) / self.capacity

    def trains(self, headway_s: np.ndarray) -> np.ndarray:
        """How many are in service at once."""
        return np.ceil(self.round_trip_s / headway_s - 1e-9)

    def _flows_an_hour(self, start: int, end: int) -> np.ndarray:
        interval = DAY_MINUTES // len(self.flows)
        return _moving_means(self.flows[np.arange(start, end) // interval]) * 60 / interval


def _moving_means(by_minute: np.ndarray) -> np.ndarray:
    window = min(PEAK_MINUTES, len(by_minute))
    return trailing_sum(by_minute, window)[window - 1 :] / window
