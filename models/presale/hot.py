"""What makes a date hot, the chance that it ends so, and when that chance is worth an alert.

The chance starts as that of the clicks to come reaching the bar. A logistic regression on the data set's own past
dates then corrects it.
"""

import numpy as np
from scipy.special import expit, logit

from models.presale.blend import Rest
from models.presale.pickup import SIGNS, Pickups
from models.presale.trials import Trials, fit_linear

HOT_RATIO = 1.8
NOTICE_DAYS = 3  # the fewest that are of use
LIKELY = 0.5
UNCALIBRATED = np.zeros(2 * len(SIGNS), np.float32)

_MIN_SIGMAS = 2
_TAUGHT_RATIOS = (1.5, 1.8, 2.2)  # several give more hot dates to learn from, and serve any setting
_PENALTY = 1.0

_ALERT_CLICKS = 20  # seen; fewer may all be one person's
_SURE = 0.9
_FAR_ABOVE = 1.45  # times the bar
_RISING, _BUSY = 0.25, 0.15  # of those signs: about 2.5 and 2 standard deviations


def hot_bar(usual: np.ndarray, dispersion: float, hot_ratio: float) -> np.ndarray:
    """The final clicks that make a date hot: that multiple of the usual, and more than chance explains."""
    beyond_chance = usual + _MIN_SIGMAS * np.sqrt(dispersion * usual) + dispersion
    return np.ceil(np.maximum(hot_ratio * usual, beyond_chance))


def chance_of_reaching(bar: np.ndarray, pickups: Pickups, rest: Rest, calibration: np.ndarray) -> np.ndarray:
    log_odds, terms = _log_odds(bar, pickups, rest)
    return np.where(pickups.seen >= bar, 1, expit(log_odds + terms @ calibration) * (rest.mean > 0))


def is_worth_an_alert(chance: np.ndarray, bar: np.ndarray, band: np.ndarray, pickups: Pickups) -> np.ndarray:
    """It must be speeding up, or far above the bar: a date that is only a little lucky stays on the watch list.

    It must also be nearly sure, and rest on more than one day's jump, which may be a rumour. But on the last day of
    useful notice there is no time to wait for that.
    """
    rising = pickups.signs[:, SIGNS.index("rising")] >= _RISING
    busy_before = pickups.signs[:, SIGNS.index("busy day before")] >= _BUSY
    last_call = pickups.days_left == NOTICE_DAYS
    far_above = np.where(last_call, band[1], band[0]) >= _FAR_ABOVE * bar
    striking = far_above | rising & (pickups.days_left >= NOTICE_DAYS)
    sure = np.where(last_call, chance >= LIKELY, (chance >= _SURE) & busy_before)
    return sure & striking & (pickups.seen >= _ALERT_CLICKS)


def fit_calibration(trials: Trials, rest: Rest) -> np.ndarray:
    pickups, parts = trials.pickups, []
    for ratio in _TAUGHT_RATIOS:
        bar = hot_bar(pickups.usual, rest.dispersion, ratio)
        columns = (*_log_odds(bar, pickups, rest), pickups.seen + trials.came >= bar, trials.weight)
        parts.append([column[pickups.seen < bar] for column in columns])
    log_odds, terms, ended_hot, weight = map(np.concatenate, zip(*parts, strict=True))

    def loss(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores + log_odds
        return np.logaddexp(0, scores) - ended_hot * scores, expit(scores) - ended_hot

    return fit_linear(terms, 1, loss, weight / len(_TAUGHT_RATIOS), _PENALTY)[:, 0]


def _log_odds(bar: np.ndarray, pickups: Pickups, rest: Rest) -> tuple[np.ndarray, np.ndarray]:
    """Uncorrected, and the terms that correct them: each sign may shift them, and scale them."""
    log_odds = logit(rest.chance_above(np.maximum(bar - pickups.seen - 0.5, 0)).clip(1e-4, 1 - 1e-4))
    return log_odds, np.hstack([pickups.signs, pickups.signs * (log_odds[:, None] / 4)])
