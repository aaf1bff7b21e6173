"""The coming ODs and dates, ranked."""

import numpy as np
import pandas as pd

from models.network.network import some_of
from models.presale.clusters import NO_CLUSTER
from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import calendar_of
from streams.offline.analysis.demand import DemandStudy
from streams.offline.analysis.holidays import HolidayPeriod, holiday_on, holiday_periods
from streams.offline.analysis.passengers import BAND, CELL, OD, is_sold_out, passengers
from streams.railway.curves import curves_of
from streams.railway.projections import DateProjection, project_dates

MIN_SHARE_SEEN = 0.5  # of a date's clicks, for its sales to be set against them


class HotList:
    """Ranks the ODs and dates on sale: hot ones first, by their extra demand; then the rest, by their demand.

    Given `sales`, those short of seats come before all others. `unserved` then has the demand that found no seat
    on past dates.
    """

    def __init__(self, study: DemandStudy, sales: pd.DataFrame | None = None) -> None:
        settings, self._models = study.settings, study.models()
        self.first_day, self.today, self.hot_ratio = (
            min(study.days),
            max(study.days),
            settings.queries.hot_ratio,
        )
        self._curves, finished = curves_of(study.days, settings, self.today), study.days[self.today].whole
        coming = project_dates(self._curves, self._models, self.today, finished=finished)
        self.projections = {one.travel_date: one for one in coming if one.days_left or not finished}
        self.holidays = holiday_periods(
            calendar_of(settings.time), min(self.projections), max(self.projections)
        )
        self.caveats = study.caveats + self._caveats(len(study.curves.observed_days))
        self.unserved = pd.DataFrame()

        rows = pd.concat(map(self._rows, self.projections.values()), ignore_index=True).query(
            "seen > 0 or p50 >= 1"
        )
        rows = rows if sales is None else self._with_sales(rows, sales)
        rows["urgency"] = np.where(rows["hot"], rows["p50"] - rows["usual"], rows["p50"]).astype(float)
        order = [name for name in ("shortfall", "hot", "clicks_per_seat", "urgency") if name in rows]
        if "shortfall" in rows:
            order.remove("clicks_per_seat")
        ranks = np.lexsort([-rows[name].astype(float).fillna(0) for name in reversed(order)])
        self.ranked = rows.iloc[ranks].drop(columns="urgency")
        self.ranked.insert(0, "rank", np.arange(1, len(rows) + 1))

    def holiday_totals(self, one: HolidayPeriod) -> pd.DataFrame:
        """A row for each OD, the busiest first."""
        dates = [day for day in one.days if day in self.projections]
        rows = self.ranked[self.ranked["travel_date"].isin(dates)]
        by_od = rows.sort_values("p50", ascending=False, kind="stable").groupby(OD)
        totals = by_od[["seen", "p50", "usual"]].sum(min_count=1)
        totals["times_usual"] = (totals["p50"] / totals["usual"].clip(lower=1)).astype(float).round(2)
        totals[["peak_date", "peak"]] = by_od[["travel_date", "p50"]].first()
        totals["hot_dates"] = by_od["hot"].sum()
        totals = totals.sort_values("p50", ascending=False, kind="stable").reset_index()
        return pd.DataFrame(
            {"holiday": one.name, "from": dates[0], "to": dates[-1], **totals.to_dict("series")}
        )

    def _cells(self, one: DateProjection) -> dict[str, object]:
        return dict(
            zip(CELL, (self._curves.origins, self._curves.destinations, one.travel_date), strict=True)
        )

    def _rows(self, one: DateProjection) -> pd.DataFrame:
        projection, cluster = one.projection, one.clusters[0]
        times_usual = projection.p50 / np.maximum(projection.usual, 1)
        bot_share = one.bot_clicks / np.maximum(one.bot_clicks + projection.seen, 1)
        return pd.DataFrame(
            {
                "od": np.arange(len(self._curves.ods)),
                **self._cells(one),
                "days_left": one.days_left,
                "hot": projection.hot,
                **{
                    name: pd.array(getattr(projection, name).round(), "Int64")
                    for name in ("seen", *BAND, "usual")
                },
                "times_usual": times_usual.astype(float).round(2),
                "bot_share": bot_share.astype(float).round(2),
                "day_class": one.day_class,
                "cluster": pd.Series(cluster, dtype="Int64").mask(cluster == NO_CLUSTER),
                "holiday": holiday_on(one.travel_date, self.holidays),
                "p_hot": projection.p_hot.astype(float).round(3),
            }
        )

    def _with_sales(self, rows: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
        if unknown := {*sales["origin"], *sales["destination"]} - {*rows["origin"], *rows["destination"]}:
            self.caveats.append(
                say(
                    "The seats table has stations that no query names: {stations}. Spell them alike in both, "
                    "or give --station-table.",
                    stations=some_of(sorted(unknown), say),
                )
            )
        coming = rows[CELL].merge(sales.drop(columns="clicks"), how="left").dropna(axis=1, how="all")
        rows, has_sales = rows.merge(coming, on=CELL), sales["sales"].notna().any()
        if "seats" in rows:
            per_seat = rows["p50"] / rows["seats"].where(rows["seats"] > 0)
            rows["clicks_per_seat"] = per_seat.astype(float).round(2)
        if has_sales:
            rows = self._with_passengers(rows, self._with_clicks(sales))
        if "passengers_p50" not in rows and list(coming) == CELL:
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
        return rows

    def _with_clicks(self, sales: pd.DataFrame) -> pd.DataFrame:
        """Where the table gives none: those up to today, with any days that were not observed filled in."""
        found = []
        for day in sorted({*sales["travel_date"][sales["sales"].notna()]} & {*self._curves.travel_dates}):
            one = self.projections.get(day) or DateProjection(self._curves, self._models, day, self.today)
            clicks = one.projection.curves[:, max(one.days_left, 0) :].sum(axis=1, dtype=float)
            clicks[one.projection.seen < MIN_SHARE_SEEN * clicks] = np.nan
            found.append(pd.DataFrame(self._cells(one) | {"clicks": clicks}))
        return (
            sales.set_index(CELL).fillna(pd.concat(found).set_index(CELL)).reset_index() if found else sales
        )

    def _with_passengers(self, rows: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
        try:
            people = passengers(rows, sales)
        except UserError:
            self.caveats.append(
                say(
                    "The figures are clicks, not passengers: no OD and date has both clicks and sales without "
                    "being sold out."
                )
            )
            return rows
        if sales[["seats", "waitlist"]][sales["sales"].notna()].isna().all(axis=None):
            self.caveats.append(
                say("The sales come with no seats or waitlist, so no date is taken as sold out.")
            )
        rows["conversion"] = people["conversion"].round(5)
        rows[[f"passengers_{name}" for name in BAND]] = people[BAND].astype("Int64")
        if "seats" in rows:
            rows["shortfall"] = (people["p50"] - rows["seats"]).clip(lower=0).round().astype("Int64")
        self.unserved = _unserved(sales[sales["travel_date"] < min(self.projections)], rows)
        return rows

    def _caveats(self, days: int) -> list[str]:
        presale, caveats = self._models.presale, []
        if presale.warming_up:
            caveats.append(
                say(
                    "Little history: {days} days of queries hold the whole presale of {dates} travel dates. Usual "
                    "levels rest on part curves, and p10 to p90 and the chance of ending hot are rough.",
                    days=days,
                    dates=presale.whole_dates,
                )
            )
        if not presale.past_holiday and any(one.day_class == "holiday" for one in self.projections.values()):
            caveats.append(
                say("No past holiday: usual levels for the coming one are set by how busy the other ODs are.")
            )
        return caveats


def _unserved(past: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """For each OD, the passengers who found no seat on the past dates that sold out, the most first."""
    full = past[is_sold_out(past)].dropna(subset=["sales", "clicks"])
    full = full.merge(rows[[*OD, "conversion"]].drop_duplicates(OD))
    full["found_no_seat"] = (full["clicks"] * full["conversion"] - full["sales"]).clip(lower=0)
    totals = full.assign(dates_sold_out=1).groupby(OD)[["dates_sold_out", "sales", "found_no_seat"]].sum()
    return totals.round().sort_values("found_no_seat", ascending=False).reset_index()
