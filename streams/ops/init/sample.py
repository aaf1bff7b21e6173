"""Taking a sample of a feed, from a file or a topic."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.binary import why_unreadable
from streams.ingest.files import read_file, read_text, refuse_unknown_log, reporting_damage
from streams.ingest.json_events import count_recognised, parse_records
from streams.ingest.layouts import Layout
from streams.ingest.parsed import ParsedRows
from streams.ingest.sheets import PARQUETS, WORKBOOKS
from streams.ingest.tables.cells import Table
from streams.ingest.tables.reading import cells_of_json, read_cells
from streams.railway.stream import QUERIES

MAX_EVENTS, MAX_BYTES = 200_000, 64 << 20


@dataclass(frozen=True)
class Sample:
    """Rows from a file or topic whose layout is not known yet."""

    name: str
    table: Table | None  # None for an access log
    parse: Callable[[Sequence[Layout]], Iterable[ParsedRows]]  # as the other commands would read it


def sample_of_file(path: Path, settings: Settings) -> Sample:
    encoding = settings.files.encoding
    with reporting_damage(path):
        top = b"" if path.suffix.lower() in PARQUETS | WORKBOOKS else read_text(path, encoding)[: 1 << 18]
    table = None if _is_log(path, top.splitlines(), settings) else read_cells(path, encoding, MAX_EVENTS)
    return Sample(str(path), table, lambda layouts: read_file(path, layouts, encoding).blocks)


def sample_of_topic(
    topic: str, records: Iterable[bytes], as_json: Callable[[list[bytes]], list[bytes]], settings: Settings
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
    table = None if _is_log(topic, values, settings) else cells_of_json(Path(topic), values)
    return Sample(topic, table, lambda layouts: [parse_records(values, 0, np.arange(len(values)), layouts)])


def _is_log(source: object, records: list[bytes], settings: Settings) -> bool:
    has_format = settings.queries.mapping and settings.queries.mapping.log_format
    texts = [
        record
        for record in records[:1000]
        if record[:1].strip() and (has_format or not re.match(rb"\0|{|\[\s*({|$)", record))
    ]
    if texts and count_recognised(texts, QUERIES.layouts(settings)):
        return True
    refuse_unknown_log(source, texts)
    return False
