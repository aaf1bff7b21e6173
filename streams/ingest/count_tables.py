"""Tables of counts, such as taps by station or trips by OD. A row that may be wrong refuses the whole table."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from streams.core.config import Settings
from streams.core.config.base import Mapping, as_tuple
from streams.core.errors import UserError
from streams.ingest.files import InputFile, read_file, read_file_if_it_fits
from streams.ingest.headers import matching_layout
from streams.ingest.known_stations import station_names
from streams.ingest.layouts import Layout, Schema
from streams.ingest.stations import StationNames
from streams.ingest.tables.cells import Column, Table, listed
from streams.ingest.tables.checks import Checks
from streams.ingest.tables.long_table import LongTable
from streams.ingest.tables.reading import read_cells
from streams.ingest.tables.schema import CountTable as CountTable
from streams.ingest.tables.schema import CountTableSchema as CountTableSchema
from streams.ingest.tables.understanding import ROLES, long_table_of
from streams.ingest.tables.when import date_order_of, dated_rows

logger = logging.getLogger(__name__)

COUNTS = CountTableSchema(
    "counts",
    ("time", "station", "entries"),
    ("exits",),
    ("time", "station", "entries"),
    in_any_shape="counts by the hour or finer",
)
OD = CountTableSchema(
    "od",
    ("time", "origin", "destination", "trips"),
    (),
    ("time", "trips"),
    key_columns=2,
    in_any_shape="trips between stations",
)
DAILY = CountTableSchema(
    "daily",
    ("date", "series", "passengers"),
    (),
    ("date", "series"),
    names_stations=False,
    in_any_shape="a count for each day",
)
FEATURES = CountTableSchema(
    "features",
    ("travel_date", "origin", "destination", "lead_days", "clicks"),
    ("users", "anonymous", "ips", "bot_clicks"),
    ("travel_date", "lead_days"),
    key_columns=2,
    keyed_values=1,
    max_names=20_000,
)
SEATS = CountTableSchema(
    "seats",
    ("travel_date", "origin", "destination"),
    ("seats", "sales", "waitlist", "clicks"),
    ("travel_date",),
    key_columns=2,
    may_repeat=True,  # a row for each train
    is_history=False,
    max_names=20_000,
)


IN_ANY_SHAPE = (COUNTS, OD, DAILY)


def layouts_of(schemas: Sequence[Schema], settings: Settings) -> list[Layout]:
    """Each schema takes its mapping from the section of its name."""
    return [one for schema in schemas for one in schema.layouts(getattr(settings, schema.name).mapping)]


def read_count_table(
    path: Path, schemas: Sequence[CountTableSchema], settings: Settings, *, allow_future: bool = True
) -> CountTable:
    """In one of `schemas`. Counts, od and daily tables may have any headings and shape; the others need ours.

    With `allow_future`, a table wholly in the future is read: it can be studied, but not imported.
    """
    stations, encoding = station_names(settings), settings.files.encoding
    fixed = layouts_of([one for one in schemas if not one.in_any_shape], settings)
    read = read_file_if_it_fits if any(one.in_any_shape for one in schemas) else read_file
    if file := fixed and read(path, fixed, encoding):
        return count_table_of(file, settings, stations, allow_future=allow_future)
    schema, long = understand(read_cells(path, encoding), settings)
    if schema not in schemas:
        needed = " or ".join(f"{one.in_any_shape or one.name} ({', '.join(one.required)})" for one in schemas)
        raise UserError(
            f"{path} has {schema.in_any_shape}, and this needs {needed}. Give such a table, or name the column "
            "that was missed, as in --column time=DATE+HOUR."
        )
    return Checks(long, schema, settings, stations).table(allow_future)


def understand(table: Table, settings: Settings) -> tuple[CountTableSchema, LongTable]:
    """Our own headings, a mapping that fits and `files.columns` settle roles. The rest are worked out."""
    if unknown := settings.files.columns.keys() - ROLES:
        raise UserError(f"--column cannot set {min(unknown)}. Put one of {', '.join(ROLES)} before the =.")
    layouts = layouts_of(IN_ANY_SHAPE, settings)
    whole = matching_layout([one.heading for one in table.columns], layouts)
    mappings = (one.mapping for one in ([whole] if whole else layouts))
    mapping = next(
        (one for one in mappings if one.headings and all(map(table.called, one.headings))), Mapping()
    )
    given = {ours: list(as_tuple(theirs)) for ours, theirs in mapping.columns.items()}
    if whole:  # but a time may still lack its date, or its hour
        ours = (whole.schema.required + whole.schema.optional)[1:]
        given = {name: [name] for name in ours if table.called(name)} | given
    given |= settings.files.columns
    orders = [settings.files.date_order, *(one.mapping.date_order for one in (whole, *layouts) if one)]
    may_be_daily = not whole or whole.schema is DAILY
    kind, long = long_table_of(
        _mapped(table, mapping, given), given, next(filter(None, orders), None), may_be_daily
    )
    configured = getattr(settings, kind).mapping or mapping
    if missing := [one for one in configured.headings if not table.called(one)]:
        raise UserError(
            f"{table.path} has no column called {listed(missing)}, which [{kind}.mapping] names. Mend the mapping."
        )
    return next(one for one in IN_ANY_SHAPE if one.name == kind), long


def _mapped(table: Table, mapping: Mapping, given: dict[str, list[str]]) -> Table:
    """With the mapping's values, and without the rows that it leaves out."""
    wanted, columns = np.ones(len(table.rows), bool), list(table.columns)
    for rule, keeps in ((mapping.keep, True), (mapping.drop, False)):
        for column, values in zip(filter(None, map(table.called, rule)), rule.values(), strict=True):
            is_listed = np.isin(
                [text.casefold() for text in column.texts], [one.casefold() for one in values]
            )
            wanted &= is_listed[column.index] == keeps
    for ours in mapping.values:
        if source := table.called(given.get(ours, [ours])[0]):
            columns[columns.index(source)] = source.rewritten(mapping.translation(ours))
    if not wanted.any():
        raise UserError(f"{table.path} has no rows that the mapping keeps.")
    return replace(table, columns=columns).only(wanted)


def count_table_of(
    file: InputFile, settings: Settings, stations: StationNames, *, allow_future: bool = False
) -> CountTable:
    """For a file that has the schema's columns. What is passed over is logged."""
    schema, order = file.schema, settings.files.date_order
    assert isinstance(schema, CountTableSchema)
    names, numbers, blocks, unsplit = schema.required + schema.optional, [], [], list[int]()
    for parsed in file.blocks:
        offsets, is_read = parsed.origins["offset"], np.zeros(len(parsed.origins), bool)
        for rows, part in parsed.parts[-1:]:
            is_read[rows], wanted, order = True, ~part.filtered_out(), order or part.layout.mapping.date_order
            numbers.append(offsets[rows][wanted])
            blocks.append([Column.of(name, part[name].filter(wanted)) for name in names])
        unsplit += offsets[~is_read | (parsed.origins["reason"] > 0)].tolist()
    if not sum(map(len, numbers)):
        raise UserError(f"{file.path} has no rows to read.")
    columns = list(map(Column.stacked, names, zip(*blocks, strict=True)))
    table = Table(file.path, np.concatenate(numbers), columns, unsplit)
    table, notes = dated_rows(table, columns[0])
    when, *columns = table.columns
    keys, values = columns[: schema.key_columns], columns[schema.key_columns :]
    long = LongTable(table, when, date_order_of(table, when, order), keys, values, notes=notes)
    checked = Checks(long, schema, settings, stations).table(allow_future)
    for note in checked.notes:
        logger.warning("%s: %s", file.path, note)
    return replace(checked, notes=())
