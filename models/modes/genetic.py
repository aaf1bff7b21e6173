"""A binary genetic algorithm that always keeps its best individual.

The 17-bit genes and the kept best individual are as published. The steps in equal ratios, the tournaments, the
one-point crossover and the rates are our choice.

>>> search = maximise(lambda point: -abs(point[0] - 50), [(1, 1000)], generations=30)
>>> round(float(search.best[0]))
50
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

GENE_BITS = 17
POPULATION = 16
CROSSOVER = 0.8  # the share of pairs that swap tails
MUTATION = 0.05  # the share of bits that flip


@dataclass(frozen=True)
class Evolution:
    """Every individual that a genetic search tried, and its fitness."""

    points: np.ndarray  # [generation, individual, gene]
    fitness: np.ndarray  # [generation, individual]

    @property
    def best(self) -> np.ndarray:
        return self.points[-1, self.fitness[-1].argmax()]


def decode(bits: np.ndarray, bounds: Sequence[tuple[float, float]]) -> np.ndarray:
    """[individual, gene]. A gene's steps are equal ratios, since its range spans powers of ten."""
    low, high = np.array(bounds, dtype=float).T
    steps = bits.reshape(len(bits), -1, GENE_BITS) @ 2 ** np.arange(GENE_BITS)[::-1]
    return low * (high / low) ** (steps / (2**GENE_BITS - 1))


def maximise(
    fitness_at: Callable[[tuple[float, ...]], float],
    bounds: Sequence[tuple[float, float]],
    generations: int,
    seed: int = 0,
) -> Evolution:
    """Bounds are above 0. No point is tried twice."""
    rng, remembered = np.random.default_rng(seed), cache(fitness_at)
    bits = rng.random((POPULATION, GENE_BITS * len(bounds))) < 0.5
    points, fitness = [], []
    for _ in range(generations):
        points.append(decode(bits, bounds))
        fitness.append(np.array([remembered(tuple(point)) for point in points[-1].tolist()]))
        bits = _breed(bits, fitness[-1], rng)
    return Evolution(np.array(points), np.array(fitness))


def _breed(bits: np.ndarray, fitness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tournaments of two, one-point crossover and mutation. The best passes unchanged."""
    count, length = bits.shape
    one, other = rng.integers(count, size=(2, count))
    pairs = bits[np.where(fitness[one] >= fitness[other], one, other)].reshape(-1, 2, length)
    cuts = np.where(rng.random(len(pairs)) < CROSSOVER, rng.integers(1, length, len(pairs)), length)
    children = np.where(np.arange(length) < cuts[:, None, None], pairs, pairs[:, ::-1]).reshape(count, length)
    children ^= rng.random(children.shape) < MUTATION
    children[0] = bits[fitness.argmax()]
    return children
