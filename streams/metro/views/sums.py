"""Sums of counts that may be unknown. A sum is NaN only if none of its parts is known."""

import numpy as np

NEARLY_ALL = 0.9  # of the people due; with fewer reported, a sum over stations would pass for a drop
MIN_TO_COMPARE = 50  # people; a ratio to fewer means little


def known_sum(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return np.where(np.isnan(values).all(axis), np.nan, np.nansum(values, axis, dtype=float))


def over_stations(counts: np.ndarray) -> np.ndarray:
    """[minute, measure], from [minute, station, measure]."""
    return known_sum(np.ascontiguousarray(counts.transpose(0, 2, 1)), 2)  # the last axis is the quick one


def by_step(by_minute: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each step runs from its start to the next."""
    is_known = np.isfinite(by_minute)
    sums = np.add.reduceat(np.where(is_known, by_minute, 0), starts, dtype=float)
    return np.where(np.logical_or.reduceat(is_known, starts), sums, np.nan)
