"""How the daily model is trained. It forecasts after each refit, being too slow to do so every minute."""

import math
from collections.abc import Iterator

from models.daily.backtest import held_out_error
from models.daily.history import MAX_STEPS, DailySeries
from models.daily.model import DailyModel
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.daily.network_days import keep_forecast
from streams.daily.series import daily_history, running
from streams.domain.alerts.finding import NETWORK
from streams.domain.history.daily import DailyHistory
from streams.domain.outputs.records.forecasts import Band, DailyForecast
from streams.domain.refit.trainer import Trainer, TrainingTask
from streams.engine.state_store import StateStore
from streams.railway.trainers import past_curves

HELD_OUT_DAYS = 14
MIN_DAYS = 28


def _history(settings: Settings, state: StateStore) -> DailySeries | None:
    if not (totals := DailyHistory(state, settings.retention).read()):
        return None
    has_ods = any(">" in name for of_day in totals.values() for name in of_day)
    curves = past_curves(settings, state) if has_ods else None
    return daily_history(totals, calendar_of(settings.time), curves)


def _task(settings: Settings, state: StateStore) -> TrainingTask[DailyModel] | None:
    history = _history(settings, state)
    if history is None or history.days < MIN_DAYS:
        return None
    since = history.date_of(history.days - HELD_OUT_DAYS)

    def fit(_: DailyModel | None, held_out: bool) -> DailyModel | None:
        from models.daily.training import train

        days = history.before(since) if held_out else history
        model = train(days, settings.forecasts.daily_method, settings.forecasts.daily_budget)
        return model if model.forecaster else None

    def error(model: DailyModel) -> float:
        comparable = model.last_day < since and model.countries == history.calendar.countries
        return held_out_error(model, history, since) if comparable else math.nan

    can_hold_out = history.days >= 2 * MIN_DAYS + HELD_OUT_DAYS
    return TrainingTask(fit, error if can_hold_out else None, history.date_of(history.days - 1), since)


def _forecasts(settings: Settings, state: StateStore, model: DailyModel | None) -> Iterator[DailyForecast]:
    if (history := _history(settings, state)) is None:
        return
    usable = model if model and model.countries == history.calendar.countries else DailyModel.untrained()
    forecast = usable.forecast(history, MAX_STEPS)
    for row in running(history).nonzero()[0].tolist():
        record = DailyForecast(
            id=f"daily:{history.names[row]}",
            series=history.names[row],
            first_date=history.date_of(history.days),
            status="warming_up" if forecast.warming_up[row] else "ok",
            passengers=Band(*forecast.quantiles[row].round().T.tolist()),
        )
        if record.series == NETWORK:
            keep_forecast(state, record, settings)
        yield record


DAILY = Trainer(
    "daily", "daily", _task, DailyModel.from_arrays, _forecasts, other_histories=("queries",), is_slow=True
)
