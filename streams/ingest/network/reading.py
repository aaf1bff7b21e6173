"""The network, from whichever files describe it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from models.network.network import Network
from streams.core.config import Settings
from streams.core.config.base import Mapping
from streams.core.errors import UserError
from streams.core.local_time import calendar_of
from streams.ingest.files import read_csv_text, read_file, read_text
from streams.ingest.layouts import Layout, Schema
from streams.ingest.network import tables
from streams.ingest.network.draft import NetworkDraft
from streams.ingest.network.gtfs import add_gtfs
from streams.ingest.network.gtfs_calendar import gtfs_timetable
from streams.ingest.network.gtfs_files import GtfsFeed, is_gtfs
from streams.ingest.network.headways import timetable_from_headways
from streams.ingest.network.rows import TextTable
from streams.ingest.stations import StationNames, similar_names

# Shenzhen's list of stations has no header: line number, line, order, station, code.
_HEADERLESS = re.compile(rb"(\d+,[^,\n]+,\d+,[^,\n]+,\d+\s*(\n|\Z))+\s*")
_last_read: dict[str, Network] = {}


def load_network(settings: Settings, path: Path | None = None) -> Network | None:
    """From `path`, or else `network.files`; None if there is neither. Unchanged files are read once."""
    paths = [
        file for one in ([path] if path else settings.network.files) for file in _files(one.expanduser())
    ]
    if not paths:
        return None
    files = [file for one in paths for file in (one, *one.glob("*.txt"))]
    stamps = [(file.absolute(), file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    key = repr((stamps, settings.network, settings.stations, settings.time, settings.files))
    if key not in _last_read:
        _last_read.clear()
        _last_read[key] = _read(paths, settings)
    return _last_read[key]


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise UserError(f"There is no network at {path}. Name a table, a folder of tables or a GTFS feed.")
    if not path.is_dir():
        yield path
    elif is_gtfs(path):
        yield path
        yield from sorted(file for file in path.glob("*.csv") if _kind(file) in tables.BY_FILE_NAME)
    elif named := sorted(file for file in path.iterdir() if _kind(file) in tables.BY_FILE_NAME):
        yield from named
    else:
        raise UserError(f"{path} holds no links, stops or GTFS feed. Name the file, or call it links.csv.")


def _kind(path: Path) -> str:
    return path.name.partition(".")[0].casefold()


def _read(paths: list[Path], settings: Settings) -> Network:
    draft, by_settings = NetworkDraft(), StationNames(settings.stations).canonical
    feeds = [GtfsFeed(path, settings.files.encoding) for path in paths if is_gtfs(path)]
    if len(feeds) > 1:
        raise UserError(f"{feeds[0]} and {feeds[1]} are both GTFS feeds. Merge them, or name one.")
    read = [
        _table(path, settings.network.mapping, settings.files.encoding) for path in paths if not is_gtfs(path)
    ]

    def all_of(*schemas: Schema) -> list[TextTable]:
        return [rows for rows in read if rows.schema in schemas]

    def canonical(name: str) -> str:
        return draft.aliases.get(by_settings(name), by_settings(name))

    for rows in all_of(tables.STOPS, tables.STATIONS):
        tables.add_aliases(draft, rows, canonical)
    runs = {feed: add_gtfs(draft, feed, settings, canonical) for feed in feeds}
    for rows in all_of(tables.LINKS):
        tables.add_links(draft, rows, canonical)
    for rows in [] if draft.sections else all_of(tables.STOPS):
        tables.add_stops(draft, rows, canonical)
    if not draft.sections:
        raise UserError(
            f"{', '.join(map(str, paths))} gives no track. Add a table with the columns from and to, "
            "or one with line and station in running order."
        )
    for rows in all_of(tables.STOPS, tables.STATIONS):
        tables.add_station_facts(draft, rows, canonical)
    for rows in all_of(tables.LINES):
        tables.add_line_facts(draft, rows)

    network, day_starts = draft.network(settings.network), settings.time.day_start_minutes
    if not feeds and (similar := similar_names(network.lines) or similar_names(network.stations)):
        raise UserError(
            f"The network has both {similar[0]} and {similar[1]}. Spell them alike, or rename one."
        )
    for feed, its_runs in runs.items():
        dated = gtfs_timetable(network, feed, its_runs, calendar_of(settings.time), day_starts, date.today())
        network = replace(network, timetable=dated)
    timetable = timetable_from_headways(
        network, all_of(tables.TIMETABLE), all_of(tables.LINES), canonical, day_starts
    )
    return replace(network, timetable=timetable)


def _table(path: Path, mapping: Mapping | None, encoding: str | None) -> TextTable:
    schemas = tables.BY_FILE_NAME.get(_kind(path), tables.ANY)
    mappings = [Mapping()]
    if mapping:  # it serves all the tables, and each has only some of its columns
        fields = tuple(dict.fromkeys(name for one in tables.ANY for name in one.required + one.optional))
        Schema("network", fields).layouts(mapping)
        mappings = [mapping, mapping.model_copy(update={"keep": {}, "drop": {}}), *mappings]
    layouts = [Layout(schema, one) for schema in schemas for one in mappings]
    try:
        file = read_file(path, layouts, encoding)
    except UserError:
        if path.suffix.lower() != ".csv" or not _HEADERLESS.fullmatch(text := read_text(path, encoding)):
            raise
        file = read_csv_text(path, b"number,line,order,station,code\n" + text, tables.STOPS.layouts())
    if not len(rows := TextTable.of(file)):
        raise UserError(f"{path} has no rows to read.")
    return rows
