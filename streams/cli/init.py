"""The command that writes a first settings file from a sample."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.common import Broker, Config, settings_from
from streams.core.errors import UserError

app = typer.Typer()

Kind = StrEnum("Kind", ["taps", "trips", "queries"])
DateOrder = StrEnum("DateOrder", ["dmy", "mdy"])


@app.command()
def init(
    sample: Annotated[str, typer.Argument(help="A file of taps, trips or ticket queries; or their topic.")],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS", help="Such as card=ticket_no or time=day+clock. May be repeated."
        ),
    ] = None,
    entry: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A direction that means in. May be repeated.")
    ] = None,
    exit_: Annotated[
        list[str] | None, typer.Option("--exit", metavar="VALUE", help="One that means out. Likewise.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="What one row is.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2027.")] = None,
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
    if malformed := [one for one in column or () if "=" not in one]:
        raise UserError(
            f"--column {malformed[0]} lacks its other half. Write it like --column card=ticket_no."
        )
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
        read = sample_of_file(Path(sample))
    elif settings.kafka.brokers and "/" not in topic:
        from streams.adapters.kafka.topics import KafkaTopics
        from streams.adapters.schema_registry.connect import json_reader

        as_json = json_reader(settings)
        read = sample_of_topic(
            topic, KafkaTopics(settings).read(topic, from_start=True, follow=False), as_json
        )
    else:
        raise UserError(f"There is no file {sample}. Check the path; for a topic, give --broker too.")
    columns = {ours.strip(): theirs for ours, _, theirs in (one.partition("=") for one in column or ())}
    answers = Answers(columns, entry or (), exit_ or (), date_order, kind, _prompt if at_terminal else None)
    text, summary = propose(read, answers, settings, topic)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    option = "" if out == Path("railpulse.toml") else f" --config {out}"
    next_step = f"run{option}" if topic else f"replay {sample} --out results{option}"
    typer.echo("\n".join([*summary, f"Wrote {out}. Look it over, then try `railpulse {next_step}`."]))


def _prompt(question: str, choices: Sequence[str]) -> str:
    """Several choices may be given, with + between them."""
    while True:
        answer = str(typer.prompt(f"{question} ({', '.join(choices)})")).strip()
        if answer in choices or set(map(str.strip, answer.split("+"))) <= set(choices):
            return answer
        typer.echo("Type one of those; or two, with + between them.")
