"""The files that the docs take a reader to have: small, simulated, and under the names that the docs use."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from tests import oracle
from tests.servers import railpulse

LAST_DAY = "2025-03-12"


def write_usual_files(folder: Path) -> None:
    days = ["simulate", "--date", "2025-03-10", "--days", 3]
    railpulse(
        *days,
        "--stations",
        10,
        "--trips",
        2000,
        "--out",
        folder / "days.csv",
        "--network",
        folder / "network",
    )
    railpulse(*days, "--queries", 1000, "--out", folder / "queries.jsonl")
    (folder / "logs").mkdir()
    for name in ("access.log", "logs/past.log"):
        shutil.copy(folder / "queries.jsonl", folder / name)

    taps = pd.read_csv(folder / "days.csv", dtype=str, keep_default_na=False)
    counts = [(*key, *n) for key, n in oracle.counts(taps).items()]
    trips = [(*key, n) for key, n in oracle.trips(taps).items()]
    dates = pd.date_range(end=LAST_DAY, periods=120)
    passengers = np.random.default_rng(0).poisson(np.where(dates.day_of_week < 5, 9000, 6000))
    tables = {
        "taps.csv": taps[taps["time"].between(f"{LAST_DAY} 07", f"{LAST_DAY} 09")],
        "counts.csv": pd.DataFrame(counts, columns=["time", "station", "entries", "exits"]),
        "od.csv": pd.DataFrame(trips, columns=["time", "origin", "destination", "trips"]),
        "daily.csv": pd.DataFrame({"date": dates, "series": "all", "passengers": passengers}),
        **{f"export/day-{n}.csv": day for n, (_, day) in enumerate(taps.groupby(taps["time"].str[:10]), 1)},
    }
    (folder / "export").mkdir()
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
