"""Commands on rejected events."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.common import Broker, Config, RedisUrl, progress, settings_from
from streams.errors import Interrupted, UserError

if TYPE_CHECKING:
    from streams.config import Settings
    from streams.spine.pipeline import Pipeline
    from streams.store.store import Store

app = typer.Typer(
    help="See why events were rejected, and count them once that is mended.", no_args_is_help=True
)

Stream = Annotated[str | None, typer.Argument(help="taps or queries; both by default.")]


@app.command("list")
def list_(
    stream: Stream = None,
    examples: Annotated[int, typer.Option(min=1, max=1000, help="Positions to show for each cause.")] = 3,
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """The events that stand rejected, by reason and field, and where some of them are."""
    from streams.rejects.summary import listing
    from streams.store.connect import connect

    settings = settings_from(config, redis=redis)
    with connect(settings, "either") as store:
        for pipeline in _pipelines(stream, settings, store):
            typer.echo("\n".join(listing(store, pipeline.name, examples)))


@app.command()
def retry(
    stream: Stream = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker to take them.")] = 60,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Read rejected events from Kafka again, with the settings as they are now. Safe to repeat or to stop."""
    from streams.store.connect import connect
    from streams.store.lease import lease

    settings = settings_from(config, broker, redis)
    with connect(settings, "either") as store:
        pipelines = _pipelines(stream, settings, store)
        if not (brokers := store.text_fields("meta").get("brokers")):
            raise UserError(
                "Without a broker, events are deleted once read, so none can be read again. Mend the settings, "
                "restart `railpulse run`, and `send` only the rejected rows; `replay` lists a file's in rejects.csv."
            )
        if not settings.kafka.brokers:
            raise UserError(f"This service reads Kafka. Give --broker {brokers}.")
        with lease(store, "retry:lease"):  # a second run waits its turn
            for pipeline in pipelines:
                typer.echo(_retried(pipeline, settings, store, wait))


def _retried(pipeline: "Pipeline", settings: "Settings", store: "Store", wait_s: float) -> str:
    from streams.rejects.handover import Handover
    from streams.rejects.ledger import Ledger
    from streams.rejects.retry import RetryRun
    from streams.rejects.summary import retried
    from streams.store.store import Fenced
    from streams.transport.kafka_rereader import KafkaRereader

    name = pipeline.name
    if not Ledger(store, name).keys(1) and Handover(store, name).is_empty(settings.shards):
        return f"{name}: nothing to retry"
    try:
        with (
            closing(KafkaRereader(settings, pipeline.source(settings).topic)) as source,
            progress(f"Retrying {name}", None),
        ):
            return "\n".join(retried(name, RetryRun(pipeline, settings, store, source, wait_s).run()))
    except Fenced:
        raise UserError("The rejects changed meanwhile. Nothing is lost or doubled; retry again.") from None
    except Interrupted as error:
        raise UserError(f"{error}. Nothing is lost or doubled; check the broker, and retry again.") from None


def _pipelines(stream: str | None, settings: "Settings", store: "Store") -> list["Pipeline"]:
    from streams.agents.pipelines import PIPELINES, enabled
    from streams.store.identity import check_identity

    if stream and stream not in PIPELINES:
        raise UserError(f"No input is called {stream}. Choose from {', '.join(PIPELINES)}.")
    if not store.field_names("meta"):
        raise UserError(
            f"No service with the prefix {settings.prefix} has used Redis at {store.address}. "
            "Give the workers' --config or --redis."
        )
    check_identity(store, settings)
    return [PIPELINES[stream]] if stream else enabled(settings)
