"""Commands that run the forecasters on a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, Out, ReportPath, progress
from streams.cli.studies import (
    Country,
    HolidayTotals,
    Steps,
    TestFrom,
    backtest,
    by_service_day,
    check_totals,
    parse_steps,
    read_queries,
    read_table,
    study_settings,
    write_result,
)
from streams.core.errors import UserError

if TYPE_CHECKING:
    from models.daily.history import DailySeries
    from streams.core.config import Settings
    from streams.ingest.count_tables import CountTable

StepMinutes = Annotated[
    int | None, typer.Option(min=1, help="For counts: a step's length, if not the table's.")
]
Queries = Annotated[
    list[Path] | None,
    typer.Option(help="A query log, a folder of them, or queries.csv, for series named A>B."),
]
Published = Annotated[bool, typer.Option("--published", help="For days: the plain published MLP.")]
Budget = Annotated[int | None, typer.Option(help="For days: networks that dynFWA may try.")]


@backtest.command()
@file_options.takes(*file_options.TABLES)
def flow(
    counts: Path,
    test_from: TestFrom,
    out: Out,
    steps: Steps = "1,2,3,4,5,6",
    step_minutes: StepMinutes = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Entries and exits, minutes ahead.

    It writes time, station, measure, steps, p10, p50 and p90, and a report. `time` starts the step that is forecast.
    The model is refitted before each test day, or ten times in all if there are more.
    """
    settings, ahead = study_settings(config, country, out), parse_steps(steps)

    from streams.ingest.count_tables import COUNTS

    table = by_service_day(read_table(counts, [COUNTS], settings), settings)

    from streams.offline.analysis.flow import FlowStudy

    test_days = sum(day >= test_from.date() for day in table.rows_by_day)
    with progress("Refitting and forecasting", test_days) as advance:
        result = FlowStudy(table, settings, step_minutes).backtest(test_from.date(), ahead, advance)
    write_result(result, out, report)


@backtest.command()
@file_options.takes(*file_options.TABLES)
def daily(
    table: Path,
    test_from: TestFrom,
    out: Out,
    steps: Steps = "1,7",
    queries: Queries = None,
    published: Published = False,
    budget: Budget = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Passengers, days ahead.

    It writes date, series, steps, p10, p50 and p90, and a report. The model is fitted once, before the test days. All
    days, holidays, other days and the Spring Festival are scored apart, beside the same day last week and last year
    times growth.
    """
    settings = study_settings(config, country, out, forecasts=_daily_options(published, budget))
    ahead = parse_steps(steps)

    from streams.ingest.count_tables import DAILY

    history = _daily_history(read_table(table, [DAILY], settings), queries, settings)

    from streams.offline.analysis.daily import DailyStudy

    with progress("Searching", settings.forecasts.daily_budget) as advance:
        result = DailyStudy(history, settings, advance).backtest(test_from.date(), ahead)
    write_result(result, out, report)


@file_options.takes(*file_options.TABLES)
def forecast(
    table: Annotated[Path, typer.Argument(help="A counts table or a daily table.")],
    out: Out,
    days: Annotated[int, typer.Option(min=1, max=60, help="For days: how many.")] = 60,
    totals: HolidayTotals = None,
    step_minutes: StepMinutes = None,
    queries: Queries = None,
    published: Published = False,
    budget: Budget = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """The next 24 hours of a counts table, or the next 60 days of a daily one.

    It writes the columns of `backtest flow` or `backtest daily`, and a report. A daily forecast also has `holiday`.
    A daily series named `origin>destination` can use that OD's ticket queries.
    """
    settings = study_settings(config, country, out, forecasts=_daily_options(published, budget))

    from streams.ingest.count_tables import COUNTS, DAILY

    check_totals(totals, out)
    counts = read_table(table, [COUNTS, DAILY], settings)
    if counts.schema is DAILY:
        history = _daily_history(counts, queries, settings)

        from streams.offline.analysis.daily import DailyStudy

        with progress("Searching", settings.forecasts.daily_budget) as advance:
            result = DailyStudy(history, settings, advance).future(days)
    elif totals:
        raise UserError("Only a daily table is forecast far enough for --holiday-totals. Leave that out.")
    else:
        from streams.offline.analysis.flow import FlowStudy

        with progress("Training", None):
            result = FlowStudy(by_service_day(counts, settings), settings, step_minutes).future()
    write_result(result, out, report, totals)


def _daily_options(published: bool, budget: int | None) -> dict[str, object]:
    return {"daily_method": "published" if published else None, "daily_budget": budget}


def _daily_history(counts: "CountTable", queries: list[Path] | None, settings: "Settings") -> "DailySeries":
    from streams.core.local_time import LocalTime, calendar_of
    from streams.daily.series import daily_history, totals_of
    from streams.railway.curves import curves_of

    calendar, totals = calendar_of(settings.time), totals_of(counts, LocalTime(settings.time))
    if not queries:
        return daily_history(totals, calendar)
    history = daily_history(totals, calendar, curves_of(read_queries(queries, settings), settings))
    if history.queries is None:
        raise UserError(
            "No series has queries on its dates. Name an OD's series origin>destination, as in the queries."
        )
    return history
