"""Stations that have opened, closed, or become lastingly busier or quieter: level shifts in their daily entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.flow.series import zero_filled

MIN_DAYS, MIN_FACTOR, DEVIATIONS = 3, 1.2, 2.5  # the newest days must all be this far from the earlier ones
OPENING_FACTOR = 10  # a station that grows by more has opened, and one day shows it
FLOOR_SHARE, FLOOR_ENTRIES = 0.05, 20  # added before taking logarithms, so that a trickle is like nothing
MIN_HEARD = 0.1


@dataclass(frozen=True)
class Shifts:
    """Each station's newest level shift, over days of all types in order of date."""

    kinds: np.ndarray  # [day]: its type
    since: np.ndarray  # [station]: the first day at its present level; 0 if it has had no other
    totals: np.ndarray  # [day, station]: entries, with gaps made good

    @classmethod
    def of(cls, days: Sequence[np.ndarray], kinds: Sequence[str]) -> Self:
        """Each day is [slot, station] entries, NaN where missing."""
        curve = sum((np.nansum(day, 1) for day in days), np.zeros(len(days[0]))) + 1e-9
        heard = np.array([curve @ np.isfinite(day) / curve.sum() for day in days])
        totals = np.array([np.nansum(day, 0, dtype=float) for day in days]) / np.maximum(heard, MIN_HEARD)
        levels = np.log(totals + FLOOR_SHARE * totals.max(0) + FLOOR_ENTRIES)
        is_kind = np.array(kinds)[:, None] == np.unique(kinds)
        pairs = np.vstack([np.column_stack([like[:-1], like[1:]]) for like in map(np.flatnonzero, is_kind.T)])
        # The median change from one like day to the next is about one standard deviation, whatever the shifts.
        noise = np.median(np.abs(np.diff(levels[pairs], axis=1)), (0, 1)) if len(pairs) > 1 else 0 * levels[0]
        margins = np.maximum(DEVIATIONS * noise, np.log(MIN_FACTOR))
        since = [_newest_shift(own, is_kind, margin) for own, margin in zip(levels.T, margins, strict=True)]
        return cls(np.array(kinds), np.array(since), totals)

    def at_present_levels(self, days: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The `[slot, station, measure]` days, with what a station counted before its shift taken as missing.

        Where a type of day has not come round since, its counts are estimated instead.
        """
        days = [day.copy() if n < self.since.max() else day for n, day in enumerate(days)]
        for station in np.flatnonzero(self.since).tolist():
            since, factor = self.since[station], self.factor(station)
            for day, kind in zip(days[:since], self.kinds, strict=False):
                if kind in self.kinds[since:]:
                    day[:, station] = np.nan
                elif factor < OPENING_FACTOR:
                    day[:, station] *= factor
                else:  # it has no shape of its own yet, so it keeps its share of the older stations' people
                    older = self.since < since
                    share = self.totals[since:, station].sum() / max(self.totals[since:, older].sum(), 1)
                    day[:, station] = share * zero_filled(day[:, older]).sum(1)
        return days

    def factor(self, station: int) -> float:
        """Its entries since the shift, over those on like days before."""
        since, totals = self.since[station], self.totals[:, station]
        compared = [day for day in range(since, len(totals)) if self.kinds[day] in self.kinds[:since]]
        before = [totals[:since][self.kinds[:since] == self.kinds[day]].mean() for day in compared]
        return float(totals[compared].sum() / max(sum(before), 1))


def _newest_shift(levels: np.ndarray, is_kind: np.ndarray, margin: float) -> int:
    """Binary segmentation: the step that fits best beside a mean for each type of day, then again after it."""
    steps, weights = _steps(levels, is_kind)
    # A type of day that lies wholly on one side leaves a tie, which the fit without types settles.
    plain_steps, plain_weights = _steps(levels, np.ones((len(levels), 1), bool))
    first = int((steps**2 * weights + 1e-6 * plain_steps**2 * plain_weights).argmax())
    if not weights[first]:
        return 0
    if later := _newest_shift(levels[first:], is_kind[first:], margin):
        return first + later
    earlier = is_kind[:first].sum(0)
    changes = levels - is_kind @ (levels[:first] @ is_kind[:first] / np.maximum(earlier, 1))
    changes = np.sign(steps[first]) * changes[first:][is_kind[first:] @ earlier > 0]
    is_lasting = min(first, len(changes)) >= MIN_DAYS or steps[first] > np.log(OPENING_FACTOR)
    return first if is_lasting and min(np.median(changes), *changes[-MIN_DAYS:]) > margin else 0


def _steps(levels: np.ndarray, is_kind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each day, the least-squares size of a step on it, and how much the days say about that step."""
    days, days_from = is_kind.sum(0), is_kind[::-1].cumsum(0)[::-1]
    residuals = levels - is_kind @ (levels @ is_kind / np.maximum(days, 1))
    weights = (days_from * (days - days_from) / np.maximum(days, 1)).sum(1)
    return residuals[::-1].cumsum()[::-1] / np.where(weights > 0, weights, np.inf), weights
