"""Linear models with any smooth loss and a ridge penalty, fitted by L-BFGS."""

from collections.abc import Callable

import numpy as np
import scipy  # loads a subpackage when it is first used, which spares the workers this one


def fit_linear(
    terms: np.ndarray,
    outputs: int,
    loss: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    weight: np.ndarray,
    penalty: np.ndarray | float,
) -> np.ndarray:
    """Coefficients [term, output] for `terms` [sample, term], held towards zero by a penalty on their squares.

    From the scores [output, sample] that they give, `loss` gives each sample's loss, and its slopes.
    """
    terms = np.ascontiguousarray(terms.T, np.float32)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(len(terms), outputs)
        losses, slopes = loss(coefficients.astype(np.float32).T @ terms)
        total = (weight * losses).sum(dtype=float) + (penalty * coefficients**2).sum()
        return total, (terms @ (weight * slopes).T + 2 * penalty * coefficients).ravel()

    found = scipy.optimize.minimize(
        objective, np.zeros(len(terms) * outputs), jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    return found.x.reshape(len(terms), outputs).astype(np.float32)
