"""What the backtests, and the other commands that study a table, have in common."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streams.cli.common import progress, settings_from
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.core.config import Settings
    from streams.domain.history.queries import QueryDay
    from streams.domain.history.tables import DayTable
    from streams.ingest.count_tables import CountTable, CountTableSchema
    from streams.offline.analysis.result import StudyResult

backtest = typer.Typer(
    help="Score a forecaster, or the alerts, on a table's last days, beside a plain baseline.",
    no_args_is_help=True,
)

TestFrom = Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="The first day to score.")]
Country = Annotated[str | None, typer.Option(help="Whose holidays apply, home first: CN, GB-SCT, or HK,CN.")]
Steps = Annotated[str, typer.Option(help="How far ahead, as a list.")]
HolidayTotals = Annotated[
    Path | None,
    typer.Option("--holiday-totals", help="Also write the totals of each coming holiday to this table."),
]


def parse_steps(text: str, option: str = "--steps") -> list[int]:
    if not all(word.strip().isdecimal() and int(word) for word in text.split(",")):
        raise UserError(f"Cannot read {option} {text}. Write whole numbers from 1, like 1,3,6.")
    return sorted({int(word) for word in text.split(",")})


def study_settings(config: Path | None, country: str | None, out: Path, **sections: Any) -> "Settings":
    """Also checks `out`, so that a mistake shows before the work."""
    from streams.domain.outputs.tables import check_writable

    check_writable(out)
    return settings_from(config, time={"country": country}, **sections)


def read_table(
    path: Path, schemas: list["CountTableSchema"], settings: "Settings", counts: "CountTable | None" = None
) -> "CountTable":
    """Says how the table was understood. An od table is checked against `counts`, if there are any."""
    from streams.ingest.count_tables import read_count_table
    from streams.ingest.tables.exit_times import checked_against

    with progress("Reading", None):
        table = read_count_table(path, schemas, settings)
        table = checked_against(table, [counts], settings) if counts else table
    for note in table.notes:
        typer.echo(note)
    return table


def by_service_day(table: "CountTable", settings: "Settings") -> "DayTable":
    from streams.core.local_time import LocalTime
    from streams.domain.history.tables import DayTable

    return DayTable.of(table, LocalTime(settings.time))


def write_result(result: "StudyResult", out: Path, report: Path | None, totals: Path | None = None) -> None:
    """The report goes beside the table unless it is named."""
    import pyarrow as pa

    from streams.domain.outputs.tables import write_table

    write_table(out, result.table, result.notes)
    result.report.write(report := report or out.with_suffix(".html"))
    wrote = f"Wrote {len(result.table):,} {result.row_name} to {out}{result.remark}"
    typer.echo("\n".join([*result.printed, wrote]))
    if totals and result.holiday_totals:
        rows, notes = result.holiday_totals
        if rows.empty:
            typer.echo(f"No holiday lies within the days ahead, so {totals} is not written.")
        else:
            write_table(totals, pa.Table.from_pandas(rows, preserve_index=False), notes)
            typer.echo(f"Wrote the totals of {', '.join(rows['holiday'].unique())} to {totals}")
    typer.echo(f"See {report}")


def check_totals(path: Path | None, out: Path) -> None:
    from streams.domain.outputs.tables import check_writable

    if path and path.resolve() == out.resolve():
        raise UserError(f"--holiday-totals and --out both name {out}. Give each a file of its own.")
    check_writable(path or out)


def read_queries(paths: list[Path], settings: "Settings") -> dict[date, "QueryDay"]:
    """A folder stands for its files."""
    from streams.ingest.count_tables import FEATURES, layouts_of
    from streams.ingest.files import read_file
    from streams.ingest.outcomes import describe, tally
    from streams.offline.replay.queries import query_days
    from streams.railway.decoder import QueryDecoder

    paths = [file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    layouts = layouts_of([QueryDecoder.schema, FEATURES], settings)
    days, rows = query_days(
        [read_file(path, layouts, settings.files.encoding) for path in paths], settings, progress
    )
    if len(rows):
        typer.echo(describe(tally(rows)))
    return days
