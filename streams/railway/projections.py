"""What is coming for each OD on the dates now on sale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

import numpy as np

from models.presale.clusters import NO_CLUSTER, ClusterModel
from models.presale.dates import is_holiday
from models.presale.projection import PresaleModel, project
from streams.railway.curves import Curves, clicks_of


@dataclass(frozen=True)
class DemandModels:
    """The models that project demand, and the multiple of the usual demand that makes a date hot."""

    presale: PresaleModel
    clusters: ClusterModel | None
    hot_ratio: float


class DateProjection:
    """Every OD's projected demand for one travel date. Arrays go with `Curves.ods`.

    `day_share` is the share of today's queries that have come in.
    """

    def __init__(
        self, curves: Curves, models: DemandModels, travel_date: date, today: date, day_share: float = 1.0
    ) -> None:
        self._models, self.travel_date, self.days_left = models, travel_date, (travel_date - today).days
        with_bots = curves.of([travel_date], features=5)
        self._presales = replace(with_bots, curves=with_bots.curves[..., :4])
        self.bot_clicks = np.nansum(with_bots.curves[..., 4], axis=1)
        self.projection = project(models.presale, clicks_of(with_bots), today, day_share, models.hot_ratio)
        if day_share < 1:
            self._presales.curves[:, self.days_left] = np.nan  # clusters take the projection of this day

    @property
    def day_class(self) -> Literal["ordinary", "holiday"]:
        return "holiday" if is_holiday(self._presales.kind[:1]).any() else "ordinary"

    @cached_property
    def clusters(self) -> tuple[np.ndarray, np.ndarray]:
        """Each OD's likely cluster, or NO_CLUSTER, and whether that is the hottest."""
        if not self._models.clusters:
            return np.full(len(self._presales), NO_CLUSTER), np.zeros(len(self._presales), bool)
        return self._models.clusters.assign(self._presales, self.projection.curves)


def project_dates(
    curves: Curves, models: DemandModels, today: date, *, finished: bool
) -> Iterator[DateProjection]:
    """One for each date on sale, made when asked for. `finished` says that all of today's queries are in."""
    if not len(curves.ods):
        return
    share = 1.0 if finished else _share_of_day_seen(curves, today, models.presale)
    for lead in range(curves.presale_days):
        yield DateProjection(curves, models, today + timedelta(lead), today, share)


def _share_of_day_seen(curves: Curves, today: date, presale: PresaleModel) -> float:
    """Today's clicks so far, over those that yesterday's projection gave the whole day.

    Unlike a usual daily rhythm, this is also right on a day when the feed began late or broke off.
    """
    seen = due = 0.0
    for lead in range(0, curves.presale_days - 1, max(1, curves.presale_days // 5)):
        presales = clicks_of(curves.of([today + timedelta(lead)], features=1))
        seen += float(np.nansum(presales.curves[:, lead]))
        due += float(project(presale, presales, today - timedelta(1)).curves[:, lead].sum())
    return float(np.clip(seen / max(due, 1), 0.001, 0.999))
