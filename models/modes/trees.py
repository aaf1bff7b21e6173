"""Gradient-boosted trees: grown by scikit-learn, and kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from models.modes.scores import log_loss

LEARNING_RATE = 0.06
ROUNDS = (25, 50, 75, 100, 140, 200, 280, 400, 560)


@dataclass(frozen=True)
class Trees:
    baseline: np.ndarray  # [mode]
    roots: np.ndarray  # each tree's first node
    modes: np.ndarray  # the mode to whose utility each tree adds
    splits: np.ndarray  # each node's input; -1 at a leaf
    values: np.ndarray  # its threshold, or at a leaf what it adds
    children: np.ndarray  # [node, side], counted from the root

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        utilities = np.tile(self.baseline, (len(inputs), 1))
        nodes = self.splits, self.values, self.children
        _add_leaves(utilities, np.ascontiguousarray(inputs), self.roots, self.modes, *nodes)
        return softmax(utilities, axis=1)


@numba.njit(cache=True, boundscheck=True)  # the nodes may come from a file
def _add_leaves(
    utilities: np.ndarray,
    inputs: np.ndarray,
    roots: np.ndarray,
    modes: np.ndarray,
    splits: np.ndarray,
    values: np.ndarray,
    children: np.ndarray,
) -> None:
    for tree, root in enumerate(roots):
        for row in range(len(inputs)):
            node = root
            while splits[node] >= 0:
                node = root + children[node, int(inputs[row, splits[node]] > values[node])]
            utilities[row, modes[tree]] += values[node]


def booster(rows: int, seed: int) -> HistGradientBoostingClassifier:
    """A larger survey bears larger trees."""
    return HistGradientBoostingClassifier(
        learning_rate=LEARNING_RATE,
        max_leaf_nodes=int(np.clip(np.sqrt(rows) / 6, 4, 31)),
        min_samples_leaf=int(np.clip(rows // 20, 2, 20)),
        max_features=0.3,
        l2_regularization=5.0,
        early_stopping=False,  # its own split would part a household
        warm_start=True,
        random_state=seed,
    )


def grow(
    grower: HistGradientBoostingClassifier, inputs: np.ndarray, chosen: np.ndarray, rounds: int
) -> Trees:
    """Goes on from the rounds that `grower` has."""
    with threadpool_limits(1, "openmp"):  # on trees this small, threads mostly wait for each other
        grower.set_params(max_iter=rounds).fit(inputs, chosen)
    trees = [tree.nodes for one_round in grower._predictors for tree in one_round]
    nodes, sizes = np.concatenate(trees), np.array([len(tree) for tree in trees])
    baseline, modes = grower._baseline_prediction.ravel(), len(grower.classes_)
    unboosted = modes - len(baseline)  # of two modes, the first stays at 0
    return Trees(
        baseline=np.append(np.zeros(unboosted), baseline),
        roots=sizes.cumsum() - sizes,
        modes=np.resize(np.arange(unboosted, modes), len(trees)),
        splits=np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
        values=np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"]),
        children=np.column_stack([nodes["left"], nodes["right"]]),
    )


def grow_while_better(
    inputs: np.ndarray, chosen: np.ndarray, trainings: Sequence[np.ndarray], seed: int
) -> tuple[int, list[Trees]]:
    """Trees for each mask of training rows, and their rounds: as many as help on the other rows."""
    growers = [booster(len(inputs), seed) for _ in trainings]
    least, best = np.inf, (0, list[Trees]())
    for rounds in ROUNDS:
        grown, loss = [], 0.0
        for grower, training in zip(growers, trainings, strict=True):
            grown.append(grow(grower, inputs[training], chosen[training], rounds))
            testing = ~training & np.isin(chosen, grower.classes_)
            if testing.any():
                labels = np.searchsorted(grower.classes_, chosen[testing])
                loss += log_loss(grown[-1].probabilities(inputs[testing]), labels) * testing.mean()
        if loss > least - 1e-4:
            break
        least, best = loss, (rounds, grown)
    return best
