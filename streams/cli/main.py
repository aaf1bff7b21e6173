"""The command line."""

import os
import sys

import typer

from streams.cli import (
    alerts,
    demand,
    doctor,
    feeds,
    forecasting,
    history,
    init,
    models,
    modes,
    od,
    periods,
    rejects,
    report,
    seats,
    service,
    simulate,
    studies,
    whatif,
)
from streams.cli.libraries import configure_libraries
from streams.core.errors import UserError
from streams.service.garbage import collect_rarely

app = typer.Typer(
    help="Exact live passenger counts, forecasts and alerts for metro and railway control rooms.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # those print local variables, which may hold cards or secrets
)
for command in (
    service.demo,
    service.run,
    service.warm_up,
    feeds.replay,
    feeds.send,
    feeds.tail,
    report.report,
    simulate.simulate,
    forecasting.forecast,
    demand.hot,
    demand.clusters,
    seats.seats,
):
    app.command()(command)
for commands in (periods.app, whatif.app, init.app, doctor.app):
    app.add_typer(commands)
for commands in (od.app, alerts.app, demand.backtests):
    studies.backtest.add_typer(commands)
app.add_typer(studies.backtest, name="backtest")
app.add_typer(modes.app, name="modes")
app.add_typer(history.app, name="history")
app.add_typer(rejects.app, name="rejects")
app.add_typer(models.app, name="models")


def main() -> None:
    collect_rarely()
    configure_libraries()
    try:
        app()
    except UserError as error:
        sys.exit(f"railpulse: {error}")
    except OSError as error:
        sys.exit(
            f"railpulse: {error.filename}: {os.strerror(error.errno)}. Check the path."
            if error.filename and error.errno
            else f"railpulse: {error}"
        )
