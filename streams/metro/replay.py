"""The steps and results of a replay of taps."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from models.od.destinations import MIN_IN_A_CROWD
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.od import SLOT_MINUTES, cells, parts_of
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
FORECASTS_AT_ONCE = 48

KeptForecast = tuple[int, np.ndarray, np.ndarray]  # its minute, its bands, and which stations are warming up


@dataclass
class TapReplay(Replay[TapAggregator]):
    """Takes five minutes at a time, and keeps a forecast for each half hour."""

    def __post_init__(self) -> None:
        self._aggregates, self._trips = self.aggregator.aggregates, [np.empty(0, TRIP)]
        self._forecasts: list[KeptForecast] = []
        times_s = self.rows["time"][self.rows["reason"] == Reason.COUNTED]
        self._end = int(times_s.max(initial=0)) // 60 + 1
        self._crowded_days = self._days_with_crowds(times_s)

    def steps(self) -> Iterator[ReplayStep]:
        for minute, block in by_period(self.rows, OD_CHECK_EVERY_MINUTES):
            closed = min(minute + OD_CHECK_EVERY_MINUTES, self._end)
            day = self.aggregator.closed // DAY_MINUTES
            yield ReplayStep(block, closed, self.refit and self._is_reported(closed))
            if self.aggregator.closed // DAY_MINUTES > day:
                self.aggregator.save()

    def after(self, step: ReplayStep, changes: Changes, outputs: Outputs) -> None:
        self._trips.append(np.frombuffer(changes["trips"], TRIP))
        closed, forecaster = step.closed, self.aggregator.forecaster
        # With a network every step is forecast, since an overload may come and go within half an hour.
        if closed and (self._is_reported(closed) or forecaster.network):
            with_od = (
                bool(forecaster.network) or self._aggregates.time.day_of(closed - 1) in self._crowded_days
            )
            forecast = forecaster.forecast_and_alert(with_od, closed * 60, outputs).forecast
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
        return {"counts": self._counts_table(), "od": self._od_table()}

    def long_tables(self) -> dict[str, Iterator[pa.Table]]:
        """Months of forecasts make tens of millions of rows."""
        starts = range(0, len(self._forecasts) or 1, FORECASTS_AT_ONCE)
        parts = (self._forecasts[start : start + FORECASTS_AT_ONCE] for start in starts)
        return {"forecasts": map(self._forecasts_table, parts)}

    def _is_reported(self, closed: int) -> bool:
        return closed % FORECAST_EVERY_MINUTES == 0 or closed == self._end

    def _days_with_crowds(self, times_s: np.ndarray) -> set[date]:
        """Those with enough taps in a slot for a crowd. On any other, live OD would not change the forecast."""
        slots, taps = np.unique(times_s // (60 * SLOT_MINUTES), return_counts=True)
        starts = slots[taps >= MIN_IN_A_CROWD] * SLOT_MINUTES
        ends = starts + SLOT_MINUTES + self.settings.taps.max_trip_hours * 60
        return set(map(self._aggregates.time.day_of, [*starts.tolist(), *ends.tolist()]))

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

    def _forecasts_table(self, forecasts: list[KeptForecast]) -> pa.Table:
        """`time` is the start of the step that is forecast."""
        rows = sum(bands[..., 0].size for _, bands, _ in forecasts)
        numbers, quantiles, end = np.empty((5, rows), np.int32), np.empty((rows, 3), np.float32), 0
        for closed, bands, warming_up in forecasts:
            at = slice(end, end := end + bands[..., 0].size)
            step, of_station, of_measure = np.ix_(*map(range, bands.shape[:3]))
            columns = closed + step * STEP_MINUTES, of_station, of_measure, step + 1, warming_up[of_station]
            for column, values in zip(numbers, columns, strict=True):
                column[at].reshape(bands.shape[:3])[:] = values
            quantiles[at] = bands.reshape(-1, 3)
        minute, station, measure, steps, cold = numbers
        time, names = self._aggregates.time, self._aggregates.places.stations
        table = flow_table(time, names, minute, station, measure, steps, quantiles)
        return table.append_column("status", labelled(cold, ("ok", "warming_up").__getitem__))

    def _table(self, minutes: np.ndarray, stations: dict[str, np.ndarray], **values: np.ndarray) -> pa.Table:
        name_of = self._aggregates.places.stations.__getitem__
        named = {column: labelled(numbers, name_of) for column, numbers in stations.items()}
        return pa.table({"time": labelled(minutes, self._aggregates.time.plain), **named, **values})
