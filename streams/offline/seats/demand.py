"""The passengers to plan for, and the seats that are sold already."""

from pathlib import Path

import pandas as pd

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import say
from streams.ingest.count_tables import CountTableSchema
from streams.ingest.files import read_file
from streams.offline.analysis.passengers import (
    BAND,
    CELL,
    PASSENGER_BAND,
    by_travel_date,
    passengers_of_hot_table,
    read_sales,
)

DEMAND = CountTableSchema(
    "demand",
    ("travel_date", "origin", "destination"),
    ("passengers", *BAND, "seen", "usual", *PASSENGER_BAND),  # `seen` marks the table that `hot` writes
    ("travel_date",),
    key_columns=2,
    is_history=False,
    max_names=20_000,
)
SOLD = CountTableSchema(
    "sold",
    ("travel_date", "origin", "destination", "train", "seats"),
    (),
    ("travel_date",),
    key_columns=3,
    may_repeat=True,
    is_history=False,
    max_names=20_000,
)


def read_demand(path: Path, sales: Path | None, settings: Settings) -> tuple[pd.DataFrame, list[str]]:
    """`CELL` and `BAND` in passengers, with caveats. A row without a band has its `passengers` for all three."""
    rows = by_travel_date(read_file(path, DEMAND.layouts(), settings.files.encoding), settings)
    caveats: list[str] = []
    if rows["seen"].notna().any():
        rows[BAND], caveats = _passengers_of(path, rows, sales, settings)
    elif sales:
        raise UserError(
            f"{path} is not a table from `hot`, so it is taken to hold passengers. Leave out --sales."
        )
    no_band = rows[BAND].isna().any(axis=1)
    rows[BAND] = rows[BAND].mask(no_band, rows["passengers"], axis=0)
    refuse_rows(path, rows, rows["p50"].isna(), "has neither passengers nor all of p10, p50 and p90")
    refuse_rows(path, rows, rows.eval("p10 > p50 or p50 > p90"), "does not have p10 <= p50 <= p90")
    return rows[CELL + BAND], caveats


def _passengers_of(
    path: Path, hot: pd.DataFrame, sales_path: Path | None, settings: Settings
) -> tuple[pd.DataFrame, list[str]]:
    """Those that `hot` gave, if any, so that both commands speak of the same passengers."""
    caveats = [say("Demand is estimated from clicks, at the rate at which each OD's clicks became sales.")]
    if hot[PASSENGER_BAND].notna().any(axis=None):
        if sales_path:
            caveats.append(say("--sales is not used, since `hot` has already given the passengers."))
        return hot[PASSENGER_BAND], caveats
    if not sales_path:
        raise UserError(
            f"{path} is a table from `hot`, so its figures are clicks, not passengers. Give --sales, a table "
            "of travel_date, origin, destination, seats and sales, to turn them into passengers."
        )
    refuse_rows(path, hot, hot[BAND].isna().any(axis=1), "lacks p10, p50 or p90")
    sales = read_sales(sales_path, settings)
    if ((sales["travel_date"] < hot["travel_date"].min()) & sales["clicks"].isna()).any():
        caveats.append(
            say(
                "Past dates are taken to have had their usual clicks. That is rougher than giving --sales to "
                "`hot`, which knows their real clicks."
            )
        )
    return passengers_of_hot_table(hot, sales, settings)[BAND], caveats


def read_sold(path: Path, settings: Settings) -> pd.DataFrame:
    """In the columns of allocation.csv."""
    rows = by_travel_date(read_file(path, SOLD.layouts(), settings.files.encoding), settings)
    refuse_rows(path, rows, rows["seats"] % 1 != 0, "has no whole number of seats")
    return rows


def refuse_rows(source: Path | str, rows: pd.DataFrame, bad: pd.Series, problem: str) -> None:
    if bad.any():
        row = rows[bad].iloc[0].to_dict()
        raise UserError(
            f"{source}: {row['origin']} to {row['destination']} on {row['travel_date']} {problem.format(**row)}. "
            "Mend or remove its row."
        )
