"""A survey file, whatever its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from streams.core.errors import UserError
from streams.core.language import say
from streams.ingest.columns import as_text, distinct
from streams.ingest.files import read_file
from streams.ingest.headers import simplified
from streams.ingest.layouts import Schema
from streams.offline.modes import cells

EVERY_COLUMN = ""
Unknown = Mapping[str, Sequence[str]]  # for a column, or for EVERY_COLUMN, the answers that mean "not known"


@dataclass(frozen=True)
class Column:
    """One column of a survey, as its distinct texts and which of them each row has."""

    name: str
    index: np.ndarray  # each row's place in `texts`
    texts: list[str]  # "" for a blank, and for an answer that means "not known"

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array([cells.key(text) for text in self.texts], object)

    @cached_property
    def readings(self) -> dict[str, np.ndarray]:
        """The texts as numbers, under each decimal mark that reads as many as the other."""
        both = {mark: cells.numbers(self.texts, mark) for mark in ".,"}
        most = max(np.isfinite(values).sum() for values in both.values())
        return {mark: values for mark, values in both.items() if np.isfinite(values).sum() == most}

    @property
    def decimal_mark(self) -> str:
        """Where the column is all numbers, and shows which mark it uses."""
        (mark, values), *others = self.readings.items()
        return mark if not others and np.isfinite(values[self.keys != ""]).all() else ""

    @property
    def blank(self) -> np.ndarray:
        return (self.keys == "")[self.index]

    def categories(self) -> tuple[np.ndarray, list[str]]:
        """Each row's category, and their names as first spelt: the commonest first."""
        numbers, keys = pd.factorize(self.keys[self.index], sort=True)
        order = np.argsort(-np.bincount(numbers), kind="stable")
        spelt = [self.texts[at] for at in self.index[np.unique(numbers, return_index=True)[1]]]
        names = [
            key if key.isdecimal() and not text.isalpha() else text
            for key, text in zip(keys, spelt, strict=True)
        ]
        return order.argsort()[numbers], [names[at] for at in order]


@dataclass(frozen=True)
class Sheet:
    """A survey file as columns of text, before it is known what each column is for."""

    path: Path
    rows: np.ndarray  # their numbers in the file
    columns: list[Column]

    def find(self, name: str) -> Column | None:
        return next((one for one in self.columns if simplified(one.name) == simplified(name)), None)

    def __getitem__(self, name: str) -> Column:
        if column := self.find(name):
            return column
        names = ", ".join(one.name for one in self.columns)
        raise UserError(f"{self.path} has no column called {name}. Take one of {names}.")

    def only(self, rows: np.ndarray) -> "Sheet":
        columns = []
        for column in self.columns:
            used, index = np.unique(column.index[rows], return_inverse=True)
            columns.append(Column(column.name, index, [column.texts[at] for at in used]))
        return Sheet(self.path, self.rows[rows], columns)

    def numbers(self, column: Column) -> np.ndarray:
        """NaN where there is none. Where a column has only the likes of 1,234, the other columns decide."""
        readings = column.readings
        first, last = next(iter(readings.values())), next(reversed(readings.values()))
        if len(readings) == 1 or np.array_equal(first, last, equal_nan=True):
            return first[column.index]
        marks = {other.decimal_mark for other in self.columns} - {""}
        if len(marks) == 1:
            return readings[marks.pop()][column.index]
        suspect = np.array(["," in text or "," in marks for text in column.texts])
        ambiguous = (suspect & (np.abs(first - last) > 0))[column.index]
        self.refuse(column, ambiguous, "which may be thousands or a fraction", "Write it as 1234 or 1.2340")
        return first[column.index]

    def refuse(self, column: Column, bad: np.ndarray, problem: str, fix: str) -> None:
        if bad.any():
            at = bad.argmax()
            text = column.texts[column.index[at]]
            raise UserError(
                f"{self.path}, row {self.rows[at]}, has {column.name} {text!r}, {problem}. {fix}."
            )


def read_sheet(
    path: Path, required: Sequence[str], unknown: Unknown, max_rows: int, encoding: str | None
) -> Sheet:
    schema = Schema("survey", tuple(required), telltale=tuple(required), free_columns=True)
    rows, parts = [], []
    for parsed in read_file(path, schema.layouts(), encoding).blocks:
        numbers, faulty = parsed.origins["offset"], parsed.origins["reason"] > 0
        if faulty.any():
            raise UserError(
                f"{path}, row {numbers[faulty][0]}, cannot be split into its columns. Mend or remove it."
            )
        rows.append(numbers)
        parts.append(parsed.parts[0][1].columns)
        if sum(map(len, rows)) > max_rows:
            raise UserError(f"{path} has more than {max_rows:,} rows. Take a part of it.")
    if not rows:
        raise UserError(f"{path} has no rows to read.")

    def column(name: str) -> Column:
        try:
            index, texts = distinct(pa.concat_arrays([as_text(part[name]) for part in parts]))
        except pa.ArrowException:
            raise UserError(f"{path}: column {name} holds neither numbers nor text. Remove it.") from None
        places = EVERY_COLUMN, simplified(name)
        codes = [code for place in unknown if simplified(place) in places for code in unknown[place]]
        blanks = {"", *map(cells.key, codes)}
        return Column(name.strip(), index, ["" if cells.key(text) in blanks else text for text in texts])

    return Sheet(path, np.concatenate(rows), [column(name) for name in parts[0]])


def rows_of(mask: np.ndarray) -> str:
    return say("1 row") if mask.sum() == 1 else say("{n:,} rows", n=mask.sum())
