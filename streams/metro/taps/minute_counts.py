"""Entries and exits by minute for every station, line and the network, and what has been published of them."""

from collections.abc import Iterator

import numpy as np

from models.occupancy import Occupancy, occupancy
from streams.engine.grouping import grouped
from streams.engine.pages import Page, Pages
from streams.engine.revisions import RevisionFloor
from streams.engine.state_store import StateStore
from streams.metro.taps.places import NETWORK, NO_LINE, Places


class MinuteCounts:
    """Entries and exits by minute, stored by the hour. A column is a station, a line or the network."""

    def __init__(self, state: StateStore, places: Places, keep_s: int) -> None:
        self._places, self._revisions = places, RevisionFloor.stored(state, "taps")
        self._pages = Pages(state, "taps:minutes", 60, keep_s, _blank)

    def add_taps(self, counts: np.ndarray) -> list[int]:
        """Apply the engine's changes, and return the hours that they touch."""
        places, by_hour = self._places, dict(grouped(counts["minute"] // 60))
        for hour, at in by_hour.items():
            some = counts.take(at)
            page = self._widened(self._pages.edit(hour))
            by_place = np.zeros((len(places.station_of), 60, 2), np.int32)
            cells = (some["place"].astype(np.int64) * 60 + some["minute"] % 60) * 2 + some["direction"]
            np.add.at(by_place.reshape(-1), cells, some["taps"].astype(np.int32))

            # Changes that cancel out count too: a leader whose commit Redis has lost may have published one.
            touched_cells = by_place != 0
            touched_cells.reshape(-1)[cells[some["taps"] < 0]] = True
            place, minute, direction = changed = touched_cells.nonzero()
            change, line = by_place[changed], places.line_column_of[place]
            for column, counted in (
                (np.full(len(place), NETWORK), slice(None)),
                (places.station_columns[places.station_of[place]], slice(None)),
                (line, line != NO_LINE),
            ):
                cell = minute[counted], column[counted]
                np.add.at(page["counts"], (*cell, direction[counted]), change[counted])
                page["pending"][cell] = True
        return list(by_hour)

    def add_trips(self, trips: np.ndarray) -> None:
        for end, seconds in enumerate((trips["time"], trips["time"] + trips["journey_s"])):
            minutes = seconds // 60
            for hour, at in grouped(minutes // 60):
                change = np.bincount(minutes[at] % 60, trips["sign"][at], 60)
                self._pages.edit(hour)["trips"][:, end] += change.astype(np.int32)

    def counts(self, minutes: np.ndarray) -> np.ndarray:
        """[minute, column, direction]"""
        return self._gather("counts", minutes, (len(self._places.subjects), 2))

    def trips(self, minutes: np.ndarray) -> np.ndarray:
        """[minute, 0 for the trips that began in it and 1 for those that ended]"""
        return self._gather("trips", minutes, (2,))

    def occupancy(self, now: int, minutes: int) -> Occupancy:
        """Of the whole network, judged from that many minutes on either side of `now`."""
        around = np.arange(now - minutes, now + minutes)
        return occupancy(*self.counts(around)[:, NETWORK].T, *self.trips(around).T)

    def revise(self, hour: int, before: int, finished_before: np.ndarray) -> Iterator[tuple[int, ...]]:
        """Minute, column, entries, exits, revision and provisional for what is to be published now.

        A column's minutes are provisional from `finished_before[column]` on.
        """
        page = self._widened(self._pages.read(hour))
        minutes = hour * 60 + np.arange(60)[:, None]
        provisional = minutes >= finished_before
        due = (minutes < before) & (page["pending"] | (page["provisional"] & ~provisional))
        if not due.any():
            return iter(())
        self._pages.edit(hour)
        page["revision"] = np.where(due, self._revisions.after(page["revision"], minutes), page["revision"])
        page["pending"][due], page["provisional"][due] = False, provisional[due]
        minute, column = due.nonzero()
        fields = (minute + hour * 60, column, *page["counts"][due].T, page["revision"][due], provisional[due])
        return zip(*(field.tolist() for field in fields), strict=True)

    def is_final(self, hour: int) -> bool:
        page = self._pages.read(hour)
        return not (page["pending"].any() or page["provisional"].any())

    def save(self, hold_from: int) -> None:
        self._pages.save(hold_from)

    def _gather(self, name: str, minutes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        gathered = np.zeros((len(minutes), *shape), np.int32)
        for hour, at in grouped(minutes // 60):
            found = self._pages.read(hour)[name][minutes[at] % 60, : shape[0]]
            gathered[at, : found.shape[1]] = found
        return gathered

    def _widened(self, page: Page) -> Page:
        if (more := len(self._places.subjects) - page["counts"].shape[1]) > 0:
            for name in ("counts", "revision", "pending", "provisional"):
                page[name] = np.pad(page[name], [(0, 0), (0, more), (0, 0)][: page[name].ndim])
        return page


def _blank() -> Page:
    return {
        "counts": np.zeros((60, 0, 2), np.int32),
        "revision": np.zeros((60, 0), np.int32),
        "pending": np.zeros((60, 0), bool),
        "provisional": np.zeros((60, 0), bool),
        "trips": np.zeros((60, 2), np.int32),
    }
