"""Hours with so few people, seen or expected, that no detector can raise an alert in them."""

import numpy as np

from models.anomalies.detection import Thresholds
from models.anomalies.gaps import MIN_PEOPLE_WITHOUT_BASELINE
from models.anomalies.surges import WINDOWS
from models.feed import SILENT_PEOPLE
from models.flow.series import Floats, by_station


def is_idle(observed: Floats, expected: Floats, limits: Thresholds, network_limits: Thresholds) -> bool:
    """From each series' totals over all the time that the detectors look at.

    A surge or a drop needs a threshold's people in the shortest window at least. A gap needs people who were due,
    by the baseline or by what the other stations carried.
    """
    most, minutes = np.maximum(observed, expected), int(WINDOWS.min())
    return bool(
        observed.sum() < MIN_PEOPLE_WITHOUT_BASELINE
        and (by_station(expected).sum(1) < SILENT_PEOPLE).all()
        and (most < limits.people_in(minutes)).all()
        and (by_station(most).sum(0) < network_limits.people_in(minutes)).all()
    )
