"""Multinomial logit, and how sure its coefficients are.

A wide normal prior keeps it finite where a variable rules a mode out. A standard error is the larger of the classical
one and the one clustered by group.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

# The spread of a normal prior on each coefficient. This one only matters where the plain estimate would be
# infinite, as when nobody without a car drives.
WEAK_PRIOR = 5.0
NEWTON_COEFFICIENTS = 300


@dataclass(frozen=True)
class Logit:
    """A trained multinomial logit: each mode's utility is linear in the inputs."""

    weights: np.ndarray  # [input, mode]
    bias: np.ndarray

    def utilities(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(self.utilities(inputs), axis=1)


def fit_logit(inputs: np.ndarray, chosen: np.ndarray, prior: float) -> Logit:
    """`chosen` numbers the modes from 0, and has every one."""
    modes = chosen.max() + 1
    solver = "newton-cholesky" if inputs.shape[1] * modes <= NEWTON_COEFFICIENTS else "lbfgs"
    # Two modes get one coefficient, the difference of two, with twice the variance.
    regression = LogisticRegression(
        C=prior**2 * (2 if modes == 2 else 1), solver=solver, tol=1e-6, max_iter=500
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = regression.fit(inputs, chosen)
    if modes == 2:
        return Logit(fitted.coef_.T * [-0.5, 0.5], fitted.intercept_ * [-0.5, 0.5])
    return Logit(fitted.coef_.T, fitted.intercept_)


def fit_linear_logit(inputs: np.ndarray, chosen: np.ndarray) -> Logit:
    """The planners' logit, with coefficients in the inputs' own units."""
    middle, unit = inputs.mean(axis=0), _units(inputs)
    logit = fit_logit((inputs - middle) / unit, chosen, WEAK_PRIOR)
    return Logit(logit.weights / unit[:, None], logit.utilities(-middle / unit))


@dataclass(frozen=True)
class Coefficients:
    """Logit coefficients [input, mode] against the `reference` mode. NaN for it, and for a redundant input."""

    reference: int
    values: np.ndarray
    errors: np.ndarray

    @property
    def p_values(self) -> np.ndarray:
        return 2 * ndtr(-np.abs(self.values / self.errors))


def coefficients(inputs: np.ndarray, chosen: np.ndarray, groups: np.ndarray) -> Coefficients:
    """Against the commonest mode. Each standard error is the larger of the classical and the clustered one.

    Clustering allows for a person's trips being alike, but alone it is too sure about a mode with few rows.
    """
    counts, unit = np.bincount(chosen), _units(inputs)
    reference, others = int(counts.argmax()), np.delete(np.arange(len(counts)), counts.argmax())
    scaled = (inputs - inputs.mean(axis=0)) / unit
    free = _independent(scaled)
    logit = fit_logit(scaled[:, free], chosen, WEAK_PRIOR)
    likely = logit.probabilities(scaled[:, free])
    design = np.column_stack([scaled[:, free], np.ones(len(inputs))])

    prior = np.diag(np.append(np.full(len(free), WEAK_PRIOR**-2), 0))
    information = np.block(
        [
            [
                design.T * (likely[:, one] * ((one == two) - likely[:, two])) @ design
                + prior * ((one == two) - 1 / len(counts))
                for two in others
            ]
            for one in others
        ]
    )
    classical = np.linalg.inv(information)
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    scores = np.hstack([members @ (design * ((chosen == one) - likely[:, one])[:, None]) for one in others])
    variances = np.maximum(classical.diagonal(), np.square(scores @ classical).sum(axis=0))

    values, errors = np.full((2, inputs.shape[1], len(counts)), np.nan)
    values[np.ix_(free, others)] = logit.weights[:, others] - logit.weights[:, [reference]]
    errors[np.ix_(free, others)] = np.sqrt(variances).reshape(len(others), -1).T[:-1]
    return Coefficients(reference, values / unit[:, None], errors / unit[:, None])


def _units(inputs: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1.0)


def _independent(centred: np.ndarray) -> np.ndarray:
    """The inputs that those before them do not add up to, as the last category of a variable does."""
    left = centred.T @ centred / len(centred)
    kept = []
    for at in range(len(left)):
        if left[at, at] > 1e-8:
            kept.append(at)
            left = left - np.outer(left[at], left[at]) / left[at, at]
    return np.array(kept)
