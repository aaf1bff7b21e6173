"""How queries depart from the usual: lately for each OD, and through the week for the whole network."""

from dataclasses import dataclass

import numpy as np

from models.presale.dates import is_holiday
from models.presale.presales import Presales
from models.presale.usual import UsualDemand, totals_by

_HALF_LIFE_DAYS = 10
_HOLIDAY_WEIGHT = 0.5
_LEAD_WIDTH = 0.4  # of the logarithm of the lead: near leads differ, and far ones are alike
_PRIOR, _QUERY_DAY_PRIOR = 5, 50  # in dispersions


@dataclass(frozen=True)
class RecentDemand:
    """Multiples of the usual clicks."""

    by_od: np.ndarray  # [od, lead], with the rows of `UsualDemand`
    by_travel_day: np.ndarray  # [weekday of travel, lead]
    by_query_day: np.ndarray  # the same shape, but it varies only with the weekday of the query


def fit_recent(usual: UsualDemand, history: Presales) -> RecentDemand:
    """As in advanced pick-up, each lead learns from every date that has reached it. Hot dates are capped."""
    observed = ~np.isnan(history.curves)
    due = usual.expected(history)
    due *= observed
    seen = history.curves.sum(axis=1, where=observed)
    kept = np.minimum(usual.ceiling(due.sum(axis=1)) / np.maximum(seen, 1), 1)
    clicks = np.where(observed, history.curves, 0)
    clicks *= kept[:, None]

    leads, ordinary = np.arange(history.presale_days), ~is_holiday(history.kind)
    weight = np.where(ordinary, 1, _HOLIDAY_WEIGHT) * 0.5 ** (
        -history.days_left(history.last_day) / _HALF_LIFE_DAYS
    )
    by_od = np.array(totals_by(usual.rows(history.od), len(usual.level), weight, clicks, due), float)
    by_od *= 0.5 ** (leads / _HALF_LIFE_DAYS)  # a query's age is that of its travel date, and its lead
    by_weekday = np.array(totals_by(history.weekday, 7, ordinary, clicks, due), float)

    query_day = (np.arange(7)[:, None] - leads) % 7
    came, expected = (
        np.bincount(query_day.ravel(), sums.ravel()) + _QUERY_DAY_PRIOR * usual.dispersion
        for sums in by_weekday
    )
    by_query_day = (came / expected / np.mean(came / expected))[query_day].astype(np.float32)
    by_weekday[1] *= by_query_day
    prior = _PRIOR * usual.dispersion
    return RecentDemand(_multiples(by_od, prior), _multiples(by_weekday, prior), by_query_day)


def _multiples(sums: np.ndarray, prior: float) -> np.ndarray:
    """Clicks over those due, from their sums [2, row, lead]. A lead leans on its neighbours, and they on the row."""
    position = np.log1p(np.arange(sums.shape[2]))
    clicks, due = sums @ np.exp(-0.5 * ((position - position[:, None]) / _LEAD_WIDTH) ** 2)
    whole = np.divide(*(sums.sum(axis=2, keepdims=True) + prior))
    return ((clicks + prior * whole) / (due + prior)).astype(np.float32)
