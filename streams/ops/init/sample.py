"""Taking a sample of a feed, from a file or a topic."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet

from streams.core.config.base import MAX_PATH_LEVELS
from streams.core.errors import UserError
from streams.ingest.binary import REGISTRY_HEADER, why_unreadable
from streams.ingest.columns import as_text, column_of
from streams.ingest.envelopes import is_json, unwrapped
from streams.ingest.files import as_lines, read_file, read_text, reporting_damage
from streams.ingest.json_events import count_recognised, parse_records
from streams.ingest.layouts import Layout, Schema
from streams.ingest.parsed import ParsedRows
from streams.ingest.sheets import PARQUETS, WORKBOOKS, parquet_header, top_rows, top_splits, workbook_rows
from streams.ingest.times import looks_like_a_time
from streams.railway.decoder import QueryDecoder

MAX_EVENTS, MAX_BYTES = 200_000, 64 << 20
MAX_COLUMNS = 1000
MIN_COLUMNS = 3
MIN_FIELD_SHARE = 0.01  # rarer ones may be data, such as cards used as keys


@dataclass(frozen=True)
class Sample:
    """Rows from a file or topic whose layout is not known yet, with all their columns as text."""

    name: str
    columns: dict[str, pa.Array]  # none for an access log
    parse: Callable[[Sequence[Layout]], Iterable[ParsedRows]]  # as the other commands would read it


def sample_of_file(path: Path) -> Sample:
    with reporting_damage(path):
        if path.suffix.lower() in PARQUETS:
            with pyarrow.parquet.ParquetFile(path) as file:
                columns = _table_columns(path, parquet_header(file))
        elif path.suffix.lower() in WORKBOOKS:
            tops = [row for rows in workbook_rows(path).values() for row in top_rows(rows)]
            columns = _table_columns(path, _header(path, tops))
        else:
            text = as_lines(path, read_text(path))
            lines = list(filter(bytes.strip, text.splitlines()))
            lines = lines[:: len(lines) // MAX_EVENTS + 1]
            if not lines:
                raise UserError(f"{path} is empty. Export it again.")
            if sum(line.lstrip().startswith(b"{") for line in lines) > len(lines) / 2:
                columns = _json_columns(str(path), lines)
            else:
                columns = {} if _is_log(lines) else _table_columns(path, _header(path, top_splits(text)))
    return Sample(str(path), columns, lambda layouts: read_file(path, layouts).blocks)


def sample_of_topic(
    topic: str, records: Iterable[bytes], as_json: Callable[[list[bytes]], list[bytes]]
) -> Sample:
    values, size, lines = [], 0, 0
    for record in records:
        values.append(record)
        size, lines = size + len(record), lines + record.count(b"\n") + 1
        if size > MAX_BYTES or lines > MAX_EVENTS:
            break
    if not values:
        raise UserError(f"{topic} has no records. Start the feed, or give a file of it.")
    values = as_json(values)
    if why := why_unreadable(topic, values):
        raise UserError(why)
    columns = {} if _is_log(values) else _json_columns(topic, values)
    return Sample(topic, columns, lambda layouts: [parse_records(values, 0, np.arange(len(values)), layouts)])


def _is_log(records: list[bytes]) -> bool:
    texts = [record for record in records[:1000] if not is_json(record.partition(b"\n")[0])]
    return any(record.find(b'] "') > 0 for record in texts) and bool(
        count_recognised(texts, QueryDecoder.schema.layouts())
    )


def _header(path: Path, rows: Sequence[Sequence[str]]) -> list[str]:
    """The fullest row above the data. A row with a time in it is data, and must never be shown as names."""
    above: list[list[str]] = []
    for row in rows:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) >= MIN_COLUMNS and any(map(looks_like_a_time, cells)):
            if max(map(len, above), default=0) >= MIN_COLUMNS:
                break
        elif not any(sum(map(str.isdigit, cell)) > 4 for cell in cells):
            above.append(cells)
    if len(header := max(above, key=len, default=[])) < MIN_COLUMNS:
        raise UserError(f"{path} has no row that names its columns. Add one at the top.")
    return header


def _table_columns(path: Path, header: list[str]) -> dict[str, pa.Array]:
    _check_width(str(path), header)
    schema = Schema("sample", tuple(header), telltale=tuple(header), free_columns=True)
    parts = [part for block in read_file(path, schema.layouts()).blocks for _, part in block.parts]
    if not parts:
        raise UserError(f"{path} has no rows to read.")
    size, columns = sum(part.size for part in parts), {}
    spread = np.arange(0, size, size // MAX_EVENTS + 1)
    for name in parts[0].columns:
        with suppress(pa.ArrowException):  # a column of lists is nothing that we could use
            column = pa.concat_arrays([as_text(one.columns[name]) for one in parts])
            columns[name.strip()] = column.take(spread)
    return columns


def _json_columns(name: str, records: list[bytes]) -> dict[str, pa.Array]:
    events = [dict(_flattened(event)) for record in records for event in _events(record)]
    if not events:
        raise UserError(f"{name} holds no JSON objects. Write its events as JSON, Avro or Protobuf.")
    seen = Counter(field for event in events for field in event)
    common = (field for field, n in seen.items() if n >= MIN_FIELD_SHARE * len(events))
    fields = [field for field in common if sum(map(str.isdigit, field)) < 5]
    _check_width(name, fields)
    return {field: as_text(column_of([event.get(field) for event in events])) for field in fields}


def _check_width(name: str, columns: list[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise UserError(f"{name} has {len(columns):,} columns, over {MAX_COLUMNS:,}. Leave some out.")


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
