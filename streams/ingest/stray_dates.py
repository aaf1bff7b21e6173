"""Telling a mistyped date from a real gap, such as a closure, which has a run of days on each side."""

import numpy as np
import pandas as pd

FAR_DAYS = 31
MAX_STRAY_DAYS = 2
MAX_STRAY_SHARE = 0.25  # of the largest run's rows, so that a table of scattered survey days has no strays


def far_from_the_rest(days: np.ndarray) -> np.ndarray:
    """Which rows are on a day or two that lie over `FAR_DAYS` from all others, and are a small part of the table."""
    day_of_row, distinct = pd.factorize(days, sort=True)
    run_of_day = np.cumsum(np.diff(distinct, prepend=distinct[0]) > FAR_DAYS)
    rows = np.bincount(run_of_row := run_of_day[day_of_row])
    is_stray = (np.bincount(run_of_day) <= MAX_STRAY_DAYS) & (rows <= MAX_STRAY_SHARE * rows.max())
    return is_stray[run_of_row]
