"""The fields that one layout wants from JSON events, as columns. The rest are skipped unparsed."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any

import msgspec
import pyarrow as pa

from streams.ingest.binary import Unreadable, binary_format
from streams.ingest.columns import column_of
from streams.ingest.envelopes import MAX_LEVELS, too_deep
from streams.ingest.layouts import Layout, MappedRows
from streams.ingest.outcomes import FIELDS, Reason

MAX_RECORD_BYTES = 4 << 20
CACHED_EVENTS = 2000  # as many Python objects as stay in the processor's cache

ParseError = tuple[Reason, str]
OVERSIZE: ParseError = (Reason.OVERSIZE, "")


class FieldReader:
    """Reads one layout's fields from JSON events into columns, and names the error of each bad event.

    A name with dots is the field of that very name, or else a path into nested objects.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._wanted = layout, layout.wanted
        nested = [] if layout.schema.free_columns else [name for name in self._wanted if "." in name]
        self._paths = {name: name.split(".") for name in nested if name.split(".")[0] not in self._wanted}
        event = _struct([*([name] for name in self._wanted), *self._paths.values()])
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(event).decode
        self._blank = event()
        self._all_text = pa.struct(dict.fromkeys(self._wanted, pa.string()))

    def read(self, documents: list[bytes]) -> tuple[MappedRows, dict[int, ParseError]]:
        errors: dict[int, ParseError] = {}
        pieces = [
            self._columns(self._events(documents[start : start + CACHED_EVENTS], start, errors))
            for start in range(0, len(documents) or 1, CACHED_EVENTS)
        ]
        columns = dict(zip(self._wanted, map(pa.concat_arrays, zip(*pieces, strict=True)), strict=True))
        return MappedRows(self._layout, len(documents), columns), errors

    def _columns(self, events: list[Any]) -> list[pa.Array]:
        rows = list(map(msgspec.structs.astuple, events))
        with suppress(pa.ArrowException, ValueError):  # unless some value is a number, or nested
            return pa.array(rows, self._all_text).flatten()
        return [
            column_of(_nested_values(events, self._paths[name], found) if name in self._paths else found)
            for name, found in zip(self._wanted, zip(*rows, strict=True), strict=False)
        ]

    def _events(self, documents: list[bytes], first_row: int, errors: dict[int, ParseError]) -> list[Any]:
        longest = max(map(len, documents), default=0)
        if longest > MAX_RECORD_BYTES:
            errors.update(
                (row, OVERSIZE) for row, one in enumerate(documents, first_row) if len(one) > MAX_RECORD_BYTES
            )
            documents = [one if len(one) <= MAX_RECORD_BYTES else b"{}" for one in documents]
        events: list[Any] = []
        remaining = map(self._decode, documents)
        while len(events) < len(documents):
            try:
                events.extend(remaining)  # keeps what it took before an error, and goes on after it
            except (ValueError, RecursionError) as error:
                errors[first_row + len(events)] = self._classify(documents[len(events)], error)
                events.append(self._blank)
        for row, one in enumerate(documents if longest > 2 * MAX_LEVELS else (), first_row):
            if len(one) > 2 * MAX_LEVELS and row not in errors and too_deep(one):
                errors[row] = Reason.BAD_JSON, ""
        return events

    def _classify(self, document: bytes, error: Exception) -> ParseError:
        if isinstance(document, Unreadable):
            return document.reason, ""
        if not document.strip():
            return Reason.EMPTY_RECORD, ""
        if not isinstance(error, msgspec.ValidationError) or not document.lstrip().startswith((b"{", b"[")):
            return binary_format(document) or Reason.BAD_JSON, ""
        at = re.search(r"at `\$\.(.+)`$", str(error))
        blamed = (ours for ours in FIELDS if at and at[1] in self._layout.sources_of(ours))
        return Reason.WRONG_TYPE, next(blamed, "")


reader_of = lru_cache(maxsize=64)(FieldReader)


def _attribute(name: str) -> str:
    return f"field{name.encode().hex()}"  # their names need not be identifiers


def _struct(paths: Sequence[list[str]]) -> type[msgspec.Struct]:
    names, fields = {_attribute(path[0]): path[0] for path in paths}, []
    for attribute, name in names.items():
        below = [path[1:] for path in paths if path[0] == name and path[1:]]
        fields.append((attribute, _struct(below) | None if below else str | int | float | bool | None, None))
    return msgspec.defstruct("Event", fields, rename=names, gc=False)


def _nested_values(events: list[Any], path: list[str], plain: Sequence[Any]) -> list[Any]:
    for name in path:
        events = list(map(getattr, events, repeat(_attribute(name)), repeat(None)))
    if plain.count(None) == len(plain):
        return events
    return [nested if value is None else value for value, nested in zip(plain, events, strict=True)]
