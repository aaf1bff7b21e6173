"""The periods of Chen, Chen, Jiang and Xu (Fuzhou Metro line 1): K-means on six features of each slice.

The features are scaled to 0-1: maximum, minimum, mean, standard deviation, and the shares of steps that rise and
fall. k is the elbow from 2 to 9, unless a neighbour's silhouette is higher by 0.1. Slices are merged by cluster, and
a period that is too short joins the neighbour most like it.
"""

from dataclasses import dataclass

import numpy as np

from models.elbow import elbow
from models.periods.partition import Partition
from models.periods.slices import Slices

KS = range(2, 10)
RESTARTS = 10
BEFORE_MINUTES, AFTER_MINUTES = 30, 60


@dataclass(frozen=True)
class Clustering:
    """The periods that K-means found, and the scores of each k that was tried."""

    partition: Partition
    k: int
    ks: list[int]  # those tried, with the two curves that choose among them
    squared_errors: list[float]
    silhouettes: list[float]


def published_partition(slices: Slices, shortest: int, k: int | None = None) -> Clustering:
    """As in the paper, slices from before the first train and after the last are clustered too, then clipped."""
    from sklearn.cluster import KMeans  # takes a second or two, which only this method need pay
    from sklearn.metrics import silhouette_score

    first = max(slices.served.start - slices.spanning(BEFORE_MINUTES), 0)
    points = features(slices.day[first : slices.served.stop + slices.spanning(AFTER_MINUTES)])
    rates = slices.rates
    most = min(len(np.unique(points.round(6), axis=0)), len(points) - 1)
    ks = [size for size in KS if size <= most]
    if not ks:
        return Clustering(Partition((0, len(rates)), (0,)), 1, [], [], [])
    fits = [KMeans(size, init="random", n_init=RESTARTS, random_state=0).fit(points) for size in ks]
    errors = [float(fit.inertia_) for fit in fits]
    silhouettes = [float(silhouette_score(points, fit.labels_)) for fit in fits]
    k = min(k, ks[-1]) if k else chosen_k(ks, errors, silhouettes)
    labels = fits[ks.index(k)].labels_[slices.served.start - first :][: len(rates)]
    return Clustering(absorbed(Partition.of(labels, rates), rates, shortest), k, ks, errors, silhouettes)


def features(slices: np.ndarray) -> np.ndarray:
    """Maximum, minimum, mean, standard deviation and the shares of steps that rise and fall, each from 0 to 1.

    Counts that are coarser than a minute come as one column, and are described by that level alone.
    """
    columns = slices
    if slices.shape[1] > 1:
        steps = np.diff(slices)
        level = (slices.max(1), slices.min(1), slices.mean(1), slices.std(1))
        columns = np.column_stack([*level, (steps > 0).mean(1), (steps < 0).mean(1)])
    spread = np.ptp(columns, axis=0)
    return (columns - columns.min(0)) / np.where(spread > 1e-9, spread, 1)


def chosen_k(ks: list[int], errors: list[float], silhouettes: list[float]) -> int:
    """The elbow, unless a neighbour's silhouette is clearly higher. The paper too overruled a slight lead."""
    at = ks.index(elbow(ks, errors))
    near = range(max(at - 1, 0), min(at + 2, len(ks)))
    return ks[max(near, key=lambda n: silhouettes[n] + 0.1 * (n == at))]


def absorbed(partition: Partition, rates: np.ndarray, shortest: int) -> Partition:
    """Periods too short to operate join a neighbour, those most alike in demand first."""
    while len(partition.levels) > 1 and (lengths := np.diff(partition.edges)).min() < shortest:
        steps = np.abs(np.diff(np.add.reduceat(rates, partition.edges[:-1]) / lengths))
        n = int(np.where(np.minimum(lengths[:-1], lengths[1:]) < shortest, steps, np.inf).argmin())
        levels = list(partition.levels)
        levels[n] = levels[n + 1] = levels[n + int(lengths[n + 1] > lengths[n])]
        partition = Partition.of(np.repeat(levels, lengths), rates)
    return partition
