"""What the backtests and forecasts share: the check of the test span, and the form of the result."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from streams.core.errors import UserError
from streams.core.language import say
from streams.offline.analysis.plots import ACTUAL, BAND_COLOUR, BASELINE, FORECAST, FROM_ZERO, line
from streams.offline.analysis.result import StudyResult, new_report

MAX_REFITS = 10  # in one backtest; a longer test span is refitted less often than nightly


def days_between_refits(test_days: int) -> int:
    return -(-test_days // MAX_REFITS)


def check_test_from(test_from: date, first: date, last: date) -> None:
    if not first < test_from <= last:
        raise UserError(f"The table runs from {first} to {last}. Choose a --test-from after its first day.")


def forecast_result(
    title: str,
    about: str,
    table: pa.Table,
    caveats: Sequence[str],
    plots: dict[str, list[dict]],
    unit: str,
    scores: pd.DataFrame | None = None,
    scores_title: str = "",
) -> StudyResult:
    """`plots` has the traces of each plot, by its heading."""
    report, printed = new_report(title, about, caveats), []
    if scores is not None:
        report.heading(scores_title or say("Scores, in per cent"))
        report.frame(scores, terms=["measure", "method", "on"])
        printed.append(scores.to_string(index=False, float_format="{:.2f}".format, max_rows=60))
    for heading, traces in plots.items():
        report.heading(heading)
        report.plot(traces, y_title=unit, yaxis=FROM_ZERO)
    return StudyResult(table, "forecasts", report, caveats, [*printed, *caveats])


def band_traces(times: list[str], actual: np.ndarray, baseline: np.ndarray, band: np.ndarray) -> list[dict]:
    """A forecast with its p10 to p90, beside the actual values and a baseline. `band` is [time, quantile]."""
    start = int(np.isfinite(band[:, 1]).argmax())
    # Plotly would join a band across a gap, so there it has no width.
    low, _, high = np.nan_to_num(band[start:]).T
    traces = [
        line("p10", times[start:], low, {"width": 0}) | {"showlegend": False},
        line(say("p10 to p90"), times[start:], high, {"width": 0})
        | {"fill": "tonexty", "fillcolor": BAND_COLOUR},
        line(say("Baseline"), times, baseline, BASELINE),
        line(say("Forecast"), times, band[:, 1], FORECAST),
        line(say("Actual"), times, actual, ACTUAL),
    ]
    return [trace for trace in traces if any(point is not None for point in trace["y"])]
