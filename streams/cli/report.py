"""The command that writes a service day's report."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.common import Config, Lang, RedisUrl, settings_from
from streams.core.errors import UserError


def report(
    out: Annotated[Path, typer.Option(help="The file to write: .html or .xlsx.")],
    date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The service day. The last whole one by default."),
    ] = None,
    lang: Lang = "en",
    config: Config = None,
    redis: RedisUrl = None,
) -> None:
    """Write up one service day: its totals, peaks, incidents and gaps. The service may be running.

    Like days are the last four with the same role in the week, or else the last four of the same type. There is no
    comparison if over 1 % of the people came in minutes that are incomplete, and no percentage of fewer than 50
    people. An imported day had no forecast, so it is compared with the recent level of its weekday. A late upload
    came 5 minutes or more after its minute had closed. Its taps are in the counts, but a gap's people are not.
    """
    settings = settings_from(config, redis=redis)

    from streams.adapters.redis.connect import connect
    from streams.adapters.redis.identity import check_identity
    from streams.web.reports.files import MEDIA_TYPES, report_file
    from streams.web.views.data import RedisViewData

    if (suffix := out.suffix.lower().removeprefix(".")) not in MEDIA_TYPES:
        raise UserError(f"Cannot tell a format from the name {out}. End it with .html or .xlsx.")
    with connect(settings, "either") as store:
        check_identity(store, settings)
        day, content = report_file(RedisViewData.of(settings, store), date.date() if date else None, suffix)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content)
    typer.echo(f"Wrote the report of {day} to {out}")
