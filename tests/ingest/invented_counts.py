"""Invented counts, for tests to lay out as operators do."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from tests.ingest.tables import rows

DATES = pd.date_range("2025-03-08", periods=14)
STATIONS = ["Union Station", "Times Square", "先进路", "Exit Road"]


def invented(low, high, **levels):
    """A row for each combination of the levels, with two counts."""
    frame = pd.DataFrame(product(*levels.values()), columns=list(levels))
    frame["n"], frame["m"] = np.random.default_rng(0).integers(low, high, (2, len(frame)))
    frame["code"] = 40_010 + 10 * frame["station"].map(STATIONS.index)
    return frame


DAYS = invented(2000, 60_000, date=DATES, station=STATIONS)
HOURS = invented(0, 900, date=DATES[:6], hour=range(5, 25), station=STATIONS)
HOURS["time"] = HOURS["date"] + pd.to_timedelta(HOURS["hour"], "h")
ENTRIES, BOTH = rows(HOURS[["time", "station", "n"]]), rows(HOURS[["time", "station", "n", "m"]])
TRIPS = invented(1, 50, time=HOURS["time"].unique()[:30], station=STATIONS, to=STATIONS)[
    ["time", "station", "to", "n"]
]


def split(frame, column, first, second):
    third = frame.assign(n=frame["n"] // 3, m=frame["m"] // 3, **{column: first})
    return pd.concat(
        [third, frame.assign(n=frame["n"] - third["n"], m=frame["m"] - third["m"], **{column: second})]
    )


def written(text):
    Path("table.csv").write_text(text, encoding="utf-8")
    return "table.csv"
