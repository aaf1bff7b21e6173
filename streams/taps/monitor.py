"""The leader's side of the tap stream: keep the books, watch each closed minute, and archive each day."""

from datetime import date
from functools import lru_cache
from itertools import groupby

import numpy as np

from models.feed import is_a_day
from models.forecast.forecaster import Forecast
from models.surge import WINDOWS
from streams.alerts.book import AlertBook
from streams.config import Settings
from streams.history.daily import DailyHistory, day_totals
from streams.history.days import IMPORTED_KEY
from streams.history.flow import FlowHistory
from streams.history.od import SLOT_MINUTES, OdDay, OdHistory
from streams.local_time import calendar_of
from streams.outputs.records.base import Outputs
from streams.refit.versions import InService
from streams.spine.pacing import Pace
from streams.spine.registry import Registry
from streams.spine.shelf import Shelf, pack
from streams.spine.tick import worth_watching
from streams.taps.books import Books
from streams.taps.flow_watch import FlowWatch
from streams.taps.learner import FLOW
from streams.taps.od_watch import OdWatch
from streams.taps.past import STEP_MINUTES, past_of
from streams.taps.publisher import Publisher
from streams.taps.scorecard import SCORED_STEPS, Scorecard

OD_WATCH_EVERY_MINUTES = 5
NEAR_STEPS = 120 // STEP_MINUTES
REST_OF_DAY_EVERY_MINUTES = 15
USUAL_KEY = "taps:usual"


class TapMonitor:
    def __init__(self, settings: Settings, shelf: Shelf, registry: Registry) -> None:
        self._settings, self._shelf = settings, shelf
        self.books = Books(settings, shelf, registry)
        self.alerts = AlertBook("taps", shelf, self.books.time, settings.alerts)
        self._publisher = Publisher(settings, shelf, self.books)
        self._flow_history = FlowHistory(shelf, settings.retention)
        self._od_history = OdHistory(shelf, settings.retention)
        self._model, self._scorecard = InService(shelf, FLOW), Scorecard(shelf)
        self._flow_watch, self._od_watch = (
            lru_cache(1)(self._new_flow_watch),
            lru_cache(1)(self._new_od_watch),
        )
        self._fewest_in_a_surge = min(
            settings.surges.people_per_hour / 60 * WINDOWS[0], settings.surges.od_trips
        )
        self._changed = False
        self._forecast_from = 0
        self._rest_of_day_pace = Pace(REST_OF_DAY_EVERY_MINUTES)

    def apply(self, changes: list[dict[str, bytes]]) -> None:
        self.books.apply(changes)
        self._changed = True

    def advance(self, closed: int, now_s: float, outputs: Outputs) -> None:
        books, marks, rule = self.books, self.books.marks, self._settings.surges
        if closed <= marks.closed or not books.places.stations:
            return
        books.delays.end_minute()
        delays = books.station_delays()
        for day, minutes in groupby(
            worth_watching(marks.unwatched_hours, marks.closed, closed), books.time.day_of
        ):
            if closed // 60 > marks.closed // 60 or day > books.time.day_of(marks.closed - 1):
                self._archive_before(day)
            counts = books.station_counts(day)
            if counts[..., 0].sum(0).max() < self._fewest_in_a_surge and not self.alerts.any_open:
                continue
            flow, od = self._flow(day), self._od_watch(day, self._shelf.get(IMPORTED_KEY))
            for minute in minutes:
                slot = books.time.day_and_slot(minute)[1]
                findings, lingering = flow.surges(counts[: slot + 1], delays, minute + 1, rule)
                outputs.records += self.alerts.update("surge", minute + 1, findings, lingering, now_s)
                if (minute + 1) % OD_WATCH_EVERY_MINUTES == 0:
                    findings = od.surges(books.od, books.places.stations, minute + 1, slot, rule)
                    outputs.records += self.alerts.update("od_surge", minute + 1, findings, (), now_s)
        marks.closed, self._changed = closed, True

    def forecast(self, steps: int | None) -> Forecast:
        """From the last closed minute, for each station and then each of `places.group_columns`."""
        closed = self.books.marks.closed
        day, slot = self.books.time.day_and_slot(closed - 1)
        flow, version = self._flow(day), self._model.number
        reported = flow.reported(self.books.station_counts(day)[: slot + 1], self.books.station_delays())
        if self._scorecard.is_due(closed):
            self._scorecard.renew(
                closed, reported, flow.forecast(reported, SCORED_STEPS, with_model=True), version
            )
        return flow.forecast(reported, steps, with_model=not self._scorecard.distrusts(version))

    def publish(self, before: int, quiet: bool, now_s: float, outputs: Outputs) -> None:
        marks = self.books.marks
        if marks.closed > self._forecast_from:
            self._forecast_from = marks.closed
            whole_day = self._rest_of_day_pace.due(marks.closed - marks.day_forecast_at, False, now_s)
            forecast = self.forecast(None if whole_day else NEAR_STEPS)
            fallen_back = self._scorecard.distrusts(self._model.number)
            outputs.latest += self._publisher.forecasts("next_2_hours", forecast, NEAR_STEPS, fallen_back)
            if whole_day:
                outputs.latest += self._publisher.forecasts("rest_of_day", forecast, None, fallen_back)
                marks.day_forecast_at = marks.closed
        records = [*self._publisher.counts(before), *self._publisher.od(before, quiet, now_s)]
        outputs.records += records
        if self._changed or records:
            if marks.closed:
                self._publisher.write_now()
            self.books.save()
            self._changed = False
        outputs.records += self.alerts.review(marks.closed, now_s)
        self.alerts.save()

    def _flow(self, day: date) -> FlowWatch:
        self._model.model()
        return self._flow_watch(
            day, len(self.books.places.station_of), self._shelf.get(IMPORTED_KEY), self._model.number
        )

    def _new_flow_watch(self, day: date, *_causes: object) -> FlowWatch:
        stations = self.books.places.stations
        past = past_of(day, stations, self._flow_history, self._settings)
        flow = FlowWatch(day, stations, past, self._model.model(), self.books.group_shares())
        usual = flow.usual.reshape(-1, STEP_MINUTES, *flow.usual.shape[1:]).sum(1)
        self._shelf.put(USUAL_KEY, pack({"usual": usual}, stations))
        return flow

    def _new_od_watch(self, day: date, *_causes: object) -> OdWatch:
        return OdWatch(day, self._od_history, calendar_of(self._settings.time))

    def _archive_before(self, today: date) -> None:
        """Days that have ended join the history, and join it again when late taps have revised them."""
        books, stations = self.books, self.books.places.stations
        for day in sorted(day for day in books.marks.unarchived_days if day < today):
            books.marks.unarchived_days.remove(day)
            counts = books.station_counts(day)
            if not is_a_day(counts[..., 0] + counts[..., 1]):
                continue
            reported, entries = self._flow(day).reported(counts), books.day_totals(day)[:, 0]
            self._flow_history.write(day, stations, reported, "larger")
            lines = {
                books.places.subjects[column][1]: float(entries[column])
                for column in books.places.group_columns[1:]
            }
            totals = day_totals(
                entries[books.places.station_columns], np.isfinite(reported[..., 0]).mean(0), stations, lines
            )
            DailyHistory(self._shelf, self._settings.retention).write({day: totals}, "larger")
            slots = books.time.counted_minutes(day)[::SLOT_MINUTES] // SLOT_MINUTES
            pairs, trips = zip(*map(books.od.trips, slots.tolist()), strict=True)
            cells = np.concatenate([some | slot << 32 for slot, some in enumerate(pairs)])
            self._od_history.write(day, OdDay(stations, cells, np.concatenate(trips)), "larger")
            self._od_watch.cache_clear()
