"""Seats and sales, and the passengers that they let clicks stand for."""

from pathlib import Path

import numpy as np
import pandas as pd

from models.presale.conversion import fit_conversion
from models.presale.dates import date_kinds
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import LocalTime, calendar_of
from streams.ingest.count_tables import SEATS, count_table_of, layouts_of
from streams.ingest.files import InputFile, read_file
from streams.railway.station_table import query_stations

OD = ["origin", "destination"]
CELL = [*OD, "travel_date"]
BAND = ["p10", "p50", "p90"]
PASSENGER_BAND = [f"passengers_{name}" for name in BAND]  # as `hot` writes it
SOLD_OUT_SHARE = 0.98  # the last few seats are often ones that nobody can use


def read_sales(path: Path, settings: Settings) -> pd.DataFrame:
    """A row for each OD and `travel_date` (a `date`), with its trains added up. A count not given is NaN."""
    return by_travel_date(read_file(path, layouts_of([SEATS], settings), settings.files.encoding), settings)


def by_travel_date(file: InputFile, settings: Settings) -> pd.DataFrame:
    """A count table under its schema's column names. Rows of one date and the same names are added up."""
    table = count_table_of(file, settings, query_stations(settings))
    _, *columns = table.schema.required + table.schema.optional
    keys = dict(zip(columns, np.array(table.names, object)[table.keys.T], strict=False))
    dates = LocalTime(settings.time).calendar_days(table.minutes).astype("datetime64[D]").tolist()
    rows = pd.DataFrame(table.values, columns=columns[len(keys) :]).assign(**keys, travel_date=dates)
    return rows.groupby([*keys, "travel_date"], as_index=False).sum(min_count=1)


def is_sold_out(sales: pd.DataFrame) -> pd.Series:
    return (sales["sales"] >= SOLD_OUT_SHARE * sales["seats"]) | (sales["waitlist"] > 0)


def passengers(demand: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
    """For each row of `demand`, its OD's `conversion`, and `BAND` in passengers where `demand` has it in clicks.

    `sales` has the `clicks` that its sales came from. Raises UserError if no conversion can be learnt.
    """
    sold = sales.dropna(subset=["sales", "clicks"])
    # Sales so far convert otherwise than final ones, so they serve only an OD that has no past date.
    past = sold["travel_date"] < demand["travel_date"].min()
    sold = sold[past | ~past.groupby([sold[end] for end in OD]).transform("any")]
    od = pd.concat([demand[OD], sold[OD]]).groupby(OD).ngroup().to_numpy()
    wanted, sold_od = np.split(od, [len(demand)])
    clicks, tickets = sold[["clicks", "sales"]].to_numpy(float).T
    try:
        conversion = fit_conversion(od.max() + 1, sold_od, clicks, tickets, is_sold_out(sold).to_numpy())
    except ValueError:
        raise UserError(
            "Clicks cannot be turned into passengers: no OD and date has both clicks and sales without "
            "being sold out. Check the stations, dates and column names of the sales."
        ) from None
    band = conversion.passengers(wanted, demand[BAND].to_numpy(float))
    already = demand[CELL].merge(sales, how="left")[["sales"]].to_numpy()
    result = pd.DataFrame(np.fmax(band, already).round(), demand.index, BAND)
    return result.assign(conversion=conversion.rate[wanted])


def passengers_of_hot_table(hot: pd.DataFrame, sales: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """`passengers` for the table that `hot` writes, of which it takes `CELL`, `BAND`, `seen` and `usual`.

    That table has no past date. So where `sales` gives no `clicks`, a date on sale takes those seen so far, and a
    past date takes the OD's usual clicks on that kind of date.
    """

    def with_kind(rows: pd.DataFrame) -> pd.DataFrame:
        dates = rows["travel_date"].to_numpy().astype("datetime64[D]")
        return rows.assign(kind=date_kinds(calendar_of(settings.time), dates))

    usual = with_kind(hot).groupby([*OD, "kind"], as_index=False)["usual"].median()
    known = with_kind(sales).merge(hot[[*CELL, "seen"]], how="left").merge(usual, how="left")
    past = known["usual"].where(known["travel_date"] < hot["travel_date"].min())
    clicks = known["clicks"].fillna(known["seen"].astype(float)).fillna(past.astype(float))
    return passengers(hot, known.assign(clicks=clicks))
