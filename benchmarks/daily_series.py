"""The real daily series, and made-up ones with presale queries, which no public data covers."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from models.calendar import Calendar
from models.daily.history import DailySeries

FIRST_DAY = date(2024, 1, 8)
PRESALE_DAYS = 15
COUNTRIES = {"west-kowloon": ["HK", "CN"], "beijing-metro": ["CN"], "taiwan-railways": ["TW"]}


def read(data: Path, name: str) -> DailySeries:
    rows = pd.read_csv(data / "daily" / f"{name}.csv", parse_dates=["date"])
    table = rows.pivot(index="date", columns="series", values="passengers").asfreq("D")
    return DailySeries(table.to_numpy(float).T, list(table), table.index[0].date(), Calendar(COUNTRIES[name]))


def simulate(series: int, days: int, seed: int = 0) -> DailySeries:
    """Series of 100 to 30,000 passengers, each with its own weekend and holiday habits.

    A day's demand also has a share of chance, 10 %, which no history foretells but its clicks do, noisily.
    """
    rng = np.random.default_rng(seed)
    calendar = Calendar("CN")
    shape = series, days + PRESALE_DAYS
    day_types = np.array([calendar.day_type(FIRST_DAY + timedelta(days=day)) for day in range(shape[1])])
    demand = np.exp(
        rng.uniform(np.log(100), np.log(30_000), (series, 1))
        + rng.uniform(-0.5, 0.4, (series, 1)) * (day_types != "workday")
        + rng.uniform(0.3, 0.7, (series, 1)) * (day_types == "holiday")
        + lfilter([1], [1, -0.95], rng.normal(0, 0.015, shape))
        + rng.normal(0, 0.1, shape)
    )
    leads = np.arange(PRESALE_DAYS)
    clicks = rng.poisson(demand[..., None] * np.exp(rng.normal(0, 0.15, (*shape, PRESALE_DAYS)) - leads / 5))
    clicked_on = np.arange(shape[1])[:, None] - leads
    passengers = rng.poisson(demand[:, :days]).astype(float)
    names = [f"series-{row}" for row in range(series)]
    return DailySeries(passengers, names, FIRST_DAY, calendar, np.where(clicked_on < days, clicks, np.nan))
