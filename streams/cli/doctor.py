"""The command that checks an installation."""

from collections import Counter
from typing import Annotated

import typer

from streams.cli.common import Broker, Config, RedisUrl, settings_from
from streams.core.errors import UserError

app = typer.Typer()

COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@app.command()
def doctor(
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
    test_alert: Annotated[
        bool, typer.Option("--test-alert", help="Send a test alert to every target.")
    ] = False,
    target: Annotated[
        list[str] | None, typer.Option(help="Send one to this target only. May be repeated.")
    ] = None,
) -> None:
    """Check the settings, Kafka, Redis, clocks, models and delivery, and say how to mend each. Exits 1 on a fault."""
    settings = settings_from(config, broker, redis)
    names = list(settings.delivery.targets)
    if (test_alert or target) and not names:
        raise UserError(
            "There is no target to test. Add a [delivery.targets.NAME], as in docs/site/delivery.md."
        )
    if unknown := set(target or []) - set(names):
        raise UserError(f"No target is called {min(unknown)}. Choose from {', '.join(names)}.")

    from streams.core.config.settings import DEFAULT_FILE
    from streams.ops.doctor.checks import run_checks

    path = config or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    levels: Counter[str] = Counter()
    previous = None
    for part, result in run_checks(settings, path, target or (names if test_alert else [])):
        if part != previous:
            typer.secho(previous := part, bold=True)
        typer.echo(f"  {typer.style(f'{result.level:8}', fg=COLOURS[result.level])} {result.found}")
        if result.fix:
            typer.echo(f"{'':11}{result.fix}")
        levels[result.level] += 1
    typer.echo(f"\nFaults: {levels['fault']}. Warnings: {levels['warning']}.")
    raise typer.Exit(1 if levels["fault"] else 0)
