"""The daily model on a table: how it would have done, and what comes next."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import date
from itertools import compress
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from models.daily.backtest import DailyBacktest, Days, backtest
from models.daily.history import MAX_STEPS, DailySeries
from models.daily.model import DailyModel
from models.daily.training import train
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import listed, say, sentences
from streams.core.local_time import calendar_warnings
from streams.domain.outputs.report import COLOURS
from streams.domain.outputs.tables import labelled, quantile_columns
from streams.offline.analysis.daily_forecast import DailyForecastReport
from streams.offline.analysis.forecasts import band_traces, check_test_from, forecast_result
from streams.offline.analysis.plots import line
from streams.offline.analysis.result import StudyResult

MAX_PLOTS = 6
RULE_LINE = {"color": COLOURS[3], "width": 1, "dash": "dash"}
RULE = (
    "The analyst's rule takes the like day of last year, times the growth of the 28-day median since then. "
    "It is scored on the days that have a last year. The Spring Festival runs from 5 days before the lunar "
    "new year to 7 days after."
)
CHOSEN = "dynFWA chose these hyper-parameters, the best first. The forecast is the mean of their networks."


class DailyStudy:
    """Backtests the daily model on a daily table, or forecasts the days after it."""

    def __init__(self, history: DailySeries, settings: Settings, on_trial: Callable[[int], None]) -> None:
        self.history, self._settings, self._on_trial = history, settings, on_trial

    def backtest(self, test_from: date, steps: Sequence[int]) -> StudyResult:
        history, last = self.history, self.history.date_of(self.history.days - 1)
        check_test_from(test_from, history.first_day, last)
        if max(steps) > MAX_STEPS:
            raise UserError(f"Days are forecast {MAX_STEPS} ahead at most. Ask for fewer --steps.")
        model = self._trained(history.before(test_from))
        found = backtest(model, history, test_from, steps)
        series, day, step = known = np.nonzero(np.isfinite(found.quantiles[..., 1]))
        table = pa.table(
            {
                "date": np.datetime64(test_from) + day,
                "series": labelled(series, history.names.__getitem__),
                "steps": np.array(steps)[step],
                **quantile_columns(found.quantiles[known]),
            }
        )
        plots = {name: _traces(found, row) for row, name in enumerate(history.names[:MAX_PLOTS])}
        about = say(
            "From {first}. The baseline is the same day last week. Days ahead in the plots: {steps}.",
            first=test_from,
            steps=steps[0],
        )
        caveats = self._caveats(model) + calendar_warnings(self._settings.time, last)
        result = forecast_result(
            say("Daily backtest"),
            sentences(about, say(RULE)),
            table,
            caveats,
            plots,
            say("Passengers"),
            self._scores(found),
        )
        return self._with_hyper_parameters(result, model)

    def future(self, days: int) -> StudyResult:
        model = self._trained(self.history)
        coming = DailyForecastReport(
            self.history, model.forecast(self.history, days).quantiles, self._caveats(model)
        )
        coming.caveats += calendar_warnings(self._settings.time, coming.dates[-1])
        return self._with_hyper_parameters(coming.result(), model)

    def _trained(self, history: DailySeries) -> DailyModel:
        settings = self._settings.forecasts
        return train(
            history, settings.daily_method, settings.daily_budget, progress=lambda *_: self._on_trial(1)
        )

    def _with_hyper_parameters(self, result: StudyResult, model: DailyModel) -> StudyResult:
        """They are the published method's main finding. In the default method they matter little."""
        if self._settings.forecasts.daily_method != "published" or not model.trials:
            return result
        chosen = pd.DataFrame(one.settings._asdict() | {"validation_mape": one.error} for one in model.trials)
        chosen = chosen.rename(columns={"look_back": "look_back_days"})
        result.report.heading(say("Hyper-parameters"))
        result.report.note(say(CHOSEN))
        result.report.frame(chosen)
        lines = chosen.to_string(index=False, float_format="{:.2f}".format)
        return replace(result, printed=[*result.printed, say(CHOSEN), lines])

    def _scores(self, found: DailyBacktest) -> pd.DataFrame:
        """With several series, all of them together come first."""
        series: list[tuple[int | None, str]] = list(enumerate(self.history.names))
        if len(series) > 1:
            series.insert(0, (None, say("All series")))
        rows = [
            {"series": name, "steps": step, "on": days} | asdict(found.scores(step, row, days))
            for row, name in series
            for step in found.steps
            for days in get_args(Days)
        ]
        renamed = {
            "coverage": "within_band",
            "baseline_mape": "last_week_mape",
            "baseline_smape": "last_week_smape",
        }
        return pd.DataFrame(rows).query("days > 0").rename(columns=renamed)

    def _caveats(self, model: DailyModel) -> list[str]:
        if not (young := list(compress(self.history.names, model.warming_up(self.history)))):
            return []
        names = listed(young[:5]) + (say(" and {n} more", n=len(young) - 5) if len(young) > 5 else "")
        return [
            say("Too few days to train on, so the level of like weekdays stands in: {names}.", names=names)
        ]


def _traces(found: DailyBacktest, row: int) -> list[dict]:
    """At the first of the steps."""
    dates, rule = list(map(str, found.dates)), found.rule[row, :, 0]
    traces = band_traces(dates, found.actual[row], found.baseline[row, :, 0], found.quantiles[row, :, 0])
    if np.isfinite(rule).any():
        traces.append(line(say("Analyst's rule"), dates, rule, RULE_LINE))
    return traces
