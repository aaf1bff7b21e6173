"""The flow model on a counts table: how it would have done, and what comes next."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from models.flow.backtest import FlowBacktest, backtest, coverage, wmape
from models.flow.forecaster import Forecaster
from models.flow.history import PastDays
from models.flow.model import FlowModel
from models.flow.training import train
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import DAY_MINUTES, LocalTime, calendar_warnings
from streams.domain.history.tables import DayTable
from streams.metro.flow.past import flow_history, unknown_declared_stations
from streams.metro.flow.tables import MEASURES, flow_table
from streams.offline.analysis.forecasts import (
    band_traces,
    check_test_from,
    days_between_refits,
    forecast_result,
)
from streams.offline.analysis.plots import axis_times
from streams.offline.analysis.result import StudyResult

PLOTTED_DAYS = 7


class FlowStudy:
    """Backtests the flow model on a counts table, or forecasts the 24 hours after it."""

    def __init__(self, table: DayTable, settings: Settings, step_minutes: int | None = None) -> None:
        self._stations, self._settings, self._time = table.source.names, settings, LocalTime(settings.time)
        step_minutes = step_minutes or table.interval
        if step_minutes % table.interval or DAY_MINUTES % step_minutes:
            raise UserError(
                f"Steps must be a multiple of the table's {table.interval} minutes that divides a day."
            )
        if unknown := unknown_declared_stations(settings, self._stations):
            raise UserError(
                f"An event or closure names {', '.join(unknown)}, which the table lacks. Mend the name."
            )
        self._unit = say("{measure} per {n} minutes", measure=say("Entries"), n=step_minutes)
        self.history = flow_history(
            dict(table.flow_days()), self._stations, settings, table.interval, step_minutes
        )

    def backtest(self, test_from: date, steps: Sequence[int], on_day: Callable[[int], None]) -> StudyResult:
        days, step_minutes = sorted(self.history.days), self.history.step_minutes
        check_test_from(test_from, days[0], days[-1])
        if max(steps) * step_minutes > DAY_MINUTES:
            raise UserError("Flow is forecast a day ahead at most. Ask for fewer --steps.")
        first = sum(day < test_from for day in days)
        every = days_between_refits(len(days) - first)

        def refit(past: PastDays, serving: FlowModel | None) -> FlowModel | None:
            model = serving if (len(past.days) - first) % every else train(past, serving)
            on_day(1)
            return model

        found = backtest(self.history, test_from, steps, refit)
        minutes = np.concatenate([self._time.minutes_of(day)[::step_minutes] for day in found.days])
        actual = found.actual.reshape(-1, *found.actual.shape[2:])
        bands = np.stack([found.p10, found.p50, found.p90], -1).reshape(len(steps), *actual.shape, 3)
        tables = [
            self._table(minutes, np.full(len(minutes), ahead), band)
            for ahead, band in zip(steps, bands, strict=True)
        ]
        shown = slice(-PLOTTED_DAYS * DAY_MINUTES // step_minutes, None)
        usual = found.like_day_average.reshape(actual.shape)
        plots = self._plots(minutes[shown], actual[shown], usual[shown], bands[0, shown])
        about = say(
            "From {first}, in steps of {minutes} minutes. Days between refits: {every}. "
            "The baseline is the average of like days. Steps ahead in the plots: {steps}.",
            first=test_from,
            minutes=step_minutes,
            every=every,
            steps=steps[0],
        )
        table, caveats = pa.concat_tables(tables), calendar_warnings(self._settings.time, days[-1])
        return forecast_result(say("Flow backtest"), about, table, caveats, plots, self._unit, _scores(found))

    def future(self) -> StudyResult:
        """The 24 hours after the table's last row, less the hours that it never has."""
        history, last = self.history, max(self.history.days)
        origin = (int(np.isfinite(history.days[last]).nonzero()[0].max(initial=-1)) + 1) // history.step_slots
        so_far = history.days[last][: origin * history.step_slots]
        model, tomorrow = train(history), last + timedelta(1)
        today = Forecaster(model, history, last).forecast(so_far)
        next_day = Forecaster(model, history, tomorrow).forecast(so_far[:0], origin)
        bands = np.concatenate([np.stack([one.p10, one.p50, one.p90], -1) for one in (today, next_day)])
        listed = np.any([np.isfinite(day) for day in history.days.values()], 0)[:: history.step_slots]
        bands[~np.roll(listed.any(1, keepdims=True) & listed.any(0), -origin, 0)] = np.nan

        minutes = np.concatenate(
            [self._time.minutes_of(day)[:: history.step_minutes] for day in (last, tomorrow)]
        )
        ahead = minutes[origin : origin + len(bands)]
        usual = np.concatenate([today.like_day_average, next_day.like_day_average])
        plots = self._plots(ahead, np.full_like(usual, np.nan), usual, bands)
        untrained = say(
            "Too few days to train on, so this is the usual day corrected by the last one so far."
        )
        caveats = [] if model else [untrained]
        caveats += calendar_warnings(self._settings.time, tomorrow)
        table = self._table(ahead, np.arange(1, len(bands) + 1), bands)
        about = say("In steps of {n} minutes.", n=history.step_minutes)
        return forecast_result(say("Flow forecast"), about, table, caveats, plots, self._unit)

    def _table(self, minutes: np.ndarray, steps: np.ndarray, bands: np.ndarray) -> pa.Table:
        """From `bands[step, station, measure, quantile]`, leaving out NaN."""
        step, station, measure = known = np.nonzero(np.isfinite(bands[..., 1]))
        return flow_table(
            self._time, self._stations, minutes[step], station, measure, steps[step], bands[known]
        )

    def _plots(
        self, minutes: np.ndarray, actual: np.ndarray, usual: np.ndarray, bands: np.ndarray
    ) -> dict[str, list[dict]]:
        """Entries at the busiest, the middle and a quiet station."""
        by_flow, times = np.argsort(-np.nansum(bands[:, :, 0, 1], 0)), axis_times(self._time, minutes)
        return {
            self._stations[n]: band_traces(times, actual[:, n, 0], usual[:, n, 0], bands[:, n, 0])
            for n in by_flow[[0, len(by_flow) // 2, len(by_flow) * 9 // 10]]
        }


def _scores(found: FlowBacktest) -> pd.DataFrame:
    rows = [
        {
            "measure": name,
            "steps": ahead,
            "wmape": wmape(found.p50[row, ..., measure], actual),
            "like_day_wmape": wmape(found.like_day_average[..., measure], actual),
            "within_band": coverage(found.p10[row, ..., measure], found.p90[row, ..., measure], actual),
        }
        for measure, name in enumerate(MEASURES)
        if np.isfinite(actual := found.actual[..., measure]).any()
        for row, ahead in enumerate(found.steps)
    ]
    return pd.DataFrame(rows)
