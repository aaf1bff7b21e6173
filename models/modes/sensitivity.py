"""How much of the accuracy rests on each variable.

A variable's effect is the accuracy that is lost when it is shuffled among held-out rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from models.modes.comparison import ModelComparison
from models.modes.scores import accuracies
from models.modes.variables import Variable, inputs_of

ROWS_PER_FOLD = 1000
MAX_SHUFFLES = 5


def accuracy_lost(
    comparison: ModelComparison,
    weights: Mapping[str, float],
    variables: Sequence[Variable],
    answers: np.ndarray,
    chosen: np.ndarray,
) -> np.ndarray:
    """Points lost when a variable's answers are shuffled among held-out rows: [variable, overall and by mode].

    A large fold is sampled, and a small one is shuffled several times.
    """
    rng = np.random.default_rng(0)
    edges = np.cumsum([0, *(len(variable.labels()) for variable in variables)])
    columns = [slice(0), *map(slice, edges, edges[1:])]  # the first shuffles nothing
    truths, outcomes = [], []
    for fold, ensemble in enumerate(comparison.fold_ensembles):
        rows = rng.permutation(np.flatnonzero(comparison.folds == fold))[:ROWS_PER_FOLD]
        rows = np.tile(rows, min(ROWS_PER_FOLD // np.bincount(comparison.folds).max(), MAX_SHUFFLES) or 1)
        inputs = inputs_of(variables, answers[rows])
        truths.append(chosen[rows])
        outcomes.append([ensemble.probabilities(_shuffled(inputs, some, rng), weights) for some in columns])
    scored = np.array([accuracies(one, np.concatenate(truths)) for one in np.concatenate(outcomes, axis=1)])
    return scored[0] - scored[1:]


def _shuffled(inputs: np.ndarray, columns: slice, rng: np.random.Generator) -> np.ndarray:
    changed = inputs.copy()
    changed[:, columns] = rng.permutation(inputs[:, columns])
    return changed
