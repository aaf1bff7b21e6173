"""Scores the projections and the chance of ending hot on an analyst's own queries."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa

from models.presale.backtest import backtest, backtest_days
from models.presale.pickup import METHODS
from models.presale.scores import click_scores, hot_scores
from models.presale.trials import TRIAL_DAYS, USUAL_DAYS
from streams.core.errors import UserError
from streams.core.language import say, sentences
from streams.core.local_time import calendar_warnings
from streams.offline.analysis.demand import DemandStudy
from streams.offline.analysis.hot_report import demand_notes, hot_notes
from streams.offline.analysis.passengers import BAND, CELL
from streams.offline.analysis.plots import ACTUAL, BASELINE
from streams.offline.analysis.result import StudyResult, new_report
from streams.railway.curves import clicks_of

MAX_CELLS = 50_000_000  # ODs, times travel dates, times leads
CHANCE_CLASSES = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)


class HotBacktest:
    """Projects every OD and travel date from `test_from` on, with each of `days_left` to go."""

    def __init__(self, study: DemandStudy, test_from: date, days_left: Sequence[int]) -> None:
        self._study, self._test_from, self._days_left = study, test_from, days_left
        curves, first_day = study.curves, test_from - timedelta(max(days_left))
        dates = [day for day in curves.travel_dates if (first_day - day).days < TRIAL_DAYS + USUAL_DAYS]
        if (cells := len(curves.ods) * len(dates) * curves.presale_days) > MAX_CELLS:
            raise UserError(
                f"{len(curves.ods):,} ODs on {len(dates):,} dates make {cells:,} counts, and the limit is "
                f"{MAX_CELLS:,}. Give fewer ODs or days."
            )
        self._truth = clicks_of(curves.of(dates, features=1))
        self.days = (
            backtest_days(self._truth, test_from, days_left) if dates and dates[-1] >= test_from else []
        )
        if not self.days:
            raise UserError(
                f"The queries end too early to score travel dates from {test_from}. Choose an earlier --test-from."
            )
        if not (self._truth.as_of(first_day).curves > 0).any():
            raise UserError(
                f"There is no query to learn from up to {first_day}, which is {max(days_left)} days before "
                "--test-from. Choose a later date, or fewer --days-left."
            )

    def result(self, advance: Callable[[int], None]) -> StudyResult:
        settings, curves, parts = self._study.settings, self._study.curves, []
        for tables in backtest(self._truth, self._test_from, self._days_left, settings.queries.hot_ratio):
            parts += tables
            advance(1)
        rows = pd.concat(parts, ignore_index=True)
        od = curves.ods.searchsorted(rows["od"])
        rows = rows.assign(origin=curves.origins[od], destination=curves.destinations[od])
        rows = rows.sort_values([*CELL, "days_left"])
        table = rows[[*CELL, "days_left"]].assign(travel_date=rows["travel_date"].dt.date)
        table[["seen", *BAND]] = rows[["seen", *BAND]].round().astype(int)
        table[["usual", "p_hot"]] = rows[["usual", "p_hot"]].astype(float).round({"usual": 2, "p_hot": 4})

        about = say(
            "Travel dates from {first}. Each projection saw only the queries up to its day.",
            first=self._test_from,
        )
        notes = [about, *demand_notes(), *hot_notes(settings.queries.hot_ratio)]
        caveats = self._study.caveats + calendar_warnings(settings.time, self.days[-1])
        if unfinished := int(rows["final"].isna().sum()):
            caveats.append(
                say(
                    "Rows not scored, since the queries lack part of their presale: {n}.", n=f"{unfinished:,}"
                )
            )
        report, printed = new_report(say("Hot dates backtest"), sentences(*notes), caveats), []
        if len(scored := rows.dropna(subset="final")):
            for heading, note, scores in _score_tables(scored):
                report.heading(heading)
                report.note(note)
                report.frame(scores)
                printed.append(scores.to_string(index=False, float_format="{:.2f}".format))
            report.heading(say("Do the chances come true?"))
            report.plot(_reliability(scored), say("Chance given, %"), say("Ended hot, %"))
        report.heading(say("The weight of each way of projecting, in per cent"))
        weights = 100 * rows.groupby("days_left")[list(METHODS)].mean().T.astype(float)
        weights.columns = [say("{n} days", n=left) for left in weights.columns]
        report.frame(weights.reset_index(names="method"), terms=["method"])
        result = pa.Table.from_pandas(table, preserve_index=False)
        return StudyResult(result, "projections", report, notes + caveats, printed + caveats)


def _score_tables(rows: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each with its heading and note. The last row pools the others."""
    groups = dict(iter(rows.groupby("days_left"))) | {say("Total"): rows}

    def table(score: Callable[[pd.DataFrame], pd.Series]) -> pd.DataFrame:
        scores = pd.DataFrame({str(name): score(some) for name, some in groups.items()})
        return scores.T.reset_index(names="days_left")

    return [
        (
            say("Final clicks: scores in per cent"),
            say(
                "The baselines are additive and multiplicative pick-up, from the last 8 finished dates of that weekday."
            ),
            table(click_scores),
        ),
        (
            say("Hot dates: scores in per cent"),
            say(
                "Recall and precision are those of the dates marked hot. Average precision stands beside that of "
                "ranking by seen over usual. The Brier score is better when lower, and stands beside that of giving "
                "every date the same chance."
            ),
            table(hot_scores).astype({"ended_hot": int}),
        ),
    ]


def _reliability(rows: pd.DataFrame) -> list[dict]:
    classes = rows.groupby(pd.cut(rows["p_hot"], CHANCE_CLASSES, include_lowest=True))
    given, came = (
        (100 * classes[name].mean().astype(float)).round(1).tolist() for name in ("p_hot", "ended_hot")
    )
    return [
        {"name": say("Ideal"), "x": [0, 100], "y": [0, 100], "mode": "lines", "line": BASELINE},
        {"name": say("Actual"), "x": given, "y": came, "mode": "lines+markers", "line": ACTUAL},
    ]
