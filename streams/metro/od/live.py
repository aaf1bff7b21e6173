"""The leader's live OD: the estimate of each minute, its surges and its records, and the days it learns from."""

from collections import defaultdict
from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from models.flow.forecaster import Forecast
from models.occupancy import TRUSTED_PAIRING
from models.od.destinations import DestinationPrior
from models.od.journeys import no_timings
from models.od.usual import UsualOd, like_days
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.domain.alerts.finding import Finding
from streams.domain.history.days import IMPORTED_KEY, positions
from streams.domain.history.od import MAX_STATIONS, SLOT_MINUTES, JourneyHistory, OdHistory
from streams.domain.outputs.records.forecasts import OdForecast
from streams.engine.codec import pack, unpack
from streams.engine.publish_interval import PublishInterval
from streams.engine.state_store import StateStore
from streams.ingest.stations import UNKNOWN
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.od.now import AHEAD_MINUTES, OdNow, Withheld
from streams.metro.od.stations import OdStations, StationChooser
from streams.metro.od.surges import OdSurges, has_busy_pair
from streams.metro.od.today import PARTS, OdToday, Part, add_slot_timings
from streams.metro.taps.aggregates import TapAggregates

_KEY = "taps:live_od"


class LiveOd:
    """Estimates the trips under way between each pair of stations, and finds surges among them.

    Its state is in the aggregates' checkpoint, and in what `save` stores.
    """

    def __init__(self, settings: Settings, state: StateStore, aggregates: TapAggregates) -> None:
        self._settings, self._state, self._aggregates = settings, state, aggregates
        self._trip_minutes = settings.taps.max_trip_hours * 60
        self._history, self._timings = OdHistory(state, settings.retention), JourneyHistory(state)
        self._chooser, self._usual = StationChooser(settings, aggregates), lru_cache(1)(self._new_usual)
        self._today: OdToday | None = None
        self._basis: list[str] = []  # the day, history and stations that it was built on
        self._saved: dict[str, int] = {}  # the number of each of its parts that is stored
        self._surges: OdSurges | None = None
        self._interval = PublishInterval()

    def now(self, closed: int, reported: np.ndarray, forecast: Forecast) -> OdNow | Withheld:
        """From the service day's `reported[minute, station, measure]` before `closed`, and its flow forecast."""
        self._surges = None  # it holds an estimate of its own, which is large
        if withheld := self.withheld(closed):
            return withheld
        today = self._day(closed, self._chooser.at(closed))
        nowcast = today.nowcast(closed, np.isnan(reported[..., 0]))
        minutes = AHEAD_MINUTES + SLOT_MINUTES - (closed + AHEAD_MINUTES) % SLOT_MINUTES
        # The flow forecast stops at the end of the service day.
        past = len(nowcast.taps.entries)
        coming = np.nan_to_num(today.usual_entries(nowcast.taps.first_slot, past + minutes)[past:])
        by_step = today.stations.by_row(forecast.p50[:, : len(self._aggregates.places.stations), 0])
        by_minute = by_step.repeat(STEP_MINUTES, 0)[:minutes] / STEP_MINUTES
        coming[: len(by_minute)] = by_minute
        return OdNow(self._aggregates, today.stations, closed, nowcast, coming)

    def surges(self, minute: int, closed: int) -> list[Finding]:
        """As of `minute`, which is before `closed` while catching up. Call it for rising minutes."""
        if not has_busy_pair(self._aggregates, minute, self._trip_minutes, self._settings.surges):
            return []
        time, today = self._aggregates.time, self._day(minute, self._chooser.at(closed))
        if not today.prior.known.any():
            return []
        day_ends = int(time.minutes_of(time.day_of(minute - 1) + timedelta(1))[0])
        closed = min(closed, day_ends)
        if not self._surges or (self._surges.today, self._surges.closed) != (today, closed):
            self._surges = OdSurges(today, self._aggregates, closed, self._settings.surges)
        findings, self._aggregates.checkpoint.od_judged_at = self._surges.at(minute), minute
        return [] if findings and self.withheld(minute) else findings

    def records(self, estimate: OdNow | Withheld, now_s: float) -> list[OdForecast]:
        """One for each origin every few minutes, and none in between."""
        if isinstance(estimate, Withheld):
            return []
        # A minute that has judged surges has done its share of work, so they wait one more.
        checkpoint, now = self._aggregates.checkpoint, estimate.window.now
        waited = now - checkpoint.od_forecast_at - (now == checkpoint.od_judged_at)
        if not self._interval.due(waited, False, now_s):
            return []
        checkpoint.od_forecast_at = now
        return estimate.records()

    def archive(self, day: date) -> None:
        """A day that has ended joins the history, or joins it again after late taps."""
        aggregates, stations = self._aggregates, self._chooser.at(self._aggregates.checkpoint.closed)
        slots = (aggregates.time.counted_minutes(day)[::SLOT_MINUTES] // SLOT_MINUTES).tolist()
        self.discard_unsaved()
        self._usual.cache_clear()
        aggregates.checkpoint.od_archives += 1
        self._history.write(day, aggregates.trips_of(day), "larger")
        timings = no_timings(len(stations.names))
        for slot in slots:
            add_slot_timings(timings, stations, slot)
        self._timings.write(day, stations.names, timings)

    def withheld(self, closed: int) -> Withheld | None:
        if (stations := self._chooser.network_size()) > MAX_STATIONS:
            return Withheld(
                f"Live OD is estimated for {MAX_STATIONS} stations at most; the network has {stations}."
            )
        rate = self._aggregates.minutes.occupancy(closed, 60).pairing_rate
        if rate is None:
            return Withheld("No exits have been counted in the last hour.")
        if rate < TRUSTED_PAIRING:
            return Withheld(f"Only {rate:.0%} of the last hour's exits ended a trip.")
        return None

    def save(self) -> None:
        """Store the parts of the day's model that have changed. They are large, and most minutes change none."""
        for name, (arrays, number) in self._today.parts().items() if self._today else ():
            if self._saved.get(name) != number:
                self._state.put(f"{_KEY}:{name}", pack(arrays, {"basis": self._basis, "number": number}))
                self._saved[name] = number

    def discard_unsaved(self) -> None:
        self._today = self._surges = None

    def _day(self, minute: int, stations: OdStations) -> OdToday:
        day, imported = self._aggregates.time.day_of(minute - 1), self._state.get(IMPORTED_KEY) or b""
        history = f"{imported.hex()} {self._aggregates.checkpoint.od_archives}"
        basis = [day.isoformat(), history, *stations.names]
        if not self._today or basis != self._basis:
            self.discard_unsaved()
            usual, names = self._usual(day, history)
            at = positions(stations.names, names)
            # The stations that share a row have no usual destinations in common.
            at[len(stations.numbers) :] = -1
            stored, timings = self._stored(basis), self._timings.read(day, stations.names)
            prior = DestinationPrior(usual, at)
            self._today = OdToday(day, self._aggregates, stations, prior, timings, self._trip_minutes, stored)
            self._basis, self._saved = basis, {name: number for name, (_, number) in stored.items()}
        return self._today

    def _stored(self, basis: list[str]) -> dict[str, Part]:
        parts = {name: unpack(blob) for name in PARTS if (blob := self._state.get(f"{_KEY}:{name}"))}
        return {
            name: (arrays, one["number"]) for name, (arrays, one) in parts.items() if one["basis"] == basis
        }

    def _new_usual(self, day: date, _history: str) -> tuple[UsualOd, list[str]]:
        """It rests on the history alone, so it need not be built again as each station makes its first tap."""
        self._usual.cache_clear()  # or two days would be in memory at once
        calendar, history = calendar_of(self._settings.time), self._history
        people: defaultdict[str, float] = defaultdict(float)
        for one in filter(None, map(history.read, like_days(day, known := history.dates(), calendar))):
            for name, trips in one.by_origin().items():
                people[name] += trips
        names = (
            self._chooser.top_stations(people) if len(people) > MAX_STATIONS else list(people) or [UNKNOWN]
        )
        usual = UsualOd(
            day, known, lambda one: history.matrix(one, names), calendar, len(names), SLOT_MINUTES
        )
        return usual, names
