"""Rows found by a 64-bit key, in bulk."""

import numpy as np
from numba import njit

from streams.engine.prefetch import AHEAD, prefetch

ABSENT = -1
_MAX_LOAD = 0.7  # of the slots
_GROWTH = 4  # spare rows cost nothing until they are written, but each move writes all the rows anew


class KeyedRows:
    """A hash table of records with a `key` field, in order of first appearance. New ones start as zeros."""

    def __init__(self, dtype: np.dtype, stored: np.ndarray | None = None) -> None:
        """`stored` is an earlier `as_bytes`."""
        self._rows = np.zeros(0, dtype) if stored is None else stored.view(dtype)
        self._size, self._slots = len(self._rows), np.zeros(0, np.uint32)
        self._reserve(1)

    def __len__(self) -> int:
        return self._size

    @property
    def rows(self) -> np.ndarray:
        """A view, valid until the next `numbers`."""
        return self._rows[: self._size]

    def as_bytes(self) -> np.ndarray:
        return self.rows.view(np.uint8)

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, added if need be."""
        self._reserve(len(keys))
        numbers, self._size = self._look_up(keys, add=True)
        return numbers

    def find(self, keys: np.ndarray) -> np.ndarray:
        return self._look_up(keys, add=False)[0]

    def keep(self, kept: np.ndarray) -> None:
        """Delete the rows that are not in the mask. The rest are numbered anew."""
        rows = self.rows.compress(kept)
        self.as_bytes()[rows.nbytes :] = 0
        self.as_bytes()[: rows.nbytes], self._size, self._slots[:] = rows.view(np.uint8), len(rows), 0
        _index(self._slots, self.rows["key"])

    def _look_up(self, keys: np.ndarray, add: bool) -> tuple[np.ndarray, int]:
        return _look_up(self._slots, self._rows["key"], self._size, keys.astype(np.uint64), add)

    def _reserve(self, more: int) -> None:
        self._rows = with_room(self._rows, self._size, more)
        if (needed := self._size + more) > _MAX_LOAD * len(self._slots):
            self._slots = np.zeros(1 << int(needed / _MAX_LOAD).bit_length(), np.uint32)
            _index(self._slots, self.rows["key"])


def with_room(rows: np.ndarray, used: int, more: int) -> np.ndarray:
    """`rows`, or a longer copy of those in use, so that there is room for more."""
    if used + more <= len(rows):
        return rows
    longer = np.zeros(max(1024, _GROWTH * used + more), rows.dtype)
    longer[:used].view(np.uint8)[:] = rows[:used].view(np.uint8)
    return longer


def hashed(keys: np.ndarray) -> np.ndarray:
    """Every bit of the result depends on every bit of the key, and no two keys give the same."""
    return _mix_all(keys.astype(np.uint64))


@njit(cache=True, inline="always")
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return key ^ key >> np.uint64(32)


@njit(cache=True, nogil=True)
def _mix_all(keys: np.ndarray) -> np.ndarray:
    for n in range(len(keys)):
        keys[n] = _mix(keys[n])
    return keys


@njit(cache=True, inline="always")
def _home(key: np.uint64, mask: int) -> tuple[np.int64, np.int64]:
    """Where a key's search begins, and the tag that its slot has above `mask`.

    Below that, a slot has the row's number plus one. The tag spares most looks at the rows of other keys.
    """
    mixed = _mix(key)
    return np.int64(mixed >> np.uint64(32)) & mask, np.int64(mixed & np.uint64(0xFFFFFFFF)) & ~mask


@njit(cache=True, nogil=True)
def _look_up(
    slots: np.ndarray, known: np.ndarray, size: int, keys: np.ndarray, add: bool
) -> tuple[np.ndarray, int]:
    numbers, mask = np.empty(len(keys), np.int64), len(slots) - 1
    last = len(keys) - 1
    for n in range(len(keys)):
        prefetch(slots, _home(keys[min(n + 2 * AHEAD, last)], mask)[0])
        prefetch(known, (slots[_home(keys[min(n + AHEAD, last)], mask)[0]] & mask) - 1)
        at, tag = _home(keys[n], mask)
        while slots[at] and (slots[at] & ~mask != tag or known[(slots[at] & mask) - 1] != keys[n]):
            at = (at + 1) & mask
        if add and not slots[at]:
            known[size], size = keys[n], size + 1
            slots[at] = tag | size
        numbers[n] = (slots[at] & mask) - 1
    return numbers, size


@njit(cache=True, nogil=True)
def _index(slots: np.ndarray, known: np.ndarray) -> None:
    mask = len(slots) - 1
    for row in range(len(known)):
        prefetch(slots, _home(known[min(row + AHEAD, len(known) - 1)], mask)[0])
        at, tag = _home(known[row], mask)
        while slots[at]:
            at = (at + 1) & mask
        slots[at] = tag | (row + 1)
