"""Options and steps that the commands share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streams.cli.file_options import given_settings
from streams.core.errors import UserError
from streams.core.language import Language, speaking

if TYPE_CHECKING:
    from streams.adapters.kafka.topics import KafkaTopics
    from streams.adapters.redis.store import RedisStore
    from streams.adapters.redis.topics import RedisTopics
    from streams.core.config import Settings

Config = Annotated[
    Path | None, typer.Option("--config", "-c", help="Settings file; railpulse.toml if there is one.")
]
Broker = Annotated[str | None, typer.Option("--broker", help="Kafka, as host:port.")]
RedisUrl = Annotated[str | None, typer.Option("--redis", help="Redis, as redis://host:port/db.")]
Port = Annotated[int | None, typer.Option(help="Port of the board; the first free one from 6066 by default.")]
StationTable = Annotated[Path | None, typer.Option(help="12306's station_name.js, to resolve telecodes.")]
ByCity = Annotated[bool | None, typer.Option("--by-city", help="Roll stations up to city pairs.")]
IncludeBots = Annotated[
    bool | None, typer.Option("--include-bots", help="Count bots in the four features too.")
]
Out = Annotated[Path, typer.Option(help="The table to write: .csv, .xlsx, .parquet or .jsonl.")]
ReportPath = Annotated[Path | None, typer.Option("--report", help="Where to write an HTML report.")]


def _speak(context: typer.Context, language: Language) -> Language:
    context.with_resource(speaking(language))
    return language


# The option sets the language in use until the command ends, so a command need only declare it.
Lang = Annotated[Language, typer.Option(callback=_speak, help="The report's language: `en` or `zh`.")]


def settings_from(
    config: Path | None, broker: str | None = None, redis: str | None = None, **more: Any
) -> "Settings":
    from streams.core.config import load_settings

    settings = load_settings(
        config, given_settings(), {"kafka": {"brokers": broker}, "redis": {"url": redis}, **more}
    )
    if any(target.kinds for target in settings.delivery.targets.values()):
        from streams.catalog.streams import check_alert_kinds

        check_alert_kinds(settings)
    return settings


def query_settings_from(
    config: Path | None,
    station_table: Path | None,
    by_city: bool | None,
    include_bots: bool | None,
    country: str | None = None,
    **more: Any,
) -> "Settings":
    given = {"station_table": station_table, "by_city": by_city, "include_bots": include_bots}
    return settings_from(config, time={"country": country}, queries=given | more)


@contextmanager
def topics_of(settings: "Settings") -> Iterator["KafkaTopics | RedisTopics"]:
    if settings.kafka.brokers:
        from streams.adapters.kafka.topics import KafkaTopics

        yield KafkaTopics(settings)
    else:
        from streams.adapters.redis.topics import RedisTopics

        with store_without_broker(settings) as store:
            yield RedisTopics(store)


@contextmanager
def input_of(settings: "Settings", topic: str) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """Yields a function that sends records to an input topic."""
    if settings.kafka.brokers:
        from streams.adapters.kafka.topics import KafkaTopics

        yield partial(KafkaTopics(settings).send, topic)
    else:
        from streams.adapters.redis.inbox import Inbox

        with store_without_broker(settings) as store:
            yield partial(
                Inbox.of_the_service(store, settings, topic).send, say=partial(typer.echo, err=True)
            )


@contextmanager
def store_without_broker(settings: "Settings") -> Iterator["RedisStore"]:
    """Refuses a service that reads Kafka."""
    from streams.adapters.redis.connect import connect

    with connect(settings, "join") as store:
        if brokers := store.get_field("meta", "brokers"):
            raise UserError(f"This service reads Kafka. Give --broker {brokers.decode()}.")
        yield store


@contextmanager
def progress(phase: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal's standard error, and nothing elsewhere."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console, done = Console(stderr=True), TextColumn("{task.completed:,.0f}")
    with Progress(
        *Progress.get_default_columns(),
        done,
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bars:
        task = bars.add_task(phase, total=total)
        yield lambda amount: bars.advance(task, amount)
