"""How sure a predicted share is: what another survey would have given, and what another model gives.

A model that is fitted to a random half of the groups varies about as much as the full model would among new surveys
(the delete-d jackknife). The folds cannot serve, since they are made to have equal shares.

The interval runs from the lowest of the three models' figures to the highest, and further each way by Student's t
times that standard error.
"""

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.9
HALVES = 10


def draw_halves(chosen: np.ndarray, groups: np.ndarray, seed: int) -> list[np.ndarray]:
    """Masks of rows, each with half of the groups and at least two modes."""
    rng, count, halves = np.random.default_rng(seed), groups.max() + 1, list[np.ndarray]()
    while len(halves) < HALVES:
        half = (rng.permutation(count) < count / 2)[groups]
        if np.ptp(chosen[half]):
            halves.append(half)
    return halves


def interval(by_member: np.ndarray, by_half: np.ndarray) -> np.ndarray:
    """[low and high, ...]: the members' range, widened by the sampling error. Both have their models first."""
    margin = stdtrit(len(by_half) - 1, (1 + LEVEL) / 2) * by_half.std(axis=0, ddof=1)
    return np.array([by_member.min(axis=0) - margin, by_member.max(axis=0) + margin])
