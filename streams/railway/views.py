"""Ticket demand for the dates on sale."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Annotated, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from models.presale.clusters import NO_CLUSTER
from streams.core.errors import NotFound
from streams.core.language import say
from streams.domain.outputs.records.base import Status, Time
from streams.domain.views.data import At, ViewData, whole_numbers
from streams.domain.views.view import View, table_of
from streams.railway.frame import FRAMES, OdIndex, QueryFrame, Watched, from_pages

SHOWN_ODS = 24

Row = TypeVar("Row")


class Demand(msgspec.Struct, gc=False):
    """People's clicks for one OD and date: `seen` so far, and projected over the whole presale."""

    od: str
    travel_date: date
    seen: int | None
    p10: int | None
    p50: int | None
    p90: int | None
    usual: int | None
    bot_clicks: int | None
    hot: bool
    cluster: Annotated[int | None, Meta(description="From 0, the coldest, within its class of date.")]
    p_hot: Annotated[float | None, Meta(description="The chance that it ends hot.")]


class OdClicks(msgspec.Struct, gc=False):
    """One OD's clicks so far, on all the dates on sale."""

    od: str
    clicks: Annotated[int, Meta(description="People's.")]
    bot_clicks: int
    bot_share: Annotated[float | None, Meta(description="Of all its clicks. Null if it has none.")]


class TravelDate(msgspec.Struct, gc=False):
    """Clicks so far, on all ODs."""

    travel_date: date
    holiday: bool
    clicks: int
    bot_clicks: int


class PresaleDay(msgspec.Struct, gc=False):
    """Clicks for one OD and travel date, on one day of its presale."""

    days_left: int
    clicks: int | None
    projected: Annotated[bool, Meta(description="The day has not ended yet.")]


class ClusterRow(msgspec.Struct):
    """Of the ODs in `ods`."""

    holiday: bool
    cluster: int
    cells: Annotated[int, Meta(description="Pairs of an OD and a date.")]
    mean_clicks: int
    example: Annotated[str, Meta(description="The OD with the most demand in it.")]


class Railway(msgspec.Struct, kw_only=True):
    """Ticket demand for the dates on sale."""

    time: Annotated[Time | None, Meta(description="Of the projection. Null before the first queries.")] = None
    status: Status | None = None
    od_count: Annotated[int, Meta(description="How many ODs can be asked for. /api/search finds them.")] = 0
    ods: Annotated[list[str], Meta(description="The 200 busiest, and those with open alerts.")] = []
    demand: Annotated[
        list[Demand], Meta(description="For the 24 hottest or busiest, and the chosen one. The CSV has all.")
    ] = []
    bots: Annotated[list[OdClicks], Meta(description="For the same ODs. The CSV has all.")] = []
    watch_list: Annotated[
        list[Watched], Meta(description="Up to 50 of all ODs and dates, the likeliest first.")
    ] = []
    dates: list[TravelDate] = []
    chosen: Demand | None = None
    presale: Annotated[list[PresaleDay], Meta(description="The chosen OD and date's curve.")] = []
    clusters: list[ClusterRow] = []


def railway(
    data: ViewData,
    od: Annotated[str | None, Meta(description="`origin>destination`; the first by default.")] = None,
    travel_date: Annotated[date | None, Meta(description="That OD's busiest by default.")] = None,
    at: At = None,
) -> Railway:
    """Demand by OD and travel date, one presale curve with its projection, people against bots, and clusters."""
    frame, index = data.once(read_projection, data.minute_of(at))
    if not (frame and frame.ods):
        return Railway()
    ranked = _ranked(frame)
    od = od or frame.ods[ranked[0]]
    own = _only(frame, [frame.ods.index(od)]) if od in frame.ods else _paged(data, frame, index, od)
    shown = [_only(frame, ranked[:SHOWN_ODS])]
    if od not in shown[0].ods:
        shown.insert(0, own)
    lead = (travel_date - frame.today).days if travel_date else -1
    if not 0 <= lead < len(frame.arrays["totals"]):
        lead = int(np.lexsort((_sizes(own)[:, 0], own.arrays["hot"][:, 0]))[-1])
    curve = whole_numbers(own.arrays["curves"][lead, 0])
    return Railway(
        time=data.time.iso(frame.minute),
        status=frame.status,
        od_count=len(index.clicks if index else frame.ods),
        ods=[frame.ods[n] for n in ranked],
        demand=[row for some in shown for row in _rows(_demand(some), Demand)],
        bots=[row for some in shown for row in _rows(_bots(some), OdClicks)],
        watch_list=frame.watched,
        dates=[
            TravelDate(day := frame.today + timedelta(n), day in frame.holidays, *clicks)
            for n, clicks in enumerate(whole_numbers(frame.arrays["totals"]))
        ],
        chosen=_rows(_demand(own), Demand)[lead],
        presale=[PresaleDay(left, curve[left], left <= lead) for left in reversed(range(len(curve)))],
        clusters=_clusters(frame),
    )


def read_projection(data: ViewData, at: int | None) -> tuple[QueryFrame | None, OdIndex | None]:
    frame = FRAMES.get(data.store, at)
    return frame, OdIndex.read(data.store, frame) if frame else None


def _paged(data: ViewData, frame: QueryFrame, index: OdIndex | None, od: str) -> QueryFrame:
    if not index:
        raise NotFound(say("For that time, only the busiest ODs and those with alerts are kept."))
    if not (len(positions := index.find(od)) and (found := from_pages(data.store, frame, index, positions))):
        raise NotFound(
            say("No queries for {od} have been projected. A new OD joins within 30 minutes.", od=od)
        )
    return found


def _whole(
    table: Callable[[QueryFrame], pa.Table],
    row: type[msgspec.Struct],
    data: ViewData,
    _od: object,
    _date: object,
    at: At,
) -> pa.Table:
    frame, index = data.once(read_projection, data.minute_of(at))
    if (
        frame
        and index
        and not (frame := from_pages(data.store, frame, index, np.arange(len(index.clicks)), curves=False))
    ):
        raise NotFound(say("The projection has just been renewed. Ask again."))
    return table(_only(frame, _ranked(frame))) if frame and frame.ods else table_of(row, [])


def _sizes(frame: QueryFrame) -> np.ndarray:
    return np.nan_to_num(np.fmax(frame.arrays["p50"], frame.arrays["seen"]))


def _ranked(frame: QueryFrame) -> list[int]:
    """Those with a hot date first, and then the largest."""
    return np.lexsort((-_sizes(frame).sum(0), ~frame.arrays["hot"].any(0))).tolist()


def _only(frame: QueryFrame, ods: list[int]) -> QueryFrame:
    arrays = {name: values if name == "totals" else values[:, ods] for name, values in frame.arrays.items()}
    return msgspec.structs.replace(frame, ods=[frame.ods[n] for n in ods], arrays=arrays)


def _rows(table: pa.Table, kind: type[Row]) -> list[Row]:
    return [kind(**row) for row in table.to_pylist()]


def _demand(frame: QueryFrame) -> pa.Table:
    """The columns of `Demand`."""
    by_od = {
        name: values.T.ravel() for name, values in frame.arrays.items() if name not in ("curves", "totals")
    }
    od, lead = np.divmod(np.arange(len(by_od["seen"])), len(frame.arrays["totals"]))
    clicks = {
        "seen": "seen",
        "p10": "p10",
        "p50": "p50",
        "p90": "p90",
        "usual": "usual",
        "bot_clicks": "bots",
    }
    return pa.table(
        {"od": pa.array(frame.ods).take(od), "travel_date": np.datetime64(frame.today) + lead}
        | {
            column: pa.array(by_od[name].round(), from_pandas=True).cast(pa.int64())
            for column, name in clicks.items()
        }
        | {"hot": by_od["hot"], "cluster": pa.array(by_od["cluster"], mask=by_od["cluster"] == NO_CLUSTER)}
        | {"p_hot": pa.array(by_od["p_hot"].astype(float).round(2), from_pandas=True)}
    )


def _bots(frame: QueryFrame) -> pa.Table:
    """The columns of `OdClicks`."""
    people, bots = (
        np.nansum(frame.arrays[name].round(), 0, float).astype(np.int64) for name in ("seen", "bots")
    )
    share = pa.array((bots / (people + bots).clip(1)).round(3), mask=people + bots == 0)
    return pa.table([frame.ods, people, bots, share], OdClicks.__struct_fields__)


def _clusters(frame: QueryFrame) -> list[ClusterRow]:
    clusters, demand = frame.arrays["cluster"], _sizes(frame)
    is_holiday = np.array([frame.today + timedelta(lead) in frame.holidays for lead in range(len(demand))])
    rows = []
    for holiday in (False, True):
        for cluster in sorted(
            set(clusters[is_holiday == holiday].ravel().tolist()) - {NO_CLUSTER}, reverse=True
        ):
            own = (clusters == cluster) & (is_holiday == holiday)[:, None]
            example = frame.ods[int((demand * own).sum(0).argmax())]
            rows.append(
                ClusterRow(holiday, cluster, int(own.sum()), round(float(demand[own].mean())), example)
            )
    return rows


RAILWAY = View.of(
    railway,
    "queries",
    whole_tables={"demand": partial(_whole, _demand, Demand), "bots": partial(_whole, _bots, OdClicks)},
)
