"""Commands on rejected events."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.common import Broker, Config, RedisUrl, progress, settings_from
from streams.core.errors import Interrupted, UserError

if TYPE_CHECKING:
    from streams.adapters.redis.store import RedisStore
    from streams.core.config import Settings
    from streams.domain.stream import Stream

app = typer.Typer(
    help="See why events were rejected, and count them once that is mended.", no_args_is_help=True
)

StreamName = Annotated[str | None, typer.Argument(help="taps or queries; both by default.")]


@app.command("list")
def list_(
    stream: StreamName = None,
    examples: Annotated[int, typer.Option(min=1, max=1000, help="Positions to show for each cause.")] = 3,
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """The events that stand rejected, by reason and field, and where some of them are."""
    from streams.adapters.redis.connect import connect
    from streams.ops.rejects.summary import listing

    settings = settings_from(config, redis=redis)
    with connect(settings, "either") as store:
        for one in _streams(stream, settings, store):
            typer.echo("\n".join(listing(store, one.name, examples)))


@app.command()
def retry(
    stream: StreamName = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker to take them.")] = 60,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Read rejected events from Kafka again, with the settings as they are now. Safe to repeat or to stop.

    A worker must be running. An event stays rejected if Kafka no longer has its record (expired), if it is now past
    `time.lateness_hours` (too late), or if its line was partly counted and now gives other events (left alone).
    """
    from streams.adapters.redis.connect import connect
    from streams.adapters.redis.lease import lease

    settings = settings_from(config, broker, redis)
    with connect(settings, "either") as store:
        streams = _streams(stream, settings, store)
        if not (brokers := store.text_fields("meta").get("brokers")):
            raise UserError(
                "Without a broker, events are deleted once read, so none can be read again. Mend the settings, "
                "restart `railpulse run`, and `send` only the rejected rows; `replay` lists a file's in rejects.csv."
            )
        if not settings.kafka.brokers:
            raise UserError(f"This service reads Kafka. Give --broker {brokers}.")
        with lease(store, "retry:lease"):  # a second run waits its turn
            for one in streams:
                typer.echo(_retried(one, settings, store, wait))


def _retried(stream: "Stream", settings: "Settings", store: "RedisStore", wait_s: float) -> str:
    from streams.adapters.kafka.rereader import KafkaRereader
    from streams.adapters.redis.reject_log import RejectLog
    from streams.adapters.redis.retry_queue import RetryQueue
    from streams.adapters.redis.store import Fenced
    from streams.ops.rejects.retry import RetryRun
    from streams.ops.rejects.summary import retried

    name = stream.name
    if not RejectLog(store, name).keys(1) and RetryQueue(store, name).is_empty(settings.shards):
        return f"{name}: nothing to retry"
    try:
        with (
            closing(KafkaRereader(settings, stream.source(settings).topic)) as source,
            progress(f"Retrying {name}", None),
        ):
            return "\n".join(retried(name, RetryRun(stream, settings, store, source, wait_s).run()))
    except Fenced:
        raise UserError("The rejects changed meanwhile. Nothing is lost or doubled; retry again.") from None
    except Interrupted as error:
        raise UserError(f"{error}. Nothing is lost or doubled; check the broker, and retry again.") from None


def _streams(stream_name: str | None, settings: "Settings", store: "RedisStore") -> list["Stream"]:
    from streams.adapters.redis.identity import check_identity
    from streams.catalog.streams import STREAMS, enabled

    if stream_name and stream_name not in STREAMS:
        raise UserError(f"No input is called {stream_name}. Choose from {', '.join(STREAMS)}.")
    if not store.field_names("meta"):
        raise UserError(
            f"No service with the prefix {settings.prefix} has used Redis at {store.address}. "
            "Give the workers' --config or --redis."
        )
    check_identity(store, settings)
    return [STREAMS[stream_name]] if stream_name else enabled(settings)
