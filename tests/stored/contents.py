"""What a Redis holds, as plain JSON. A release records its own with this, and later code must find the same."""

import msgspec
import numpy as np

from models.flow.forecaster import Forecaster
from streams.catalog.streams import STREAMS, all_trainers
from streams.core.local_time import calendar_of
from streams.daily.series import daily_history
from streams.domain.history.daily import DailyHistory
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdHistory
from streams.domain.history.queries import QueryHistory
from streams.domain.refit.versions import VersionStore
from streams.engine.state_store import StateStore
from streams.metro.flow.past import past_of
from streams.ops.rejects.summary import listing

ACCOUNTS = ("read", "counted", "duplicate", "ignored", "rejected")


def contents(store, settings):
    state = StateStore(store)
    versions = {name: VersionStore(state, trainer) for name, trainer in all_trainers().items()}
    models = {name: one.load(one.catalogue().in_service) for name, one in versions.items()}
    return {
        "accounts": {
            name: [int(store.get_field(f"{name}:status", one)) for one in ACCOUNTS] for name in STREAMS
        },
        "rejects": {
            name: [row for row in map(str.split, listing(store, name, 3)) if row[0][0].isdigit()]
            for name in STREAMS
        },
        "days": _days(state, settings),
        "daily forecasts": sorted(store.field_names("forecasts:daily")),
        "versions": {
            name: [[one.number, one.outcome, one.error] for one in of.catalogue().versions]
            for name, of in versions.items()
        },
        "plans": msgspec.to_builtins(models["periods"].about.plans),
        "predictions": _predictions(models, state, settings),
    }


def _days(state, settings):
    flow, od, daily, queries = (
        kind(state, settings.retention) for kind in (FlowHistory, OdHistory, DailyHistory, QueryHistory)
    )
    totals = {
        "flow": {day: np.nansum(flow.read(day, flow.stations(day))) for day in flow.dates()},
        "od": {day: od.read(day).trips.sum() for day in od.dates()},
        "daily": {day: sum(series.values()) for day, series in daily.read().items()},
        "queries": {day: queries.read(day).features.sum() for day in queries.dates()},
    }
    return {kind: {str(day): round(float(n)) for day, n in days.items()} for kind, days in totals.items()}


def _predictions(models, state, settings):
    flow = FlowHistory(state, settings.retention)
    last = flow.dates()[-1]
    stations = flow.stations(last)
    forecaster = Forecaster(models["flow"], past_of(last, stations, flow, settings), last)
    days = daily_history(DailyHistory(state, settings.retention).read(), calendar_of(settings.time))
    found = {
        "flow": forecaster.forecast(flow.read(last, stations)[:270], 2).p50,
        "daily": models["daily"].forecast(days, 3).quantiles[..., 1],
        "usual clicks": models["presale"].usual.level[:3],
        "clusters": np.concatenate([one.mean_curve for one in models["clusters"].by_day_class.values()]),
    }
    return {name: np.ravel(values).astype(float).round(5).tolist() for name, values in found.items()}
