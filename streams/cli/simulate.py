"""The simulator's command."""

import re
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from streams.cli import file_options
from streams.cli.common import Broker, Config, RedisUrl, input_of, progress, settings_from
from streams.cli.studies import by_service_day, read_table
from streams.core.errors import UserError


@file_options.takes(*file_options.OD)
def simulate(
    out: Annotated[Path | None, typer.Option(help="Write a file, rather than feed the service.")] = None,
    network: Annotated[
        Path | None,
        typer.Option(help="Write the city's network to this folder; taps too only if --out is given."),
    ] = None,
    first: Annotated[
        datetime | None, typer.Option("--date", formats=["%Y-%m-%d"], help="First day; recent by default.")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, help="One for a file, and endless for a feed, by default.")
    ] = None,
    stations: Annotated[int, typer.Option(min=2, max=2000)] = 40,
    trips: Annotated[int, typer.Option(min=100, max=20_000_000, help="On a workday.")] = 300_000,
    queries: Annotated[
        int | None,
        typer.Option(
            min=1000, max=20_000_000, help="Make ticket queries instead: this many by people a day."
        ),
    ] = None,
    od: Annotated[
        Path | None, typer.Option(help="Spread this od table into taps, in place of the city.")
    ] = None,
    surge: Annotated[
        list[str] | None,
        typer.Option(help="STATION@HH:MM[+PEOPLE] on the last day, such as Stadium@21:30+4000."),
    ] = None,
    clean: Annotated[bool, typer.Option("--clean", help="No duplicates, disorder or missing exits.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    speed: Annotated[float, typer.Option(min=0.01, help="Simulated seconds per second, for a feed.")] = 60,
    config: Config = None,
    broker: Broker = None,
    redis: RedisUrl = None,
) -> None:
    """Make simulated taps, or ticket queries for the Beijing-Shanghai line.

    The invented city has lines, transfers, commuter peaks, weekends and holidays. Unless `--clean` is given, 1 % of
    taps are sent twice, 1 % of exits never come, all taps are a few seconds out of order, and 1 % of gates hold their
    taps for one to three hours.
    """
    settings = settings_from(config, broker, redis)

    import pyarrow as pa

    from models.network.network import MAX_STATIONS
    from streams.domain.outputs.tables import check_writable, write_table
    from streams.ingest.count_tables import OD
    from streams.offline.simulator.city import City
    from streams.offline.simulator.feed import CLEAN, REAL
    from streams.offline.simulator.network_tables import write_network
    from streams.offline.simulator.pacing import paced
    from streams.offline.simulator.railway import RailwaySimulator
    from streams.offline.simulator.railway_feed import query_feed
    from streams.offline.simulator.scenario import MetroScenario, Surge

    if queries and (od or surge or clean):
        raise UserError("--od, --surge and --clean are for taps. Leave them out, or leave out --queries.")
    if out:
        check_writable(out)
    if network:
        if queries or od or stations > MAX_STATIONS:
            raise UserError(
                f"--network describes an invented city of up to {MAX_STATIONS:,} stations. "
                "Leave out --queries and --od, and keep --stations within that."
            )
        write_network(City(stations, seed), trips, network)
        typer.echo(f"Wrote the simulated city's links, stations, lines and timetable to {network}")
        if not out:
            return
    table = od and by_service_day(read_table(od, [OD], settings), settings)
    days = days or (1 if out or table else None)
    earliest = min(table.rows_by_day) if table else date.today() - timedelta((days or 0) + 1)
    start = first.date() if first else earliest
    last = start + timedelta((days or 1) - 1)
    surges = [Surge(station, last, at, people) for station, at, people in map(_read_surge, surge or [])]
    scenario = MetroScenario(
        settings, table or City(stations, seed), trips, seed, CLEAN if clean else REAL, surges
    )
    feed_of = partial(query_feed, RailwaySimulator(seed, queries)) if queries else scenario.feed
    source, kind = (settings.queries, "queries") if queries else (settings.taps, "taps")
    feeds = (feed_of(start + timedelta(n)) for n in (range(days) if days else count()))

    if out:
        with progress("Simulating", days) as advance:
            by_day = []
            for feed in feeds:
                by_day.append(feed.events)
                advance(1)
            write_table(out, events := pa.concat_tables(by_day))
        typer.echo(f"Wrote {len(events):,} simulated {kind}, {start} to {last}, to {out}")
    else:
        with input_of(settings, source.topic) as send:
            typer.echo(f"Feeding simulated {kind} from {start} to {source.topic} at {speed:g}× speed")
            send(paced(feeds, speed))


def _read_surge(text: str) -> tuple[str, time, int]:
    found = re.fullmatch(r"(.+)@([01]?\d|2[0-3]):([0-5]\d)(?:\+([1-9]\d{0,6}))?", text)
    if not found:
        raise UserError(f"Cannot read --surge {text}. Write it like Stadium@21:30 or Stadium@21:30+4000.")
    return found[1], time(int(found[2]), int(found[3])), int(found[4] or 4000)
