"""Taps so far apart that they can neither raise an alert nor teach a norm."""

import numpy as np

from models.feed import FEWEST_TAPS
from models.unusual.gaps import UNTAUGHT_PEOPLE
from streams.config import Settings
from streams.history.flow import FlowHistory
from streams.history.od import OdHistory
from streams.local_time import LONGEST_DAY_HOURS
from streams.reading.verdicts import Reason
from streams.spine.shelf import Shelf

TELLING_TAPS = min(FEWEST_TAPS, UNTAUGHT_PEOPLE)


def first_worth_watching(rows: np.ndarray, settings: Settings, shelf: Shelf) -> float:
    """The minute in which `rows`, in time order, first amount to a day. Earlier ones need not be watched."""
    has_history = any(kind(shelf, settings.retention).dates() for kind in (FlowHistory, OdHistory))
    if has_history or settings.events or settings.network.files:
        return 0  # people are expected, or trains loaded, whatever the taps
    time_s = rows["time"][rows["reason"] == Reason.COUNTED]
    last_s = time_s[TELLING_TAPS - 1 :]
    is_a_day = last_s - time_s[: len(last_s)] < LONGEST_DAY_HOURS * 3600
    return int(last_s[is_a_day.argmax()]) // 60 if is_a_day.any() else np.inf
