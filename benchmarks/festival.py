"""Holiday forecasts beside the analyst's rule: python -m benchmarks.festival [DATA].

The days from 5 before the lunar new year to 7 after are forecast 7, 14 and 30 days ahead, by a model fitted 35 days
before it. Beijing's days were among those used to choose the defaults.
"""

import argparse
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.daily_series import read
from models.calendar import DAY
from models.daily.backtest import SPRING_FESTIVAL, Days, backtest
from models.daily.history import DailySeries
from models.daily.training import train

STEPS = (7, 14, 30)
FITTED_BEFORE = timedelta(days=35)  # the lunar new year: so 30 days before the first day scored
FESTIVALS = {
    "taiwan-railways": (2019, 2020),
    "west-kowloon": (2025, 2026),
    "beijing-metro": (2018, 2019),
}
METRO_YEAR = date(2018, 7, 1), date(2019, 7, 1)


def errors(history: DailySeries, first: date, end: date, days: Days, seed: int) -> Iterator[dict]:
    """A row for each series, day and step, from a model fitted before `first`."""
    result = backtest(train(history.before(first), seed=seed), history.before(end), first, STEPS)
    known = np.isfinite(result.quantiles[..., 1] + result.rule + result.actual[..., None])
    for series, day, step in np.argwhere(known & result.kinds[days][:, None]):
        actual, (low, median, high) = result.actual[series, day], result.quantiles[series, day, step]
        yield {
            "from": first,
            "actual": actual,
            "railpulse": abs(median - actual),
            "rule": abs(result.rule[series, day, step] - actual),
            "inside": low <= actual <= high,
        }


def report(title: str, rows: list[dict]) -> None:
    table = pd.DataFrame(rows)
    print(title)
    for span, part in [*table.groupby("from"), ("pooled", table)]:
        ours, rule = 100 * part[["railpulse", "rule"]].sum() / part["actual"].sum()
        print(
            f"  {span!s:10}  WMAPE {ours:5.2f}, rule {rule:5.2f}; inside the band {part['inside'].mean():.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name, years in FESTIVALS.items():
        history = read(arguments.data, name)
        rows: list[dict] = []
        for new_year in history.calendar.lunar_new_years(*years):
            span = new_year - FITTED_BEFORE, new_year + DAY * SPRING_FESTIVAL.stop
            rows += errors(history, *span, "spring_festival", arguments.seed)
        report(f"{name}: the Spring Festival", rows)
    metro = errors(read(arguments.data, "beijing-metro"), *METRO_YEAR, "holidays", arguments.seed)
    report("beijing-metro: a year of holidays", list(metro))


if __name__ == "__main__":
    main()
