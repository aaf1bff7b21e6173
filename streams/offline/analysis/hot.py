"""The coming ODs and dates, ranked."""

import numpy as np
import pandas as pd

from models.presale.clusters import NO_CLUSTER
from streams.core.language import say
from streams.core.local_time import calendar_of
from streams.offline.analysis.demand import DemandStudy
from streams.offline.analysis.holidays import HolidayPeriod, holiday_on, holiday_periods
from streams.offline.analysis.passengers import BAND, CELL, OD
from streams.offline.analysis.shortfall import Shortfall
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
        self.first_day = min(study.days)
        self.today = max(study.days)
        self.hot_ratio = settings.queries.hot_ratio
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
        if sales is not None:
            found = Shortfall(rows, self._with_clicks(sales), min(self.projections))
            rows, self.unserved = found.rows, found.unserved
            self.caveats += found.caveats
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

    def _caveats(self, days: int) -> list[str]:
        presale, caveats = self._models.presale, []
        if presale.warming_up:
            caveats.append(
                say(
                    "Little history: {days} days of queries hold the whole presale of {dates} travel dates. Usual "
                    "levels rest on incomplete presales, and p10 to p90 and the chance of ending hot "
                    "are rough.",
                    days=days,
                    dates=presale.whole_dates,
                )
            )
        if not presale.past_holiday and any(one.day_class == "holiday" for one in self.projections.values()):
            caveats.append(
                say("No past holiday: usual levels for the coming one are set by how busy the other ODs are.")
            )
        return caveats
