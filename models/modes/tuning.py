"""The LS-SVM's scaling, γ and σ², chosen by leaving out one group at a time.

The genetic search follows Deng Qionghua and He Jihong. As published, it maximises accuracy on standardised inputs. By
default it minimises log loss, and also chooses among standard, log and quantile scaling.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.special import softmax

from models.modes.classifier import LSSVMClassifier
from models.modes.coding import Calibration, Coding
from models.modes.genetic import Evolution, maximise
from models.modes.lssvm import Machines
from models.modes.scaling import Scaling, Shape, fit_scaling
from models.modes.scores import accuracies, log_loss

BOUNDS = [(1.0, 1000.0), (0.1, 100.0)]  # γ, σ²
FIRST_GUESS = (10.0, 10.0)  # at which the scalings are compared
GENERATIONS = 8
SEARCH_SIZE = {"exact_rows": 2000, "rank": 500}


@dataclass(frozen=True)
class Svm:
    """A trained LS-SVM with its scaling and calibration: from raw inputs to each mode's probability."""

    scaling: Scaling
    machines: Machines
    calibration: Calibration

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return softmax(self.calibration.utilities(self.machines.outputs(self.scaling(inputs))), axis=1)


@dataclass(frozen=True)
class SvmRecipe:
    """How an LS-SVM is trained. The published one has its own output coding, and only standardises its inputs."""

    published: bool
    seed: int
    shape: Shape = "standard"

    def scaling(self, inputs: np.ndarray, chosen: np.ndarray) -> Scaling:
        return fit_scaling(self.shape, inputs, None if self.published else chosen)

    def classifier(self, gamma: float, sigma2: float) -> LSSVMClassifier:
        coding: Coding = "published" if self.published else "one-against-all"
        return LSSVMClassifier(gamma, sigma2, coding=coding, random_state=self.seed)


@dataclass(frozen=True)
class Tuning:
    """The result of the search for the LS-SVM's settings. It trains LS-SVMs with the best of them."""

    recipe: SvmRecipe
    evolution: Evolution  # of accuracy if published, and else of minus the log loss

    def fit(self, inputs: np.ndarray, chosen: np.ndarray, groups: np.ndarray) -> Svm:
        scaling = self.recipe.scaling(inputs, chosen)
        fitted = self.recipe.classifier(*self.evolution.best.tolist()).fit(scaling(inputs), chosen, groups)
        return Svm(scaling, fitted.machines_, fitted.calibration_)


def tune(
    inputs: np.ndarray,
    chosen: np.ndarray,
    groups: np.ndarray,
    published: bool = False,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> Tuning:
    def fitness_under(recipe: SvmRecipe) -> Callable[[tuple[float, ...]], float]:
        scaled = recipe.scaling(inputs, chosen)(inputs)

        def fitness(genes: tuple[float, ...]) -> float:
            classifier = recipe.classifier(*genes).set_params(**SEARCH_SIZE)
            held_out = classifier.fit(scaled, chosen, groups).held_out_
            advance(1)
            return accuracies(held_out, chosen)[0] if published else -log_loss(held_out, chosen)

        return fitness

    recipe = SvmRecipe(published, seed)
    if not published:
        recipes = [SvmRecipe(published, seed, shape) for shape in get_args(Shape)]
        recipe = max(recipes, key=lambda one: fitness_under(one)(FIRST_GUESS))
    return Tuning(recipe, maximise(fitness_under(recipe), BOUNDS, GENERATIONS, seed))
