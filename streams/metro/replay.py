"""The steps and results of a replay of taps."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from models.anomalies.gaps import MIN_PEOPLE_WITHOUT_BASELINE
from models.feed import MIN_TAPS
from streams.core.local_time import DAY_MINUTES, MAX_DAY_HOURS
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdHistory, cells, parts_of
from streams.domain.outputs.records.base import Outputs
from streams.domain.outputs.tables import labelled
from streams.domain.replay import Replay, ReplayStep, by_period
from streams.engine.grouping import joined, summed
from streams.engine.shard import Changes
from streams.ingest.outcomes import Reason
from streams.ingest.stations import similar_names
from streams.metro.aggregator import OD_CHECK_EVERY_MINUTES, TapAggregator
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.flow.tables import flow_table
from streams.metro.taps.pairing import TRIP

logger = logging.getLogger(__name__)

FORECAST_EVERY_MINUTES = 30
MIN_TAPS_TO_CHECK = min(
    MIN_TAPS, MIN_PEOPLE_WITHOUT_BASELINE
)  # fewer in a day can neither raise an alert nor set a norm


@dataclass
class TapReplay(Replay[TapAggregator]):
    """Takes five minutes at a time, and keeps a forecast for each half hour."""

    def __post_init__(self) -> None:
        self._aggregates, self._trips = self.aggregator.aggregates, [np.empty(0, TRIP)]
        self._forecasts: list[tuple[int, np.ndarray, np.ndarray]] = []
        times_s = self.rows["time"][self.rows["reason"] == Reason.COUNTED]
        self._end = int(times_s.max(initial=0)) // 60 + 1
        self._check_from = self._first_minute_to_check(times_s)

    def steps(self) -> Iterator[ReplayStep]:
        for minute, block in by_period(self.rows, OD_CHECK_EVERY_MINUTES):
            closed = min(minute + OD_CHECK_EVERY_MINUTES, self._end)
            day = self.aggregator.closed // DAY_MINUTES
            self.aggregator.checks_every_minute = is_checked = closed > self._check_from
            is_reported = self._is_reported(closed)
            yield ReplayStep(block, closed if is_checked or is_reported else None, self.refit and is_reported)
            if self.aggregator.closed // DAY_MINUTES > day:
                self.aggregator.save()

    def after(self, step: ReplayStep, changes: Changes, outputs: Outputs) -> None:
        self._trips.append(np.frombuffer(changes["trips"], TRIP))
        closed, forecaster = step.closed, self.aggregator.forecaster
        # With a network every step is forecast, since an overload may come and go within half an hour.
        if closed and (self._is_reported(closed) or forecaster.network):
            forecast = forecaster.forecast_and_alert(True, closed * 60, outputs).forecast
            if self._is_reported(closed):
                bands = np.stack([forecast.p10, forecast.p50, forecast.p90], -1)
                stations = len(self._aggregates.places.stations)
                self._forecasts.append((closed, bands[:, :stations], forecast.warming_up))

    def tables(self) -> dict[str, pa.Table]:
        places = self._aggregates.places
        for similar in filter(None, map(similar_names, (places.stations, places.line_columns))):
            logger.warning(
                "%s and %s are counted apart. If they are one, let `railpulse init FILE` join them.", *similar
            )
        return {"counts": self._counts_table(), "od": self._od_table(), "forecasts": self._forecasts_table()}

    def _is_reported(self, closed: int) -> bool:
        return closed % FORECAST_EVERY_MINUTES == 0 or closed == self._end

    def _first_minute_to_check(self, times_s: np.ndarray) -> float:
        """The minute in which the taps first amount to a day. The detectors would find nothing in earlier ones."""
        settings = self.settings
        has_history = any(kind(self.state, settings.retention).dates() for kind in (FlowHistory, OdHistory))
        if has_history or settings.events or settings.network.files:
            return 0  # people are expected, or trains loaded, whatever the taps
        last_s = times_s[MIN_TAPS_TO_CHECK - 1 :]
        is_a_day = last_s - times_s[: len(last_s)] < MAX_DAY_HOURS * 3600
        return int(last_s[is_a_day.argmax()]) // 60 if is_a_day.any() else np.inf

    def _counts_table(self) -> pa.Table:
        aggregates, places = self._aggregates, self._aggregates.places
        by_name = np.argsort(places.stations).astype(np.int64)
        found = [np.empty((4, 0), np.int64)]
        for hour in sorted(aggregates.checkpoint.unsettled_hours):
            counts = aggregates.minutes.counts(hour * 60 + np.arange(60))[:, places.station_columns[by_name]]
            minute, station = counts.sum(2).nonzero()
            found.append(np.array([hour * 60 + minute, by_name[station], *counts[minute, station].T]))
        minute, station, entries, exits = np.hstack(found)
        return self._table(minute, {"station": station}, entries=entries, exits=exits)

    def _od_table(self) -> pa.Table:
        trips, places = joined(self._trips), self._aggregates.places
        by_name, ranks = np.argsort(places.stations).astype(np.int64), places.station_rank
        keys = cells(trips["time"] // 60, ranks[trips["origin"]], ranks[trips["destination"]])
        keys, made = summed(keys, trips["sign"].astype(np.int64))
        minute, origin, destination = parts_of(keys[made > 0])
        ends = {"origin": by_name[origin], "destination": by_name[destination]}
        return self._table(minute, ends, trips=made[made > 0])

    def _forecasts_table(self) -> pa.Table:
        """`time` is the start of the step that is forecast."""
        numbers, quantiles = [np.empty((5, 0), np.int64)], [np.empty((0, 3))]
        for closed, bands, warming_up in self._forecasts:
            step, station, measure = np.indices(bands.shape[:3]).reshape(3, -1)
            minute = closed + step * STEP_MINUTES
            numbers.append(np.array([minute, station, measure, step + 1, warming_up[station]]))
            quantiles.append(bands.reshape(-1, 3))
        minute, station, measure, steps, cold = np.hstack(numbers)
        time, names = self._aggregates.time, self._aggregates.places.stations
        table = flow_table(time, names, minute, station, measure, steps, np.vstack(quantiles))
        return table.append_column("status", labelled(cold, ("ok", "warming_up").__getitem__))

    def _table(self, minutes: np.ndarray, stations: dict[str, np.ndarray], **values: np.ndarray) -> pa.Table:
        name_of = self._aggregates.places.stations.__getitem__
        named = {column: labelled(numbers, name_of) for column, numbers in stations.items()}
        return pa.table({"time": labelled(minutes, self._aggregates.time.plain), **named, **values})
