"""Projections and clusters as records, for the cells that have changed since they were last sent."""

from collections.abc import Iterable, Iterator
from datetime import date

import numpy as np

from models.presale.clusters import NO_CLUSTER
from streams.domain.outputs.records.base import Record, Status
from streams.domain.outputs.records.forecasts import Cluster, DemandForecast
from streams.engine.index import KeyedRows
from streams.railway.curves import Curves
from streams.railway.projections import DateProjection

RESENT_AT, RESENT_AT_CHANCE = 0.05, 0.1  # a change in p50, and in p_hot

_SENT = np.dtype(
    [("key", "<u8"), ("p50", "<f4"), ("p_hot", "<f4"), ("hot", "?"), ("cluster", "i1"), ("known", "?")]
)


class DemandRecords:
    """Remembers what was last sent for each OD and date, and makes records only for what has changed."""

    def __init__(self) -> None:
        self._sent: dict[date, KeyedRows] = {}

    def changed(
        self, curves: Curves, projections: Iterable[DateProjection], time: str, status: Status
    ) -> Iterator[Record]:
        """Works a date at a time, as records are asked for. They count as sent, so take them all."""
        before, self._sent = self._sent, {}
        for one in projections:
            table = self._sent[one.travel_date] = before.get(one.travel_date) or KeyedRows(_SENT)
            at, (cluster, hottest) = table.numbers(curves.ods), one.clusters
            table.rows[at], moved, regrouped = _revised(table.rows[at], one, cluster)
            yield from _forecasts(curves, one, moved, time, status)
            yield from _clusters(curves, one, regrouped, time, cluster, hottest)


def _revised(sent: np.ndarray, one: DateProjection, cluster: np.ndarray) -> tuple[np.ndarray, ...]:
    """`sent` brought up to date, the ODs whose projection has moved, and those whose cluster has."""
    projection, new = one.projection, ~sent["known"]
    queried = (projection.seen > 0) | (projection.p50 >= 1)
    drifted = np.abs(projection.p50 - sent["p50"]) > RESENT_AT * sent["p50"] + 1
    hot, p_hot = projection.hot, np.nan_to_num(projection.p_hot)
    drifted |= (hot != sent["hot"]) | (np.abs(p_hot - sent["p_hot"]) >= RESENT_AT_CHANCE)
    moved = np.flatnonzero(queried & (new | drifted))
    regrouped = np.flatnonzero(queried & (cluster != NO_CLUSTER) & (new | (cluster != sent["cluster"])))
    sent["p50"][moved], sent["p_hot"][moved], sent["hot"] = projection.p50[moved], p_hot[moved], hot
    sent["known"][moved], sent["cluster"] = True, cluster
    return sent, moved, regrouped


def _forecasts(
    curves: Curves, one: DateProjection, ods: np.ndarray, time: str, status: Status
) -> Iterator[Record]:
    projection, day = one.projection, one.travel_date.isoformat()
    counts = [projection.seen, projection.p10, projection.p50, projection.p90, one.bot_clicks]
    counts.append(np.nan_to_num(projection.usual, nan=-1))
    whole = [count[ods].round().astype(np.int64).tolist() for count in counts]
    heat = projection.hot[ods].tolist(), projection.p_hot[ods].astype(float).round(3).tolist()
    rows = zip(curves.origins[ods], curves.destinations[ods], *heat, *whole, strict=True)
    for origin, destination, hot, p_hot, seen, p10, p50, p90, bot_clicks, usual in rows:
        yield DemandForecast(
            id=f"demand:{origin}>{destination}:{day}",
            origin=origin,
            destination=destination,
            travel_date=one.travel_date,
            time=time,
            days_left=one.days_left,
            status=status,
            seen=seen,
            p10=p10,
            p50=p50,
            p90=p90,
            usual=None if usual < 0 else usual,
            bot_clicks=bot_clicks,
            hot=hot,
            p_hot=None if usual < 0 else p_hot,
        )


def _clusters(
    curves: Curves, one: DateProjection, ods: np.ndarray, time: str, cluster: np.ndarray, hottest: np.ndarray
) -> Iterator[Record]:
    day, day_class = one.travel_date.isoformat(), one.day_class
    columns = (column[ods].tolist() for column in (curves.origins, curves.destinations, cluster, hottest))
    for origin, destination, number, hot in zip(*columns, strict=True):
        yield Cluster(
            id=f"{origin}>{destination}:{day}",
            origin=origin,
            destination=destination,
            travel_date=one.travel_date,
            time=time,
            day_class=day_class,
            cluster=number,
            hot=hot,
        )
