"""From presale features [sample, lead, feature] to the points that are clustered. Feature 0 is clicks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

Method = Literal["rdp", "pca", "kmeans"]
LEAK = 0.25


@dataclass(frozen=True)
class Scaler:
    """Min-max scaling of each lead's features, as published, or of their logarithms."""

    low: np.ndarray
    span: np.ndarray
    log: bool

    @classmethod
    def fit(cls, features: np.ndarray, log: bool) -> Self:
        values = _flatten(features, log)
        span = np.ptp(values, axis=0)
        return cls(values.min(axis=0), np.where(span > 0, span, 1), log)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (_flatten(features, self.log) - self.low) / self.span

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"low": self.low, "span": self.span, "log": np.array([self.log])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["low"], arrays["span"], bool(arrays["log"][0]))


@dataclass(frozen=True)
class Encoder:
    """Linear layers (weight, bias) with a leaky ReLU between them: two for RDP, one for PCA, or none."""

    layers: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        for depth, (weight, bias) in enumerate(self.layers):
            points = (np.maximum(points, LEAK * points) if depth else points) @ weight.T + bias
        return points

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for depth, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight{depth}": np.ascontiguousarray(weight), f"bias{depth}": bias}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        layers = sum(name.startswith("weight") for name in arrays)
        return cls(tuple((arrays[f"weight{depth}"], arrays[f"bias{depth}"]) for depth in range(layers)))


def fit_encoder(points: np.ndarray, method: Method, size: int, epochs: int, seed: int) -> Encoder:
    if method == "rdp":
        from models.demand.rdp import train_rdp  # which imports this module

        return train_rdp(points, size, epochs, seed)
    if method == "pca":
        mean = points.mean(axis=0)
        axes = np.linalg.svd(points - mean, full_matrices=False).Vh[:size]
        return Encoder(((axes, -axes @ mean),))
    return Encoder()


def fill_leads(features: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Extend each feature over its NaN leads along `shape`, at the size it has on the leads observed.

    `shape` broadcasts against the features. A sample with nothing observed takes the shape as it is.
    """
    missing = np.isnan(features)
    seen = features.sum(axis=1, keepdims=True, where=~missing)
    due = np.broadcast_to(shape, features.shape).sum(axis=1, keepdims=True, where=~missing)
    return np.where(missing, shape * np.divide(seen, due, out=np.ones_like(seen), where=due > 0), features)


def _flatten(features: np.ndarray, log: bool) -> np.ndarray:
    values = features.reshape(len(features), features.shape[1] * features.shape[2]).astype(np.float32)
    return np.log1p(values) if log else values
