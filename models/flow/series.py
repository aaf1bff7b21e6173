"""Arithmetic along the time axis. A series is one measure of one station; arrays are [..., time, series]."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]

MEASURES = 2  # entries, exits
DAY_MINUTES = 24 * 60
P90_SIGMAS = 1.2816  # the 90th percentile of a normal distribution
FEW_PEOPLE = 4.0  # added to both sides of a ratio, so that 2 against 1 is not a doubling


def log_ratio(flow: Floats, reference: Floats) -> Floats:
    return np.log((flow + FEW_PEOPLE) / (reference + FEW_PEOPLE))


def noise(flow: Floats) -> Floats:
    """The rough size of chance variation: Poisson for small flows, a share for large ones."""
    return np.sqrt(1 + flow + (0.06 * flow) ** 2)


def zero_filled(flow: Floats) -> Floats:
    return np.where(np.isnan(flow), 0, flow)


def median_of_days(days: Floats, *, lower: bool = False) -> Floats:
    """The median over the first axis, ignoring NaN: much faster than `nanmedian`, and silent."""
    ordered = np.sort(days, axis=0)
    count = (~np.isnan(days)).sum(axis=0, dtype=np.int32)
    below = at_rank(ordered, np.maximum(count - 1, 0) // 2)
    return below if lower else (below + at_rank(ordered, count // 2)) / 2


def at_rank(ordered: Floats, rank: Ints) -> Floats:
    """`take_along_axis` for the first axis, but faster."""
    return ordered.take(rank * np.int64(rank.size) + np.arange(rank.size).reshape(rank.shape))


def by_station(values: np.ndarray) -> np.ndarray:
    """[..., series] as [..., station, measure]."""
    return values.reshape(*values.shape[:-1], values.shape[-1] // MEASURES, MEASURES)


def network_total(flow: Floats) -> Floats:
    """For each series, the sum of its measure over all stations."""
    totals = np.stack([flow[..., measure::MEASURES].sum(axis=-1) for measure in range(MEASURES)], axis=-1)
    return np.tile(totals, flow.shape[-1] // MEASURES)


def in_steps(flow: Floats, step_slots: int) -> Floats:
    """Sum [slot, series] into whole steps. A step with a missing slot is missing."""
    return flow.reshape(-1, step_slots, flow.shape[1]).sum(axis=1)


def moving_sum(flow: Floats, reach: int) -> Floats:
    """Each time's value plus those up to `reach` before and after it."""
    total = flow.copy()
    for shift in range(1, reach + 1):
        total[..., shift:, :] += flow[..., :-shift, :]
        total[..., :-shift, :] += flow[..., shift:, :]
    return total


def trailing_sum(flow: Floats, length: int) -> Floats:
    """Along the first axis, each value plus those before it, `length` in all. In double precision."""
    total = flow.cumsum(axis=0, dtype=float)
    total[length:] -= total[:-length].copy()
    return total


@njit(cache=True, nogil=True)
def _accumulate(rows: np.ndarray) -> None:
    """In place. `cumsum` down the long axis of a wide array is several times slower."""
    for row in range(1, len(rows)):
        for column in range(rows.shape[1]):
            rows[row, column] += rows[row - 1, column]


class RunningTotal:
    """Sums over any span of slots in constant time, so origins need not be aligned to steps."""

    def __init__(self, flow: Floats | Flags) -> None:
        self._totals, self._series = np.empty((len(flow) + 1, flow.shape[1])), np.arange(flow.shape[1])
        self._totals[0], self._totals[1:] = 0, flow
        _accumulate(self._totals)

    def between(self, start: Ints, stop: Ints) -> Floats:
        """Bounds broadcast against [..., series]; slots outside the array count as zero."""
        return (self._until(stop) - self._until(start)).astype(np.float32)

    def _until(self, slot: Ints) -> Floats:
        slot = np.minimum(np.maximum(slot, 0), len(self._totals) - 1, dtype=np.intp)  # `clip` is slow to call
        if slot.shape[-1] == 1:
            return self._totals[slot[..., 0]]
        return self._totals.take(slot * len(self._series) + self._series)
