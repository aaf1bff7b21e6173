"""Widen or narrow a series' band until it would have held eight in ten of its latest days.

Recent days count most, and the band as trained counts as some days more. The p50 does not move. The scale is bounded,
so a large change in a series' roughness is only partly corrected.
"""

import numpy as np
from scipy.special import ndtri

from models.daily.history import MAX_STEPS

STEPS = np.array([1, 3, 7, 20, MAX_STEPS])  # errors are measured at these, and interpolated between
WINDOW_DAYS = 60
DAILY_DECAY = 0.95
COVERAGE = 0.8
PRIOR_DAYS = 10  # the band as trained counts as this many days of normal errors
PRIOR_MISSES = ndtri(0.5 + (np.arange(50) + 0.5) / 100) / ndtri(0.9)
FACTOR_RANGE = (0.3, 3.0)


def days_to_check(origins: np.ndarray) -> np.ndarray:
    """The days whose errors bear on forecasts from these origins. Early ones may be negative."""
    return np.arange(origins.min() - WINDOW_DAYS + 1, origins.max() + 1)


def misses(quantiles: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """How far each actual lay from its p50, where 1 is the band's end on that side."""
    low, median, high = np.moveaxis(quantiles, -1, 0)
    return np.abs(actual - median) / (np.where(actual > median, high - median, median - low) + 1e-9)


def band_factors(past_misses: np.ndarray, origins: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[case] from the misses [day, step] on `days_to_check(origins)` at STEPS, NaN where unknown.

    Each origin reads only the days up to its own.
    """
    distinct, origin_of_case = np.unique(origins - origins.min(), return_inverse=True)
    recent = past_misses[distinct[:, None] + np.arange(WINDOW_DAYS)].reshape(len(distinct), -1)
    pooled = np.hstack([recent, np.tile(PRIOR_MISSES, (len(distinct), 1))])
    order = np.argsort(pooled, axis=1)
    ordered = np.take_along_axis(pooled, order, axis=1)
    held = (_weights()[:, order] * np.isfinite(ordered)).cumsum(axis=2)
    enough = np.argmax(held >= COVERAGE * held[..., -1:], axis=2)
    factors = ordered[np.arange(len(distinct)), enough].clip(*FACTOR_RANGE)
    shares = np.array([np.interp(np.log(steps), np.log(STEPS), one) for one in np.eye(len(STEPS))])
    return (shares * factors[:, origin_of_case]).sum(axis=0)


def _weights() -> np.ndarray:
    """[step, pooled miss]. Nearby steps lend their errors, since one step's come in long runs."""
    nearness = np.minimum(STEPS[:, None], STEPS) / np.maximum(STEPS[:, None], STEPS)
    nearness /= nearness.sum(axis=1, keepdims=True)
    recency = DAILY_DECAY ** np.arange(WINDOW_DAYS)[::-1]
    prior = np.full((len(STEPS), len(PRIOR_MISSES)), PRIOR_DAYS / len(PRIOR_MISSES))
    return np.hstack([np.kron(recency, nearness), prior])
