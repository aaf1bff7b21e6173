"""Projects past dates as they would have been projected at the time, beside the plain methods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from models.presale.pickup import METHODS
from models.presale.presales import Presales
from models.presale.projection import PresaleModel, fit_presale_model, project
from models.presale.trials import fit_levels

BASELINES = ("additive", "multiplicative")
_LIKE_DATES = 8
_MIN_DAYS_A_BLEND, _MAX_BLENDS = 7, 12
_PROJECTED = ("seen", "p10", "p50", "p90", "usual", "p_hot", "hot")


def backtest_days(truth: Presales, first_date: date, days_left: Sequence[int]) -> list[date]:
    """The days on which some travel date from `first_date` on had so many days left."""
    last = min(truth.last_day, truth.travel_date.max().item() - timedelta(min(days_left)))
    first = first_date - timedelta(max(days_left))
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def backtest(
    truth: Presales, first_date: date, days_left: Sequence[int], hot_ratio: float
) -> Iterator[list[pd.DataFrame]]:
    """For each of `backtest_days`, a table for each travel date, blind to later days. Levels are refitted daily.

    The rows have `od`, `travel_date`, `days_left`, the projection, the mean weight of each method, and the baselines.
    `final` is NaN where part of the presale was not observed. Raises ValueError if no query precedes the first day.
    """
    days, last_date = backtest_days(truth, first_date, days_left), truth.travel_date.max().item()
    every, model = max(_MIN_DAYS_A_BLEND, len(days) // _MAX_BLENDS), None
    for n, today in enumerate(days):
        history = truth[truth.days_left(today) < truth.presale_days].as_of(today)
        if model is None or n % every == 0:
            model = fit_presale_model(history)
        else:
            usual, recent = fit_levels(history)
            model = replace(model, usual=usual, recent=recent)
        dates = [day for left in days_left if first_date <= (day := today + timedelta(left)) <= last_date]
        yield [_scored(model, truth, day, today, hot_ratio) for day in dates]


def plain_pick_up(history: Presales, presales: Presales, today: date) -> dict[str, np.ndarray]:
    """Final clicks for one travel date by both `BASELINES`, from the last finished dates of its weekday."""
    back = -history.days_left(today)
    like = history[(back >= 0) & (back < 7 * _LIKE_DATES) & np.isin(history.weekday, presales.weekday)]
    means = pd.DataFrame(like.curves).groupby(like.od).mean().reindex(presales.od).fillna(0).to_numpy()
    curves = presales.as_of(today).curves
    seen, unseen = np.nansum(curves, axis=1), np.isnan(curves)
    rest, due = means.sum(axis=1, where=unseen), means.sum(axis=1, where=~unseen)
    pace = np.divide(seen, due, out=np.ones_like(seen), where=due > 0)
    return dict(zip(BASELINES, (seen + rest, seen + rest * pace), strict=True))


def _scored(model: PresaleModel, truth: Presales, day: date, today: date, hot_ratio: float) -> pd.DataFrame:
    presales = truth[truth.days_left(day) == 0]
    projection, final = project(model, presales, today, hot_ratio=hot_ratio), presales.curves.sum(axis=1)
    return pd.DataFrame(
        {"od": presales.od, "travel_date": presales.travel_date, "days_left": (day - today).days}
        | {name: getattr(projection, name) for name in _PROJECTED}
        | dict(zip(METHODS, projection.weights, strict=True))
        | plain_pick_up(truth, presales, today)
        | {"final": final, "ended_hot": final >= projection.threshold}
    )
