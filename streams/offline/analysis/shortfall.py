"""Projected clicks set against seats and sales: passengers, and how far the seats fall short of them."""

from datetime import date

import pandas as pd

from models.network.network import some_of
from streams.core.errors import UserError
from streams.core.language import say
from streams.offline.analysis.passengers import BAND, CELL, OD, PASSENGER_BAND, is_sold_out, passengers


class Shortfall:
    """`rows` are the coming ODs and dates, with each column that `sales` makes known. `caveats` say what it lacks.

    `unserved` has the demand that found no seat on the dates before `first_on_sale`.
    """

    def __init__(self, rows: pd.DataFrame, sales: pd.DataFrame, first_on_sale: date) -> None:
        self.caveats, self.unserved = list[str](), pd.DataFrame()
        if unknown := {*sales["origin"], *sales["destination"]} - {*rows["origin"], *rows["destination"]}:
            self.caveats.append(
                say(
                    "The seats table has stations that no query names: {stations}. Spell them alike in both, "
                    "or give --station-table.",
                    stations=some_of(sorted(unknown), say),
                )
            )
        coming = rows[CELL].merge(sales.drop(columns="clicks"), how="left").dropna(axis=1, how="all")
        self.rows = rows = rows.merge(coming, on=CELL)
        if "seats" in rows:
            per_seat = rows["p50"] / rows["seats"].where(rows["seats"] > 0)
            rows["clicks_per_seat"] = per_seat.astype(float).round(2)
        if has_sales := sales["sales"].notna().any():
            self._add_passengers(sales, first_on_sale)

        if "conversion" not in rows and list(coming) == CELL:
            self.caveats.append(
                say("No row of the seats table matches: check its stations, dates and column names.")
            )
        elif not has_sales:
            self.caveats.append(
                say("With no sales, the figures are clicks, and no shortfall of seats is known.")
            )
        elif "seats" not in rows:
            self.caveats.append(
                say("The table gives no seats for the dates on sale, so no shortfall is known.")
            )

    def _add_passengers(self, sales: pd.DataFrame, first_on_sale: date) -> None:
        rows = self.rows
        try:
            people = passengers(rows, sales)
        except UserError:
            self.caveats.append(
                say(
                    "The figures are clicks, not passengers: no OD and date has both clicks and sales without "
                    "being sold out."
                )
            )
            return
        if sales[["seats", "waitlist"]][sales["sales"].notna()].isna().all(axis=None):
            self.caveats.append(
                say("The sales come with no seats or waitlist, so no date is taken as sold out.")
            )
        rows["conversion"] = people["conversion"].round(5)
        rows[PASSENGER_BAND] = people[BAND].astype("Int64")
        if "seats" in rows:
            rows["shortfall"] = (people["p50"] - rows["seats"]).clip(lower=0).round().astype("Int64")
        self.unserved = _unserved(sales[sales["travel_date"] < first_on_sale], rows)


def _unserved(past: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """For each OD, the passengers who found no seat on the past dates that sold out, the most first."""
    full = past[is_sold_out(past)].dropna(subset=["sales", "clicks"])
    full = full.merge(rows[[*OD, "conversion"]].drop_duplicates(OD))
    full["found_no_seat"] = (full["clicks"] * full["conversion"] - full["sales"]).clip(lower=0)
    totals = full.assign(dates_sold_out=1).groupby(OD)[["dates_sold_out", "sales", "found_no_seat"]].sum()
    return totals.round().sort_values("found_no_seat", ascending=False).reset_index()
