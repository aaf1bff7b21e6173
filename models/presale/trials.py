"""Past dates, projected as they would have been at the time, beside what then came. The blend learns from these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from models.presale.dates import is_holiday
from models.presale.pickup import EXCESSES, PartCurves, Pickups
from models.presale.presales import Presales
from models.presale.recent import RecentDemand, fit_recent
from models.presale.usual import UsualDemand, fit_usual

USUAL_DAYS, TRIAL_DAYS = 84, 365
_MAX_CELLS, _MAX_FITTED_CELLS = 1_200_000, 6_000_000  # in the sample of ODs, and in all the fits to it
_MAX_FITS, _MAX_TRIALS = 90, 20_000
_WEIGHT_A_DATE = 3  # its trials at different leads say much the same
# A date can be hot from its first day on sale, even if none in the history was. So some are scaled up.
_SCALED_SHARE, _SCALED_WEIGHT, _MIN_SCALE, _MAX_SCALE = 0.03, 1 / 6, 2, 5


@dataclass(frozen=True)
class Trials:
    """One sample for each date and lead that was tried."""

    pickups: Pickups
    actual: np.ndarray  # the clicks after that lead
    weight: np.ndarray  # the independent observations that it counts for
    scaled: np.ndarray  # whether its clicks were scaled up, which only the chance of ending hot learns from

    def __getitem__(self, rows: np.ndarray) -> "Trials":
        return Trials(self.pickups[rows], self.actual[rows], self.weight[rows], self.scaled[rows])


def fit_levels(history: Presales) -> tuple[UsualDemand, RecentDemand]:
    """From the last weeks' dates, those on sale, and every holiday. Raises ValueError if there is no query."""
    wanted = (history.days_left(history.last_day) > -USUAL_DAYS) | is_holiday(history.kind)
    history = history if wanted.all() else history[wanted]
    usual = fit_usual(history)
    return usual, fit_recent(usual, history)


def trials_of(history: Presales) -> Trials | None:
    """A bounded sample, which keeps most of the surprises. None if the history is too short for any."""
    rng, history = np.random.default_rng(0), _some_ods(history)
    scale = np.exp(
        rng.uniform(np.log(_MIN_SCALE), np.log(_MAX_SCALE), len(history))
        * (rng.random(len(history)) < _SCALED_SHARE)
    )
    if not (parts := list(_tried(history, scale.astype(np.float32)))):
        return None
    pickups = Pickups.joined([part.pickups for part in parts])
    actual, weight, scaled = np.concatenate(
        [(part.actual, part.weight, part.scaled) for part in parts], axis=1, dtype=np.float32
    )
    surprise = np.maximum(
        pickups.indicators[:, EXCESSES].max(axis=1), pickups.seen + actual > 1.4 * pickups.usual + 10
    )
    chance = weight * (1 + 5 * surprise)
    chance = np.minimum(chance * _MAX_TRIALS / chance.sum(), 1)
    kept = rng.random(len(chance)) < chance
    return Trials(pickups, actual, weight / chance, scaled > 0)[kept]


def _some_ods(history: Presales) -> Presales:
    """Of every size, but more of the busy ones, which are few and matter most."""
    if history.curves.size <= _MAX_CELLS:
        return history
    ods, od = np.unique(history.od, return_inverse=True)
    busiest = np.argsort(-np.bincount(od, history.curves.sum(axis=1, where=history.curves > 0)))
    places = np.linspace(0, 1, max(len(ods) * _MAX_CELLS // history.curves.size, 1), endpoint=False) ** 2
    return history[np.isin(od, busiest[(places * len(ods)).astype(int)])]


def _tried(history: Presales, scale: np.ndarray) -> Iterator[Trials]:
    """Refit every few days, and project the dates that have since ended from each day until the next refit."""
    last, leads = history.last_day, np.arange(history.presale_days)
    span = min((last - history.travel_date.min().item()).days * 3 // 4, TRIAL_DAYS)
    every = max(-(-span // min(_MAX_FITS, _MAX_FITTED_CELLS // history.curves.size)), 1)
    observed, scaled = ~np.isnan(history.curves), replace(history, curves=history.curves * scale[:, None])
    by_lead = 1 / np.maximum(leads, 7)  # far leads are many, and alike
    by_lead *= _WEIGHT_A_DATE / max(by_lead[1:].sum(), 1e-9)
    for back in range(span + 1, 1, -every):
        fitted_on = last - timedelta(back)
        ahead = history.days_left(fitted_on)
        known = history[ahead < len(leads)].as_of(fitted_on)
        days_left = ahead[:, None] - np.arange(1, every + 1)
        rows, days = np.nonzero((days_left > 0) & (days_left < len(leads)) & observed[:, :1])
        if len(rows) and (known.curves > 0).any():
            left, tried = days_left[rows, days], scaled[rows]
            to_come = observed[rows] & (leads < left[:, None])
            exposure = (observed[rows] & ~to_come).astype(np.float32)
            curves = PartCurves(*fit_levels(known), tried, left, exposure, to_come.astype(np.float32))
            weight = by_lead[left] * np.where(scale[rows] > 1, _SCALED_WEIGHT, 1)
            yield Trials(curves.pickups(), tried.curves.sum(axis=1, where=to_come), weight, scale[rows] > 1)
