"""Telling no people from no data: stations that upload behind the rest, and stations that fall silent."""

import numpy as np
from numba import njit

from models.flow.series import median_of_days

MAX_DELAY = 60  # minutes
REMEMBERED_UPLOADS, MIN_UPLOADS = 15, 4
SILENT_MINUTES = 5
SILENT_PEOPLE = 20  # so many were due, and none came
DAYTIME = range(5 * 60, 17 * 60)  # minutes of the service day in which any railway is open
MAX_LULL = 120
MIN_TAPS, MIN_BUSY_MINUTES = 200, 60


class UploadDelays:
    """How many minutes behind each station habitually uploads. One catch-up after an outage is no habit."""

    def __init__(self, samples: np.ndarray | None = None, arrivals: np.ndarray | None = None) -> None:
        """From an earlier one's `samples` and `arrivals`, which counts the open minute's taps by lateness."""
        self.samples = np.empty((REMEMBERED_UPLOADS, 0), np.float32) if samples is None else samples
        shape = (self.samples.shape[1], MAX_DELAY + 1)
        self.arrivals = np.zeros(shape, np.int64) if arrivals is None else arrivals

    def observe(self, stations: np.ndarray, minutes_late: np.ndarray, taps: np.ndarray | int = 1) -> None:
        self._widen(int(stations.max(initial=-1)) + 1)
        cells = stations * (MAX_DELAY + 1) + minutes_late.clip(0, MAX_DELAY)
        np.add.at(self.arrivals.reshape(-1), cells, taps)

    def end_minute(self) -> None:
        """Each station that uploaded gives a sample: the lateness within which nine taps in ten came."""
        arrived = self.arrivals.cumsum(1)
        uploaded = arrived[:, -1] > 0
        self.samples[1:, uploaded] = self.samples[:-1, uploaded]
        self.samples[0, uploaded] = (arrived >= 0.9 * arrived[:, -1:]).argmax(1)[uploaded]
        self.arrivals[:] = 0

    def minutes(self, stations: int) -> np.ndarray:
        self._widen(stations)
        habitual = np.isfinite(self.samples[MIN_UPLOADS - 1])
        return np.where(habitual, median_of_days(self.samples, lower=True), 0).astype(np.int64)

    def _widen(self, stations: int) -> None:
        if (more := stations - len(self.arrivals)) > 0:
            self.samples = np.pad(self.samples, ((0, 0), (0, more)), constant_values=np.nan)
            self.arrivals = np.pad(self.arrivals, ((0, more), (0, 0)))


def silent(taps: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Which of `taps[minute, station]` are runs of zeros where people were due.

    Where `usual` is NaN, the other stations say how many were due. If all fell silent at once, the
    time of day and the flow on either side of the silence do.
    """
    network, share = taps.sum(1), taps.sum(0) / max(taps.sum(), 1)
    share[share == 0] = 1 / max(taps.shape[1], 1)
    missing = _runs_of_zeros(*(one.astype(np.float32) for one in (taps, usual, network, share)))
    for start, end in np.flatnonzero(np.diff(network == 0, prepend=False, append=False)).reshape(-1, 2):
        missing[start:end] |= _is_outage(network, start, end)
    return missing


def reported(counts: np.ndarray, usual: np.ndarray, delay: np.ndarray | int = 0) -> np.ndarray:
    """`counts[minute, station, measure]`, with NaN where a station was silent or has yet to finish uploading."""
    usual = usual[: len(counts)]
    missing = silent(counts[..., 0] + counts[..., 1], usual[..., 0] + np.nan_to_num(usual[..., 1]))
    missing |= np.arange(len(counts))[:, None] >= len(counts) - delay
    known = counts.astype(np.float32)
    known[missing] = np.nan
    return known


def is_a_day(taps: np.ndarray) -> bool:
    """Whether `taps[minute, station]` are enough to learn from, and not just a few stray or test taps."""
    return bool(taps.sum() >= MIN_TAPS and np.count_nonzero(taps.sum(1)) >= MIN_BUSY_MINUTES)


def _is_outage(network: np.ndarray, start: int, end: int) -> bool:
    """A silence of the whole network is the night, unless it is by day or has a crowd at its very edge."""
    if end - start < SILENT_MINUTES:
        return False
    by_day = min(end, DAYTIME.stop) - max(start, DAYTIME.start)
    rate = network[max(start - 60, 0) : end + 60].sum() / 120
    # Two minutes on each side, since the nearest may be cut short.
    beside = np.concatenate([network[max(start - 2, 0) : start], network[end : end + 2]])
    crowded = beside.max(initial=0) >= max(SILENT_PEOPLE, network.max() / 10)
    return bool(crowded or by_day >= MAX_LULL or by_day * rate >= SILENT_PEOPLE)


@njit(cache=True, nogil=True)
def _runs_of_zeros(taps: np.ndarray, usual: np.ndarray, network: np.ndarray, share: np.ndarray) -> np.ndarray:
    minutes, stations = taps.shape
    missing, start, due = np.zeros(taps.shape, np.bool_), np.zeros(stations, np.int64), np.zeros(stations)
    for minute in range(minutes + 1):
        for n in range(stations):
            if minute < minutes and taps[minute, n] == 0:
                due[n] += share[n] * network[minute] if np.isnan(usual[minute, n]) else usual[minute, n]
                continue
            if minute - start[n] >= SILENT_MINUTES and due[n] >= SILENT_PEOPLE:
                missing[start[n] : minute, n] = True
            start[n], due[n] = minute + 1, 0
    return missing
