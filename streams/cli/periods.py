"""The command that plans the day's periods and headways."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, Out, ReportPath, progress
from streams.cli.studies import Country, read_table, study_settings, write_result
from streams.core.errors import UserError

app = typer.Typer()


@app.command()
@file_options.takes(*file_options.OD)
def periods(
    counts: Annotated[Path, typer.Argument(help="A counts table, by the hour or finer.")],
    out: Out,
    method: Annotated[str | None, typer.Option(help="ordered, the default, or published.")] = None,
    k: Annotated[int | None, typer.Option("--k", "-k", help="How many levels; the method chooses.")] = None,
    hours: Annotated[str | None, typer.Option(help="First and last train, as 06:30-23:00.")] = None,
    network: Annotated[Path | None, typer.Option(help="A links table, a folder of tables or GTFS.")] = None,
    od: Annotated[Path | None, typer.Option(help="An od table, to find the peak sections.")] = None,
    capacity: Annotated[int | None, typer.Option(help="People in a full train.")] = None,
    load_factor: Annotated[float | None, typer.Option(help="The target on the peak section; 0.8.")] = None,
    min_headway: Annotated[int | None, typer.Option(help="In seconds; 120.")] = None,
    max_headway: Annotated[int | None, typer.Option(help="In seconds; 600.")] = None,
    fixed_headway: Annotated[
        int | None, typer.Option(help="To compare with, in seconds; the peak's.")
    ] = None,
    gtfs: Annotated[
        Path | None, typer.Option(help="Also write the plan to this folder as a GTFS feed.")
    ] = None,
    country: Country = None,
    report: ReportPath = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Cut each type of day into operating periods, and recommend a headway for each.

    The table has day_type, start, end, level and headway_s. `level` rises with demand from 1. Times run on past 24:00,
    as in a timetable. With a network, each line's plans follow the network's, and there are more columns:

    \b
    - `scope`, `subject`: `network` twice, or `line` and its name.
    - `entries_per_hour`: an interchange's are shared evenly among its lines.
    - `peak_section`, `section_flow`, `load_factor`: the fullest section, its
      people an hour in its busiest 30 minutes, and how full its trains are.
    - `trains`, `train_hours`, `wait_s`: the trains in service at once, that
      times the period's length, and half the headway.
    - `baseline_*`: the same under the timetable, or else a fixed headway.
    - `basis`: what the headway rests on: `od`, `balanced` or `relative`.

    The network's rows add up the lines' trains, and have the headway of the fullest line. Days far from the others are
    left out. A station that has opened, closed or changed by 20 % counts only from that day. The command names both.

    The GTFS feed repeats one trip for each line and direction at each period's headway. A branch runs as a shuttle. The
    feed is valid for 365 days after the counts end. Stations need coordinates before you publish it.
    """
    settings = study_settings(
        config,
        country,
        out,
        periods={"method": method, "k": k, "service_hours": hours},
        network={"files": network, "train_capacity": capacity},
        headways={
            "target_load_factor": load_factor,
            "min_s": min_headway,
            "max_s": max_headway,
            "fixed_s": fixed_headway,
        },
    )

    from streams.ingest.count_tables import COUNTS, OD
    from streams.offline.analysis.periods import PeriodStudy
    from streams.offline.analysis.periods_gtfs import check_folder, write_gtfs
    from streams.offline.analysis.periods_report import periods_result

    if gtfs:
        if not settings.network.files:
            raise UserError("A GTFS feed needs the lines' stops. Add --network, or leave --gtfs out.")
        check_folder(gtfs)
    table = read_table(counts, [COUNTS], settings)
    trips = read_table(od, [OD], settings, table) if od else None
    with progress("Planning", None):
        study = PeriodStudy(table, trips, settings)
        result = periods_result(study, settings)
    if gtfs and study.network:
        write_gtfs(gtfs, study.plans, study.network, settings.time, study.last_day + timedelta(1))
        result = replace(result, remark=f", and a GTFS feed to {gtfs}")
    write_result(result, out, report)
