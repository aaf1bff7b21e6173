"""The page of input formats, from the readers' schemas, limits and docstrings."""

from collections.abc import Iterator

from infra.reference_docs.markdown import about, code, table
from models.network import network
from streams.adapters.schema_registry import deserialiser
from streams.core.config.base import Mapping, as_tuple
from streams.ingest import count_tables, files
from streams.ingest.envelopes import ENVELOPES, MAX_ENVELOPES, MAX_LEVELS
from streams.ingest.json_fields import MAX_RECORD_BYTES
from streams.ingest.layouts import Schema
from streams.ingest.network import gtfs, headways, tables
from streams.ingest.reason_meanings import MEANINGS
from streams.ingest.stations import MAX_NAME_LENGTH
from streams.ingest.tables import checks, contents
from streams.ingest.tables.reading import MAX_COLUMNS
from streams.metro.taps import admission, decoder
from streams.metro.taps.trip_rows import TRIPS
from streams.ops.init import proposing
from streams.railway import access_log, station_table
from streams.railway.decoder import QueryDecoder

SCHEMAS = {
    "Taps": decoder.TapDecoder.schema,
    "Trips, one to a row": TRIPS,
    "Ticket queries": QueryDecoder.schema,
    "A table of counts": count_tables.COUNTS,
    "A table of trips (od)": count_tables.OD,
    "A table of daily totals": count_tables.DAILY,
    "Query features (`queries.csv`)": count_tables.FEATURES,
    "Seats and sales": count_tables.SEATS,
}
LAYOUTS = {"Shenzhen Tong": decoder.SHENZHEN_TONG, "Hangzhou": decoder.HANGZHOU, "TIDES": decoder.TIDES}
NETWORK_TABLES = {
    "links": (tables.LINKS, tables.add_links),
    "stops": (tables.STOPS, tables.add_stops),
    "stations": (tables.STATIONS, tables.add_station_facts),
    "lines": (tables.LINES, tables.add_line_facts),
    "timetable": (tables.TIMETABLE, headways),
}
LIMITS = {
    "Bytes in a record, or in a line of a file": MAX_RECORD_BYTES,
    "Levels of nesting in an event": MAX_LEVELS,
    "Envelopes, one inside another": MAX_ENVELOPES,
    "Characters in the name of a station or line": MAX_NAME_LENGTH,
    "Unlisted stations in taps that are admitted at once": admission.FREE_STATIONS,
    "Unlisted stations in taps, in all": admission.MAX_STATIONS,
    "Lines that are admitted at once": admission.FREE_LINES,
    "Lines in all (further taps count for their station, on no line)": admission.MAX_LINES,
    "Pairs of a station and a line": admission.MAX_PAIRS,
    "Unlisted stations in queries that are admitted at once": station_table.FREE_STATIONS,
    "Unlisted stations in queries, in all": station_table.MAX_STATIONS,
    "Columns of a table": MAX_COLUMNS,
    "Names in a table of counts or trips": count_tables.COUNTS.max_names,
    "Names in a table of queries or seats": count_tables.FEATURES.max_names,
    "Stations in the network's files": network.MAX_STATIONS,
    "Sections in the network's files": network.MAX_SECTIONS,
}


def page() -> Iterator[str]:
    yield from ("# Input formats", "## Columns")
    yield table(["Input", "Required", "Optional"], [(name, *_columns(one)) for name, one in SCHEMAS.items()])
    for way, taps in ((decoder.ENTRY, "An entry's"), (decoder.EXIT, "An exit's")):
        yield f"{taps} `direction` is one of {code(*(word for word, one in decoder.DIRECTIONS.items() if one == way))}."
    yield f"An envelope is an object that holds the events under one of {code(*ENVELOPES)}."
    yield from ("## Built-in layouts", "Taps with these columns need no mapping.")
    ours = decoder.TapDecoder.schema.required
    yield table(["Layout", *map(code, ours), "Directions"], [_layout(*one, ours) for one in LAYOUTS.items()])
    yield from ("## Files", about(files), "## Access logs", about(access_log))
    yield from ("## Tables of counts", about(contents), about(checks))
    yield from ("## Avro and Protobuf", about(deserialiser), "## What `init` finds", about(proposing))
    yield from ("## Network tables", about(tables))
    for name, (schema, reader) in NETWORK_TABLES.items():
        yield from (f"### `{name}`", table(["Required", "Optional"], [_columns(schema)]), about(reader))
    yield from ("## GTFS", about(gtfs), "## Reasons")
    rows = [(code(one.label), one.account.partition(":")[0], meaning) for one, meaning in MEANINGS.items()]
    yield table(["Reason", "Outcome", "Meaning"], rows)
    yield from ("## Limits", table(["What", "At most"], [(what, f"{n:,}") for what, n in LIMITS.items()]))


def _columns(schema: Schema) -> tuple[str, str]:
    return code(*schema.required), code(*schema.optional)


def _layout(name: str, mapping: Mapping, ours: tuple[str, ...]) -> list[str]:
    ways = ", ".join(f"`{theirs}` is {way}" for theirs, way in mapping.values["direction"].items())
    columns = [code(*as_tuple(mapping.columns.get(one, one))) for one in ours]
    return [name, *columns, f"{ways}." + " Other rows are ignored." * bool(mapping.keep)]
