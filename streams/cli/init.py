"""The command that writes a first settings file from a sample."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Broker, Config, settings_from
from streams.core.errors import UserError

app = typer.Typer()

Kind = StrEnum("Kind", ["taps", "trips", "queries"])


@app.command()
@file_options.takes(*file_options.ALL)
def init(
    sample: Annotated[
        str, typer.Argument(help="A file of taps, trips, ticket queries or counts; or a topic.")
    ],
    entry: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A direction that means in. May be repeated.")
    ] = None,
    exit_: Annotated[
        list[str] | None, typer.Option("--exit", metavar="VALUE", help="One that means out. Likewise.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="What one row is.")] = None,
    zone: Annotated[
        str | None, typer.Option(help="Of times that name none; Asia/Shanghai by default.")
    ] = None,
    country: Annotated[
        str | None, typer.Option(help="Whose holidays apply, as GB-SCT; CN by default.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The settings file to write.")] = Path("railpulse.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace it if it exists.")] = False,
    broker: Broker = None,
    registry: Annotated[
        str | None, typer.Option(metavar="URL", help="The Schema Registry, for a topic in Avro or Protobuf.")
    ] = None,
    config: Config = None,
) -> None:
    """Write a settings file for your own feed, from a sample of it."""
    at_terminal = sys.stdin.isatty()
    if out.exists() and Path(sample).exists() and out.samefile(sample):
        raise UserError(f"{out} is the sample. Give another --out.")
    if out.exists() and not force and not (at_terminal and typer.confirm(f"{out} exists. Replace it?")):
        raise UserError(f"{out} exists already. Give --force to replace it, or another --out.")
    topic = None if Path(sample).exists() else sample
    # A file needs nothing from the settings that are about to be replaced, which may be broken.
    earlier = config or (None if topic else Path(os.devnull))

    from streams.core.config.delivery import Delivery

    # Nor is any target needed, of which the environment may hold only the secret half.
    settings = settings_from(
        earlier,
        broker,
        schema_registry={"url": registry},
        time={"zone": zone, "country": country},
        delivery=Delivery(),
    )

    from streams.core.local_time import calendar_of
    from streams.ops.init.proposing import propose
    from streams.ops.init.questions import Answers
    from streams.ops.init.sample import sample_of_file, sample_of_topic

    calendar_of(settings.time)  # refuses an unknown country
    if topic is None:
        read = sample_of_file(Path(sample), settings)
    elif settings.kafka.brokers and "/" not in topic:
        from streams.adapters.kafka.topics import KafkaTopics
        from streams.adapters.schema_registry.connect import json_reader

        as_json = json_reader(settings)
        read = sample_of_topic(
            topic, KafkaTopics(settings).read(topic, from_start=True, follow=False), as_json, settings
        )
    else:
        raise UserError(f"There is no file {sample}. Check the path; for a topic, give --broker too.")
    columns = {ours: "+".join(theirs) for ours, theirs in settings.files.columns.items()}
    prompt = _prompt if at_terminal else None
    answers = Answers(columns, entry or (), exit_ or (), settings.files.date_order, kind, prompt)
    text, summary, next_step = propose(read, answers, settings, topic)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    option = "" if out == Path("railpulse.toml") else f" --config {out}"
    typer.echo("\n".join([*summary, f"Wrote {out}. Look it over, then try `railpulse {next_step}{option}`."]))


def _prompt(question: str, choices: Sequence[str]) -> str:
    """Several choices may be given, with + between them."""
    while True:
        answer = str(typer.prompt(f"{question} ({', '.join(choices)})")).strip()
        if answer in choices or set(map(str.strip, answer.split("+"))) <= set(choices):
            return answer
        typer.echo("Type one of those; or two, with + between them.")
