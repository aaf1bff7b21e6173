"""Where rejected rows came from, in enough detail to find them again."""

import numpy as np

from streams.reading.parsed import ORIGIN
from streams.reading.verdicts import is_rejected

# Another mapping may divide a record into other rows, so `size` says how many it gave; 0 if that is not known.
REJECTED = np.dtype([*ORIGIN, ("size", "<u4")])
SIZE = np.dtype([("record", "<i8"), ("size", "<u4")])


def record_numbers(rows: np.ndarray) -> np.ndarray:
    return rows["partition"].astype(np.int64) << 48 | rows["offset"]


def record_sizes(rows: np.ndarray) -> np.ndarray:
    """Of the records that have a rejected row. `rows` hold whole records."""
    if not (rejected := is_rejected(rows)).any():
        return np.empty(0, SIZE)
    numbers = record_numbers(rows)
    records, sizes = np.unique(numbers[np.isin(numbers, numbers[rejected])], return_counts=True)
    return np.rec.fromarrays([records, sizes], SIZE).view(np.ndarray)


def sizes_for(rows: np.ndarray, sizes: np.ndarray) -> bytes:
    """Only those that these rows need."""
    if not len(sizes):
        return b""
    return sizes[np.isin(sizes["record"], record_numbers(rows[is_rejected(rows)]))].tobytes()


def rejected_rows(rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    rows = rows[is_rejected(rows)]
    found = np.zeros(len(rows), REJECTED)
    for name, _ in ORIGIN:
        found[name] = rows[name]
    if len(sizes):
        sizes, numbers = sizes[sizes["record"].argsort()], record_numbers(rows)
        nearest = sizes[sizes["record"].searchsorted(numbers).clip(max=len(sizes) - 1)]
        found["size"] = np.where(nearest["record"] == numbers, nearest["size"], 0)
    return found
