"""The network's daily entries, as they were and as they were forecast."""

from datetime import date, timedelta
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from models.daily.history import DailySeries
from models.daily.model import DailyModel
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.domain.alerts.finding import NETWORK
from streams.domain.history.daily import DailyHistory
from streams.domain.outputs.records.forecasts import DailyForecast
from streams.engine import codec
from streams.engine.state_store import StateStore

KEPT_KEY = "forecasts:daily:network"
LEVEL_DAYS, MIN_LEVEL_DAYS = 56, 7


class ForecastDay(msgspec.Struct):
    """The network's entries on one day, as forecast from the days before."""

    date: date
    p10: int
    p50: int
    p90: int
    was_published: Annotated[bool, Meta(description="If not, it is the recent level of that weekday.")]


def keep_forecast(state: StateStore, forecast: DailyForecast, settings: Settings) -> None:
    """So that the day's report can say how it turned out."""
    state.put_fields(KEPT_KEY, {forecast.first_date.isoformat(): codec.encode(forecast)})
    state.put_fields(KEPT_KEY, dict.fromkeys(state.field_names(KEPT_KEY)[: -settings.retention.history_days]))


def forecast_from(state: StateStore, first: date, days: int, settings: Settings) -> list[ForecastDay]:
    """The one that was published on the eve of `first`. An imported day has none, and gets one that needs no model."""
    if kept := state.get_field(KEPT_KEY, first.isoformat()):
        band = codec.decode(kept, DailyForecast).passengers
        quantiles = np.array([band.p10, band.p50, band.p90]).T[:days]
    else:
        start = first - timedelta(LEVEL_DAYS)
        totals = np.array(
            [[entries_on(state, start + timedelta(n), settings) for n in range(LEVEL_DAYS)]], float
        )
        if np.isfinite(totals).sum() < MIN_LEVEL_DAYS:
            return []
        history = DailySeries(totals, [NETWORK], start, calendar_of(settings.time))
        quantiles = DailyModel.untrained().forecast(history, days).quantiles[0]
    rows = enumerate(quantiles.round().astype(int).tolist())
    return [ForecastDay(first + timedelta(n), p10, p50, p90, bool(kept)) for n, (p10, p50, p90) in rows]


def entries_on(state: StateStore, day: date, settings: Settings) -> int | None:
    """None unless the whole day is known."""
    total = DailyHistory(state, settings.retention).of(day).get(NETWORK)
    return None if total is None else round(total)
