"""The trains to run in each period of a cut, beside those of a baseline timetable."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from models.periods.headways import Limits, LineDay
from streams.core.config.periods import Headways
from streams.core.local_time import DAY_MINUTES
from streams.domain.outputs.records.periods import Period
from streams.metro.periods.clock import TimetableClock
from streams.metro.periods.cutting import Cut

HEADWAY_HELD = 0.05  # a headway in force stays while the new one is within this share of it


@dataclass(frozen=True)
class LineService:
    """What one line runs under its plan and under the baseline, by minute of the day; NaN out of its hours."""

    line: LineDay | None
    planned_s: np.ndarray
    baseline_s: np.ndarray
    entries: np.ndarray

    def trains(self, headway_s: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.line.trains(headway_s)) if self.line else np.zeros(len(headway_s))


def limits_of(rule: Headways) -> Limits:
    return Limits(rule.min_s, rule.max_s, rule.step_s)


class HeadwayPlanner:
    """Chooses the headway of each period, and works out its trains, load and wait.

    `lines` are those that run to this cut: one, all of the network's, or none if they are not known.
    """

    def __init__(self, cut: Cut, lines: Sequence[LineDay], rule: Headways, clock: TimetableClock) -> None:
        self._cut, self._lines, self._rule, self._clock = cut, lines, rule, clock
        self._spans = list(pairwise(cut.steps[0].tolist()))
        self.knows_loads = bool(lines) and all(line.capacity for line in lines)
        self.has_timetable = bool(lines) and all(np.isfinite(line.timetable_s).any() for line in lines)

    def headways_s(self, busiest_rate: float, in_force: Sequence[Period] = ()) -> list[int]:
        """`busiest_rate` is that of the top level on the busiest type of day."""
        levels, limits = self._cut.partition.levels, limits_of(self._rule)
        is_alike = [period.level - 1 for period in in_force] == list(levels)
        headways_s = []
        for n, (span, level) in enumerate(zip(self._spans, levels, strict=True)):
            if self.knows_loads:
                new_s = limits.headway_s((self._peak(*span)[2] or 0) / self._rule.target_load_factor)
            else:
                new_s = limits.relative_headway_s(self._cut.level_rates[level], busiest_rate)
            old_s = in_force[n].headway_s if is_alike else new_s
            headways_s.append(old_s if abs(new_s - old_s) <= HEADWAY_HELD * old_s else new_s)
        return headways_s

    def services(self, headways_s: list[int]) -> list[LineService]:
        """Each of its lines, if it ran at these headways."""
        edges = self._cut.steps[0]

        def by_minute(values: np.ndarray) -> np.ndarray:
            return np.pad(values.astype(float), (edges[0], DAY_MINUTES - edges[-1]), constant_values=np.nan)

        planned_s, entries = (np.repeat(one, np.diff(edges)) for one in (headways_s, self._cut.period_rates))
        fixed_s = np.full(len(planned_s), self._rule.fixed_s or min(headways_s))
        lines: Sequence[LineDay | None] = self._lines or [None]
        baselines_s = [
            line.timetabled_s(edges[0], edges[-1]) if line and self.has_timetable else fixed_s
            for line in lines
        ]
        return [
            LineService(line, *map(by_minute, (planned_s, baseline_s, entries)))
            for line, baseline_s in zip(lines, baselines_s, strict=True)
        ]

    def periods(self, headways_s: list[int], services: Sequence[LineService]) -> list[Period]:
        """Their trains, train-hours and waits are those of the `services` together."""
        return [self._period(n, headway_s, services) for n, headway_s in enumerate(headways_s)]

    def _period(self, n: int, headway_s: int, services: Sequence[LineService]) -> Period:
        start, end = self._spans[n]
        # A line may run earlier or later than the network, whose first and last periods then take it in.
        span = slice(start if n else 0, end if n < len(self._spans) - 1 else DAY_MINUTES)
        planned_s, baseline_s, entries = (
            np.array([getattr(one, name)[span] for one in services])
            for name in ("planned_s", "baseline_s", "entries")
        )
        running = np.isfinite(planned_s)
        if not running.any():
            return self._period(n, headway_s, self.services([headway_s] * len(self._spans)))

        def mean_wait_s(headways_s: np.ndarray) -> float:
            return round(float(np.average(headways_s[running], weights=entries[running] + 1e-9)) / 2, 1)

        period = Period(
            start=self._clock.text(start),
            end=self._clock.text(end),
            level=self._cut.partition.levels[n] + 1,
            headway_s=headway_s,
            entries_per_hour=round(60 * self._cut.period_rates[n]),
            wait_s=mean_wait_s(planned_s),
            baseline_headway_s=round(min(1 / np.nanmean(1 / one) for one in baseline_s[running.any(1)])),
            baseline_wait_s=mean_wait_s(baseline_s),
        )
        if self._lines:
            period.peak_section, flow, trainloads = self._peak(start, end)
            planned, baseline = (
                sum(map(LineService.trains, services, one)) for one in (planned_s, baseline_s)
            )
            period.section_flow, period.trains = round(flow), int(np.max(planned))
            period.train_hours = round(float(np.sum(planned)) / 60, 1)
            period.baseline_train_hours = round(float(np.sum(baseline)) / 60, 1)
            if trainloads is not None:
                period.load_factor = round(trainloads * headway_s / 3600, 2)
                loads = [one.line.highest_load(one.baseline_s, span) for one in services if one.line]
                period.baseline_load_factor = round(max(loads), 2)
        return period

    def _peak(self, start: int, end: int) -> tuple[str, float, float | None]:
        """The fullest section, with its people and its trainloads an hour. The busiest, lacking capacities."""
        peaks = [(*line.peak(start, end), line.capacity or 1) for line in self._lines]
        section, flow, capacity = max(peaks, key=lambda peak: peak[1] / (peak[2] if self.knows_loads else 1))
        return section, flow, flow / capacity if self.knows_loads else None
