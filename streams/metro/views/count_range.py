"""Counts over any range of time, by station, line or network."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from streams.core.errors import NotFound
from streams.core.language import listed, say
from streams.domain.alerts.finding import NETWORK
from streams.domain.history.days import positions
from streams.domain.history.flow import LineHistory
from streams.domain.outputs.records.base import Time
from streams.domain.outputs.tables import labelled
from streams.domain.views.data import ViewData, whole_numbers
from streams.domain.views.view import View
from streams.ingest.known_stations import station_lines, station_names
from streams.metro.views.day import known_stations, no_station
from streams.metro.views.series import LINE, SeriesReader
from streams.metro.views.steps import Since, StepMinutes, Steps, Until, check_size, too_fine
from streams.metro.views.stored_days import read_aggregates
from streams.metro.views.sums import by_step

# Of a step's people, in minutes that are short or that like days lack. With more, it is not compared.
MAX_UNMATCHED = 0.01

Stations = Annotated[
    tuple[str, ...], Meta(description="A station, or `network` for their sum. It may be repeated.")
]
Lines = Annotated[tuple[str, ...], Meta(description="A line, for its sum. It may be repeated.")]


class StepCount(msgspec.Struct, gc=False):
    """People counted from `time` until the next step. Null is unknown, which is not zero."""

    time: Time
    station: Annotated[str, Meta(description="Or `line:NAME`, or `network`.")]
    entries: int | None
    exits: int | None
    incomplete: Annotated[
        bool, Meta(description="Some of its minutes, or a tenth of its stations' people, are missing.")
    ]
    like_entries: Annotated[
        int | None,
        Meta(
            description="With `compare`: the mean of like days in the same minutes. Null if that is unfair."
        ),
    ]
    like_exits: int | None


class Counts(msgspec.Struct):
    """Counts over a range of time."""

    since: Time
    until: Time
    coarser_days: Annotated[
        list[date],
        Meta(description="Days imported in intervals that the steps cut through. Those steps are null."),
    ]
    counts: Annotated[list[StepCount], Meta(description="By time, and then by station.")]


class CountRange:
    """Sums each subject's counts by step. `totals` is [step, subject, the two measures and then those of like days]."""

    def __init__(
        self, data: ViewData, steps: Steps, subjects: Sequence[str], *, compare: bool = False
    ) -> None:
        self.steps, self._reader, self._compare = steps, SeriesReader(data, subjects), compare
        self.coarser_days: dict[date, int] = {}  # with their intervals
        check_size(len(steps) * len(subjects or data.once(known_stations)))
        parts = [(within, *self._summed(day, edges)) for day, within, edges in steps.by_day()]
        self.names = list(subjects) or sorted({name for _, names, *_ in parts for name in names})
        check_size(len(steps) * len(self.names))
        sums = np.full((4 if compare else 1, len(steps), len(self.names), 2), np.nan)
        self.incomplete, is_cut = np.zeros(sums.shape[1:3], bool), np.zeros(len(steps), bool)
        for within, names, more, is_short, cut in parts:
            at, absent = positions(names, self.names), positions(self.names, names) < 0
            so_far = sums[:, within, at]
            sums[:, within, at] = np.where(np.isnan(so_far), more, so_far + np.nan_to_num(more))
            self.incomplete[within, at] |= is_short
            self.incomplete[within, absent] = True
            is_cut[within] |= cut
        sums[:, is_cut] = np.nan
        sums[0, self.incomplete & (np.nansum(sums[0], 2) == 0)] = np.nan
        self.totals = np.dstack([sums[0], _of_like_days(*sums) if compare else sums[0] * np.nan])
        self.incomplete &= np.isfinite(self.totals[..., 0])

    def rows(self) -> list[StepCount]:
        times = np.array(list(map(self.steps.time.iso, self.steps.edges[:-1].tolist())), object)
        entries, exits, *like = whole_numbers(self.totals.reshape(-1, 4).T)
        columns = times.repeat(len(self.names)).tolist(), self.names * len(times), entries, exits
        return list(map(StepCount, *columns, self.incomplete.ravel().tolist(), *like))

    def table(self) -> pa.Table:
        """A counts table, as `history import` reads it."""
        step, subject = np.indices(self.incomplete.shape).reshape(2, -1)
        names = ["entries", "exits", "like_entries", "like_exits"][: 4 if self._compare else 2]
        figures = zip(names, self.totals.reshape(-1, 4).T.round(), strict=False)
        return pa.table(
            {"time": labelled(self.steps.edges[step], self.steps.time.plain)}
            | {"station": labelled(subject, self.names.__getitem__)}
            | {name: pa.array(values, from_pandas=True).cast(pa.int64()) for name, values in figures}
        )

    def _summed(self, day: date, edges: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
        """One day's subjects, sums and short steps, and the steps that cut through an interval of its table.

        The sums are [what `_of_like_days` takes, step, subject, measure]; without `compare`, only the counts.
        """
        series = self._reader.day(day)
        flow, used, starts = series.flow, slice(edges[0], edges[-1]), edges[:-1] - edges[0]
        terms = [counts := flow.counts[used]]
        if self._compare:
            like = self._reader.like(day, flow.stations)[used]
            terms += [like, like + 0 * counts, counts * (np.isnan(like) | series.is_short[used, :, None])]
        sums = np.stack([by_step(term, starts) for term in terms])
        intervals = np.append(flow.intervals, 1).clip(1)[edges]
        if (cuts := edges % intervals > 0).any():
            self.coarser_days[day] = int(intervals[cuts].max())
        return (
            flow.stations,
            sums,
            np.logical_or.reduceat(series.is_short[used], starts),
            cuts[:-1] | cuts[1:],
        )


def _of_like_days(
    counts: np.ndarray, whole: np.ndarray, matched: np.ndarray, unmatched: np.ndarray
) -> np.ndarray:
    """Like days' sum in the minutes that a step has, or in all of it if it has none."""
    return np.where(np.isnan(counts), whole, np.where(unmatched > MAX_UNMATCHED * counts, np.nan, matched))


def known_lines(data: ViewData) -> list[str]:
    """Those of the feed, the network and the history's last day."""
    history = LineHistory(data.state, data.settings.retention)
    stored = (line for day in history.dates()[-1:] for line in history.stations(day))
    return sorted(
        {*data.once(read_aggregates).places.line_columns, *station_lines(data.settings).values(), *stored}
    )


def counts(
    data: ViewData,
    since: Since = None,
    until: Until = None,
    step: StepMinutes = 60,
    station: Stations = (),
    line: Lines = (),
    compare: Annotated[bool, Meta(description="Add the mean of like days.")] = False,
) -> Counts:
    """Entries and exits over any range of today and the history. Of every station, unless some are named.

    Over 400 days or 1,000,000 rows are refused. A line's counts are those of its own gates. On a day imported from a
    table of stations, an interchange counts for the network's first line there.
    """
    found = _asked_for(data, since, until, step, station, line, compare)
    first, last = map(data.time.iso, found.steps.edges[[0, -1]].tolist())
    return Counts(first, last, list(found.coarser_days), found.rows())


def _asked_for(
    data: ViewData, since: Since, until: Until, step: int, stations: Stations, lines: Lines, compare: bool
) -> CountRange:
    names = list(map(station_names(data.settings).canonical, stations))
    subjects = list(dict.fromkeys([*names, *(LINE + line for line in lines)]))
    found = CountRange(data, Steps.of(data, since, until, step), subjects, compare=compare)
    has_counts = np.isfinite(found.totals[..., :2]).any((0, 2))
    if found.coarser_days and not np.nansum(found.totals[..., :2]):
        raise too_fine(*next(iter(found.coarser_days.items())))
    for name in (
        name for name, some in zip(subjects, has_counts, strict=False) if not some and name != NETWORK
    ):
        if name.startswith(LINE) and (line := name.removeprefix(LINE)) not in (known := known_lines(data)):
            choices = listed(known[:20]) or say("none, so add a `line` to the taps, or a network")
            raise NotFound(
                say("No line is called {name!r}. The lines are: {lines}.", name=line, lines=choices)
            )
        if not name.startswith(LINE) and name not in data.once(known_stations):
            raise no_station(name)
    return found


COUNTS = View.of(counts, whole_tables={"counts": lambda *asked: _asked_for(*asked).table()})
