"""What makes a date hot, and the chance that it ends so.

The chance starts as that of the clicks to come reaching the threshold. A logistic regression on the data set's own past
dates then corrects it.
"""

import numpy as np
from scipy.special import expit, logit

from models.presale.blend import RemainingClicks
from models.presale.pickup import INDICATORS, Pickups
from models.presale.regression import fit_linear
from models.presale.trials import Trials

HOT_RATIO = 1.8
LIKELY = 0.5
UNCALIBRATED = np.zeros(2 * len(INDICATORS), np.float32)

_MIN_SIGMAS = 2
_FITTED_RATIOS = (1.5, 1.8, 2.2)  # several give more hot dates to learn from, and serve any setting
_PENALTY = 1.0


def hot_threshold(usual: np.ndarray, dispersion: float, hot_ratio: float) -> np.ndarray:
    """The final clicks that make a date hot: that multiple of the usual, and more than chance explains."""
    beyond_chance = usual + _MIN_SIGMAS * np.sqrt(dispersion * usual) + dispersion
    return np.ceil(np.maximum(hot_ratio * usual, beyond_chance))


def chance_of_reaching(
    threshold: np.ndarray, pickups: Pickups, rest: RemainingClicks, calibration: np.ndarray
) -> np.ndarray:
    log_odds, terms = _log_odds(threshold, pickups, rest)
    return np.where(pickups.seen >= threshold, 1, expit(log_odds + terms @ calibration) * (rest.mean > 0))


def fit_calibration(trials: Trials, rest: RemainingClicks) -> np.ndarray:
    pickups, parts = trials.pickups, []
    for ratio in _FITTED_RATIOS:
        threshold = hot_threshold(pickups.usual, rest.dispersion, ratio)
        columns = (
            *_log_odds(threshold, pickups, rest),
            pickups.seen + trials.actual >= threshold,
            trials.weight,
        )
        parts.append([column[pickups.seen < threshold] for column in columns])
    log_odds, terms, ended_hot, weight = map(np.concatenate, zip(*parts, strict=True))

    def loss(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores + log_odds
        return np.logaddexp(0, scores) - ended_hot * scores, expit(scores) - ended_hot

    return fit_linear(terms, 1, loss, weight / len(_FITTED_RATIOS), _PENALTY)[:, 0]


def _log_odds(
    threshold: np.ndarray, pickups: Pickups, rest: RemainingClicks
) -> tuple[np.ndarray, np.ndarray]:
    """Uncorrected, and the terms that correct them: each indicator may shift them, and scale them."""
    log_odds = logit(rest.chance_above(np.maximum(threshold - pickups.seen - 0.5, 0)).clip(1e-4, 1 - 1e-4))
    return log_odds, np.hstack([pickups.indicators, pickups.indicators * (log_odds[:, None] / 4)])
