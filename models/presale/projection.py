"""Projects final demand from the presale seen so far, with a band and the chance of ending hot."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Self

import numpy as np

from models.presale.blend import UNFITTED, Blend, fit_blend
from models.presale.dates import is_holiday
from models.presale.hot import (
    HOT_RATIO,
    LIKELY,
    UNCALIBRATED,
    chance_of_reaching,
    fit_calibration,
    hot_threshold,
)
from models.presale.hot_alerts import is_worth_an_alert
from models.presale.pickup import PartCurves
from models.presale.presales import Presales
from models.presale.recent import RecentDemand
from models.presale.trials import fit_levels, trials_of
from models.presale.usual import UsualDemand

_MIN_WHOLE_DATES = 14


@dataclass(frozen=True)
class PresaleModel:
    """Each OD's usual and recent demand, and what past dates have taught about projecting from them."""

    usual: UsualDemand
    recent: RecentDemand
    blend: Blend
    calibration: np.ndarray  # of the chance of ending hot
    whole_dates: int  # travel dates whose whole presale was in the history
    past_holiday: bool  # whether one of those was a holiday

    @property
    def presale_days(self) -> int:
        return self.usual.curve.shape[2]

    @property
    def warming_up(self) -> bool:
        """Usual levels rest mostly on part curves, and bands and chances on few errors."""
        return self.whole_dates < _MIN_WHOLE_DATES

    def to_arrays(self) -> dict[str, np.ndarray]:
        history = np.array([self.whole_dates, self.past_holiday], dtype=np.int64)
        parts = vars(self.usual) | vars(self.recent) | vars(self.blend)
        return parts | {
            "dispersion": np.array([self.usual.dispersion]),
            "calibration": self.calibration,
            "history": history,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        whole_dates, past_holiday = arrays["history"].tolist()
        return cls(
            UsualDemand(arrays["ods"], arrays["level"], arrays["curve"], arrays["dispersion"].item()),
            RecentDemand(*(arrays[field.name] for field in fields(RecentDemand))),
            Blend(*(arrays[field.name] for field in fields(Blend))),
            arrays["calibration"],
            whole_dates,
            bool(past_holiday),
        )


@dataclass(frozen=True)
class Projection:
    """Final clicks for each sample, leads that were never observed included."""

    seen: np.ndarray
    p10: np.ndarray
    p50: np.ndarray
    p90: np.ndarray
    usual: np.ndarray  # NaN for an OD that the model has not seen, as are the next two
    threshold: np.ndarray  # the final clicks that make it hot
    p_hot: np.ndarray
    alert: np.ndarray
    curves: np.ndarray  # [sample, lead]: what was seen, and the rest as expected
    weights: np.ndarray  # [method]: the mean over the samples

    @property
    def hot(self) -> np.ndarray:
        return self.p_hot >= LIKELY


def fit_presale_model(history: Presales) -> PresaleModel:
    """Learn from whole days, the dates still on sale included. Raises ValueError if there is no query."""
    usual, recent = fit_levels(history)
    blend, calibration = UNFITTED, UNCALIBRATED
    if (trials := trials_of(history)) and not trials.scaled.all():
        blend = fit_blend(trials[~trials.scaled], usual.dispersion)
        calibration = fit_calibration(trials, blend.remaining(trials.pickups, usual.dispersion))
    whole = ~np.isnan(history.curves).any(axis=1)
    whole_dates, past_holiday = (
        len(np.unique(history.travel_date[whole])),
        is_holiday(history.kind[whole]).any(),
    )
    return PresaleModel(usual, recent, blend, calibration, whole_dates, bool(past_holiday))


def project(
    model: PresaleModel, presales: Presales, today: date, day_share: float = 1.0, hot_ratio: float = HOT_RATIO
) -> Projection:
    """Project from what is known on `today`, when `day_share` of a day's queries has usually come in.

    Later days are ignored, and so is a date's opening day until it is whole. Pass all the ODs of a date
    together: each one's projection depends on how busy the others are.
    """
    days_left, dispersion = presales.days_left(today), model.usual.dispersion
    exposure = _exposure(presales, days_left, day_share)
    curves = PartCurves(model.usual, model.recent, presales, days_left, exposure, 1 - exposure)
    pickups = curves.pickups()
    rest = model.blend.remaining(pickups, dispersion)
    band = pickups.seen + model.blend.band(rest)
    usual = np.where(curves.known, pickups.usual, np.nan)
    threshold = hot_threshold(usual, dispersion, hot_ratio)
    p_hot = chance_of_reaching(threshold, pickups, rest, model.calibration)
    return Projection(
        seen=pickups.seen,
        p10=band[0],
        p50=band[1],
        p90=band[2],
        usual=usual,
        threshold=threshold,
        p_hot=p_hot,
        alert=is_worth_an_alert(p_hot, threshold, band, pickups),
        curves=curves.completed(rest.mean),
        weights=rest.weights.sum(axis=1) / max(len(presales), 1),
    )


def held_out_error(model: PresaleModel, presales: Presales, days: Iterable[date]) -> float:
    """Project on each of `days`, and score against the clicks observed after it: absolute error over clicks.

    Part curves serve, so a few days after the end of the model's history are enough. NaN if there are none.
    """
    error = total = 0.0
    for today in days:
        selling = presales.on_sale(today)
        later = np.arange(selling.presale_days) < selling.days_left(today)[:, None]
        later &= ~np.isnan(selling.curves)
        actual = selling.curves.sum(axis=1, where=later)
        error += float(np.abs(project(model, selling, today).curves.sum(axis=1, where=later) - actual).sum())
        total += float(actual.sum())
    return error / total if total else float("nan")


def _exposure(presales: Presales, days_left: np.ndarray, day_share: float) -> np.ndarray:
    """The share of each lead that has been observed."""
    days_ago = (
        np.arange(presales.presale_days, dtype=np.int16)
        - days_left.clip(-1, 10_000).astype(np.int16)[:, None]
    )
    exposure = ((days_ago >= 0) & ~np.isnan(presales.curves)).astype(np.float32)
    if day_share < 1:
        exposure[days_ago == 0] *= day_share
        # The opening day follows its station's release time, not the day's usual rhythm.
        exposure[:, -1] *= days_ago[:, -1] > 0
    return exposure
