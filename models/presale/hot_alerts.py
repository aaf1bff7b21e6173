"""Which of the dates that are likely to end hot are worth an `od_hot` alert."""

import numpy as np

from models.presale.hot import LIKELY
from models.presale.pickup import INDICATORS, Pickups

NOTICE_DAYS = 3  # the fewest that are of use
_ALERT_CLICKS = 20  # seen; fewer may all be one person's
_SURE = 0.9
_FAR_ABOVE = 1.45  # times the threshold
_RISING, _BUSY = 0.25, 0.15  # of those indicators: about 2.5 and 2 standard deviations


def is_worth_an_alert(
    chance: np.ndarray, threshold: np.ndarray, band: np.ndarray, pickups: Pickups
) -> np.ndarray:
    """It must be speeding up, or far above the threshold: a date that is only a little lucky stays on the watch list.

    It must also be nearly sure, and rest on more than one day's jump, which may be a rumour. But on the last day of
    useful notice there is no time to wait for that.
    """
    rising = pickups.indicators[:, INDICATORS.index("rising")] >= _RISING
    busy_before = pickups.indicators[:, INDICATORS.index("busy day before")] >= _BUSY
    last_call = pickups.days_left == NOTICE_DAYS
    far_above = np.where(last_call, band[1], band[0]) >= _FAR_ABOVE * threshold
    striking = far_above | rising & (pickups.days_left >= NOTICE_DAYS)
    sure = np.where(last_call, chance >= LIKELY, (chance >= _SURE) & busy_before)
    return sure & striking & (pickups.seen >= _ALERT_CLICKS)
