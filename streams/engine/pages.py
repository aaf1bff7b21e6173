"""Arrays for periods of time: read from the state store when wanted, and written back when changed."""

from collections.abc import Callable

import numpy as np

from streams.engine.codec import pack, unpack
from streams.engine.state_store import StateStore

Page = dict[str, np.ndarray]


class Pages:
    """A write-back cache of stored arrays. Page `n` covers the `minutes` from minute `n * minutes`."""

    def __init__(
        self, state: StateStore, key: str, minutes: int, keep_s: int, blank: Callable[[], Page]
    ) -> None:
        self._state, self._key, self._minutes, self._keep_s, self._blank = state, key, minutes, keep_s, blank
        self._held: dict[int, Page] = {}
        self._changed: set[int] = set()
        self._first_held = self._last_old = 0

    def read(self, number: int) -> Page:
        """Of the pages that `save` would drop, only the last one read stays in memory, unless they are edited."""
        if number not in self._held:
            if number < self._first_held:
                if self._last_old not in self._changed:
                    self._held.pop(self._last_old, None)
                self._last_old = number
            blob = self._state.get(f"{self._key}:{number}")
            self._held[number] = unpack(blob)[0] if blob else self._blank()
        return self._held[number]

    def edit(self, number: int) -> Page:
        self._changed.add(number)
        return self.read(number)

    def save(self, hold_from: int) -> None:
        """Write the changed pages, and drop from memory those that end before the minute `hold_from`."""
        for number in self._changed:
            ends_s = (number + 1) * self._minutes * 60
            self._state.put(f"{self._key}:{number}", pack(self._held[number]), ends_s + self._keep_s)
        self._changed.clear()
        self._first_held = hold_from // self._minutes
        self._held = {n: page for n, page in self._held.items() if n >= self._first_held}
