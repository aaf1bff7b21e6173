"""Weighs the methods of projecting, and sizes their error, by how they did on a data set's own past dates.

The weights are a softmax of the indicators, so the blend stays among the methods. They start equal, and a penalty
holds them near that until the history has enough dates to say otherwise.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from models.presale.pickup import INDICATORS, METHODS, OWN_PACE, Pickups
from models.presale.regression import fit_linear
from models.presale.trials import Trials

_FREEDOM = 4  # errors follow Student's t, so that a few wild dates do not widen every band
_DECILES = np.array([-1.533, 1.533])  # of that distribution
_PACE_VARIANCE = 0.04
# Each class of sample has its own deciles: by its clicks to come, in dispersions, and by its days left.
_SIZES, _DAYS_LEFT = np.array([0.1, 0.3, 1, 3, 10, 30]), np.array([2, 6])
_CLASSES = (len(_SIZES) + 1, len(_DAYS_LEFT) + 1)
_HELD = 0.79  # a little under 0.8, since trials had less history than the model in use, and erred more
_DECILE_PRIOR = 8  # the observations that Student's deciles count for
_WEIGHT_PENALTY = np.array([[0.15 if indicator == "constant" else 1.5] for indicator in INDICATORS])
_SPREAD_PENALTY = 10

# Before any history, a date that is clearly busy is projected at its own pace.
# A holiday is not projected like any other date, and is less certain, since no two sell alike.
_START = np.zeros((len(INDICATORS), len(METHODS)), np.float32)
_START[INDICATORS.index("busy"), OWN_PACE] = 3
_START[INDICATORS.index("holiday"), METHODS.index("additive, all dates")] = -3
_START_WIDENING = np.array([0.35 * (indicator == "holiday") for indicator in INDICATORS], np.float32)


@dataclass(frozen=True)
class RemainingClicks:
    """The distribution of each sample's clicks to come."""

    weights: np.ndarray  # [method, sample]
    mean: np.ndarray
    spread: np.ndarray  # of log(clicks + dispersion)
    days_left: np.ndarray
    dispersion: float

    @property
    def median(self) -> np.ndarray:
        return np.maximum(self.mean - _skew(self.dispersion), 0)

    @property
    def classes(self) -> np.ndarray:
        size = np.searchsorted(_SIZES * self.dispersion, self.median)
        return np.ravel_multi_index((size, np.searchsorted(_DAYS_LEFT, self.days_left)), _CLASSES)

    def standardised(self, clicks: np.ndarray) -> np.ndarray:
        return np.log((clicks + self.dispersion) / (self.median + self.dispersion)) / self.spread

    def chance_above(self, clicks: np.ndarray) -> np.ndarray:
        """The tail of Student's t with 4 degrees of freedom, in closed form, which is far faster than SciPy's."""
        error = self.standardised(clicks)
        sine = error / np.sqrt(_FREEDOM + error**2)
        return 0.5 - sine * (3 - sine**2) / 4


@dataclass(frozen=True)
class Blend:
    """The fitted coefficients, as departures from what is assumed without a history."""

    weighting: np.ndarray  # [indicator, method]
    widening: np.ndarray  # [indicator]: of the logarithm of the spread
    deciles: np.ndarray  # [class, 2]: of the standardised errors

    def remaining(self, pickups: Pickups, dispersion: float) -> RemainingClicks:
        """Its spread comes from chance, from a change of pace, and from how far the methods disagree."""
        weights = softmax((_START + self.weighting).T @ pickups.indicators.T, axis=0)
        mean = (weights * pickups.rests.T).sum(axis=0)
        variance = (dispersion * (mean + 0.1) + _PACE_VARIANCE * mean**2) / (mean + dispersion) ** 2
        variance += np.log(pickups.rests + dispersion).var(axis=1) / 4
        return RemainingClicks(
            weights,
            mean,
            np.sqrt(variance) * np.exp(pickups.indicators @ (_START_WIDENING + self.widening)),
            pickups.days_left,
            dispersion,
        )

    def band(self, rest: RemainingClicks) -> np.ndarray:
        """p10, p50 and p90 [3, sample], in whole clicks."""
        median, deciles = rest.median, (_DECILES + self.deciles)[rest.classes].T
        low, high = (median + rest.dispersion) * np.exp(deciles * rest.spread) - rest.dispersion
        return np.array([low.clip(0, median), median, np.maximum(high, median)]).round() * (rest.mean > 0)


UNFITTED = Blend(
    np.zeros_like(_START), np.zeros(len(INDICATORS), np.float32), np.zeros((np.prod(_CLASSES), 2), np.float32)
)


def fit_blend(trials: Trials, dispersion: float) -> Blend:
    blend = replace(UNFITTED, weighting=_weighting(trials, UNFITTED.remaining(trials.pickups, dispersion)))
    blend = replace(blend, widening=_widening(trials, blend.remaining(trials.pickups, dispersion)))
    return replace(blend, deciles=_deciles(trials, blend.remaining(trials.pickups, dispersion)))


def _skew(dispersion: float) -> float:
    """How far the median of a negative binomial count lies below its mean."""
    return (2 * dispersion - 1) / 6


def _weighting(trials: Trials, rest: RemainingClicks) -> np.ndarray:
    """For the least absolute error, smoothed near zero, in units of what is typical for a count of that size."""
    pickups, dispersion = trials.pickups, rest.dispersion
    rests, start = np.ascontiguousarray(pickups.rests.T), _START.T @ pickups.indicators.T
    unit = np.sqrt(dispersion * (rest.median + dispersion) + _PACE_VARIANCE * rest.median**2)
    unit *= max(float(np.median(np.abs(trials.actual - rest.median) / unit)), 0.2)

    def loss(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = softmax(start + scores, axis=0)
        mean = (weights * rests).sum(axis=0)
        error = (mean - _skew(dispersion) - trials.actual) / unit
        size = np.hypot(error, 0.5)
        return size, error / size / unit * weights * (rests - mean)

    return fit_linear(pickups.indicators, len(METHODS), loss, trials.weight, _WEIGHT_PENALTY)


def _widening(trials: Trials, rest: RemainingClicks) -> np.ndarray:
    """By maximum likelihood, on the trials whose median is clearly above zero.

    The others are mostly exact zeros, which reward a spread of zero without limit. The steep slope by size that gives
    it would blow up the bands of busy dates.
    """
    errors, weight = rest.standardised(trials.actual), trials.weight * (rest.mean >= rest.dispersion / 3)

    def loss(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = (errors * np.exp(-scores)) ** 2 / _FREEDOM
        return scores + (_FREEDOM + 1) / 2 * np.log1p(squares), 1 - (_FREEDOM + 1) * squares / (1 + squares)

    return fit_linear(trials.pickups.indicators, 1, loss, weight, _SPREAD_PENALTY)[:, 0]


def _deciles(trials: Trials, rest: RemainingClicks) -> np.ndarray:
    """Such that one count in five falls outside the band, half of them below it if so many can.

    A count on the band's edge is within it, so the edges are set against half a click more, or less.
    """
    below = rest.standardised(trials.actual + 0.5)
    above = np.where(trials.actual > 0, rest.standardised(trials.actual - 0.5), 0)
    classes, deciles = rest.classes, UNFITTED.deciles.copy()
    for number in np.unique(classes):
        weight = trials.weight[rows := classes == number]
        low = min(np.quantile(below[rows], 0.1, weights=weight, method="inverted_cdf"), 0)
        level = _HELD + np.average(below[rows] < low, weights=weight)
        high = np.quantile(above[rows], level, weights=weight, method="inverted_cdf")
        deciles[number] = ([low, high] - _DECILES) * weight.sum() / (weight.sum() + _DECILE_PRIOR)
    return deciles
