"""Parsing JSON records, each of one event or many. A bad event is rejected without harm to the others."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd

import numpy as np

from streams.ingest.envelopes import is_json, unwrapped
from streams.ingest.json_fields import OVERSIZE, ParseError, reader_of
from streams.ingest.layouts import Layout, MappedRows
from streams.ingest.outcomes import FIELDS, Reason
from streams.ingest.parsed import ORIGIN, ParsedRows

Parts = list[tuple[np.ndarray | slice, MappedRows]]
_NOT_LINES = (Reason.OVERSIZE, Reason.AVRO, Reason.PROTOBUF)


def parse_records(
    values: list[bytes], partitions: np.ndarray | int, offsets: np.ndarray, layouts: Sequence[Layout]
) -> ParsedRows:
    """A row's `line` is its place among its record's events, by which a reject is found again."""
    read, records = reader_of(layouts[0]).read, np.arange(len(values))
    part, errors = read(values)
    if lines := _split_into_lines(values, errors):
        values, records = _expand(values, records, lines)
        part, errors = read(values)
    parts, unmatched = _sort_into_layouts(values, errors, part, layouts[1:])
    if contents := _unwrap_envelopes(values, unmatched, errors):
        values, records = _expand(values, records, contents)
        part, errors = read(values)
        parts, _ = _sort_into_layouts(values, errors, part, layouts[1:])

    origins = np.zeros(len(values), ORIGIN)
    if lines or contents:
        sizes = np.bincount(records)
        origins["line"] = np.arange(len(records)) - (sizes.cumsum() - sizes)[records]
        partitions, offsets = np.broadcast_to(partitions, len(sizes))[records], offsets[records]
    origins["partition"], origins["offset"] = partitions, offsets
    origins["reason"][list(errors)] = [reason for reason, _ in errors.values()]
    origins["field"][list(errors)] = [FIELDS.index(field) for _, field in errors.values()]
    mapping = layouts[0].mapping
    tried = range(len(values)) if mapping.log_format else list(errors)  # a log's format may itself be JSON
    if tried and (read_lines := layouts[0].schema.read_lines):
        fits, part = read_lines(
            [b"" if errors.get(row) == OVERSIZE else values[row] for row in tried], mapping
        )
        rows = np.array(tried)[fits]
        origins["reason"][rows] = origins["field"][rows] = 0
        for row in np.flatnonzero(origins["reason"] == Reason.BAD_JSON).tolist():
            if not values[row].lstrip().startswith((b"{", b"[{", b"\0")):
                origins["reason"][row] = Reason.BAD_LOG_LINE
        parts.append((rows, part))
    return ParsedRows(origins, parts, lambda rows: map(values.__getitem__, rows.tolist()))


def count_recognised(values: list[bytes], layouts: Sequence[Layout]) -> int:
    """How many of the records' events are in one of the layouts."""
    parsed = parse_records(values, 0, np.arange(len(values)), layouts)
    return sum(int(_fits(part).sum()) for _, part in parsed.parts)


def _split_into_lines(values: list[bytes], errors: dict[int, ParseError]) -> dict[int, list[bytes]]:
    return {
        row: list(filter(bytes.strip, values[row].split(b"\n")))
        for row, (reason, _) in errors.items()
        if reason not in _NOT_LINES and b"\n" in values[row].strip() and not _is_one_document(values[row])
    }


def _is_one_document(record: bytes) -> bool:
    if record.startswith(b"{"):
        return record.startswith((b"{\n", b"{\r\n")) and is_json(record)
    return is_json(record) or unwrapped(record) is not None


def _unwrap_envelopes(
    values: list[bytes], unmatched: np.ndarray, errors: dict[int, ParseError]
) -> dict[int, list[bytes]]:
    rows = unmatched.tolist() + [
        row
        for row, (reason, _) in errors.items()
        if reason == Reason.WRONG_TYPE or (reason == Reason.BAD_JSON and values[row].startswith(b"\0"))
    ]
    return {row: events for row in rows if (events := unwrapped(values[row])) is not None}


def _expand(
    values: list[bytes], records: np.ndarray, pieces: dict[int, list[bytes]]
) -> tuple[list[bytes], np.ndarray]:
    """The values with some replaced by their pieces, and the record that each is from."""
    expanded = [pieces[row] or [b""] if row in pieces else [value] for row, value in enumerate(values)]
    return reduce(iadd, expanded, []), np.repeat(records, list(map(len, expanded)))


def _sort_into_layouts(
    values: list[bytes], errors: dict[int, ParseError], first: MappedRows, others: Sequence[Layout]
) -> tuple[Parts, np.ndarray]:
    """An event belongs to the first layout whose `telltale` fields it has. Later parts overrule the first.

    Also returns the rows that belong to none.
    """
    parts: Parts = [(slice(None), first)]
    placed = _fits(first)
    placed[list(errors)] = True
    unmatched = np.flatnonzero(~placed)
    for layout in others:
        if not len(unmatched):
            break
        part, _ = reader_of(layout).read([values[row] for row in unmatched.tolist()])
        fits = _fits(part)
        if fits.any():
            parts.append((unmatched[fits], part.only(fits)))
        unmatched = unmatched[~fits]
    return parts, unmatched


def _fits(part: MappedRows) -> np.ndarray:
    layout = part.layout
    present = [
        part.source(layout.sources_of(ours)[-1]).is_valid().to_numpy(zero_copy_only=False)
        for ours in layout.form.telltale
    ]
    return (np.logical_and if layout.form is layout.schema else np.logical_or).reduce(present)
