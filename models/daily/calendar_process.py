"""The linear half of the default forecaster: a Gaussian process over the calendar's patterns.

The columns of a covariance's Cholesky factor say how one day's surprise moves the forecast of every later
day. So a single pass gives the forecast from every origin, and none of them can see a later value.

A day more than 2.5 standard deviations from its forecast counts for less, and a closure for almost nothing. The level
starts afresh after 4 such days in a row that are too high, 7 that are too low, or 28 of closure. Missing days are
skipped. Time grows with the cube of the days, and memory with their square.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, lapack

from models.daily.covariance import Patterns
from models.daily.history import MAX_STEPS

FITTING_ROUNDS = 5
UNOBSERVED = 1e6  # the noise variance of a day without data
OUTLIER = 3.5  # standard deviations from which a day counts for less in fitting
SURPRISE_LIMIT = 2.5  # standard deviations from which a day counts for less in forecasting
# So many such days in a row make a new level. A shorter fall or closure is a disruption.
RISE_DAYS, FALL_DAYS, CLOSED_DAYS = 4, 7, 28
CLOSED = -1.5  # an error in logs: about a seventh of the forecast, or less
MIN_SHIFT_VARIANCE = 0.1
BLOCK_DAYS = 32


@dataclass(frozen=True)
class ProcessForecast:
    """One series' forecasts in logs, and how far each day was from its forecast of the day before."""

    mean: np.ndarray  # [origin, step - 1]
    spread: np.ndarray  # [origin, step - 1], a standard deviation
    surprise: np.ndarray  # [day] in standard deviations, 0 where there is no data
    counted: np.ndarray  # [day], the part of the surprise that moved the forecasts

    def at(self, origins: np.ndarray, steps: np.ndarray) -> "ProcessForecast":
        return replace(self, mean=self.mean[origins, steps - 1], spread=self.spread[origins, steps - 1])


def fit_weights(patterns: Patterns, logs: np.ndarray) -> np.ndarray:
    """The patterns' weights that make `logs` most likely, by MacKay's fixed-point rule.

    The typical weights count as one observation, so they stand wherever the series has nothing to say.
    """
    days, observed = len(logs), np.isfinite(logs)
    flat = patterns.covariances.reshape(-1, days * days)
    weights = patterns.typical_weights
    extra_noise = np.where(observed, 0, UNOBSERVED)
    for _ in range(FITTING_ROUNDS):
        covariance = _covariance(patterns, weights)
        covariance[np.diag_indices(days)] += extra_noise
        precision = _inverse(covariance)
        pull = precision @ np.nan_to_num(logs)
        explained = flat @ np.outer(pull, pull).astype(np.float32).ravel()
        expected = flat @ precision.astype(np.float32).ravel()
        weights = (weights**2 * explained.clip(0) + patterns.typical_weights) / (
            weights * expected.clip(0) + 1
        )

        # A day that its neighbours cannot explain, such as a typhoon's, gets noise of its own.
        left_out_error = pull / precision.diagonal()
        usual_variance = 1 / precision.diagonal() - extra_noise
        excess = (left_out_error / OUTLIER) ** 2 - usual_variance
        extra_noise = np.where(observed, excess.clip(0), UNOBSERVED)
    return weights


def look_ahead(patterns: Patterns, weights: np.ndarray, logs: np.ndarray) -> ProcessForecast:
    """Forecast from every day of `logs`. The patterns must run on for MAX_STEPS days more.

    This is a blocked Cholesky factorisation that gives each day its weight on reaching it. The larger a
    surprise, the less it counts, so a closure leaves the level alone. Only a run of them moves it.
    """
    days, covariance = len(logs), _covariance(patterns, weights)
    mean, variance = np.zeros(len(covariance)), covariance.diagonal().copy()
    factor = np.zeros((days, len(covariance)))
    means, variances = np.empty((2, days, MAX_STEPS))
    surprise, counted = np.zeros((2, days))
    run, shift_variance = 0, 0.0
    for start in range(0, days, BLOCK_DAYS):
        block = slice(start, min(start + BLOCK_DAYS, days))
        covariance[block, start:] -= factor[:start, block].T @ factor[:start, start:]
        for day in range(start, block.stop):
            if not np.isnan(error := logs[day] - mean[day]):
                surprise[day] = error / variance[day] ** 0.5
                run = _extended(run, surprise[day])
                if run >= RISE_DAYS or -run >= (CLOSED_DAYS if error < CLOSED else FALL_DAYS):
                    # Let the level start afresh, or the forecasts would keep sliding back to the old one.
                    shift = max(error**2, MIN_SHIFT_VARIANCE)
                    run, shift_variance = 0, shift_variance + shift
                    variance[day:] += shift
                deviations = error / variance[day] ** 0.5
                weight = max(1, abs(deviations) / SURPRISE_LIMIT) ** -3
                counted[day] = weight * deviations
                explained = factor[start:day, day] @ factor[start:day, day:]
                left = covariance[day, day:] + shift_variance - explained
                factor[day, day:] = left * (weight / variance[day]) ** 0.5
                mean[day:] += left * (weight * error / variance[day])
                variance[day:] -= factor[day, day:] ** 2
            ahead = slice(day + 1, day + 1 + MAX_STEPS)
            means[day], variances[day] = mean[ahead], variance[ahead]
    return ProcessForecast(means, np.sqrt(variances), surprise, counted)


def _extended(run: int, surprise: float) -> int:
    """The number of large surprises in a row that went one way, negative for falls."""
    if abs(surprise) <= SURPRISE_LIMIT:
        return 0
    return max(run, 0) + 1 if surprise > 0 else min(run, 0) - 1


def _covariance(patterns: Patterns, weights: np.ndarray) -> np.ndarray:
    """With enough noise to outweigh the rounding of single-precision patterns."""
    covariance = np.einsum("p,pij->ij", weights.astype(np.float32), patterns.covariances).astype(float)
    covariance[np.diag_indices_from(covariance)] += 1e-4 * weights.sum()
    return covariance


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """Overwrites `covariance`."""
    factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    return lower + np.tril(lower, -1).T
