"""MLPs-dynFWA: the fireworks search picks five hyper-parameters, and the best networks are averaged.

They are the seed, batch size, epochs, look-back and width. Networks are judged on the latest quarter of the training
examples, and the best ten are trained again on all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch.optim.adamw import adamw

from models import fireworks
from models.daily.calendar_mlp import NORMAL_QUANTILES
from models.daily.mlp import Examples, HyperParameters, Mlp, Trial

ENSEMBLE = 10
VALIDATION_SHARE = 0.25  # of the examples: the latest
EPOCH_EXAMPLES = 8192  # an epoch draws no more, which bounds the time whatever the number of series
LEARNING_RATE = 3e-3
_LEVELS, _UNTRAINED = torch.tensor([0.1, 0.5, 0.9]), torch.from_numpy(NORMAL_QUANTILES).float()

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class NetworkRecipe:
    """The bounds of the search for an MLP's settings, and how each MLP is trained and scored."""

    low: HyperParameters
    high: HyperParameters
    outputs: int
    loss: Loss
    fitness: Loss
    weight_decay: float = 0.0

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """In logs: doubling a setting matters about as much anywhere in its range."""
        return list(zip(np.log(self.low), np.log(self.high), strict=True))


def _pinball(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    misses = targets - outputs - _UNTRAINED
    return (misses * (_LEVELS - (misses < 0).float())).mean()


def _percentage_error(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return 100 * (outputs / targets - 1).abs().mean()


CALENDAR = NetworkRecipe(
    low=HyperParameters(seed=1, batch_size=64, epochs=3, look_back=1, width=16),
    high=HyperParameters(seed=1000, batch_size=512, epochs=40, look_back=7, width=128),
    outputs=3,
    loss=_pinball,
    fitness=_pinball,
    weight_decay=5.0,
)
PUBLISHED = NetworkRecipe(
    low=HyperParameters(seed=1, batch_size=32, epochs=15, look_back=7, width=16),
    high=HyperParameters(seed=1000, batch_size=256, epochs=100, look_back=28, width=128),
    outputs=1,
    loss=torch.nn.MSELoss(),
    fitness=_percentage_error,
)


class TuningJob:
    """Searches for an MLP's settings, training on the earlier examples and scoring on the latest."""

    def __init__(self, examples: Examples, recipe: NetworkRecipe) -> None:
        self.recipe = recipe
        by_day = np.argsort(examples.days, kind="stable")
        self._inputs = torch.tensor(examples.inputs[by_day], dtype=torch.float32)
        self._targets = torch.tensor(examples.targets[by_day, None], dtype=torch.float32)
        self._ages = examples.ages
        self._split = int(len(by_day) * (1 - VALIDATION_SHARE))

    def error_at(self, point: np.ndarray) -> float:
        network = self._fit(_settings_at(point), self._split)
        outputs = torch.from_numpy(network(self._inputs[self._split :].numpy()))
        return float(self.recipe.fitness(outputs, self._targets[self._split :]))

    def best_ensemble(
        self, budget: int, seed: int, progress: fireworks.Progress | None
    ) -> tuple[Mlp, tuple[Trial, ...]]:
        """The best settings found, each trained again on all the examples; and those settings, the best first."""
        search = fireworks.minimise(self.error_at, self.recipe.bounds, budget, seed=seed, progress=progress)
        best = np.argsort(search.errors)[:ENSEMBLE]
        trials = tuple(Trial(_settings_at(search.points[n]), float(search.errors[n])) for n in best)
        return Mlp.mean_of([self._fit(trial.settings, len(self._inputs)) for trial in trials]), trials

    def _fit(self, settings: HyperParameters, count: int) -> Mlp:
        """Train on the first `count` examples."""
        generator = torch.Generator().manual_seed(settings.seed)
        in_sight = torch.from_numpy(self._ages <= settings.look_back)
        inputs = self._inputs[:count] * in_sight
        start = torch.randn(len(in_sight), settings.width, generator=generator) / (2 * in_sight.sum() ** 0.5)
        weights = [
            start * inputs.any(dim=0)[:, None],  # an input never seen in training must have no effect
            torch.zeros(settings.width),
            torch.zeros(settings.width, self.recipe.outputs),
            torch.zeros(self.recipe.outputs),
        ]
        hidden, hidden_bias, output, output_bias = (each.requires_grad_() for each in weights)
        descend = _adamw_step(weights, self.recipe.weight_decay)
        for epoch in range(settings.epochs):
            drawn = torch.randperm(count, generator=generator)[:EPOCH_EXAMPLES]
            batches = (each[drawn].split(settings.batch_size) for each in (inputs, self._targets))
            for batch, targets in zip(*batches, strict=True):
                outputs = torch.relu(batch @ hidden + hidden_bias) @ output + output_bias
                descend(self.recipe.loss(outputs, targets), LEARNING_RATE * (1 - epoch / settings.epochs))
        return Mlp(*(each.detach().numpy() for each in weights))


def _settings_at(point: np.ndarray) -> HyperParameters:
    return HyperParameters(*(round(value) for value in np.exp(point)))


def _adamw_step(weights: list[torch.Tensor], weight_decay: float) -> Callable[[torch.Tensor, float], None]:
    """Given a loss and a rate. For networks this small, `torch.optim.AdamW`'s overhead outweighs its work."""
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    steps = [torch.zeros(()) for _ in weights]
    adam = partial(adamw, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False, fused=True)

    def descend(loss: torch.Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, weights))
        with torch.no_grad():
            adam(weights, gradients, means, squares, [], steps, lr=rate, weight_decay=weight_decay)

    return descend
