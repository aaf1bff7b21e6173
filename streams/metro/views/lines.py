"""The latest flow of the network and of each line, beside the usual."""

from functools import partial
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from streams.core.local_time import LocalTime
from streams.domain.outputs.records.base import Time
from streams.domain.views.data import ViewData, whole_numbers
from streams.domain.views.view import View
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.views.day import Day, read_day
from streams.metro.views.flow import against_usual, entries_due
from streams.metro.views.stored_days import read_aggregates
from streams.metro.views.sums import NEARLY_ALL, known_sum


class LatestFlow(msgspec.Struct, kw_only=True):
    """The newest 5 minutes that are not provisional. Null if stations with a tenth of its people were silent."""

    line: Annotated[str | None, Meta(description="Null for the network.")]
    until: Annotated[Time | None, Meta(description="The end of those minutes.")] = None
    entries: int | None = None
    exits: int | None = None
    usual_entries: Annotated[
        int | None, Meta(description="An interchange's is split among its lines as its taps have been.")
    ] = None
    usual_exits: int | None = None
    against_usual: Annotated[float | None, Meta(description="Reported entries, over usual.")] = None


class Lines(msgspec.Struct):
    """How many people are passing the gates now."""

    network: LatestFlow
    lines: Annotated[list[LatestFlow], Meta(description="Those with most entries today first.")]


def lines(data: ViewData) -> Lines:
    """The latest entries and exits of the network and of each line, beside the usual."""
    if not (day := data.once(read_day, None)):
        return Lines(LatestFlow(line=None), [])
    aggregates = data.once(read_aggregates)
    columns, minutes = aggregates.places.group_columns, np.arange(day.start, day.until)
    counts = aggregates.minutes.counts(minutes).take(columns, 1).transpose(1, 0, 2)
    delays = (aggregates.column_delays()[columns] - (data.published_before("taps") - day.until)).clip(0)
    ends = len(minutes) + -delays // STEP_MINUTES * STEP_MINUTES  # whole steps back, to match the chart's
    latest = partial(_latest, data.time, day, entries_due(day.counts, day.usual))
    names = [None, *aggregates.places.line_columns]
    network, *found = map(latest, names, counts, aggregates.group_shares(), ends.tolist())
    return Lines(network, [found[n] for n in np.argsort(-counts[1:, :, 0].sum(1), kind="stable")])


def _latest(
    time: LocalTime,
    day: Day,
    due: np.ndarray,
    line: str | None,
    counts: np.ndarray,
    shares: np.ndarray,
    end: int,
) -> LatestFlow:
    """`counts` is the line's [minute, measure], and `shares` says how much of each station belongs to it."""
    flow, step, stations = LatestFlow(line=line), slice(end - STEP_MINUTES, end), np.flatnonzero(shares)
    if step.start < 0:
        return flow
    shares, is_complete = shares[stations], day.is_complete[step, stations, 0]
    due = due[step, stations] * shares
    if not is_complete.any() or due.sum(where=is_complete) < NEARLY_ALL * due.sum():
        return flow
    flow.until, usual = time.iso(day.start + end), day.usual[step, stations] * shares[:, None]
    flow.entries, flow.exits = counts[step].sum(0).tolist()
    flow.usual_entries, flow.usual_exits = whole_numbers(known_sum(usual.reshape(-1, 2)))
    comparable = is_complete & np.isfinite(usual[..., 0])
    left_out = np.nansum(day.counts[step, stations, 0] * shares, where=~comparable)
    flow.against_usual = against_usual(flow.entries - left_out, usual[..., 0].sum(where=comparable))
    return flow


LINES = View.of(lines, "taps")
