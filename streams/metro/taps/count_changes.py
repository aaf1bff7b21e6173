"""What a shard tells the leader of entries and exits. It merges them, so that the leader's work goes with cells."""

import numpy as np
from numba import njit

# `taps` is signed. A cell may have several rows.
COUNT = np.dtype([("minute", "<u4"), ("place", "<u2"), ("direction", "u1"), ("taps", "i1")])
_MAX_TAPS = 127
_SLOTS = 1 << 15  # a few minutes of a large network


@njit(cache=True, nogil=True)
def added(taps: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The taps in the mask `counted`. One joins the last row that was made in its slot, if that is of its cell."""
    counts, made = np.zeros(len(taps), COUNT), 0
    last_row = np.zeros(_SLOTS, np.int32)
    for n in np.flatnonzero(counted):
        minute, place, direction = taps[n]["time"] // 60, taps[n]["place"], taps[n]["direction"]
        slot = ((minute * 2053 + place) * 2 + direction) % _SLOTS
        row = counts[last_row[slot]]
        is_its_cell = row["minute"] == minute and row["place"] == place and row["direction"] == direction
        if not (is_its_cell and 0 < row["taps"] < _MAX_TAPS):
            row, last_row[slot], made = counts[made], made, made + 1
            row["minute"], row["place"], row["direction"] = minute, place, direction
        row["taps"] += 1
    return counts[:made]


def taken_back(taps: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For taps that were counted at those places before."""
    counts = np.empty(len(taps), COUNT)
    counts["minute"], counts["direction"] = taps["time"] // 60, taps["direction"]
    counts["place"], counts["taps"] = places, -1
    return counts
