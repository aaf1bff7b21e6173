"""The command that tries a day's trips on the trains."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, Lang, progress, settings_from
from streams.cli.studies import Country, read_table
from streams.core.errors import UserError

app = typer.Typer()


@app.command()
@file_options.takes(*file_options.OD)
def whatif(
    od: Annotated[Path, typer.Argument(help="An od table, by the hour or finer.")],
    date: Annotated[
        datetime,
        typer.Option(formats=["%Y-%m-%d"], help="A day of the table, or any other: it gets the usual trips."),
    ],
    out: Annotated[Path, typer.Option(help="Folder for the results.")],
    network: Annotated[Path | None, typer.Option(help="A links table, a folder of tables or GTFS.")] = None,
    capacity: Annotated[
        int | None, typer.Option(help="People in a full train, for lines that give none.")
    ] = None,
    advise: Annotated[
        bool, typer.Option("--advise", help="Also find entry limits and extra trains, and try them.")
    ] = False,
    country: Country = None,
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Load a day's trips on the trains, under the settings' events, closures, extra trains and entry limits.

    A date in the table has its own trips. Any other date gets the mean of the newest `periods.like_days` days of its
    type; a holiday gets the weekend's if the table has no holiday. A station that has opened, closed or grown counts
    from that day on. A table with only one or two times of day is taken to hold peak hours.

    `sections.csv` has a row for each section and 15 minutes: time, line, from, to, and

    \b
    - `demand`: the people who would ride if trains had room.
    - `carried`: those who do ride.
    - `capacity`: the places on those trains, if known.

    `stations.csv` has time, station, and

    \b
    - `left_behind`: the people whose first train had no room for them.
    - `waiting`: the most on its platforms at once.
    - `held_outside`: the most outside its gates at once.
    - `no_path`: those who set out from it and cannot get there.

    `summary.json` has

    \b
    - `trips`: the sum of the next three, with the events' people.
    - `carried`: the people who arrive.
    - `no_path`: those whom a closure stops, or the network cannot carry.
    - `still_waiting`: those left after the last train.
    - `waiting_hours`: person-hours on platforms and outside the gates,
      with the ordinary wait for a train.
    - `most_waiting`: the highest `waiting` of any station.

    With `--advise`, `advice.csv` has a row for each measure: its kind (`entry_limit` or `extra_trains`), and then the
    keys of that setting. It has no rows if no platform is over-full, or nothing helps. `advised/` has the day with that
    advice. The advice knows the whole day's trips, so it can act earlier than the live service would.
    """
    settings = settings_from(
        config, time={"country": country}, network={"files": network, "train_capacity": capacity}
    )

    from streams.ingest.count_tables import OD
    from streams.ingest.network.reading import load_network
    from streams.offline.whatif.report import after_the_last_train, figures_of, verdict_on
    from streams.offline.whatif.results import write_results
    from streams.offline.whatif.study import WhatIf

    if not (track := load_network(settings)):
        raise UserError("Trips need a network to ride on. Give --network, or set network.files.")
    out.mkdir(parents=True, exist_ok=True)
    table = read_table(od, [OD], settings)
    with progress("Loading", None):
        study = WhatIf(table, date.date(), track, settings)
        advice = study.advice() if advise else None
        write_results(study, advice, out)
    figures = [f"{name}: {figure:,}" for name, figure in figures_of(study.outcome).items()]
    verdict = after_the_last_train(study, study.outcome) + ([verdict_on(study, advice)] if advice else [])
    typer.echo("\n".join([study.about, *study.caveats, *figures, *verdict, f"See {out / 'report.html'}"]))
