"""From clicks to passengers: each OD's conversion, learnt from its sales.

A date that did not sell out shows its whole demand. One that did shows only the least that it can have been.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, ndtri

_OD_VARIANCE, _DATE_VARIANCE = 0.25, 0.02  # of the logarithm of conversion, until the sales say otherwise
_PRIOR_COUNT = 3  # the ODs, or dates, that those two count for
_ROUNDS = 30


@dataclass(frozen=True)
class Conversion:
    """Passengers for each click, by OD number. An OD leans on the others until it has sales of its own."""

    rate: np.ndarray
    variance: np.ndarray  # of the logarithm of one date's rate

    def passengers(self, od: np.ndarray, clicks: np.ndarray) -> np.ndarray:
        """p10, p50 and p90 of passengers from those of clicks, both [sample, 3]. The two variances add up."""
        middle = clicks[:, 1:2] * self.rate[od, None]
        of_clicks = np.log1p(clicks * self.rate[od, None]) - np.log1p(middle)
        of_rate = ndtri(0.9) ** 2 * (self.variance[od, None] + middle / (middle + 1) ** 2)
        return np.expm1(np.log1p(middle) + [-1, 0, 1] * np.sqrt(of_clicks**2 + of_rate)).clip(min=0)


def fit_conversion(
    ods: int, od: np.ndarray, clicks: np.ndarray, sales: np.ndarray, sold_out: np.ndarray
) -> Conversion:
    """From one sample for each OD and date. Raises ValueError if none sold tickets without selling out.

    Leaving out the sold-out dates would leave out those that converted best. So each round gives them the demand
    that the last round expects above their sales (expectation-maximisation).
    """
    if not sales[~sold_out & (clicks > 0)].any():
        raise ValueError("no date with clicks sold tickets without selling out")
    od, clicks, sales, sold_out = (column[clicks > 0] for column in (od, clicks, sales, sold_out))

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(od, values, ods)

    network = sales[~sold_out].sum() / clicks[~sold_out].sum()
    rate = (total(sales * ~sold_out) + 1) / (total(clicks * ~sold_out) + 1 / network)
    od_variance, date_variance, measured = _OD_VARIANCE, _DATE_VARIANCE, total(~sold_out) > 0
    for _ in range(_ROUNDS):
        expected = rate[od] * clicks
        deviation = np.sqrt(expected + date_variance * expected**2)
        above = np.sqrt(2 / np.pi) / erfcx((sales - expected) / deviation / np.sqrt(2))
        demand = np.where(sold_out, expected + deviation * above, sales)
        weight = (expected / deviation) ** 2
        own = (total(weight * demand / clicks) + 0.5 * rate) / (total(weight) + 0.5)
        rate_variance = 1 / (total(weight * ~sold_out) + 1 / od_variance)
        trust = total(weight) / (total(weight) + 1 / od_variance)
        rate = trust * own + (1 - trust) * network
        network = rate[measured].mean()
        od_variance = _pooled((np.log(rate / network) ** 2 + rate_variance)[measured], 1, _OD_VARIANCE)
        beyond_chance = ((sales - expected) ** 2 - expected) / expected**2 + rate_variance[od]
        date_variance = _pooled(
            beyond_chance[~sold_out], (weight * date_variance)[~sold_out] ** 2, _DATE_VARIANCE
        )
    return Conversion(rate, date_variance + rate_variance)


def _pooled(squares: np.ndarray, weight: np.ndarray | float, prior: float) -> float:
    weight = np.broadcast_to(weight, squares.shape)
    return max(((weight * squares).sum() + _PRIOR_COUNT * prior) / (weight.sum() + _PRIOR_COUNT), 1e-4)
