"""The leader's live OD: the estimate of each minute, its surges and its records, and the days it learns from."""

from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from models.forecast.forecaster import Forecast
from models.occupancy import TRUSTED_PAIRING, occupancy
from models.od.destinations import Habits
from models.od.journeys import no_timings
from models.od.usual import Usual, like_days
from streams.alerts.finding import Finding
from streams.config import Settings
from streams.history.days import IMPORTED_KEY, positions
from streams.history.od import MOST_STATIONS, SLOT_MINUTES, JourneyHistory, OdHistory
from streams.local_time import calendar_of
from streams.od.now import AHEAD_MINUTES, OdNow, Withheld
from streams.od.surges import OdSurges
from streams.od.today import OdToday, time_slot
from streams.outputs.records.od import OdForecast
from streams.spine.pacing import Pace
from streams.spine.shelf import Shelf
from streams.taps.books import Books
from streams.taps.past import STEP_MINUTES
from streams.taps.places import NETWORK


class LiveOd:
    def __init__(self, settings: Settings, shelf: Shelf, books: Books) -> None:
        self._settings, self._shelf, self._books = settings, shelf, books
        self._trip_minutes = settings.taps.max_trip_hours * 60
        self._history, self._timings = OdHistory(shelf, settings.retention), JourneyHistory(shelf)
        self._usual, self._today = lru_cache(1)(self._new_usual), lru_cache(1)(self._new_today)
        self._surges: OdSurges | None = None
        self._pace, self._published_at, self._judged_at = Pace(), 0, 0

    def now(self, closed: int, reported: np.ndarray, forecast: Forecast) -> OdNow | Withheld:
        """From the service day's `reported[minute, station, measure]` before `closed`, and its flow forecast."""
        self._surges = None  # it holds an estimate of its own, which is large
        if withheld := self.withheld(closed):
            return withheld
        today = self._day(closed)
        nowcast = today.nowcast(closed, np.isnan(reported[..., 0]))
        minutes = AHEAD_MINUTES + SLOT_MINUTES - (closed + AHEAD_MINUTES) % SLOT_MINUTES
        # The flow forecast stops at the end of the service day.
        past = len(nowcast.taps.entries)
        coming = np.nan_to_num(today.usual_entries(nowcast.taps.first_slot, past + minutes)[past:])
        by_minute = forecast.p50[:, : coming.shape[1], 0].repeat(STEP_MINUTES, 0)[:minutes] / STEP_MINUTES
        coming[: len(by_minute)] = by_minute
        return OdNow(self._books, closed, nowcast, coming)

    def surges(self, minute: int, closed: int) -> list[Finding]:
        """As of `minute`, which is before `closed` while catching up. Call it for rising minutes."""
        if len(self._books.places.stations) > MOST_STATIONS:
            return []
        time, today = self._books.time, self._day(minute)
        if not today.habits.known.any():
            return []
        day_ends = int(time.minutes_of(time.day_of(minute - 1) + timedelta(1))[0])
        closed = min(closed, day_ends)
        if not self._surges or (self._surges.today, self._surges.closed) != (today, closed):
            self._surges = OdSurges(today, self._books, closed, self._settings.surges)
        findings, self._judged_at = self._surges.at(minute), minute
        return [] if findings and self.withheld(minute) else findings

    def records(self, estimate: OdNow | Withheld, now_s: float) -> list[OdForecast]:
        """One for each origin every few minutes, and none in between."""
        if isinstance(estimate, Withheld):
            return []
        # A minute that has judged surges has done its share of work, so they wait one more.
        waited = estimate.window.now - self._published_at - (estimate.window.now == self._judged_at)
        if not self._pace.due(waited, False, now_s):
            return []
        self._published_at = estimate.window.now
        return estimate.records()

    def archive(self, day: date) -> None:
        """A day that has ended joins the history, or joins it again after late taps."""
        books, stations = self._books, self._books.places.stations
        slots = (books.time.counted_minutes(day)[::SLOT_MINUTES] // SLOT_MINUTES).tolist()
        if day not in self._history.dates():
            self._forget()
        self._history.write(day, books.od.day(slots), "larger")
        if len(stations) <= MOST_STATIONS:
            timings = no_timings(len(stations))
            for slot in slots:
                time_slot(timings, books, slot)
            self._timings.write(day, stations, timings)

    def withheld(self, closed: int) -> Withheld | None:
        books = self._books
        if (stations := len(books.places.stations)) > MOST_STATIONS:
            return Withheld(
                f"Live OD is estimated for {MOST_STATIONS} stations at most; there are {stations}."
            )
        around = np.arange(closed - 60, closed + 60)
        rate = occupancy(
            *books.minutes.counts(around)[:, NETWORK].T, *books.minutes.trips(around).T
        ).pairing_rate
        if rate is None:
            return Withheld("No exits have been counted in the last hour.")
        if rate < TRUSTED_PAIRING:
            return Withheld(f"Only {rate:.0%} of the last hour's exits ended a trip.")
        return None

    def _day(self, closed: int) -> OdToday:
        day = self._books.time.day_of(closed - 1)
        return self._today(day, self._shelf.get(IMPORTED_KEY), len(self._books.places.stations))

    def _forget(self) -> None:
        self._usual.cache_clear()
        self._today.cache_clear()
        self._surges = None

    def _new_today(self, day: date, imported: bytes | None, _stations: int) -> OdToday:
        (usual, names), stations = self._usual(day, imported), self._books.places.stations
        habits = Habits(usual, positions(stations, names))
        return OdToday(day, self._books, habits, self._timings.read(day, stations), self._trip_minutes)

    def _new_usual(self, day: date, _imported: bytes | None) -> tuple[Usual, list[str]]:
        """It has the history's stations too, so it need not be built again as each makes its first tap."""
        self._forget()  # or two days would be in memory at once
        calendar, history = calendar_of(self._settings.time), self._history
        past = like_days(day, known := history.dates(), calendar)
        of_history = history.stations(past[0]) if past else []
        names = list(dict.fromkeys([*self._books.places.stations, *of_history]))[:MOST_STATIONS]
        usual = Usual(day, known, lambda one: history.matrix(one, names), calendar, len(names), SLOT_MINUTES)
        return usual, names
