"""The table, holiday totals and report of a daily forecast."""

import numpy as np
import pandas as pd
import pyarrow as pa

from models.daily.history import DailySeries, take_days
from models.daily.totals import band_of_total
from streams.core.language import listed, say, sentences
from streams.daily.series import running
from streams.domain.outputs.report import COLOURS, Report
from streams.domain.outputs.tables import labelled, quantile_columns
from streams.offline.analysis.holidays import HolidayPeriod, holiday_on, holiday_periods, holiday_shading
from streams.offline.analysis.plots import BAND_COLOUR, FROM_ZERO
from streams.offline.analysis.result import StudyResult, new_report

PLOTTED_PAST_DAYS = 90
PLOTTED, LISTED = 6, 20
BAND = (
    "p50 is the forecast of a day's passengers. Eight days in ten are meant to fall between p10 and p90; "
    "weeks ahead, the misses come in runs."
)
TOTALS = (
    "A holiday is taken with its eve and the day after. Its total adds up the days' p50, and the actual passengers "
    "of any that have passed. Eight totals in ten are meant to fall between their p10 and p90. Last year's is "
    "the same holiday's actual mean; its length may have differed."
)


class DailyForecastReport:
    """Presents a daily model's forecast: a row for each series and day, and totals for each holiday."""

    def __init__(self, history: DailySeries, quantiles: np.ndarray, caveats: list[str]) -> None:
        """`quantiles` are [series, step - 1, 3]. Series that have ended are left out."""
        kept = np.flatnonzero(running(history)).tolist()
        self._history, self.caveats = history.select([history.names[row] for row in kept]), caveats
        # Some tables count in thousands.
        self._has_whole_numbers = not np.any(np.nan_to_num(history.values) % 1)
        self._quantiles = self._rounded(quantiles[kept])
        self.dates = [history.date_of(history.days + step) for step in range(quantiles.shape[1])]
        self._holidays = holiday_periods(history.calendar, self.dates[0], self.dates[-1])
        self.caveats += [
            say("{holiday} runs past the last day forecast, so it has no total.", holiday=one.title)
            for one in self._holidays
            if one.last > self.dates[-1] and one.holiday.first <= self.dates[-1]
        ]
        self.about = say(
            "The {days} days from {first}, going by the table since {since} and the holidays of {countries}.",
            days=len(self.dates),
            first=self.dates[0],
            since=history.first_day,
            countries=listed(history.calendar.countries),
        )

    def result(self) -> StudyResult:
        summary, totals = [self.about, *self.caveats], self.holiday_totals()
        notes = [*summary, say(BAND), say("steps is the number of days ahead.")]
        return StudyResult(
            self._table(),
            "forecasts",
            self._report(totals),
            notes,
            summary,
            holiday_totals=(totals, [*summary, say(TOTALS)]),
        )

    def _table(self) -> pa.Table:
        series, step = np.indices(self._quantiles.shape[:2]).reshape(2, -1)
        holidays = pa.array([holiday_on(day, self._holidays) for day in self.dates], pa.string())
        return pa.table(
            {
                "date": np.datetime64(self.dates[0]) + step,
                "series": labelled(series, self._history.names.__getitem__),
                "steps": step + 1,
                **quantile_columns(self._quantiles[series, step]),
                "holiday": holidays.take(step),
            }
        )

    def holiday_totals(self) -> pd.DataFrame:
        """For each holiday that ends within the forecast, a row for each series, the busiest first."""
        totals = [self._totals(one) for one in self._holidays if one.last <= self.dates[-1]]
        return pd.concat(totals) if totals else pd.DataFrame()

    def _report(self, totals: pd.DataFrame) -> Report:
        report = new_report(say("Daily forecast"), sentences(self.about, say(BAND)), self.caveats)
        names = self._history.names
        if len(totals):
            report.heading(say("Holidays"))
            report.note(say(TOTALS))
            if len(names) > LISTED:
                report.note(say("These are the {n} busiest series.", n=LISTED))
            titles = {"holiday": {one.name: one.title for one in self._holidays}}
            report.frame(totals.groupby(["holiday", "from"]).head(LISTED).replace(titles))
        if len(names) > PLOTTED:
            report.note(
                say(
                    "Of {all:,} series, the {n} busiest are plotted. The table has them all.",
                    all=len(names),
                    n=PLOTTED,
                )
            )
        first = max(0, self._history.days - PLOTTED_PAST_DAYS)
        shapes = holiday_shading(
            holiday_periods(self._history.calendar, self._history.date_of(first), self.dates[-1])
        )
        for row in np.argsort(-self._quantiles[..., 1].sum(axis=1), kind="stable")[:PLOTTED]:
            report.heading(names[row])
            traces = self._traces(row, first)
            report.plot(traces, say("Holidays are shaded"), say("Passengers"), yaxis=FROM_ZERO, shapes=shapes)
        return report

    def _totals(self, one: HolidayPeriod) -> pd.DataFrame:
        bands, before = self._passengers(one), one.a_year_before()
        days, (low, total, high) = bands[..., 1], self._rounded(band_of_total(bands)).T
        last_year = self._passengers(before)[..., 1].mean(axis=1) if before else np.full(len(days), np.nan)
        peak = np.nan_to_num(days).argmax(axis=1)
        columns = {
            "holiday": one.name,
            "from": one.first,
            "to": one.last,
            "series": self._history.names,
            "total": total,
            "total_p10": low,
            "total_p90": high,
            "a_day": self._rounded(days.mean(axis=1)),
            "a_day_last_year": self._rounded(last_year),
            "peak_date": np.array(one.days)[peak],
            "peak": days[np.arange(len(days)), peak],
        }
        return pd.DataFrame(columns).sort_values("total", ascending=False, kind="stable")

    def _passengers(self, one: HolidayPeriod) -> np.ndarray:
        """[series, day, 3]: the forecast, or the actual passengers three times."""
        values = np.hstack([self._history.values[..., None].repeat(3, axis=2), self._quantiles])
        start = self._history.index_of(one.first)
        return take_days(values, start, start + len(one.days))

    def _rounded(self, passengers: np.ndarray) -> np.ndarray:
        return passengers.round(0 if self._has_whole_numbers else 2)

    def _traces(self, row: int, first: int) -> list[dict]:
        history, ahead = self._history, list(map(str, self.dates))
        past = [str(history.date_of(day)) for day in range(first, history.days)]
        actual = [None if np.isnan(value) else value for value in history.values[row, first:].tolist()]
        low, median, high = self._quantiles[row].T.tolist()
        band = {"fill": "toself", "fillcolor": BAND_COLOUR, "mode": "none", "hoverinfo": "skip"}
        return [
            {"name": say("Actual"), "x": past, "y": actual, "mode": "lines", "line": {"color": COLOURS[0]}},
            {"name": say("p10 to p90"), "x": ahead + ahead[::-1], "y": high + low[::-1]} | band,
            {
                "name": say("Forecast"),
                "x": ahead,
                "y": median,
                "mode": "lines",
                "line": {"color": COLOURS[1]},
            },
        ]
