"""Days that have ended join the history, and join it again when late taps have revised them."""

from datetime import date

import numpy as np

from models.feed import is_a_day, reported
from streams.core.config import Settings
from streams.domain.history.daily import DailyHistory, day_totals
from streams.domain.history.flow import FlowHistory, LineHistory
from streams.engine.state_store import StateStore
from streams.metro.day_models import DayModels
from streams.metro.od.live import LiveOd
from streams.metro.taps.aggregates import TapAggregates


class DayArchiver:
    """Writes finished service days from the tap aggregates to the histories."""

    def __init__(
        self,
        settings: Settings,
        state: StateStore,
        aggregates: TapAggregates,
        day_models: DayModels,
        od: LiveOd,
    ) -> None:
        self._aggregates, self._day_models, self._od = aggregates, day_models, od
        self._flow = FlowHistory(state, settings.retention)
        self._lines = LineHistory(state, settings.retention)
        self._daily = DailyHistory(state, settings.retention)

    def add_days_before(self, today: date) -> None:
        unarchived = self._aggregates.checkpoint.unarchived_days
        for day in sorted(day for day in unarchived if day < today):
            unarchived.remove(day)
            counts = self._aggregates.station_counts(day)
            if is_a_day(counts[..., 0] + counts[..., 1]):
                self._add(day, self._day_models.flow(day).reported(counts))

    def _add(self, day: date, by_station: np.ndarray) -> None:
        places, entries = self._aggregates.places, self._aggregates.day_totals(day)[:, 0]
        lines = {line: float(entries[column]) for line, column in places.line_columns.items()}
        seen = np.isfinite(by_station[..., 0]).mean(0)
        # The models' day leaves out the second of an hour that the clocks repeat.
        counts = self._aggregates.minutes.counts(self._aggregates.time.history_minutes(day))
        repeated = counts[len(by_station) :].take(places.station_columns, 1)
        self._flow.write(day, places.stations, np.concatenate([by_station, repeated]), "larger")
        if lines:
            by_line = counts.take(list(places.line_columns.values()), 1)
            self._lines.write(day, list(lines), reported(by_line, np.full(by_line.shape, np.nan)), "larger")
        totals = day_totals(entries[places.station_columns], seen, places.stations, lines)
        self._daily.write({day: totals}, "larger")
        self._od.archive(day)
