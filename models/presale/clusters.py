"""K-means clusters of presale curves, numbered from cold to hot, for ordinary dates and holidays apart.

The method follows Ji Yuxuan, Jiang Qiuhua and Zhu Yingting's study of 12306 queries. The default clusters the scaled
logarithms directly, since that scores as well as any embedding and is simplest. A hierarchy could not assign a new
curve.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from models.elbow import elbow
from models.presale.dates import is_holiday
from models.presale.embedding import Method, Scaler, fill_leads, fit_encoder
from models.presale.encoder import Encoder
from models.presale.presales import Presales

if TYPE_CHECKING:
    from sklearn.cluster import KMeans

NO_CLUSTER = -1
_MAX_CLUSTERS = 12


@dataclass(frozen=True)
class ClusterSettings:
    """How presale curves are scaled, embedded and clustered."""

    method: Method = "kmeans"
    log: bool = True
    k: int | None = None  # None: as in the previous model, or else by the elbow
    size: int = 7  # of the embedding
    epochs: int = 500
    max_samples: int = 20_000
    seed: int = 0


DEFAULT = ClusterSettings()
PUBLISHED = ClusterSettings(method="rdp", log=False)


@dataclass(frozen=True)
class Clusters:
    """The clusters of one class of date."""

    mean_curve: np.ndarray  # [lead, feature]
    scaler: Scaler
    encoder: Encoder
    centres: np.ndarray  # coldest first

    @property
    def k(self) -> int:
        return len(self.centres)

    def embed(self, features: np.ndarray) -> np.ndarray:
        return self.encoder(self.scaler(fill_leads(features, self.mean_curve)))

    def assign(self, features: np.ndarray) -> np.ndarray:
        return np.argmin((self.centres**2).sum(axis=1) - 2 * self.embed(features) @ self.centres.T, axis=1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"mean_curve": self.mean_curve, "centres": self.centres}
        arrays |= {"low": self.scaler.low, "span": self.scaler.span, "log": np.array([self.scaler.log])}
        for depth, (weight, bias) in enumerate(self.encoder.layers):
            arrays |= {f"weight{depth}": np.ascontiguousarray(weight), f"bias{depth}": bias}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        depths = range(sum(name.startswith("weight") for name in arrays))
        encoder = Encoder(tuple((arrays[f"weight{depth}"], arrays[f"bias{depth}"]) for depth in depths))
        scaler = Scaler(arrays["low"], arrays["span"], bool(arrays["log"][0]))
        return cls(arrays["mean_curve"], scaler, encoder, arrays["centres"])


@dataclass(frozen=True)
class ClusterModel:
    """The trained clusters of presale curves, for ordinary dates and for holidays."""

    by_day_class: dict[str, Clusters]  # "ordinary" and "holiday", each only if the history held any

    def assign(
        self, presales: Presales, projected: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's likely cluster, or NO_CLUSTER, and whether that is the hottest of several.

        NaN leads follow `projected` clicks [sample, lead], or else the mean curve, which is far less sure.
        """
        cluster, hottest = np.full(len(presales), NO_CLUSTER), np.zeros(len(presales), dtype=bool)
        for day_class, rows in day_classes(presales).items():
            if clusters := self.by_day_class.get(day_class):
                for block in np.array_split(rows, len(rows) // 50_000 + 1):
                    features = presales.curves[block]
                    if projected is not None:
                        per_click = (clusters.mean_curve + 1) / (clusters.mean_curve[:, :1] + 1)
                        features = fill_leads(features, projected[block, :, None] * per_click)
                    cluster[block] = clusters.assign(features)
                hottest[rows] = cluster[rows] == max(clusters.k - 1, 1)
        return cluster, hottest

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{day_class}.{name}": array
            for day_class, clusters in self.by_day_class.items()
            for name, array in clusters.to_arrays().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        grouped: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            day_class, name = key.split(".")
            grouped.setdefault(day_class, {})[name] = array
        return cls({day_class: Clusters.from_arrays(group) for day_class, group in grouped.items()})


def day_classes(presales: Presales) -> dict[str, np.ndarray]:
    """The rows of ordinary dates, and of holidays with the day before and after."""
    holiday = is_holiday(presales.kind)
    return {"ordinary": np.flatnonzero(~holiday), "holiday": np.flatnonzero(holiday)}


def fit_clusters(
    history: Presales, settings: ClusterSettings = DEFAULT, previous: ClusterModel | None = None
) -> ClusterModel:
    """A refit starts from the `previous` clusters, so that their numbers keep their meaning.

    A class of date with no curve even half observed keeps its previous clusters, if it had any.
    """
    fitted = dict(previous.by_day_class) if previous else {}
    for day_class, rows in day_classes(history).items():
        rows = training_rows(history.curves, rows, settings)
        if len(rows) and (day_class not in fitted or _coverage(history.curves[rows]).min() >= 0.5):
            fitted[day_class] = _fit(history.curves[rows], settings, fitted.get(day_class))
    return ClusterModel(fitted)


def held_out_error(model: ClusterModel, presales: Presales) -> float:
    """The share of the variance of log counts that is left within clusters, whatever space they were found in."""
    cluster, logs = model.assign(presales)[0], np.log1p(np.nan_to_num(presales.curves))
    groups = 2 * cluster + is_holiday(presales.kind)
    within = sum(
        logs[groups == group].var(axis=0).sum() * (groups == group).sum() for group in np.unique(groups)
    )
    total = logs.var(axis=0).sum() * len(logs)
    return float(within / total) if total else 0.0


def training_rows(features: np.ndarray, rows: np.ndarray, settings: ClusterSettings) -> np.ndarray:
    """A bounded sample of the best-observed of those rows."""
    coverage = _coverage(features)[rows]
    best = rows[(coverage > 0) & (coverage >= 0.8 * coverage.max(initial=0))]
    return np.sort(np.random.default_rng(settings.seed).permutation(best)[: settings.max_samples])


def mean_curve(features: np.ndarray) -> np.ndarray:
    """[lead, feature]; a lead that was never observed takes the mean of the others."""
    counts = (~np.isnan(features)).sum(axis=0)
    totals = np.nansum(features, axis=0)
    return np.where(
        counts > 0, totals / np.maximum(counts, 1), totals.sum(axis=0) / counts.sum(axis=0)
    ).astype(np.float32)


def choose_k(points: np.ndarray, seed: int) -> int:
    """The elbow of K-means' squared error."""
    sizes = range(1, min(_MAX_CLUSTERS, _distinct(points)) + 1)
    costs = [_kmeans(k, n_init=2, random_state=seed).fit(points).inertia_ for k in sizes]
    return elbow(sizes[1:], costs[1:]) if len(sizes) > 1 else 1


def _fit(features: np.ndarray, settings: ClusterSettings, previous: Clusters | None) -> Clusters:
    mean = mean_curve(features)
    features = fill_leads(features, mean)
    scaler = Scaler.fit(features, settings.log)
    scaled = scaler(features)
    encoder = fit_encoder(scaled, settings.method, settings.size, settings.epochs, settings.seed)
    points = encoder(scaled)

    start = _inherited_centres(previous, features, points) if previous else None
    if start is not None and settings.k in (None, len(start)):
        kmeans = _kmeans(len(start), init=start, n_init=1).fit(points)
    else:
        k = min(settings.k or choose_k(points, settings.seed), _distinct(points))
        kmeans = _kmeans(k, n_init=5, random_state=settings.seed).fit(points)
    clicks = features[:, :, 0].sum(axis=1)
    volume = np.bincount(kmeans.labels_, clicks) / np.bincount(kmeans.labels_)
    return Clusters(mean, scaler, encoder, kmeans.cluster_centers_[np.argsort(volume)])


def _distinct(points: np.ndarray) -> int:
    """Points that differ only by rounding are one to K-means."""
    return len(np.unique((points / (np.abs(points).max() or 1)).round(3), axis=0))


def _kmeans(k: int, **options: Any) -> "KMeans":
    from sklearn.cluster import KMeans  # takes a second or two, which only fitting need pay

    return KMeans(k, **options)


def _inherited_centres(previous: Clusters, features: np.ndarray, points: np.ndarray) -> np.ndarray | None:
    """Where the previous clusters lie in the new embedding; None if they no longer fit the data."""
    if previous.mean_curve.shape != features.shape[1:]:
        return None
    labels = previous.assign(features)
    if len(np.unique(labels)) < previous.k:
        return None
    return np.array([points[labels == cluster].mean(axis=0) for cluster in range(previous.k)])


def _coverage(features: np.ndarray) -> np.ndarray:
    return 1 - np.isnan(features[:, :, 0]).mean(axis=1)
