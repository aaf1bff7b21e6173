"""How a model would have done, beside two baselines. It runs the code that the service runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from models.calendar import Calendar
from models.daily.analyst_rule import analyst_rule
from models.daily.history import DailySeries, take_days
from models.daily.model import DailyModel

Days = Literal["all", "holidays", "others", "spring_festival"]

SPRING_FESTIVAL = range(-5, 8)  # the days scored as such, counted from the lunar new year


@dataclass(frozen=True)
class DailyScores:
    """A backtest's errors in per cent, over the days with passengers. NaN if there are none."""

    days: int
    mape: float
    smape: float
    wmape: float
    coverage: float  # of the p10 to p90 band
    baseline_mape: float
    baseline_smape: float
    rule_mape: float  # the analyst's rule, on those of the days that it can forecast
    rule_wmape: float


@dataclass(frozen=True)
class DailyBacktest:
    """Forecasts by target day. The first `step - 1` days are NaN: their origins lie in the training span."""

    dates: list[date]
    steps: tuple[int, ...]
    quantiles: np.ndarray  # [series, day, step, 3]
    baseline: np.ndarray  # [series, day, step]: the latest value known on the same weekday
    rule: np.ndarray  # [series, day, step]: the analyst's rule
    actual: np.ndarray  # [series, day]
    kinds: dict[Days, np.ndarray]  # [day]: which are of each kind

    def scores(self, step: int = 1, series: int | None = None, days: Days = "all") -> DailyScores:
        """For the series in that row, or for all together."""
        rows, column = slice(None) if series is None else [series], self.steps.index(step)
        actual, quantiles = self.actual[rows], self.quantiles[rows, :, column]
        scored = (actual > 0) & np.isfinite(quantiles[..., 1]) & self.kinds[days]
        actual, (low, median, high) = actual[scored], quantiles[scored].T
        baseline, rule = (each[rows, :, column][scored] for each in (self.baseline, self.rule))
        return DailyScores(
            days=len(actual),
            mape=_mape(median, actual),
            smape=_smape(median, actual),
            wmape=_wmape(median, actual),
            coverage=_percent((low <= actual) & (actual <= high)),
            baseline_mape=_mape(baseline, actual),
            baseline_smape=_smape(baseline, actual),
            rule_mape=_mape(rule, actual),
            rule_wmape=_wmape(rule, actual),
        )


def backtest(
    model: DailyModel, history: DailySeries, test_from: date, steps: Sequence[int] = (1,)
) -> DailyBacktest:
    """Forecast every day from `test_from` on, with a model trained on `history.before(test_from)`."""
    start = history.index_of(test_from)
    if not 0 < start < history.days:
        raise ValueError(f"the test must start after {history.first_day}, and by the history's last day")
    if model.last_day >= test_from:
        raise ValueError(f"the model was trained up to {model.last_day}, so it has seen the test days")
    origins = range(start - 1, history.days - 1)
    by_origin = model.forecast_from(history, origins, steps)
    latest = _latest_on_the_weekday(history.values)

    quantiles = np.full_like(by_origin, np.nan)
    baseline = np.empty(quantiles.shape[:3])
    for column, step in enumerate(steps):
        quantiles[:, step - 1 :, column] = by_origin[:, : max(0, len(origins) - step + 1), column]
        days_back = step + -step % 7
        baseline[..., column] = take_days(latest, start - days_back, history.days - days_back)
    dates = [history.date_of(origin + 1) for origin in origins]
    rule, kinds = analyst_rule(history, start, steps), _kinds(history.calendar, dates)
    return DailyBacktest(dates, tuple(steps), quantiles, baseline, rule, history.values[:, start:], kinds)


def held_out_error(model: DailyModel, history: DailySeries, since: date) -> float:
    """One figure to judge a refit by, lower being better: the pinball loss 1 and 7 days ahead.

    It is in per cent of each series' mean, so that small series count too; NaN if no day has data.
    Neither of the models compared may have been trained on days from `since` on.
    """
    result = backtest(model, history, since, steps=(1, 7))
    misses = result.actual[..., None, None] - result.quantiles
    losses = misses * (np.array([0.1, 0.5, 0.9]) - (misses < 0))
    level = 1 + np.nansum(result.actual, axis=1) / np.isfinite(result.actual).sum(axis=1).clip(1)
    return _percent(losses / level[:, None, None, None])


def _kinds(calendar: Calendar, dates: list[date]) -> dict[Days, np.ndarray]:
    """A holiday in any of the calendar's countries counts."""
    countries = calendar, *calendar.abroad
    holiday = np.array([any(each.day_type(day) == "holiday" for each in countries) for day in dates])
    new_years = calendar.lunar_new_years(dates[0].year, dates[-1].year)
    festival = np.array([any((day - first).days in SPRING_FESTIVAL for first in new_years) for day in dates])
    return {
        "all": np.ones_like(holiday),
        "holidays": holiday,
        "others": ~holiday,
        "spring_festival": festival,
    }


def _mape(forecast: np.ndarray, actual: np.ndarray) -> float:
    return _percent(np.abs(forecast - actual) / actual)


def _smape(forecast: np.ndarray, actual: np.ndarray) -> float:
    return _percent(2 * np.abs(forecast - actual) / (forecast + actual))


def _wmape(forecast: np.ndarray, actual: np.ndarray) -> float:
    known = np.isfinite(forecast)
    return _percent(np.abs(forecast - actual) / actual[known].mean()) if known.any() else np.nan


def _percent(shares: np.ndarray) -> float:
    known = shares[np.isfinite(shares)]
    return 100 * float(known.mean()) if len(known) else np.nan


def _latest_on_the_weekday(values: np.ndarray) -> np.ndarray:
    latest = values.astype(float)
    for day in range(7, values.shape[1]):
        latest[:, day] = np.where(np.isnan(latest[:, day]), latest[:, day - 7], latest[:, day])
    return latest
