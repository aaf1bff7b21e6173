"""The LS-SVM, logit, trees and their blend, cross-validated side by side.

The blend is the likeliest mixture of the three on held-out rows. It is scored on each fold with weights from the
other folds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from models.modes.boosting import TreeTrainer, grow_while_better
from models.modes.intervals import draw_halves
from models.modes.logit import Logit, fit_linear_logit
from models.modes.scores import FOLDS, MIN_PROBABILITY, assign_folds, log_loss
from models.modes.trees import Trees
from models.modes.tuning import Svm, Tuning, tune

MEMBERS = ("ls-svm", "logit", "trees")
BLEND = "blend"
MIN_WEIGHT = 0.05


@dataclass(frozen=True)
class Ensemble:
    """A trained LS-SVM, logit and trees, mixed by any weights. All are kept, so a scenario can be put to each."""

    svm: Svm
    logit: Logit
    trees: Trees
    known: np.ndarray  # for each mode, whether the training rows had it

    def probabilities(self, inputs: np.ndarray, weights: Mapping[str, float]) -> np.ndarray:
        members = dict[str, Svm | Logit | Trees](
            zip(MEMBERS, (self.svm, self.logit, self.trees), strict=True)
        )
        mixed = np.zeros((len(inputs), len(self.known)))
        for name, weight in weights.items():
            mixed[:, self.known] += weight * members[name].probabilities(inputs)
        return mixed


@dataclass(frozen=True)
class ModelComparison:
    """Each candidate's cross-validated probabilities, the trained models, and which candidate did best."""

    ensemble: Ensemble  # from all rows
    tuning: Tuning
    rounds: int
    folds: np.ndarray  # each row's
    fold_ensembles: list[Ensemble]  # each from the rows outside its fold
    held_out: dict[str, np.ndarray]  # each candidate's probabilities from those
    halves: list[np.ndarray]  # masks of rows
    half_ensembles: list[Ensemble]  # each from one half, with the same settings
    blend: dict[str, float]
    winner: str  # by log loss, which is steadier than accuracy and is what shares rest on

    def weights(self, candidate: str) -> dict[str, float]:
        return self.blend if candidate == BLEND else {candidate: 1.0}


def compare_models(
    inputs: np.ndarray,
    chosen: np.ndarray,
    groups: np.ndarray,
    published: bool = False,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> ModelComparison:
    """`chosen` and `groups` are numbered from 0 without gaps."""
    tuning = tune(inputs, chosen, groups, published, seed, advance)
    folds = assign_folds(chosen, groups, seed)
    trainings = [folds != fold for fold in range(FOLDS)]
    rounds, fold_trees = grow_while_better(inputs, chosen, trainings, seed)

    def fit(rows: np.ndarray | slice, trees: Trees) -> Ensemble:
        present, labels = np.unique(chosen[rows], return_inverse=True)
        svm, logit = tuning.fit(inputs[rows], labels, groups[rows]), fit_linear_logit(inputs[rows], labels)
        advance(1)
        return Ensemble(svm, logit, trees, np.isin(np.arange(chosen.max() + 1), present))

    fold_ensembles = list(map(fit, trainings, fold_trees))
    held_out = {name: np.zeros((len(chosen), chosen.max() + 1)) for name in (*MEMBERS, BLEND)}
    for training, ensemble in zip(trainings, fold_ensembles, strict=True):
        for name in MEMBERS:
            held_out[name][~training] = ensemble.probabilities(inputs[~training], {name: 1.0})
    likelihoods = np.column_stack([held_out[name][np.arange(len(chosen)), chosen] for name in MEMBERS])
    for training in trainings:  # a fold does not affect the weights that are scored on it
        for name, weight in blend_weights(likelihoods[training]).items():
            held_out[BLEND][~training] += weight * held_out[name][~training]

    ensemble = fit(slice(None), TreeTrainer(inputs, chosen, seed).grow(rounds))
    halves = draw_halves(chosen, groups, seed)
    half_ensembles = [
        fit(half, TreeTrainer(inputs[half], chosen[half], seed).grow(rounds)) for half in halves
    ]
    winner = min(held_out, key=lambda name: log_loss(held_out[name], chosen))
    return ModelComparison(
        ensemble,
        tuning,
        rounds,
        folds,
        fold_ensembles,
        held_out,
        halves,
        half_ensembles,
        blend_weights(likelihoods),
        winner,
    )


def blend_weights(likelihoods: np.ndarray) -> dict[str, float]:
    """The likeliest mixture, by EM, from the probability that each member gave to each row's choice."""
    likelihoods, weights = likelihoods.clip(MIN_PROBABILITY), np.full(len(MEMBERS), 1 / len(MEMBERS))
    for _ in range(200):
        weights *= (1 / (likelihoods @ weights)) @ likelihoods / len(likelihoods)
    weights[weights < MIN_WEIGHT] = 0
    return {
        name: float(weight / weights.sum()) for name, weight in zip(MEMBERS, weights, strict=True) if weight
    }
