"""The optimal ordered partition (Fisher, 1958), with its periods grouped into levels.

Dynamic programming cuts the square roots of the slices' entries into 1 to 14 periods. Each cut's periods are grouped
into levels in the same way. The cut with the least misfit wins, after a charge for each period and level. So a smooth
day gets low, normal and peak, and only real plateaus get more.
"""

from collections.abc import Iterator

import numpy as np

from models.periods.partition import Partition, means

MAX_PERIODS, MAX_LEVELS = 14, 6
LEVEL_RATIO = 1.3  # levels that are closer in demand are not worth two headways


def ordered_partition(rates: np.ndarray, shortest: int, levels: int | None = None) -> Partition:
    """The cheapest cut into periods of `shortest` slices or more; with `levels`, or as many as will fit."""
    found = set(_candidates(rates, min(shortest, len(rates)), levels or MAX_LEVELS))
    found = {one for one in found if _rises(one, rates, 1 + 1e-9 if levels else LEVEL_RATIO)}
    if levels:
        most = max(max(one.levels) for one in found)
        found = {one for one in found if max(one.levels) == most}
    return min(found, key=lambda one: (one.cost(rates), one.edges, one.levels))


def fisher(values: np.ndarray, weights: np.ndarray, shortest: int, most: int) -> Iterator[np.ndarray]:
    """The edges of the least-squares cuts into 1, 2, ... `most` runs."""
    weight, total = (np.append(0, terms.cumsum()) for terms in (weights, weights * values))
    at = np.arange(len(weight))
    # A run's squared error, less its sum of squares, which adds up to the same for every cut.
    with np.errstate(divide="ignore", invalid="ignore"):
        cost = -((total - total[:, None]) ** 2) / (weight - weight[:, None])
    cost[at - at[:, None] < shortest] = np.inf
    best, starts = np.where(at, np.inf, 0), []
    for _ in range(min(most, len(values) // shortest)):
        options = best[:, None] + cost
        best = options.min(0)
        starts.append(options.argmin(0))
        edges = [len(values)]
        for start in reversed(starts):
            edges.append(start[edges[-1]])
        yield np.array(edges[::-1])


def _candidates(rates: np.ndarray, shortest: int, max_levels: int) -> Iterator[Partition]:
    """Each of Fisher's cuts, with its periods' means cut in turn into each number of levels."""
    roots = np.sqrt(rates)
    for edges in fisher(roots, np.ones(len(roots)), shortest, MAX_PERIODS):
        lengths = np.diff(edges)
        heights = np.add.reduceat(roots, edges[:-1]) / lengths
        order = heights.argsort()
        for groups in fisher(heights[order], lengths[order], 1, max_levels):
            level = groups.searchsorted(order.argsort(), "right")
            yield _settled(Partition.of(np.repeat(level, lengths), rates), rates, shortest)


def _settled(partition: Partition, rates: np.ndarray, shortest: int) -> Partition:
    """Move each boundary to where it best parts the levels on its two sides, until none moves.

    A level's mean rests on all of its periods, so it is steadier than a short period's own.
    """
    roots = np.sqrt(rates)
    for _ in range(10):
        errors = (roots - means(roots, partition.labels)[:, None]) ** 2
        edges = list(partition.edges)
        for n in range(1, len(edges) - 1):
            first, last = edges[n - 1] + shortest, edges[n + 1] - shortest
            before, after = errors[list(partition.levels[n - 1 : n + 1]), first:last]
            edges[n] = first + int(np.append(0, (before - after).cumsum()).argmin())
        if tuple(edges) == partition.edges:
            break
        partition = Partition.of(np.repeat(partition.levels, np.diff(edges)), rates)
    return partition


def _rises(partition: Partition, rates: np.ndarray, ratio: float) -> bool:
    demand = means(rates, partition.labels)
    return bool((demand[1:] > ratio * demand[:-1]).all())
