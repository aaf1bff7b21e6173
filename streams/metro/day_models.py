"""The models of one service day."""

from datetime import date
from functools import lru_cache

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES
from streams.domain.alerts.acts import Acts
from streams.domain.history.days import IMPORTED_KEY
from streams.domain.history.flow import FlowHistory
from streams.domain.refit.versions import ServingModel
from streams.engine.state_store import StateStore
from streams.metro.flow.day_forecaster import DayForecaster
from streams.metro.flow.past import past_of
from streams.metro.flow.station_detector import StationDetector
from streams.metro.flow.trainer import FLOW
from streams.metro.flow.usual import put_usual
from streams.metro.taps.aggregates import TapAggregates


class DayModels:
    """Gives a service day's flow forecaster and station detector, cached until their inputs change."""

    def __init__(self, settings: Settings, state: StateStore, aggregates: TapAggregates, acts: Acts) -> None:
        self._settings, self._state, self._aggregates, self._acts = settings, state, aggregates, acts
        self._history, self.model = FlowHistory(state, settings.retention), ServingModel(state, FLOW)
        self._built = lru_cache(1)(self._build)

    def flow(self, day: date) -> DayForecaster:
        return self._of(day)[0]

    def detector(self, day: date) -> StationDetector:
        return self._of(day)[1]

    def _of(self, day: date) -> tuple[DayForecaster, StationDetector]:
        self.model.model()
        ends = int(self._aggregates.time.minutes_of(day)[0]) + DAY_MINUTES + 60
        declared = tuple((span.act.id, span.end) for span in self._acts.at_stations if span.start < ends)
        places = len(self._aggregates.places.station_of)
        return self._built(day, places, self._state.get(IMPORTED_KEY), self.model.number, declared)

    def _build(self, day: date, *_causes: object) -> tuple[DayForecaster, StationDetector]:
        settings, stations = self._settings, self._aggregates.places.stations
        past = past_of(day, stations, self._history, settings, self._acts.at_stations)
        flow = DayForecaster(day, past, self.model.model(), self._aggregates.fixed_group_shares(day))
        put_usual(self._state, day, stations, flow.usual, settings)
        return flow, StationDetector(day, stations, past, settings)
