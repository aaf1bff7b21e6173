"""Commands on the history that the models learn from."""

from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Config, RedisUrl, progress, settings_from
from streams.cli.models import model_store, refit_each
from streams.core.errors import UserError

app = typer.Typer(help="Manage the history that forecasts and alerts rest on.", no_args_is_help=True)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """Back up history, models, alerts and counts in one file. The service may be running."""
    settings = settings_from(config, redis=redis)

    from streams.adapters.redis.connect import connect
    from streams.ops.backup.backup import back_up

    with connect(settings, "either") as store, progress("Backing up", None):
        summary = back_up(store, file)
    typer.echo(summary)


@app.command("import")
@file_options.takes(*file_options.ALL)
def import_(
    files: Annotated[
        list[Path],
        typer.Argument(help="Taps; counts, od or daily tables; query logs or queries.csv. Or one backup."),
    ],
    mapping: Annotated[
        Path | None,
        typer.Option(help="For files laid out unlike the feed: the settings that `init` wrote for them."),
    ] = None,
    history_only: Annotated[
        bool,
        typer.Option(
            "--history-only",
            help="Of a backup, leave out the counting in progress, which needs its hash_key.",
        ),
    ] = False,
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """Give the service past days. It may be running, except when a backup is restored.

    Taps are de-duplicated and paired across all the files, which wait in TMPDIR, pseudonymised, at 35 bytes a tap.
    A day with under 200 taps, or with taps in under 60 minutes, is left out. A table's intervals are spread over
    their minutes at random, keeping their totals. An od table also supplies entries, where no counts table has.

    Importing a day again replaces what the two imports have in common. The live feed replaces an import only where
    it has counted more.

    A backup is checked whole first, and needs a prefix that holds no data. If the restore is cut short, no worker
    starts until it has been run again.
    """
    settings = settings_from(config, redis=redis)

    from streams.adapters.redis.connect import connect
    from streams.adapters.redis.identity import check_identity
    from streams.core.config import load_settings
    from streams.engine.state_store import StateStore
    from streams.offline.replay.importing import import_history
    from streams.offline.replay.tap_import import TapImport
    from streams.ops.backup.backup import restore
    from streams.ops.backup.file import is_backup

    if any(map(is_backup, files)):
        if len(files) > 1:
            raise UserError("A backup is restored by itself. Import the other files afterwards.")
        with connect(settings, "either") as store, progress("Restoring", None):
            summary = restore(store, settings, files[0], history_only=history_only)
        typer.echo(summary)
        return
    if mapping:
        settings = settings.with_mappings_of(load_settings(mapping, environment=False))
    with connect(settings, "either") as store, TemporaryDirectory() as folder:
        check_identity(store, settings)
        state = StateStore(store)
        taps, commit = TapImport(settings, state, Path(folder)), partial(store.save, state)
        tables = taps.read(files, progress)
        lines = import_history(tables, state, settings, progress, commit) if tables else []
        typer.echo("\n".join(lines + taps.store(progress, commit)))


@app.command()
def delete(
    first: Annotated[datetime, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day to delete.")],
    last: Annotated[datetime, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day to delete.")],
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """Remove days from every kind of history, and refit the models without them. The service may be running.

    Model versions that learned from those days are withdrawn. Published counts and alerts stay. A day that can still
    take late events joins the history again if one comes. Only a backup undoes a deletion.
    """
    settings = settings_from(config, redis=redis)
    if first > last:
        raise UserError("--from is after --to. Swap them.")

    from streams.catalog.streams import all_trainers
    from streams.ops.history_deletion import delete_days

    with model_store(settings) as store:
        deleted, trainers = delete_days(store, first.date(), last.date(), list(all_trainers().values()))
        if not deleted:
            raise UserError(f"The history has no day from {first:%F} to {last:%F}. Check the dates.")
        typer.echo(f"Days deleted: {', '.join(f'{kind}: {len(days):,}' for kind, days in deleted.items())}")
        refit_each(trainers, settings, store)
