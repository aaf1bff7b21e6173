"""The command that shares trains' seats among ODs."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, StationTable, progress, settings_from
from streams.core.errors import UserError


@file_options.takes(*file_options.TEXT)
def seats(
    demand: Annotated[
        Path, typer.Argument(help="Passengers by OD and travel date, or the table from `hot`.")
    ],
    trains: Annotated[Path, typer.Option(help="A row for each stop: train, station, order, km, seats.")],
    out: Annotated[Path, typer.Option(help="Folder for the results.")],
    sales: Annotated[
        Path | None,
        typer.Option(help="Turns `hot`'s clicks into passengers, if `hot --sales` has not done so."),
    ] = None,
    sold: Annotated[
        Path | None, typer.Option(help="Seats sold so far, in the columns of allocation.csv. They are kept.")
    ] = None,
    station_table: StationTable = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Share each train's seats among ODs, for the most expected passenger-km.

    DEMAND has `origin`, `destination`, `travel_date`, and either `passengers` or `p10`, `p50` and `p90`, for the
    whole presale. A row with both uses the three.

    In `--trains`, `km` may rise or fall along a train. `seats` are those on leaving the stop, and a blank repeats the
    stop before.

    Each table that is written begins with `travel_date`. `allocation.csv` has `train`, `origin`, `destination` and
    `seats`, including any that are sold. `sections.csv` has `train`, `from`, `to`, `km`, `seats`, `allocated`,
    `passengers` and `load_factor`. `unserved.csv` has `origin`, `destination`, `demand`, `seats`, `unserved`,
    `unserved_km` and `reason`, which is `no_seat` or `no_direct_train`. `extra_trains.csv` has `like_train`, `from`,
    `to`, `passengers`, `passenger_km`, `load_factor` and `main_od`.
    """
    settings = settings_from(config, queries={"station_table": station_table})

    from streams.domain.outputs.report import shown
    from streams.offline.seats.demand import read_demand, read_sold
    from streams.offline.seats.plan import SeatPlan, write_plans
    from streams.offline.seats.report import figures_of, seats_report, station_caveats, totals_of
    from streams.offline.seats.timetable import read_timetable

    timetable = read_timetable(trains, settings)
    wanted, caveats = read_demand(demand, sales, settings)
    taken = dict(list(read_sold(sold, settings).groupby("travel_date"))) if sold else {}
    if not len(timetable.tickets(wanted.drop_duplicates(["origin", "destination"]))):
        raise UserError(
            f"No train in {trains} serves an OD of {demand}. Check the order of the stops, and spell the "
            "stations alike in both, or give --station-table."
        )
    out.mkdir(parents=True, exist_ok=True)
    plans, by_date = [], wanted.groupby("travel_date")
    with progress("Planning", len(by_date)) as advance:
        for day, rows in by_date:
            plans.append(SeatPlan(day, timetable, rows, taken.get(day)))
            advance(1)
    caveats += station_caveats(wanted, timetable)
    write_plans(plans, out)
    seats_report(plans, timetable, caveats).write(out / "report.html")
    figures = figures_of(totals_of(plans).sum())
    typer.echo("\n".join([*caveats, *(f"{name}: {shown(one)}" for name, one in figures.items())]))
    typer.echo(f"See {out / 'report.html'}")
