"""The day so far beside its baseline, summed over any window."""

from functools import cached_property

import numpy as np

from models.anomalies.baseline import Baseline
from models.anomalies.spread import FEW_PEOPLE
from models.anomalies.window import Window, by_series
from models.feed import MAX_DELAY
from models.flow.series import MEASURES, Floats, Ints, RunningTotal, by_station, zero_filled

LOOK_BACK_MINUTES = 120 + MAX_DELAY
EARLIER_MINUTES, EARLIER_PRIOR = 90, 30
NOISE_STEPS = 12
SQUARED_NORMAL_MEDIAN = 0.455


class Expectation:
    """A day's usual counts plus its declared crowds, summed over any window. It `is_blank` if it has neither."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self.by_slot = zero_filled(baseline.usual) + baseline.plan.extra
        self._totals = [
            RunningTotal(values)
            for values in (self.by_slot, baseline.noise + baseline.plan.extra, baseline.drift)
        ]
        self.is_blank = bool(np.isnan(baseline.usual).all() and not baseline.plan.extra.any())
        self._unknown = RunningTotal(np.isnan(baseline.usual))

    def beside(self, observed: Floats, start: Ints, stop: Ints, *, partly: bool = False) -> Window:
        """With `partly`, nobody is expected in the slots that the baseline does not cover."""
        expected, noise, drift = (total.between(start, stop) for total in self._totals)
        if partly:
            return Window(observed, expected, noise, drift)
        return Window(
            observed, np.where(self._unknown.between(start, stop) > 0, np.nan, expected), noise, drift
        )


class Recent:
    """The last hours of counts beside what was expected, which is all that a detector reads.

    `counts[slot, station, measure]` is the day's closed slots, with NaN for what is missing.
    `finished[station]` is the slot before which each station is taken to have uploaded everything.
    """

    def __init__(self, expectation: Expectation, counts: np.ndarray, delay_minutes: np.ndarray) -> None:
        self.expectation, self.baseline, self.now = expectation, expectation.baseline, len(counts)
        self.first = max(self.now - max(int(self.baseline.slots(LOOK_BACK_MINUTES)), 4), 0)
        self.day = counts.reshape(self.now, -1)
        self.flow = zero_filled(self.day[self.first :].astype(np.float32))
        self.taps = self.flow[:, ::MEASURES] + self.flow[:, 1::MEASURES]
        self.finished = np.maximum(self.now - self.baseline.slots(delay_minutes), 0)
        reported = self.taps[::-1] > 0
        self.reported = np.where(reported.any(0), self.now - reported.argmax(0), self.first)
        self._observed = RunningTotal(self.flow)

    def window(self, start: Ints, stop: Ints, *, partly: bool = False) -> Window:
        """Bounds are slots of the day, and broadcast against [..., series]."""
        start = np.maximum(start, self.first)
        stop = np.maximum(stop, start)
        observed = self._observed.between(start - self.first, stop - self.first)
        return self.expectation.beside(observed, start, stop, partly=partly)

    def level_before(self, stop: Ints, prior: float) -> Floats:
        """Each series' multiple of expected in the time before `stop`, which tends to `prior` if few were due."""
        earlier = self.window(stop - self.baseline.slots(EARLIER_MINUTES), stop, partly=True)
        return (earlier.observed + prior * EARLIER_PRIOR) / (earlier.expected + EARLIER_PRIOR)

    @cached_property
    def noise_factor(self) -> Floats:
        """How many times noisier than its past the network clearly is today.

        Minutes that were spread out from imported hours are smoother than real ones.
        """
        step, noise_factor = self.baseline.step_slots, np.ones(MEASURES, np.float32)
        if step > 1:
            stops = np.arange(self.now, self.first + step - 1, -step)[:NOISE_STEPS, None]
            observed = self._observed.between(stops - step - self.first, stops - self.first)
            steps = self.expectation.beside(observed, stops - step, stops)
            expected = np.where((steps.expected >= FEW_PEOPLE) & (observed > 0), steps.expected, np.nan)
            # On the scale of square roots, a busier day is not a rougher one.
            errors = 2 * (np.sqrt(observed * expected) - expected) / np.sqrt(np.maximum(steps.noise, 1))
            jumps = by_station(np.diff(errors, axis=0) ** 2 / 2)
            for measure in range(MEASURES):
                if (some := jumps[..., measure][np.isfinite(jumps[..., measure])]).size:
                    at_least = np.median(some) / SQUARED_NORMAL_MEDIAN / (1 + 6 / np.sqrt(some.size))
                    noise_factor[measure] = max(at_least, 1)
        return by_series(noise_factor, self.taps.shape[1])
