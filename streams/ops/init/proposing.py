"""Propose settings for a sample, and try them on it before they are written.

The sample is at most 200,000 rows: spread over a file, or the oldest of a topic.

- Columns are found by their English or Chinese names, and times and directions by their contents too.
- Entries and exits are found by their words. For two bare codes, the order of each card's taps decides, if 90 % of at
  least 20 rides agree. Rows with other values are ignored.
- A day over 12 shows whether the day or the month comes first.
- Names that differ only in case, accents, spacing, punctuation or a final "Station" become aliases. So does a garbled
  name whose devices are another station's.
- A tap with no station is placed by the shortest start of a device id that tells the station in 99 % of rows.
"""

import time
import tomllib

import numpy as np
import pyarrow as pa

from streams.catalog.streams import STREAMS
from streams.core.config import Settings
from streams.core.config.base import Mapping, as_tuple
from streams.core.errors import UserError
from streams.domain.event_files import commonest_cause
from streams.engine.grouping import joined
from streams.ingest.count_tables import FEATURES, IN_ANY_SHAPE, read_count_table, understand
from streams.ingest.headers import matching_layout
from streams.ingest.layouts import Layout, MappedRows
from streams.ingest.outcomes import Reason, describe, tally
from streams.ingest.tables.cells import Table, listed
from streams.ingest.tables.contents import NotCounts
from streams.ingest.tables.understanding import ROLES
from streams.ingest.vocabulary import named_like
from streams.ops.init.columns import mapping_of
from streams.ops.init.directions import with_directions
from streams.ops.init.questions import Answers, comma_list
from streams.ops.init.sample import Sample
from streams.ops.init.stations import SampleStations, find_stations, with_lines_spelled_alike
from streams.ops.init.writing import Proposal, settings_text, table_settings_text
from streams.railway.stream import QUERIES

_KNOWN = (FEATURES, *(stream.decoder_type.schema for stream in STREAMS.values()))


def propose(
    sample: Sample, answers: Answers, settings: Settings, topic: str | None
) -> tuple[str, list[str], str]:
    """The text of the settings file, what to tell the user of it, and the command to try next."""
    zone = f"Times:      in {settings.time.zone}, unless they say (--zone)"
    if not topic and sample.table and _holds_counts(sample.table, answers, settings):
        table = read_count_table(sample.table.path, [*IN_ANY_SHAPE, FEATURES], settings)
        found = f"Table:      {table.schema.name}, with {len(table.minutes):,} rows for {listed(table.names)}"
        return (
            table_settings_text(sample.name, settings),
            [found, *table.notes, zone],
            f"history import {sample.name}",
        )
    form, mapping = QUERIES.decoder_type.schema, settings.queries.mapping or Mapping()
    how, stations = "", SampleStations()
    if sample.table:
        form, mapping = mapping_of(sample.table, answers)
        schema, size = STREAMS[form.name].decoder_type.schema, len(sample.table.rows)
        columns = {
            one.heading: pa.array(one.texts, pa.string()).take(one.index) for one in sample.table.columns
        }
        if "direction" in form.required:
            mapping, how = with_directions(MappedRows(Layout(schema, mapping), size, columns), answers)
        rows = MappedRows(Layout(schema, mapping), size, columns)
        stations, mapping = find_stations(rows), with_lines_spelled_alike(rows)
    proposal = Proposal(sample.name, form.name, topic, mapping, how, stations)
    text = settings_text(proposal, settings)
    accounts = _decode_sample(sample, form.name, Settings(**tomllib.loads(text)))
    summary = [*_summary(proposal), zone, f"The sample: {describe(accounts).replace(' 0 duplicate,', '')}"]
    return text, summary, "run" if topic else f"replay {sample.name} --out results"


def _holds_counts(table: Table, answers: Answers, settings: Settings) -> bool:
    """Or else events."""
    headings = [one.heading for one in table.columns]
    if answers.kind or answers.entries or answers.exits or answers.columns.keys() - ROLES:
        return False
    if known := matching_layout(headings, [one for schema in _KNOWN for one in schema.layouts()]):
        return known.schema is FEATURES
    try:
        understand(table, settings)
    except NotCounts:
        return False
    except UserError:  # reading all of the file will tell, unless it has the headings of events
        return not any(named_like(ours, headings) for ours in ("card", "user", "ip", "exit_time"))
    return True


def _decode_sample(sample: Sample, stream: str, settings: Settings) -> dict[str, int]:
    decoder = STREAMS[stream].decoder(settings)
    blocks = [decoder.decode(parsed, time.time()).rows for parsed in sample.parse(decoder.layouts)]
    rows = joined([np.empty(0, decoder.dtype), *blocks])
    if not (rows["reason"] == Reason.COUNTED).any():
        cause = commonest_cause([rows]) or "all are ignored"
        raise UserError(
            f"No row of {sample.name} could be counted: {cause}. Give --column OURS=THEIRS, or mend it."
        )
    return tally(rows)


def _summary(proposal: Proposal) -> list[str]:
    mapping, found = proposal.mapping, proposal.stations
    columns = [
        f"{ours} = {' + '.join(as_tuple(theirs)) or 'none'}" for ours, theirs in mapping.columns.items()
    ]
    said = {"Columns": ", ".join(columns) or "those of an access log"}
    if directions := mapping.values.get("direction"):
        meanings = comma_list([f"{code} = {ours}" for code, ours in directions.items()])
        said["Directions"] = f"{meanings} ({proposal.directions_found})"
    for others in mapping.drop.values():
        said["Ignored"] = comma_list(others)
    if found.names:
        said["Stations"] = f"{len(found.names):,}, and {len(found.aliases):,} other spellings"
    if lines := mapping.values.get("line"):
        said["Lines"] = comma_list([f"{other} = {name}" for other, name in lines.items()])
    if found.garbled:
        said["Garbled"] = f"{comma_list(found.garbled)}; give the real names under [stations.aliases]"
    if found.blank_rows and mapping.columns.keys() & {"device", "entry_device", "exit_device"}:
        said["Devices"] = f"place {found.placed_rows:,} of the {found.blank_rows:,} taps with no station"
    return [f"{topic + ':':<12}{text}" for topic, text in said.items()]
