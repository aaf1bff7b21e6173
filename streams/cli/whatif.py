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
    """Load a day's trips on the trains, under the settings' events, closures, extra trains and entry limits."""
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
