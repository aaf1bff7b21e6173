"""An analyst's commands on ticket queries."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli import file_options
from streams.cli.common import (
    ByCity,
    Config,
    IncludeBots,
    Out,
    ReportPath,
    StationTable,
    progress,
    query_settings_from,
)
from streams.cli.studies import HolidayTotals, check_totals, read_queries, write_result

if TYPE_CHECKING:
    from streams.core.config import Settings
    from streams.offline.analysis.demand import DemandStudy

Logs = Annotated[list[Path], typer.Argument(help="Query logs or their folder, or a queries.csv from replay.")]


@file_options.takes(*file_options.LOGS)
def hot(
    files: Logs,
    out: Out,
    totals: HolidayTotals = None,
    seats: Annotated[
        Path | None, typer.Option(help="A table of seats, sales and waitlist to show beside.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Rows to write.")] = 100_000,
    report: ReportPath = None,
    station_table: StationTable = None,
    by_city: ByCity = None,
    include_bots: IncludeBots = None,
    config: Config = None,
) -> None:
    """Rank the coming ODs and dates by their projected demand. The report goes beside the table unless named."""
    settings = query_settings_from(config, station_table, by_city, include_bots)

    from streams.ingest.count_tables import SEATS, count_table_of, layouts_of
    from streams.ingest.files import read_file
    from streams.offline.analysis.hot import HotList
    from streams.railway.station_table import query_stations

    check_totals(totals, out)
    seats_file = read_file(seats, layouts_of([SEATS], settings), settings.files.encoding) if seats else None
    supply = count_table_of(seats_file, settings, query_stations(settings)) if seats_file else None
    study = _study(files, out, settings)
    with progress("Projecting", None):
        result = HotList(study, supply).result(top)
    write_result(result, out, report, totals)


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
    config: Config = None,
) -> None:
    """Cluster ODs and dates by their presale curves. The report goes beside the table unless named."""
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
