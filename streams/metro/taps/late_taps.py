"""How many taps came well after their minute had closed, by station and hour of the tap."""

import numpy as np

from streams.engine.grouping import grouped
from streams.engine.pages import Page, Pages
from streams.engine.state_store import StateStore

LATE_MINUTES = 5


class LateTaps:
    """Such taps are counted like any other. But what was shown at the time lacked them, and a report says so."""

    def __init__(self, state: StateStore, keep_s: int) -> None:
        self._pages = Pages(state, "taps:late", 60, keep_s, _blank)

    def add(
        self, minutes: np.ndarray, stations: np.ndarray, minutes_late: np.ndarray, taps: np.ndarray
    ) -> None:
        for hour, at in grouped(minutes // 60):
            page = _widened(self._pages.edit(hour), int(stations[at].max()) + 1)
            np.add.at(page["taps"], stations[at], taps[at])
            np.maximum.at(page["most_minutes"], stations[at], minutes_late[at])

    def during(self, minutes: np.ndarray, stations: int) -> tuple[np.ndarray, np.ndarray]:
        """Each station's late taps in those minutes' hours, and by how many minutes the latest of them came."""
        pages = [_widened(self._pages.read(hour), stations) for hour in np.unique(minutes // 60).tolist()]
        return np.sum([one["taps"] for one in pages], 0), np.max([one["most_minutes"] for one in pages], 0)

    def save(self, hold_from: int) -> None:
        self._pages.save(hold_from)


def _widened(page: Page, stations: int) -> Page:
    page.update({name: np.pad(values, (0, max(stations - len(values), 0))) for name, values in page.items()})
    return page


def _blank() -> Page:
    return {"taps": np.zeros(0, np.int64), "most_minutes": np.zeros(0, np.int64)}
