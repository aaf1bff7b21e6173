"""Usual demand: an OD's level, times a factor for the kind of date, spread over its presale curve.

The product is fitted to observed cells only, so part curves count. An OD leans on the network's
factors and curve until it has enough history of its own.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from models.presale.dates import DateKind, is_holiday
from models.presale.presales import Presales

_KINDS = len(DateKind)
_HOLIDAY = is_holiday(np.arange(_KINDS))
_KIND_PRIOR = np.array([1, 1, 2, 1, 2, 5, 5, 2.5, 5, 2.0])  # as published, for kinds not yet seen
_DATE_VARIANCE = 0.03  # of log demand, between like dates of one OD
_CURVE_PRIOR_CLICKS = 20
_OUTLIER_RATIO = 1.8
_OLDEST_SHARE, _OLDEST_PRIOR = 0.3, 5
_DISPERSION_SAMPLES = 20_000


@dataclass(frozen=True)
class UsualDemand:
    """Each OD's usual clicks and presale curve. One more row, the network's, serves ODs that were not seen."""

    ods: np.ndarray  # sorted
    level: np.ndarray  # [od, kind]: final clicks
    curve: np.ndarray  # [od, holiday, lead]: shares of the final clicks
    dispersion: float  # variance over mean of a count: a person clicks several times, or books for several

    def rows(self, od: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(self.ods, od)
        return np.where(self.ods.take(rows, mode="clip") == od, rows, len(self.ods))

    def expected(self, presales: Presales) -> np.ndarray:
        """[sample, lead]"""
        if presales.presale_days != self.curve.shape[2]:
            raise ValueError(f"fitted on {self.curve.shape[2]} presale days, not {presales.presale_days}")
        rows = self.rows(presales.od)
        curves = self.curve[rows, is_holiday(presales.kind).astype(np.intp)]
        curves *= self.level[rows, presales.kind][:, None]
        return curves

    def ceiling(self, expected: np.ndarray) -> np.ndarray:
        """The most clicks that an ordinary date has where so many are expected."""
        return _OUTLIER_RATIO * expected + 2 * np.sqrt(self.dispersion * expected) + self.dispersion


def fit_usual(history: Presales) -> UsualDemand:
    """Hot dates are left out, past and present. Raises ValueError if the history holds no query."""
    observed = ~np.isnan(history.curves)
    clicks = np.where(observed, history.curves, 0)
    if not clicks.any():
        raise ValueError("there are no queries to learn from")
    ods, od = np.unique(history.od, return_inverse=True)
    group, seen = od * _KINDS + history.kind, clicks.sum(axis=1)

    def fitted(weight: np.ndarray, dispersion: float) -> UsualDemand:
        totals = totals_by(group, (len(ods) + 1) * _KINDS, weight, clicks, observed)
        by_kind, days = (one.reshape(-1, _KINDS, history.presale_days) for one in totals)
        return UsualDemand(ods, *_factorise(by_kind, days, dispersion), dispersion)

    def due(usual: UsualDemand) -> np.ndarray:
        return np.einsum("sl,sl->s", usual.expected(history), observed)

    def without_hot(usual: UsualDemand, expected: np.ndarray) -> UsualDemand:
        return fitted(np.where(seen > usual.ceiling(expected), 0.01, 1), usual.dispersion)

    rough, some = fitted(np.ones(len(od)), 1), slice(None, None, 1 + len(od) // _DISPERSION_SAMPLES)
    rough = replace(
        rough, dispersion=_dispersion(clicks[some], rough.expected(history[some]) * observed[some])
    )
    usual = without_hot(rough, _before_any_surge(history, od, seen, due(rough), rough.dispersion))
    return without_hot(usual, due(usual))


def totals_by(group: np.ndarray, groups: int, weight: np.ndarray, *curves: np.ndarray) -> list[np.ndarray]:
    """For each of `curves` [sample, lead], its weighted sums [group, lead]."""
    members = csr_array((weight.astype(np.float32), (group, np.arange(len(group)))), (groups, len(group)))
    return [members @ one for one in curves]


def _before_any_surge(
    history: Presales, od: np.ndarray, seen: np.ndarray, due: np.ndarray, dispersion: float
) -> np.ndarray:
    """`due`, lowered to the OD's level on the oldest dates. A mean that holds a lasting surge would hide it."""
    days = history.travel_date.astype(np.int64)
    oldest = (days <= np.quantile(days, _OLDEST_SHARE)) & ~is_holiday(history.kind)
    then, due_then = (np.bincount(od, clicks * oldest) for clicks in (seen, due))
    prior = _OLDEST_PRIOR * dispersion
    return due * np.where(then > 0, np.minimum((then + prior) / (due_then + prior), 1), 1)[od]


def _dispersion(clicks: np.ndarray, due: np.ndarray) -> float:
    """From how unevenly neighbouring leads share their clicks, which a date's own level does not affect.

    Small counts weigh most, since large ones vary for other reasons than chance.
    """
    (early, late), (due_early, due_late) = ((a[:, 1:].astype(float), a[:, :-1]) for a in (clicks, due))
    both = due_early + due_late + 1e-9
    share = due_early / both
    weight = 1 / (both + 10) ** 2
    uneven = (weight * (early - share * (early + late)) ** 2 * (share * (1 - share) > 1e-6)).sum()
    by_chance = (weight * share * (1 - share) * (early + late)).sum()
    return max(float(uneven / by_chance), 1.0) if by_chance > 0 else 1.0


def _factorise(clicks: np.ndarray, days: np.ndarray, dispersion: float) -> tuple[np.ndarray, np.ndarray]:
    """Level and curve from total clicks and observed days, both [od, kind, lead]."""
    clicks[-1], days[-1] = clicks[:-1].mean(axis=0), days[:-1].mean(axis=0)
    kind_factor, network_curve = _network_pattern(clicks[-1], days[-1])
    side = _HOLIDAY.astype(np.intp)
    curve = np.tile(network_curve, (len(clicks), 1, 1))
    by_kind = clicks.sum(axis=2)
    for _ in range(2):
        whole_curves = np.einsum("okl,okl->ok", days, curve[:, side])
        level = _levels(by_kind, whole_curves, kind_factor, dispersion)
        expected = days * network_curve[side] * level[:, :, None].astype(np.float32)
        lift = (clicks.sum(axis=1) + _CURVE_PRIOR_CLICKS) / (expected.sum(axis=1) + _CURVE_PRIOR_CLICKS)
        curve = network_curve * lift[:, None, :]
        curve /= curve.sum(axis=2, keepdims=True)
    level = _levels(by_kind, np.einsum("okl,okl->ok", days, curve[:, side]), kind_factor, dispersion)
    return level.astype(np.float32), curve.astype(np.float32)


def _network_pattern(clicks: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factors [kind] and curves [holiday, lead] for the average OD, by alternating ratios.

    Starting from the published factors settles what part curves leave open: whether a first holiday
    is larger than those say, or only sells earlier.
    """
    side = _HOLIDAY.astype(np.intp)
    factor = _KIND_PRIOR
    for _ in range(5):
        exposure = days * factor[:, None]
        pooled = _ratio(clicks.sum(axis=0), exposure.sum(axis=0), clicks.sum() / exposure.sum())
        curve = np.array(
            [_ratio(clicks[k].sum(axis=0), exposure[k].sum(axis=0), pooled) for k in (~_HOLIDAY, _HOLIDAY)]
        )
        size = curve.sum(axis=1)[side]
        factor = _ratio(clicks.sum(axis=1) / size, (days * curve[side]).sum(axis=1) / size, _KIND_PRIOR)
    return factor * size, (curve / curve.sum(axis=1, keepdims=True)).astype(np.float32)


def _levels(
    clicks: np.ndarray, whole_curves: np.ndarray, kind_factor: np.ndarray, dispersion: float
) -> np.ndarray:
    """Refine the network's factors for each OD: by its size, its liking for holidays, then each kind."""
    level = np.tile(kind_factor, (len(clicks), 1))
    level *= ((clicks.sum(axis=1) + 0.5) / ((whole_curves * level).sum(axis=1) + 1e-6))[:, None]
    pools = [(~_HOLIDAY, 1.0), (_HOLIDAY, 0.08)]
    pools += [(np.arange(_KINDS) == kind, 0.03 if _HOLIDAY[kind] else 0.015) for kind in DateKind]
    for kinds, prior_variance in pools:
        dates = whole_curves[:, kinds].sum(axis=1) + 1e-6
        expected = (whole_curves * level)[:, kinds].sum(axis=1) + 1e-6
        noise = _DATE_VARIANCE / dates + dispersion / expected
        trust = prior_variance / (prior_variance + noise)
        level[:, kinds] *= (1 + trust * (clicks[:, kinds].sum(axis=1) / expected - 1))[:, None]
    return level


def _ratio(total: np.ndarray, count: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """total / count, tending to `otherwise` as the count vanishes."""
    return (total + 0.02 * otherwise) / (count + 0.02)
