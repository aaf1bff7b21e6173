"""Commands that take in files and show topics."""

import secrets
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.common import (
    Broker,
    ByCity,
    Config,
    IncludeBots,
    RedisUrl,
    StationTable,
    progress,
    query_settings_from,
    settings_from,
    topics_of,
)
from streams.errors import UserError

if TYPE_CHECKING:
    from streams.config import Settings


def replay(
    files: Annotated[list[Path], typer.Argument(help="Taps or ticket queries, in any order.")],
    out: Annotated[Path, typer.Option(help="Folder for the results.")],
    history: Annotated[list[Path] | None, typer.Option(help="Earlier days, as for `history import`.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Train the flow model each night too. Slow.")
    ] = False,
    station_table: StationTable = None,
    by_city: ByCity = None,
    include_bots: IncludeBots = None,
    config: Config = None,
) -> None:
    """Count, forecast and alert on files, with no server."""
    settings = query_settings_from(config, station_table, by_city, include_bots)

    from streams.reading.verdicts import describe
    from streams.replay import results

    accounts = results.replay(files, history or [], out, settings, progress, refit)
    typer.echo(f"{describe(accounts)}\nSee {out / 'report.html'}")


def send(
    file: Annotated[Path, typer.Argument(help="Taps or ticket queries, in any order.")],
    per_record: Annotated[int, typer.Option(min=1, help="Events in each record.")] = 200,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Feed a file to the service, in time order."""
    settings = settings_from(config, broker, redis)

    from streams.agents.pipelines import PIPELINES
    from streams.reading.files import read_file
    from streams.reading.pseudonyms import Pseudonyms
    from streams.reading.tallies import layouts_of
    from streams.reading.verdicts import summarise
    from streams.replay.sending import FileFeed

    with topics_of(settings) as topics:
        with progress("Reading", None):
            opened = read_file(
                file, layouts_of([one.decoder_type.schema for one in PIPELINES.values()], settings)
            )
            pipeline = PIPELINES[opened.schema.name]
            feed = FileFeed(opened, pipeline.decoder(settings, Pseudonyms(secrets.token_hex())), time.time())
        topic, late = pipeline.source(settings).topic, feed.older_than(_floor_s(settings, pipeline.name))
        if late > feed.size / 2:
            raise UserError(
                f"{late:,} rows of {file} are more than {settings.time.lateness_hours} hours behind what the service "
                "has counted, and would be rejected. Use `replay` or `history import` for them, or another prefix."
            )
        with progress("Sending", feed.size) as advance:
            topics.send(topic, feed.records(per_record, advance))
    rejected = summarise(feed.accounts)["rejected"] + late
    warning = f"; {rejected:,} will be rejected (see `railpulse rejects list`)" if rejected else ""
    typer.echo(f"Sent {feed.size:,} rows to {topic}{warning}")


def _floor_s(settings: "Settings", stream: str) -> int:
    """A sender need not be able to reach Redis; it then cannot tell what is too late."""
    from streams.store.connect import connect

    with suppress(UserError), connect(settings, "join") as store:
        return int(store.get(f"{stream}:floor") or 0)
    return 0


def tail(
    topic: Annotated[
        str, typer.Argument(help="An output topic, with or without its prefix: alerts, counts...")
    ],
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the oldest record.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for more; or show what there is and stop.")] = True,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="Stop after this many.")] = None,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Print an output topic's records as JSON Lines."""
    settings = settings_from(config, broker, redis)

    from streams.outputs.records.topics import TOPIC_NAMES

    name = topic.removeprefix(f"{settings.prefix}.")
    if name not in TOPIC_NAMES:  # input topics hold personal data, and internal ones are binary
        raise UserError(f"{topic} is not an output topic. Choose from {', '.join(TOPIC_NAMES)}.")
    with topics_of(settings) as topics:
        records = topics.read(settings.topic(name), from_start=from_start or not follow, follow=follow)
        for record in islice(records, limit):
            typer.echo(record)
