"""The published forecaster (Li, Liang and Gao): an MLP on a sliding window of flow, scaled by its peak.

It has no calendar, and reaches later days by feeding on its own forecasts. Its band is our addition: the deciles of
its latest training errors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.daily.history import MAX_STEPS, DailySeries
from models.daily.mlp import Examples, Mlp

MAX_LOOK_BACK = 28
MAX_EXAMPLES = 60_000
BAND_ORIGINS = 120


@dataclass(frozen=True)
class WindowMlp:
    """The published daily forecaster. It forecasts the next day, and later ones from its own forecasts."""

    peak: np.ndarray  # [series]
    band: np.ndarray  # [step - 1, 3], factors on the forecast
    network: Mlp

    @classmethod
    def with_band(cls, history: DailySeries, network: Mlp) -> "WindowMlp":
        """The paper gives no intervals. Ours are the deciles of the latest errors, at each step."""
        peak = _peak(history)
        origins = np.arange(max(0, history.days - BAND_ORIGINS - MAX_STEPS), history.days)
        ahead = np.pad(history.values, ((0, 0), (0, MAX_STEPS)), constant_values=np.nan)
        actual = ahead[:, origins[:, None] + np.arange(1, MAX_STEPS + 1)]
        ratios = (actual + 1) / (_roll_forward(network, history, peak, origins, MAX_STEPS) + 1)
        band = np.ones((MAX_STEPS, 3))
        for step in range(MAX_STEPS):
            known = ratios[..., step][np.isfinite(ratios[..., step])]
            band[step, ::2] = np.quantile(known, (0.1, 0.9)) if len(known) else band[step - 1, ::2]
        return cls(peak, band.clip((0, 1, 1), (1, 1, np.inf)), network)

    def predict(self, history: DailySeries, origins: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[series, case, 3] for the pairs of `origins` and `steps`, both [case]."""
        distinct, which = np.unique(origins, return_inverse=True)
        paths = _roll_forward(self.network, history, self.peak, distinct, steps.max())
        return paths[:, which, steps - 1, None] * self.band[steps - 1]


def examples(history: DailySeries, rng: np.random.Generator) -> Examples:
    """Each day with passengers, and the window before it."""
    peak = _peak(history)
    series, origins = np.nonzero((history.values[:, 1:] > 0) & np.isfinite(history.values[:, :-1]))
    drawn = rng.permutation(len(series))[:MAX_EXAMPLES]
    series, origins = series[drawn], origins[drawn]
    targets = history.values[series, origins + 1] / peak[series]
    ages = np.arange(MAX_LOOK_BACK, 0, -1)
    return Examples(_windows(history, peak)[series, origins], targets, origins + 1, ages)


def _peak(history: DailySeries) -> np.ndarray:
    return np.nanmax(history.values, axis=1).clip(1)


def _windows(history: DailySeries, peak: np.ndarray) -> np.ndarray:
    """[series, origin, day], oldest first. A day without data repeats the week before, or the day before."""
    flow = np.pad(history.values / peak[:, None], ((0, 0), (MAX_LOOK_BACK - 1, 0)))
    for day in np.flatnonzero(np.isnan(flow).any(axis=0)):
        stand_in = np.where(flow[:, day - 7] > 0, flow[:, day - 7], flow[:, day - 1])
        flow[:, day] = np.where(np.isnan(flow[:, day]), stand_in, flow[:, day])
    return sliding_window_view(flow, MAX_LOOK_BACK, axis=1)


def _roll_forward(
    network: Mlp, history: DailySeries, peak: np.ndarray, origins: np.ndarray, steps: int
) -> np.ndarray:
    """[series, origin, step - 1] in passengers."""
    paths = []
    for flow in _windows(history, peak)[:, origins]:
        for _ in range(steps):
            # Fed on its own forecasts a network can run away, so they are held to twice the peak.
            flow = np.hstack([flow, network(flow[:, -MAX_LOOK_BACK:]).clip(0, 2)])
        paths.append(flow[:, MAX_LOOK_BACK:])
    return np.array(paths) * peak[:, None, None]
