"""A small table as text, read column by column. One bad row refuses the whole table."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES
from streams.ingest.columns import distinct
from streams.ingest.files import InputFile
from streams.ingest.layouts import Schema
from streams.ingest.numbers import read_count
from streams.ingest.stations import MAX_NAME_LENGTH, tidy

_CLOCK = re.compile(r"(?:(\d) days?, )?(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d*)?))?(?: ?([ap])m)?", re.I)


@dataclass(frozen=True)
class TextTable:
    """A table's cells as text. Its methods convert a column, or raise a `UserError` that names the bad row."""

    path: Path
    schema: Schema
    cells: pd.DataFrame  # trimmed text under our column names, indexed by the row's number in the file

    @classmethod
    def of(cls, file: InputFile) -> "TextTable":
        names = file.schema.required + file.schema.optional
        rows, frames = cls(file.path, file.schema, pd.DataFrame(columns=names, dtype=object)), []
        for parsed in file.blocks:
            numbers = parsed.origins["offset"]
            if (bad := parsed.origins["reason"] > 0).any():
                raise rows.error(numbers[bad][0], "cannot be split into its columns")
            for where, part in parsed.parts:
                wanted = ~part.filtered_out()
                columns = {name: distinct(part[name].filter(wanted)) for name in names}
                texts = {name: np.array(texts, object)[index] for name, (index, texts) in columns.items()}
                frames.append(pd.DataFrame(texts, numbers[where][wanted], dtype=object))
        return replace(rows, cells=pd.concat(frames).sort_index()) if frames else rows

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, column: str) -> np.ndarray:
        return self.cells[column].to_numpy(object)

    def only(self, mask: np.ndarray) -> "TextTable":
        return replace(self, cells=self.cells[mask])

    def error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.path}, row {row}, {problem}. Mend or remove it.")

    def refuse(self, bad: np.ndarray, problem: str, column: str | None = None) -> None:
        """`{}` in the problem stands for the column's value."""
        if bad.any():
            value = tidy(self[column][bad][0])[:MAX_NAME_LENGTH] if column else ""
            raise self.error(self.cells.index[bad][0], problem.replace("{}", value))

    def each(self, column: str, convert: Callable[[str], Any], dtype: type = object) -> np.ndarray:
        index, texts = pd.factorize(self[column])
        return np.array([convert(text) for text in texts], dtype)[index]

    def names(self, column: str, canonical: Callable[[str], str] = tidy, required: bool = True) -> np.ndarray:
        lengths = self.each(column, lambda text: len(tidy(text)), int)
        self.refuse((lengths == 0) & required, f"has nothing under {column}")
        self.refuse(lengths > MAX_NAME_LENGTH, f"has over {MAX_NAME_LENGTH} characters under {column}")
        return self.each(column, lambda text: tidy(text) and canonical(text))

    def numbers(self, column: str, minimum: float, maximum: float, whole: bool = False) -> np.ndarray:
        """NaN for a blank. In a column that cannot pass 1,000, as in 22,532 degrees, a comma is the point."""
        convert = read_count if maximum > 1000 else _decimal
        values = self.each(column, lambda text: convert(tidy(text)), float)
        bad = (values < minimum) | (values > maximum) | (whole & (values > np.floor(values)))
        kind = "whole number" if whole else "number"
        self.refuse(
            bad, f"has {column} {{}}, which is not a {kind} from {minimum:,.10g} to {maximum:,.10g}", column
        )
        return values

    def minutes(self, column: str, required: bool = False) -> np.ndarray:
        """Clock times as minutes after midnight, which may pass 24:00. NaN for a blank."""
        values = self.each(column, _minutes, float)
        self.refuse((values < 0) | (np.isnan(values) & required), f"has no {column} like 07:30")
        return values


def _decimal(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan if np.isnan(read_count(text)) else np.inf


def _minutes(text: str) -> float:
    if not (found := _CLOCK.fullmatch(tidy(text))):
        return -1 if text else np.nan
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[:4])
    if found[5]:
        hours = hours % 12 + 12 * (found[5].lower() == "p")
    return days * DAY_MINUTES + hours * 60 + minutes + round(seconds) / 60
