"""Commands that take in files and show topics."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli import file_options
from streams.cli.common import (
    Broker,
    ByCity,
    Config,
    IncludeBots,
    Lang,
    RedisUrl,
    StationTable,
    progress,
    query_settings_from,
    settings_from,
    store_without_broker,
    topics_of,
)
from streams.core.errors import UserError

if TYPE_CHECKING:
    from streams.adapters.senders import FileSender
    from streams.core.config import Settings


@file_options.takes(*file_options.ALL)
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
    lang: Lang = "en",
    config: Config = None,
) -> None:
    """Count, forecast and alert on files, with no server.

    Taps and ticket queries may be replayed together. The files are held in memory. The results have local times:

    \b
    - `counts.csv`: time, station, entries, exits, for each minute with taps.
    - `od.csv`: time, origin, destination, trips, by minute of entry.
    - `forecasts.csv`: time, station, measure, steps, p10, p50, p90, status.
      They are made every 30 minutes, for the 5 minutes from `time`.
    - `queries.csv`: the features of each OD, travel date and lead.
    - `alerts.csv`: id, kind, subject, start, end, severity, observed, expected.
      With queries, also travel_date and days_left. An open alert has no end.
    - `rejects.csv`: file, row, reason, field.
    - `summary.json`: read, counted, duplicate, ignored, rejected, reasons.
    - `report.html`: all of it on one page.

    Every CSV file that railpulse writes is UTF-8 with a byte-order mark, so that Excel shows Chinese names.
    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    settings = query_settings_from(config, station_table, by_city, include_bots)

    from streams.ingest.outcomes import describe
    from streams.offline.replay import results

    accounts = results.replay(files, history or [], out, settings, progress, refit)
    typer.echo(f"{describe(accounts)}\nSee {out / 'report.html'}")


@file_options.takes(*file_options.LOGS)
def send(
    file: Annotated[Path, typer.Argument(help="Taps or ticket queries, in any order.")],
    per_record: Annotated[int, typer.Option(min=1, help="Events in each record.")] = 200,
    again: Annotated[
        bool, typer.Option("--again", help="Send all of it, though it was sent before. It may count twice.")
    ] = False,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Feed a file to the service, in time order. Sending it again adds only what did not arrive.

    Each file is remembered for 30 days, by a keyed hash of its bytes, so an edited file is a new file. To go on after
    an interruption, give the same settings and `--per-record`. With a broker, the memory is in the sender's
    `state_dir`, and going on needs READ on the topic. Without a broker, it is in Redis.

    If a broker refuses idempotent producers, a broken connection stops the command, and no record is written twice.
    """
    settings = settings_from(config, broker, redis)

    from streams.adapters.redis.identity import pseudonyms_of
    from streams.adapters.senders import Receipt
    from streams.catalog.streams import STREAMS, all_layouts
    from streams.ingest.files import read_file
    from streams.ingest.outcomes import summarise
    from streams.offline.replay.sending import FileFeed, file_id

    with _senders(settings) as sender_of:
        with progress("Reading", None):
            opened = read_file(file, all_layouts(settings), settings.files.encoding)
            stream = STREAMS[opened.schema.name]
            feed = FileFeed(opened, stream.decoder(settings), time.time())
        topic = stream.source(settings).topic
        sender = sender_of(topic, file_id(file, pseudonyms_of(settings)))
        earlier = None if again else sender.receipt
        if earlier and earlier.is_whole:
            typer.echo(f"{file} was sent already to {topic}, so nothing is sent. To repeat it, add --again.")
            return
        if earlier and (earlier.per_record, earlier.order) != (per_record, feed.order):
            raise UserError(
                f"Part of {file} was sent before, in another way. To go on, give the same settings as then and "
                f"--per-record {earlier.per_record}; to send all of it, add --again."
            )
        # The rows that it has sent already have moved the floor.
        late = 0 if earlier else feed.older_than(_floor_s(settings, stream.name))
        if late > feed.size / 2:
            raise UserError(
                f"{late:,} rows of {file} are more than {settings.time.lateness_hours} hours behind what the service "
                "has counted, and would be rejected. Use `replay` or `history import` for them, or another prefix."
            )
        if earlier:
            typer.echo(f"Part of {file} was sent before. Going on from there.")
        with progress("Sending", feed.size) as advance:
            records = partial(feed.records, per_record)
            sender.send(
                earlier or Receipt(per_record, feed.order), partial(records, lambda _: None), records(advance)
            )
    rejected = summarise(feed.accounts)["rejected"] + late
    warning = f"; {rejected:,} will be rejected (see `railpulse rejects list`)" if rejected else ""
    typer.echo(f"Sent {feed.size:,} rows to {topic}{warning}")


@contextmanager
def _senders(settings: "Settings") -> Iterator[Callable[[str, str], "FileSender"]]:
    """Yields a function that gives the sender for a topic and a file's id."""
    from streams.adapters.redis.inbox import Inbox
    from streams.adapters.senders import InboxSender, KafkaSender

    if settings.kafka.brokers:
        yield partial(KafkaSender, settings)
        return
    with store_without_broker(settings) as store:
        yield lambda topic, file_id: InboxSender(
            store, Inbox.of_the_service(store, settings, topic), file_id, partial(typer.echo, err=True)
        )


def _floor_s(settings: "Settings", stream_name: str) -> int:
    """A sender need not be able to reach Redis; it then cannot tell what is too late."""
    from streams.adapters.redis.connect import connect

    with suppress(UserError), connect(settings, "join") as store:
        return int(store.get(f"{stream_name}:floor") or 0)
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

    from streams.domain.outputs.records.topics import TOPIC_NAMES

    name = topic.removeprefix(f"{settings.prefix}.")
    if name not in TOPIC_NAMES:  # input topics hold personal data, and internal ones are binary
        raise UserError(f"{topic} is not an output topic. Choose from {', '.join(TOPIC_NAMES)}.")
    with topics_of(settings) as topics:
        records = topics.read(settings.topic(name), from_start=from_start or not follow, follow=follow)
        for record in islice(records, limit):
            typer.echo(record)
