"""Arrays that have a row for each place, and a column for each minute."""

import numpy as np
from scipy.sparse import coo_array


def summed_by(groups: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows in each of `count` groups. A row whose group is -1 is left out."""
    known = np.flatnonzero(groups >= 0)
    return coo_array((np.ones(len(known)), (groups[known], known)), (count, len(groups))).tocsr() @ rows


def later(rows: np.ndarray, minutes: np.ndarray | float) -> np.ndarray:
    """Each row some minutes later. A part of a minute shares people between two."""
    lags, length = np.broadcast_to(minutes, len(rows))[:, None], rows.shape[1]
    padded, source = np.pad(rows, ((0, 0), (1, 0))), np.arange(1, length + 1) - lags.astype(np.int64)
    prompt, late = (np.take_along_axis(padded, (source - back).clip(0), 1) for back in (0, 1))
    return prompt + lags % 1 * (late - prompt)


def running_total(rows: np.ndarray) -> np.ndarray:
    """The sum before each column, and then the whole."""
    return np.insert(rows.cumsum(-1, dtype=float), 0, 0, -1)


def in_windows(rows: np.ndarray, minutes: int) -> np.ndarray:
    """The sum over each run of so many minutes, by its first."""
    so_far = running_total(rows)
    return so_far[:, minutes:] - so_far[:, :-minutes]
