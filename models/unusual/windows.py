"""The day so far beside its norm, summed over any window."""

from dataclasses import dataclass, replace

import numpy as np

from models.feed import LONGEST_DELAY
from models.forecast.series import MEASURES, Floats, Ints, RunningTotal, zero_filled
from models.unusual.norm import FEW_PEOPLE, Norm

LOOK_BACK_MINUTES = 120 + LONGEST_DELAY
FEWEST_STATIONS = 3  # that make a network
CAUTION = 1.15  # variance beyond Poisson's is only estimated, so it is taken to be a little larger
EARLIER_MINUTES, EARLIER_PRIOR = 90, 30
ROUGHNESS_STEPS = 12
SQUARED_NORMAL_MEDIAN = 0.455


@dataclass(frozen=True)
class Window:
    """Arrays that end in [series]. `expected` is NaN where the norm does not cover the whole window."""

    observed: Floats
    expected: Floats
    noise: Floats
    drift: Floats

    def scaled(self, factor: Floats) -> "Window":
        return Window(self.observed, self.expected * factor, self.noise * factor, self.drift * factor)

    def sigmas(self) -> Floats:
        """How unusual the count is: the signed root of the negative binomial deviance.

        A plain z-score would overrate high counts, since chance has a long upper tail.
        """
        observed, expected = self.observed, np.maximum(self.expected, 1)
        shape = expected / np.maximum(CAUTION * ((self.noise + self.drift**2) / expected - 1), 0.01)
        extra = observed - expected
        half = observed * np.log(np.maximum(observed, 1e-6) / expected)
        half -= (observed + shape) * np.log1p(extra / (expected + shape))
        return np.sign(extra) * np.sqrt(2 * np.maximum(half, 0))

    def network(self) -> "Window":
        """The sums over stations, ending in [measure]. Their drifts are taken to be independent."""
        known = ~np.isnan(self.expected)
        observed, expected, noise, drift = (
            by_station(np.where(known, values, 0)).sum(-2)
            for values in (self.observed, self.expected, self.noise, self.drift**2)
        )
        return Window(observed, expected, noise, np.sqrt(drift))

    def common_ratios(self) -> Floats:
        """The median station's multiple of expected, between its confidence limits: [3, ..., measure].

        A minority of stations, however large, does not move it. It is NaN where too few stations are busy.
        """
        ratios = by_station(self.observed / np.where(self.expected >= FEW_PEOPLE, self.expected, np.nan))
        busy = (~np.isnan(ratios)).sum(-2, keepdims=True)
        middle, doubt = (busy - 1) / 2, np.sqrt(busy) * 0.8
        ranks = np.concatenate([middle - doubt + 0.5, middle, middle + doubt + 0.5], -2).astype(np.int64)
        found = np.take_along_axis(np.sort(ratios, -2), ranks.clip(0, np.maximum(busy - 1, 0)), -2)
        return np.moveaxis(np.where(busy >= FEWEST_STATIONS, found, np.nan), -2, 0)


class Expectation:
    """A day's norm and declared crowds, ready to be summed."""

    def __init__(self, norm: Norm) -> None:
        self.norm = norm
        self.by_slot = zero_filled(norm.usual) + norm.plan.extra
        self._totals = [
            RunningTotal(values) for values in (self.by_slot, norm.noise + norm.plan.extra, norm.drift)
        ]
        self._unknown = RunningTotal(np.isnan(norm.usual))

    def beside(self, observed: Floats, start: Ints, stop: Ints) -> Window:
        expected, noise, drift = (total.between(start, stop) for total in self._totals)
        return Window(
            observed, np.where(self._unknown.between(start, stop) > 0, np.nan, expected), noise, drift
        )


class Recent:
    """From `counts[slot, station, measure]`, the day's closed slots with NaN for what is missing.

    `finished[station]` is the slot before which each station is taken to have uploaded everything.
    """

    def __init__(self, expectation: Expectation, counts: np.ndarray, delay_minutes: np.ndarray) -> None:
        self.expectation, self.norm, self.now = expectation, expectation.norm, len(counts)
        self.first = max(self.now - max(int(self.norm.slots(LOOK_BACK_MINUTES)), 4), 0)
        self.day = counts.reshape(self.now, -1)
        self.flow = zero_filled(self.day[self.first :].astype(np.float32))
        self.taps = self.flow[:, ::MEASURES] + self.flow[:, 1::MEASURES]
        self.finished = np.maximum(self.now - self.norm.slots(delay_minutes), 0)
        reported = self.taps[::-1] > 0
        self.reported = np.where(reported.any(0), self.now - reported.argmax(0), self.first)
        self._observed = RunningTotal(self.flow)
        self._roughness = self._measure_roughness()

    def window(self, start: Ints, stop: Ints) -> Window:
        """Bounds are slots of the day, and broadcast against [..., series]."""
        start = np.maximum(start, self.first)
        stop = np.maximum(stop, start)
        window = self.expectation.beside(
            self._observed.between(start - self.first, stop - self.first), start, stop
        )
        return replace(window, noise=window.noise * self._roughness)

    def level_before(self, stop: Ints, untold: float) -> Floats:
        """Each series' multiple of expected in the time before `stop`, which tends to `untold` if few were due."""
        earlier = self.window(stop - self.norm.slots(EARLIER_MINUTES), stop)
        return (earlier.observed + untold * EARLIER_PRIOR) / (earlier.expected + EARLIER_PRIOR)

    def _measure_roughness(self) -> Floats:
        """How many times noisier than its past the network clearly is today.

        Minutes that were dealt out from imported hours are smoother than real ones.
        """
        step, roughness = self.norm.step_slots, np.ones(MEASURES, np.float32)
        if step > 1:
            stops = np.arange(self.now, self.first + step - 1, -step)[:ROUGHNESS_STEPS, None]
            observed = self._observed.between(stops - step - self.first, stops - self.first)
            steps = self.expectation.beside(observed, stops - step, stops)
            expected = np.where((steps.expected >= FEW_PEOPLE) & (observed > 0), steps.expected, np.nan)
            # On the scale of square roots, a busier day is not a rougher one.
            errors = 2 * (np.sqrt(observed * expected) - expected) / np.sqrt(np.maximum(steps.noise, 1))
            jumps = by_station(np.diff(errors, axis=0) ** 2 / 2)
            for measure in range(MEASURES):
                if (some := jumps[..., measure][np.isfinite(jumps[..., measure])]).size:
                    at_least = np.median(some) / SQUARED_NORMAL_MEDIAN / (1 + 6 / np.sqrt(some.size))
                    roughness[measure] = max(at_least, 1)
        return by_series(roughness, self.taps.shape[1])


def by_station(values: np.ndarray) -> np.ndarray:
    """[..., series] as [..., station, measure]."""
    return values.reshape(*values.shape[:-1], values.shape[-1] // MEASURES, MEASURES)


def by_series(by_measure: np.ndarray, stations: int) -> np.ndarray:
    """[..., measure] as [..., series]."""
    return np.tile(by_measure, stations)
