"""A trained MLP, run without torch, and the examples and settings that one is trained with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class HyperParameters(NamedTuple):
    """The five settings of an MLP that the search chooses."""

    seed: int
    batch_size: int
    epochs: int
    look_back: int
    width: int


class Trial(NamedTuple):
    """Settings that the search tried, and their error on the validation examples."""

    settings: HyperParameters
    error: float


@dataclass(frozen=True)
class Examples:
    """A training set for an MLP."""

    inputs: np.ndarray  # [example, input]
    targets: np.ndarray  # [example]
    days: np.ndarray  # [example], the day that the target belongs to
    ages: np.ndarray  # [input], the least look-back that includes the input


@dataclass(frozen=True)
class Mlp:
    """One hidden layer of rectified units."""

    hidden_weights: np.ndarray  # [input, unit]
    hidden_bias: np.ndarray
    output_weights: np.ndarray  # [unit, output]
    output_bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        hidden = np.maximum(inputs @ self.hidden_weights + self.hidden_bias, 0)
        return hidden @ self.output_weights + self.output_bias

    @classmethod
    def mean_of(cls, networks: Sequence["Mlp"]) -> "Mlp":
        """Side by side, an ensemble is one wider network."""
        return cls(
            np.hstack([network.hidden_weights for network in networks]),
            np.hstack([network.hidden_bias for network in networks]),
            np.vstack([network.output_weights for network in networks]) / len(networks),
            np.mean([network.output_bias for network in networks], axis=0),
        )
