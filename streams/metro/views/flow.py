"""A day's flow beside the usual and the forecast, for the network or one station."""

from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from streams.core.local_time import LocalTime, minute_at
from streams.domain.outputs.records.base import Status, Time
from streams.domain.views.data import whole_numbers
from streams.domain.views.view import table_of
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.frame import TapFrame
from streams.metro.views.day import Day
from streams.metro.views.sums import MIN_TO_COMPARE, NEARLY_ALL, by_step, over_stations


class Step(msgspec.Struct, gc=False):
    """People counted from `time` until the next step. Null is unknown, which is not zero."""

    time: Time
    entries: int | None
    exits: int | None
    usual_entries: int | None
    usual_exits: int | None
    incomplete: Annotated[bool, Meta(description="Stations with a tenth of its people have not reported.")]
    estimated: Annotated[
        bool, Meta(description="A share of a longer interval that was imported for today, not a count.")
    ]


class ForecastStep(msgspec.Struct, gc=False):
    """People forecast for the 5 minutes from `time`."""

    time: Time
    entries_p10: int
    entries_p50: int
    entries_p90: int
    exits_p10: int
    exits_p50: int
    exits_p90: int


class Flow(msgspec.Struct, kw_only=True):
    """A service day's entries and exits, beside the usual and the forecast."""

    time: Annotated[Time | None, Meta(description="Counts are up to this. Null before the first taps.")] = (
        None
    )
    estimated_at: Annotated[
        Time | None, Meta(description="When the estimates were made, if any are kept.")
    ] = None
    entries_today: Annotated[int | None, Meta(description="The sum of those in `flow`.")] = None
    against_usual: Annotated[float | None, Meta(description="Reported entries today, over usual.")] = None
    step_minutes: Annotated[int, Meta(description="Of `flow`. More than 5 on a day imported so.")] = (
        STEP_MINUTES
    )
    flow: list[Step] = []
    forecast: list[ForecastStep] = []
    forecast_status: Status | None = None


def fill_flow(view: Flow, time: LocalTime, day: Day, frame: TapFrame | None, station: str | None) -> None:
    """With the network's figures, or with that station's."""
    chosen = [day.stations.index(station)] if station else slice(None)
    counts, usual, is_complete = day.counts[:, chosen], day.usual[:, chosen], day.is_complete[:, chosen]
    comparable = is_complete[..., 0] & np.isfinite(usual[: len(counts), :, 0])
    seen, due = (
        float(one[: len(counts), :, 0].sum(where=comparable, dtype=float)) for one in (counts, usual)
    )
    view.time, view.step_minutes = time.iso(day.until), day.step_minutes
    view.flow = _steps(time, day, counts, usual, is_complete[..., 0])
    entries = [step.entries for step in view.flow if step.entries is not None]
    view.entries_today = sum(entries) if entries else None
    view.against_usual = against_usual(seen, due)
    view.estimated_at = time.iso(frame.minute) if frame else None
    if frame and (station is None or station in frame.stations):
        subject = frame.stations.index(station) if station else len(frame.stations)
        bands = frame.arrays["bands"][:, :, subject].transpose(1, 2, 0).reshape(-1, 6).tolist()
        view.forecast_status = frame.forecast_status[subject]
        view.forecast = [
            ForecastStep(time.iso(frame.minute + n * STEP_MINUTES), *band) for n, band in enumerate(bands)
        ]


def flow_table(view: Flow) -> pa.Table:
    """All that the chart shows: the counts and the usual, joined by time with the forecast."""
    counted, forecast = table_of(Step, view.flow), table_of(ForecastStep, view.forecast)
    table = counted.join(forecast, "time", join_type="full outer")
    return table.take(np.argsort(list(map(minute_at, table["time"].to_pylist()))))


def against_usual(seen: float, usual: float) -> float | None:
    """None where too few people are usual for the ratio to mean much."""
    return round(float(seen / usual), 3) if usual >= MIN_TO_COMPARE else None


def entries_due(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """[minute, station]. Without a usual day, a station's average minute says how many it is due."""
    due = usual[: len(counts), :, 0]
    return np.where(np.isnan(due), np.nansum(counts[..., 0], 0) / max(len(counts), 1), due)


def _steps(
    time: LocalTime, day: Day, counts: np.ndarray, usual: np.ndarray, is_complete: np.ndarray
) -> list[Step]:
    """The last step of counts ends at `day.until`, so the day's first and last may be short."""
    starts = np.union1d(0, np.arange(len(counts) % day.step_minutes, len(usual), day.step_minutes))
    begun = starts[starts < len(counts)]
    due = entries_due(counts, usual)
    reported, all_due = (np.add.reduceat(one.sum(1), begun) for one in (due * is_complete, due))
    actual, incomplete = np.full((len(starts), 2), np.nan), np.zeros(len(starts), bool)
    actual[: len(begun)] = by_step(over_stations(counts), begun)
    incomplete[: len(begun)] = reported < NEARLY_ALL * all_due
    actual[incomplete & (np.nansum(actual, 1) == 0)] = np.nan
    estimated = np.pad(np.logical_or.reduceat(day.is_spread, begun), (0, len(starts) - len(begun)))
    rows = whole_numbers(np.hstack([actual, by_step(over_stations(usual), starts)]))
    return [
        Step(time.iso(day.start + start), *row, incomplete=flag and row[0] is not None, estimated=spread)  # type: ignore[misc]
        for start, row, flag, spread in zip(
            starts.tolist(), rows, incomplete.tolist(), estimated.tolist(), strict=True
        )
    ]
