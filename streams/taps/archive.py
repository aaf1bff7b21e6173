"""Days that have ended join the history, and join it again when late taps have revised them."""

from datetime import date

import numpy as np

from models.feed import is_a_day
from streams.config import Settings
from streams.history.daily import DailyHistory, day_totals
from streams.history.flow import FlowHistory
from streams.od.live import LiveOd
from streams.spine.shelf import Shelf
from streams.taps.books import Books
from streams.taps.watches import Watches


class Archive:
    def __init__(self, settings: Settings, shelf: Shelf, books: Books, watches: Watches, od: LiveOd) -> None:
        self._books, self._watches, self._od = books, watches, od
        self._flow, self._daily = (
            FlowHistory(shelf, settings.retention),
            DailyHistory(shelf, settings.retention),
        )

    def add_days_before(self, today: date) -> None:
        unarchived = self._books.marks.unarchived_days
        for day in sorted(day for day in unarchived if day < today):
            unarchived.remove(day)
            counts = self._books.station_counts(day)
            if is_a_day(counts[..., 0] + counts[..., 1]):
                self._add(day, self._watches.flow(day).reported(counts))

    def _add(self, day: date, reported: np.ndarray) -> None:
        places, entries = self._books.places, self._books.day_totals(day)[:, 0]
        lines = {places.subjects[column][1]: float(entries[column]) for column in places.group_columns[1:]}
        seen = np.isfinite(reported[..., 0]).mean(0)
        self._flow.write(day, places.stations, reported, "larger")
        self._daily.write(
            {day: day_totals(entries[places.station_columns], seen, places.stations, lines)}, "larger"
        )
        self._od.archive(day)
