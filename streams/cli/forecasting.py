"""Commands that run the forecasters on a table."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.common import Config, Out, ReportPath, progress, settings_from
from streams.cli.studies import Country, Steps, TestFrom, backtest, deliver, read_table, steps_of
from streams.errors import UserError

if TYPE_CHECKING:
    from models.daily.history import History
    from streams.config import Settings
    from streams.reading.tallies import Tally

StepMinutes = Annotated[
    int | None, typer.Option(min=1, help="For counts: a step's length, if not the table's.")
]
Queries = Annotated[list[Path] | None, typer.Option(help="Query logs or queries.csv, for series named A>B.")]
Published = Annotated[bool, typer.Option("--published", help="For days: the plain published MLP.")]
Budget = Annotated[int | None, typer.Option(help="For days: networks that dynFWA may try.")]


@backtest.command()
def flow(
    counts: Path,
    test_from: TestFrom,
    out: Out,
    steps: Steps = "1,2,3,4,5,6",
    step_minutes: StepMinutes = None,
    country: Country = None,
    report: ReportPath = None,
    config: Config = None,
) -> None:
    """Entries and exits, minutes ahead."""
    settings, ahead = _settings(config, country, out), steps_of(steps)

    from streams.history.tables import DayTable
    from streams.local_time import LocalTime
    from streams.reading.tallies import COUNTS

    table = DayTable.of(read_table(counts, [COUNTS], settings), LocalTime(settings.time))

    from streams.analysis.flow import FlowStudy

    with progress(
        "Refitting and forecasting", sum(day >= test_from.date() for day in table.rows_by_day)
    ) as advance:
        result = FlowStudy(table, settings, step_minutes).backtest(test_from.date(), ahead, advance)
    deliver(result, out, report, settings, max(table.rows_by_day))


@backtest.command()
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
    config: Config = None,
) -> None:
    """Passengers, days ahead."""
    settings, ahead = _settings(config, country, out, published, budget), steps_of(steps)

    from streams.reading.tallies import DAILY

    history = _daily_history(read_table(table, [DAILY], settings), queries, settings)

    from streams.analysis.daily import DailyStudy

    with progress("Searching", settings.forecasts.daily_budget) as advance:
        result = DailyStudy(history, settings.forecasts, advance).backtest(test_from.date(), ahead)
    deliver(result, out, report, settings, history.date_of(history.days - 1))


def forecast(
    table: Annotated[Path, typer.Argument(help="A counts table or a daily table.")],
    out: Out,
    days: Annotated[int, typer.Option(min=1, max=60, help="For days: how many.")] = 60,
    step_minutes: StepMinutes = None,
    queries: Queries = None,
    published: Published = False,
    budget: Budget = None,
    country: Country = None,
    report: ReportPath = None,
    config: Config = None,
) -> None:
    """The next 24 hours of a counts table, or the next 60 days of a daily one."""
    settings = _settings(config, country, out, published, budget)

    from streams.reading.tallies import COUNTS, DAILY

    tally = read_table(table, [COUNTS, DAILY], settings)

    from streams.analysis.daily import DailyStudy
    from streams.analysis.flow import FlowStudy
    from streams.history.tables import DayTable
    from streams.local_time import LocalTime

    if tally.schema is DAILY:
        history = _daily_history(tally, queries, settings)
        with progress("Searching", settings.forecasts.daily_budget) as advance:
            result, last = (
                DailyStudy(history, settings.forecasts, advance).future(days),
                history.date_of(history.days - 1 + days),
            )
    else:
        by_day = DayTable.of(tally, LocalTime(settings.time))
        with progress("Training", None):
            result, last = (
                FlowStudy(by_day, settings, step_minutes).future(),
                max(by_day.rows_by_day) + timedelta(1),
            )
    deliver(result, out, report, settings, last)


def _settings(
    config: Path | None, country: str | None, out: Path, published: bool = False, budget: int | None = None
) -> "Settings":
    from streams.outputs.tables import check_writable

    check_writable(out)
    forecasts = {"daily_method": "published" if published else None, "daily_budget": budget}
    return settings_from(config, time={"country": country}, forecasts=forecasts)


def _daily_history(tally: "Tally", queries: list[Path] | None, settings: "Settings") -> "History":
    from streams.daily.series import daily_history, totals_of
    from streams.local_time import LocalTime, calendar_of
    from streams.queries.curves import curves_of
    from streams.queries.decoder import QueryDecoder
    from streams.reading.files import read_file
    from streams.reading.tallies import FEATURES, layouts_of
    from streams.replay.queries import query_days

    calendar, totals = calendar_of(settings.time), totals_of(tally, LocalTime(settings.time))
    if not queries:
        return daily_history(totals, calendar)
    files = [read_file(path, layouts_of([QueryDecoder.schema, FEATURES], settings)) for path in queries]
    history = daily_history(
        totals,
        calendar,
        curves_of(query_days(files, settings, progress)[0], settings),
    )
    if history.queries is None:
        raise UserError(
            "No series has queries on its dates. Name an OD's series origin>destination, as in the queries."
        )
    return history
