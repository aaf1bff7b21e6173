"""An analyst's commands on ticket queries."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli import file_options
from streams.cli.common import (
    ByCity,
    Config,
    IncludeBots,
    Lang,
    Out,
    ReportPath,
    StationTable,
    progress,
    query_settings_from,
)
from streams.cli.studies import Country, HolidayTotals, check_totals, parse_steps, read_queries, write_result
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.core.config import Settings
    from streams.offline.analysis.demand import DemandStudy

Logs = Annotated[list[Path], typer.Argument(help="Query logs or their folder, or a queries.csv from replay.")]
PresaleDays = Annotated[int | None, typer.Option(help="How many days each date is on sale; 15 by default.")]

backtests = typer.Typer()


@file_options.takes(*file_options.LOGS)
def hot(
    files: Logs,
    out: Out,
    totals: HolidayTotals = None,
    seats: Annotated[
        Path | None,
        typer.Option(
            "--seats", "--sales", help="Seats, sales and waitlist, of past dates too: ranks by the shortfall."
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Rows to write.")] = 100_000,
    presale_days: PresaleDays = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    station_table: StationTable = None,
    by_city: ByCity = None,
    include_bots: IncludeBots = None,
    config: Config = None,
) -> None:
    """Rank the coming ODs and dates, each with its chance of ending hot. The report goes beside the table.

    Each row has `seen`, the clicks so far; `p10`, `p50` and `p90`, the projected final clicks; `usual` and
    `times_usual`; `p_hot` and `hot`; `bot_share`; `cluster`; and the `holiday`, if any. `seen` may be below the sum
    of the clicks, since clicks that come from too few IPs count for less. Hot dates come first, by their extra
    demand, and then the others by their demand.

    The table for `--sales` has `travel_date`, `origin`, `destination`, and any of `seats`, `sales`, `waitlist` and
    `clicks`. Rows for several trains are added up. `clicks` replaces the clicks found in the queries. An OD with no
    past sales uses its sales so far.

    A day of logs with no query in some hour from 07:00 to 23:00 is treated as missing. A day of under 5,000 queries
    may have two such hours, and one of under 500 any number. In a `queries.csv`, an absent row is zero, and a day
    with no row is missing unless most days have under 500 clicks.
    """
    settings = query_settings_from(
        config, station_table, by_city, include_bots, country, presale_days=presale_days
    )

    from streams.offline.analysis.hot import HotList
    from streams.offline.analysis.hot_report import hot_result
    from streams.offline.analysis.passengers import read_sales

    check_totals(totals, out)
    sales = read_sales(seats, settings) if seats else None
    study = _study(files, out, settings)
    with progress("Projecting", None):
        result = hot_result(HotList(study, sales), top)
    write_result(result, out, report, totals)


@backtests.command("hot")
@file_options.takes(*file_options.LOGS)
def backtest_hot(
    files: Logs,
    test_from: Annotated[
        datetime, typer.Option(formats=["%Y-%m-%d"], help="The first travel date to score.")
    ],
    out: Out,
    days_left: Annotated[
        str, typer.Option(help="Days before travel at which to project, as a list.")
    ] = "3,7,14",
    presale_days: PresaleDays = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    station_table: StationTable = None,
    by_city: ByCity = None,
    include_bots: IncludeBots = None,
    config: Config = None,
) -> None:
    """Each OD's final clicks, and its chance of ending hot, days before travel.

    Writes `origin`, `destination`, `travel_date`, `days_left`, `seen`, `p10`, `p50`, `p90`, `usual` and `p_hot`. With
    `days_left` n, a row has seen the queries made n or more days before travel, and nothing later. The report scores
    the dates whose whole presale is in the files. ODs times dates times presale days may be 50 million at most.
    """
    settings = query_settings_from(
        config, station_table, by_city, include_bots, country, presale_days=presale_days
    )
    leads = parse_steps(days_left, "--days-left")
    if leads[-1] >= (on_sale := settings.queries.presale_days):
        raise UserError(
            f"With a presale of {on_sale} days, nothing is seen {leads[-1]} days before travel. "
            "Lower --days-left, or raise --presale-days."
        )

    from streams.offline.analysis.hot_backtest import HotBacktest

    study = HotBacktest(_study(files, out, settings), test_from.date(), leads)
    with progress("Refitting and projecting", len(study.days)) as advance:
        result = study.result(advance)
    write_result(result, out, report)


@file_options.takes(*file_options.LOGS)
def clusters(
    files: Logs,
    out: Out,
    report: ReportPath = None,
    published: Annotated[bool, typer.Option("--published", help="Embed by RDP, as published.")] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Compare five methods in the report.")] = False,
    line: Annotated[
        Path | None, typer.Option(help="Stations' name, km and terminal, for the profiles.")
    ] = None,
    station_table: StationTable = None,
    by_city: ByCity = None,
    include_bots: IncludeBots = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Cluster ODs and dates by their presale curves. The report goes beside the table unless named.

    Writes `origin`, `destination`, `travel_date`, `day_class`, `cluster` and `hot`. Ordinary dates and holidays are
    clustered apart. The table for `--line` has `name` and `km`, and perhaps `telecode` and `terminal`.
    """
    method = "published" if published else None
    settings = query_settings_from(config, station_table, by_city, include_bots, clustering=method)

    from streams.offline.analysis.clusters import ClusterStudy
    from streams.offline.analysis.line import read_line

    stations = read_line(line, settings) if line else None
    study = _study(files, out, settings)
    with progress("Clustering", None):
        result = ClusterStudy(study, stations).result(compare)
    write_result(result, out, report)


def _study(paths: list[Path], out: Path, settings: "Settings") -> "DemandStudy":
    from streams.domain.outputs.tables import check_writable
    from streams.offline.analysis.demand import DemandStudy

    check_writable(out)
    return DemandStudy(read_queries(paths, settings), settings)
