"""What every input's decoder does: filter, read the time, and account for each row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streams.core.config import Settings
from streams.core.config.base import Mapping
from streams.core.local_time import LocalTime
from streams.ingest.columns import as_text
from streams.ingest.known_stations import station_names
from streams.ingest.layouts import MappedRows, Schema
from streams.ingest.outcomes import Reason, exclude
from streams.ingest.parsed import ORIGIN, ParsedRows
from streams.ingest.pseudonyms import Pseudonyms
from streams.ingest.stations import MAX_NAME_LENGTH
from streams.ingest.times import read_times

# `key` is the pseudonym of whoever the event is about, or 0 if it names no one.
EVENT = [*ORIGIN, ("time", "<u4"), ("key", "<u8")]

# What feeds write for a card or user that they do not know.
_PLACEHOLDER_WORDS = ("null", "none", "nan", "na", "n/a", "unknown", "anonymous", "f" * 8, "f" * 16)
PLACEHOLDERS = {
    *(case(word) for word in _PLACEHOLDER_WORDS for case in (str.lower, str.upper, str.title)),
    *("0" * length for length in range(1, 33)),
    *("", "-", "-1", "NaN", "\\N"),
}


@dataclass(frozen=True)
class Events:
    """Decoded rows: one for every event read, each with its `Reason`. They hold no personal data."""

    rows: np.ndarray
    names: list[str]  # what the rows' `name_columns` index


class Decoder(ABC):
    """Turns parsed input into `Events`: validated, with pseudonyms for cards and users. One subclass per stream."""

    schema: ClassVar[Schema]
    dtype: ClassVar[np.dtype]
    name_columns: ClassVar[tuple[str, ...]]

    def __init__(self, settings: Settings, mapping: Mapping | None, pseudonyms: Pseudonyms) -> None:
        self.layouts = self.schema.layouts(mapping)
        self._time = LocalTime(settings.time)
        self._future_s = settings.time.future_minutes * 60
        self._stations = station_names(settings)
        self._pseudonyms = pseudonyms
        self._placeholders = pa.array(PLACEHOLDERS, pa.string())

    def decode(self, parsed: ParsedRows, now_s: float) -> Events:
        rows = np.zeros(len(parsed.origins), self.dtype)
        names: dict[str, int] = {}
        for where, part in parsed.parts:
            in_place = isinstance(where, slice)
            decoded = rows[where] if in_place else np.zeros(part.size, self.dtype)
            exclude(decoded, part.filtered_out(), Reason.FILTERED)
            decoded["time"], reasons = read_times(
                part["time"], self._time.zone, part.layout.mapping.date_order
            )
            exclude(decoded, reasons > 0, reasons, "time")
            self._fill(decoded, part, names)
            exclude(decoded, decoded["time"] > now_s + self._future_s, Reason.FUTURE_TIME, "time")
            if not in_place:
                rows[where] = decoded
        unparsed = np.flatnonzero(parsed.origins["reason"])
        for column in ("reason", "field"):
            rows[column][unparsed] = parsed.origins[column][unparsed]
        for column in ("partition", "offset", "line"):
            rows[column] = parsed.origins[column]
        return Events(rows, self._names_in_use(rows, list(names)))

    def renumbered(self, rows: np.ndarray, names: list[str], into: dict[str, int]) -> np.ndarray:
        """Rows that index `names`, changed in place to hold the numbers of `into`, to which new names are added."""
        numbers = numbered(names or [""], into)
        for column in self.name_columns:
            rows[column] = numbers[rows[column]]
        return rows

    def _names_in_use(self, rows: np.ndarray, names: list[str]) -> list[str]:
        """Blank where no valid row has the name: a bus stop is no station, and garbage may be anything."""
        valid = rows["reason"] == Reason.COUNTED
        if valid.all():
            return names
        used = np.zeros(len(names), bool)
        for column in self.name_columns:
            used[rows[column][valid]] = True
        return [name if is_used else "" for name, is_used in zip(names, used.tolist(), strict=True)]

    def _pseudonymised(self, column: pa.Array) -> np.ndarray:
        """0 for a blank or a placeholder."""
        texts = pc.utf8_trim_whitespace(as_text(column))
        is_placeholder = pc.is_in(texts, self._placeholders).to_numpy(zero_copy_only=False)
        return np.where(is_placeholder, 0, self._pseudonyms.of(texts))

    @abstractmethod
    def _fill(self, rows: np.ndarray, part: MappedRows, names: dict[str, int]) -> None:
        """Set `key` and this input's own columns, numbering each new name in `names`."""


def numbered(found: list[str], names: dict[str, int]) -> np.ndarray:
    """The number of each name in `names`, to which new ones are added."""
    return np.array([names.setdefault(name, len(names)) for name in found], np.int32)


def reject_long_names(rows: np.ndarray, index: np.ndarray, names: list[str], field: str) -> None:
    too_long = np.array([len(name) > MAX_NAME_LENGTH for name in names], bool)
    if too_long.any():
        exclude(rows, too_long[index], Reason.OVERSIZE, field)
