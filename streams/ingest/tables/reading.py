"""Every column of a file whose layout is not known, under the row that looks most like its header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from streams.core.config.base import MAX_PATH_LEVELS
from streams.core.errors import UserError
from streams.ingest import sheets
from streams.ingest.binary import REGISTRY_HEADER
from streams.ingest.columns import column_of
from streams.ingest.envelopes import is_json, unwrapped
from streams.ingest.files import as_lines, read_text, reporting_damage
from streams.ingest.numbers import read_count
from streams.ingest.tables.cells import Column, Table
from streams.ingest.tables.when import is_written_date
from streams.ingest.vocabulary import named_like, says

MAX_COLUMNS = 5000
MIN_DATES_ACROSS = 4
MIN_FIELD_SHARE = 0.01  # rarer ones may be data, such as cards used as keys

Rows = list[list[str]]


class _Rank(NamedTuple):
    """How well a row would do as the header. Earlier fields weigh more."""

    has_days_across: bool
    has_dates: bool  # in it or below it
    width: int  # up to that of the rows below
    known_headings: int
    filled_cells: int
    minus_number: int  # so that the first wins a tie


def read_cells(path: Path, encoding: str | None, max_rows: int = 1 << 62) -> Table:
    """Blank rows are left out. Past `max_rows`, the rows taken are spread over the file."""
    unsplit: list[int] = []
    with reporting_damage(path):
        if path.suffix.lower() in sheets.PARQUETS:
            with pyarrow.parquet.ParquetFile(path) as file:
                cells = sheets.flattened(file.read())
            header, numbers = cells.column_names, 1 + np.arange(len(cells))
        elif path.suffix.lower() in sheets.WORKBOOKS:
            book = sheets.workbook_rows(path, unmerged=True)
            name, above, header = _header(path, {name: sheets.top_rows(rows) for name, rows in book.items()})
            cells = sheets.sheet_columns(book[name][above + 1 :], range(len(header)))
            numbers = above + 2 + np.arange(len(cells))
        elif re.match(rb"\s*\{", text := as_lines(path, read_text(path, encoding))):
            lines = text.splitlines()
            return cells_of_json(path, lines[:: len(lines) // max_rows + 1])
        else:
            separator, above, header = _header(path, sheets.top_splits(text))
            cells, numbers, unsplit = sheets.csv_columns(
                path, text, separator, above, len(header), range(len(header)), ragged=True
            )
            # A row of one field is a note. Other short rows may have been cut off.
            is_short = cells.columns[-1].is_null().to_numpy() & cells.columns[1].is_valid().to_numpy()
            unsplit += numbers[is_short].tolist() * bool(header[-1].strip())
    if len(cells) > max_rows:
        spread = np.arange(0, len(cells), len(cells) // max_rows + 1)
        cells, numbers = cells.take(spread), numbers[spread]
    columns = [one.combine_chunks() for one in cells.columns]
    return _table(path, numbers, list(zip(header, columns, strict=True)), unsplit)


def cells_of_json(source: Path, records: list[bytes]) -> Table:
    """A nested field is a column with dots in its name. A row's number is its record's."""
    found = [(n, dict(_flattened(event))) for n, one in enumerate(records, 1) for event in _events(one)]
    if not found:
        raise UserError(f"{source} holds no JSON objects. Write its events as JSON, Avro or Protobuf.")
    numbers, events = zip(*found, strict=True)
    seen = Counter(field for event in events for field in event)
    fields = [
        one for one, n in seen.items() if n >= MIN_FIELD_SHARE * len(events) and not re.search(r"\d{5}", one)
    ]
    columns = [(field, column_of([event.get(field) for event in events])) for field in fields]
    unsplit = {n for n, record in enumerate(records, 1) if record.strip()} - set(numbers)
    return _table(source, np.array(numbers), columns, sorted(unsplit))


def _table(path: Path, numbers: np.ndarray, cells: list[tuple[str, pa.Array]], unsplit: list[int]) -> Table:
    if len(cells) > MAX_COLUMNS:
        raise UserError(f"{path} has {len(cells):,} columns, over {MAX_COLUMNS:,}. Leave some out.")
    columns = []
    for number, (heading, array) in enumerate(cells, 1):
        with suppress(pa.ArrowException):  # a column of lists is nothing that we could use
            column = Column.of(heading.strip() or f"unnamed {number}", array)
            columns += [column] * bool(heading.strip() or any(column.texts))
    filled = np.any([np.zeros(len(numbers), bool), *(one.each(bool) for one in columns)], 0)
    if not filled.any():
        raise UserError(f"{path} has no rows to read.")
    return Table(path, numbers, columns, unsplit).only(filled)


def _header(path: Path, tops: dict[str, Rows]) -> tuple[str, int, Sequence[str]]:
    """Of a workbook's sheets, or a text's ways of splitting: the best, its header's number, and the header."""
    if not any(any(row) for rows in tops.values() for row in rows):
        raise UserError(f"{path} is empty. Export it again.")
    best = {name: max(found) for name, rows in tops.items() if (found := list(_possible_headers(rows)))}
    if not best:
        raise UserError(f"{path} has no row that names its columns. Add one at the top.")
    if path.suffix.lower() in sheets.WORKBOOKS:  # a sheet of notes may be wider than the one with the data
        fits = {
            name: (rank.has_dates, rank.has_days_across or rank.known_headings > 1)
            for name, rank in best.items()
        }
        best = {name: rank for name, rank in best.items() if fits[name] == max(fits.values())}
        sheets.refuse_several(path, list(best))
    name = max(best, key=best.__getitem__)
    rows, number = [[one.strip() for one in row] for row in [[], *tops[name], []]], -best[name].minus_number
    for last in (number + 1, number):
        if header := _of_two_rows(*rows[last : last + 2]):
            return name, last, header
    return name, number, tops[name][number]


def _of_two_rows(upper: list[str], lower: list[str]) -> list[str]:
    """The headings, if upper ones span several lower ones. The two are joined where the lower ones repeat."""
    spanning: Iterator[str] = accumulate(upper, lambda before, one: one or before)
    cells = list(zip(upper, spanning, lower, strict=False))
    pairs = [(span, below) for _, span, below in cells if below]
    spans, belows = ({one[at] for one in pairs} for at in (0, 1))
    is_title, dates = sum(map(bool, upper)) < 2, sum(map(is_written_date, lower))
    is_data = 0 < dates < MIN_DATES_ACROSS or any(read_count(one) >= 0 for one in lower)
    if is_title or is_data or not len(spans) < len(set(pairs)) == len(pairs):
        return []
    if len(belows) == len(pairs):
        return [below or above for above, _, below in cells]
    return [
        " ".join(dict.fromkeys([span, below])).strip() if below else above for above, span, below in cells
    ]


def _possible_headers(rows: Rows) -> Iterator[_Rank]:
    """The rows above the data. One with a time or a long number is no header: it may hold a card."""
    cells = {
        n: filled for n, row in enumerate(rows) if len(filled := [*filter(None, map(str.strip, row))]) > 1
    }
    dates = {n: sum(map(is_written_date, cells[n])) for n in cells}
    across = {n for n in cells if dates[n] >= max(MIN_DATES_ACROSS, len(cells[n]) / 2)}
    data = {n for n in cells if dates[n]} - across
    widths = {n: max(at for at, one in enumerate(rows[n]) if one.strip()) for n in cells}
    data_width = max(map(widths.__getitem__, data), default=MAX_COLUMNS)
    long_number = re.compile(r"\d{7}" if data else r"\d{5}")  # stations' ids may be headings
    for n, below in pairwise([*cells, -1]):
        if n in data and (below in data or below < 0):
            return
        if n in across or not (n in data or any(map(long_number.search, cells[n]))):
            first = [] if any(map(str.isdigit, cells[n])) else cells[n][:50]
            known = sum(bool(named_like(one, first)) for one in ("date", "time", "station"))
            known += any(says(one, "people", "in") for one in first)
            yield _Rank(
                n in across, n in across or bool(data), min(widths[n], data_width), known, len(cells[n]), -n
            )


def _events(record: bytes) -> Iterator[dict[str, Any]]:
    """An envelope around one event stays, since the outer fields may be needed too."""
    if header := REGISTRY_HEADER.match(record):
        record = record[header.end() :]
    for document in [record] if is_json(record) else record.split(b"\n"):
        listed = unwrapped(document, lists_only=True)
        for one in [document] if listed is None else listed:
            with suppress(ValueError, RecursionError):
                yield msgspec.json.decode(one, type=dict)


def _flattened(event: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in event.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{path}{name}.") if path.count(".") < MAX_PATH_LEVELS - 1 else ()
        elif not isinstance(value, list):
            yield path + name, value
