"""Surge alerts scored against a list of crowds that are known to have happened."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from models.flow.series import median_of_days
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import LocalTime
from streams.ingest.files import read_file
from streams.ingest.known_stations import station_names
from streams.ingest.layouts import Schema
from streams.ingest.network.rows import TextTable
from streams.ingest.times import read_times
from streams.offline.analysis.alerts import AlertBacktest, spans_of

EVENTS = Schema("events", ("start", "end", "station"), (), ("start", "end", "station"))
MARGIN_MINUTES = 120  # people come before an event, and leave after it
BASELINE_WEEKS, BASELINE_RATIO, BASELINE_PER_HOUR = 8, 1.5, 600

Span = tuple[str, int, int]  # a station, its first minute, and the first after it


def read_events(path: Path, stations: list[str], settings: Settings) -> list[Span]:
    """Each event's window: from two hours before the hour in which it starts, to two hours after its end, inclusive."""
    rows = TextTable.of(read_file(path, EVENTS.layouts(), settings.files.encoding))
    time, names = LocalTime(settings.time), rows.each("station", station_names(settings).canonical)
    (start, bad_start), (end, bad_end) = (
        read_times(pa.array(rows[column], pa.string()), time.zone, dates_too=True)
        for column in ("start", "end")
    )
    rows.refuse((bad_start | bad_end) > 0, "has no start and end like 2027-01-31 08:30")
    rows.refuse(end < start, "ends before it starts")
    rows.refuse(~np.isin(names, stations), "names a station that the counts lack")
    first = (start - time.wall_seconds(start) % 3600) // 60 - MARGIN_MINUTES
    return list(zip(names, first.tolist(), (end // 60 + MARGIN_MINUTES + 1).tolist(), strict=True))


def scores(run: AlertBacktest, events: Sequence[Span], time: LocalTime) -> pd.DataFrame:
    """Recall is over the events that start on a tested day; precision, over all surge alerts."""
    tested = [event for event in events if time.day_of(event[1] + MARGIN_MINUTES) in run.days]
    if not tested:
        raise UserError(
            f"No event is on a day from {run.days[0]} to {run.days[-1]}. Give the events of those days."
        )
    rows = []
    for name, alerts in {"railpulse": spans_of(run.alerts, "surge"), "baseline": _baseline(run)}.items():
        recall, precision = share_overlapping(tested, alerts), share_overlapping(alerts, events)
        f1 = 2 * recall * precision / (recall + precision or 1)
        rows.append((name, len(tested), len(alerts), precision, recall, f1))
    return pd.DataFrame(rows, columns=["detector", "events", "surges", "precision", "recall", "f1"])


def share_overlapping(spans: Sequence[Span], others: Sequence[Span]) -> float:
    """The share of `spans` that overlap one of `others` at the same station."""
    columns = ["station", "start", "end"]
    pairs = (
        pd.DataFrame(spans, columns=columns)
        .reset_index()
        .merge(pd.DataFrame(others, columns=columns), on="station")
    )
    met = pairs[(pairs["start_x"] < pairs["end_y"]) & (pairs["start_y"] < pairs["end_x"])]
    return float(met["index"].nunique() / max(len(spans), 1))


def _baseline(run: AlertBacktest) -> list[Span]:
    """Runs of slots whose entries are well above the median of that time of the week."""
    days, slot_minutes = run.history.days, run.history.slot_minutes
    blank = np.full_like(days[run.days[0]], np.nan)
    medians = [
        median_of_days(
            np.stack([days.get(day - timedelta(weeks=n + 1), blank) for n in range(BASELINE_WEEKS)])
        )
        for day in run.days
    ]
    observed, usual = run.observed[..., 0], np.concatenate(medians)[..., 0]
    over = (observed > BASELINE_RATIO * usual) & (observed - usual >= BASELINE_PER_HOUR / 60 * slot_minutes)
    station, edge = np.diff(over.T, prepend=False, append=False).nonzero()
    return [
        (run.stations[n], int(run.minutes[start]), int(run.minutes[end - 1]) + slot_minutes)
        for n, start, end in zip(station[::2], edge[::2], edge[1::2], strict=True)
    ]
