"""How the presale and cluster models are trained and scored."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from models.presale import clusters, projection
from models.presale.dates import date_kinds, is_holiday
from models.presale.presales import Presales
from models.presale.trials import TRIAL_DAYS, USUAL_DAYS
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.domain.history.queries import LazyQueryDays, QueryHistory
from streams.domain.refit.trainer import Model, Trainer, TrainingTask
from streams.engine.state_store import StateStore
from streams.railway.curves import Curves, clicks_of, curves_of

HELD_OUT_DAYS = 2
CLUSTERED_DATES = 70
MAX_CURVES, MAX_CLUSTERED = 6_000_000, 200_000


def past_curves(settings: Settings, state: StateStore) -> Curves:
    return curves_of(LazyQueryDays(QueryHistory(state, settings.retention)), settings)


def training_dates(curves: Curves, settings: Settings, recent: int) -> list[date]:
    """So many recent dates and every holiday, newest first."""
    dates = curves.travel_dates[::-1]
    holiday = is_holiday(date_kinds(calendar_of(settings.time), np.array(dates, "datetime64[D]")))
    return [day for n, day in enumerate(dates) if n < recent or holiday[n]]


def presale_history(curves: Curves, settings: Settings) -> Presales:
    max_dates = max(2 * settings.queries.presale_days, MAX_CURVES // len(curves.ods))
    dates = training_dates(curves, settings, settings.queries.presale_days + TRIAL_DAYS + USUAL_DAYS)
    return clicks_of(curves.of(dates[:max_dates], features=1))


def cluster_sample(curves: Curves, settings: Settings) -> Presales:
    dates = training_dates(curves, settings, CLUSTERED_DATES)
    # ODs are in the order of their hashes, so the first are a random sample.
    return curves.of(dates, max_ods=MAX_CLUSTERED // len(dates))


def cluster_settings(settings: Settings) -> clusters.ClusterSettings:
    return clusters.PUBLISHED if settings.queries.clustering == "published" else clusters.DEFAULT


def _presale_task(settings: Settings, state: StateStore) -> TrainingTask[projection.PresaleModel] | None:
    curves = past_curves(settings, state)
    if not len(curves.ods):
        return None
    history, cut = presale_history(curves, settings), curves.observed_days[-1] - timedelta(HELD_OUT_DAYS)

    def fit(_: projection.PresaleModel | None, held_out: bool) -> projection.PresaleModel:
        return projection.fit_presale_model(history.as_of(cut) if held_out else history)

    def error(model: projection.PresaleModel) -> float:
        fits = model.presale_days == history.presale_days
        return projection.held_out_error(model, history, [cut]) if fits else np.inf

    return _task(curves, fit, error)


def _cluster_task(settings: Settings, state: StateStore) -> TrainingTask[clusters.ClusterModel] | None:
    curves = past_curves(settings, state)
    if not len(curves.ods):
        return None
    sample = cluster_sample(curves, settings)
    days_left = sample.days_left(curves.observed_days[-1])
    latest = (days_left <= 0) & (days_left > -HELD_OUT_DAYS)

    def fit(previous: clusters.ClusterModel | None, held_out: bool) -> clusters.ClusterModel:
        training = sample[~latest] if held_out else sample
        return clusters.fit_clusters(training, cluster_settings(settings), previous)

    def error(model: clusters.ClusterModel) -> float:
        fits = all(len(one.mean_curve) == sample.presale_days for one in model.by_day_class.values())
        return clusters.held_out_error(model, sample[latest]) if fits else np.inf

    return _task(curves, fit, error)


def _task(curves: Curves, fit: Callable[..., Model], error: Callable[[Model], float]) -> TrainingTask[Model]:
    last, can_hold_out = curves.observed_days[-1], len(curves.observed_days) > 2 * HELD_OUT_DAYS
    return TrainingTask(fit, error if can_hold_out else None, last, last - timedelta(HELD_OUT_DAYS - 1))


PRESALE = Trainer("presale", "queries", _presale_task, projection.PresaleModel.from_arrays)
CLUSTERS = Trainer("clusters", "queries", _cluster_task, clusters.ClusterModel.from_arrays)
