"""A table's cells as numbers, with one row for each time and place. Rows that disagree are refused."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from streams.core.local_time import LocalTime
from streams.ingest.numbers import read_count
from streams.ingest.tables.cells import Column, Table, groups_of, keys_of, listed, passed_over, refuse
from streams.ingest.tables.when import UTC, seconds_of
from streams.ingest.times import DateOrder

_GROUPED_OR_FRACTION = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class LongTable:
    """Cells of a time, `keys` and `values`. Rows that differ only in their `parts` are to be added up."""

    table: Table
    time: Column
    date_order: DateOrder | None
    keys: list[Column]
    values: list[Column]
    parts: list[Column] = field(default_factory=list)
    is_exit: np.ndarray = field(default_factory=lambda: np.zeros(1, bool))  # rows whose one value is of exits
    notes: list[str] = field(default_factory=list)

    def rows(self, names: Sequence[str], time: LocalTime) -> "Rows":
        """`names` are the schema's, for the values. One that the table lacks is blank."""
        values = np.full((len(self.table.rows), len(names)), np.nan)
        for at, column in enumerate(self.values):
            values[:, at] = self._counts(column, names[at])
        if self.is_exit.any():
            values = np.where(np.column_stack([~self.is_exit, self.is_exit]), values[:, :1], 0)
        seconds, as_written = (
            seconds_of(self.table, self.time, self.date_order, one) for one in (time.zone, UTC)
        )
        # An hour that the clocks skip is read as the next, and is added to it.
        is_skipped = time.wall_seconds(seconds) - as_written == 3600
        part = groups_of(is_skipped, self.is_exit, *self.parts)
        keys = Column.stacked("", self.keys)
        return Rows(
            self.table.rows, seconds // 60, keys.index.reshape(-1, len(values)).T, keys.texts, part, values
        )

    def _counts(self, column: Column, name: str) -> np.ndarray:
        path, rows = self.table.path, self.table.rows
        refuse(
            path,
            rows[column.counts < 0],
            f"has {name} that is not a count of 0 or more",
            "Write a plain number there, or leave it blank",
        )
        fractions = {text for text in column.texts if "." in text and read_count(text) % 1}
        if all(map(_GROUPED_OR_FRACTION.fullmatch, fractions)):
            refuse(
                path,
                rows[column.each(fractions.__contains__)],
                f"has {name} whose dot may mark thousands or a fraction",
                "Write the counts without marks for thousands, or with another number of decimals",
            )
        return column.counts


@dataclass(frozen=True)
class Rows:
    """`values[n]` were counted for the `names` in `keys[n]`, from `minutes[n]` on, says the file's row `numbers[n]`."""

    numbers: np.ndarray
    minutes: np.ndarray
    keys: np.ndarray  # [row, key column]
    names: list[str]
    parts: np.ndarray  # tells apart the rows of one time and place
    values: np.ndarray  # [row, value column]; NaN where blank

    def take(self, rows: np.ndarray) -> "Rows":
        if rows.dtype == bool and rows.all():
            return self
        arrays = (self.numbers[rows], self.minutes[rows], self.keys[rows])
        return Rows(*arrays, self.names, self.parts[rows], self.values[rows])

    def renamed(self, rename: Callable[[str], str]) -> "Rows":
        """Two spellings that become one name become parts of it. Names that no row has are dropped."""
        names = Column("", self.keys.T.ravel(), self.names).take(slice(None)).rewritten(rename)
        keys = names.index.reshape(self.keys.T.shape).T
        parts = self.parts if len(names.texts) == len(self.names) else groups_of(self.parts, *self.keys.T)
        return Rows(self.numbers, self.minutes, keys, names.texts, parts, self.values)

    def identities(self, keyed_values: int, *more: np.ndarray) -> np.ndarray:
        """The same number for rows of one time and place."""
        return keys_of(self.minutes, *self.keys.T, *self.values.T[:keyed_values], *more)

    def without_repeats(self, table: Table, keyed_values: int) -> tuple["Rows", list[str]]:
        """And a note of the rows that repeated others exactly."""
        identities = self.identities(keyed_values, self.parts)
        if np.diff(np.sort(identities)).all():  # far quicker than grouping them
            return self, []
        groups = pd.factorize(identities)[0]
        is_first = _firsts(groups)
        first = np.flatnonzero(is_first)[groups]
        differs = ~np.isclose(self.values, self.values[first], 0, 0, equal_nan=True).all(1)
        fix = "Mend or remove it"
        if differs.mean() > 0.25:
            fix = (
                "A column that tells such rows apart, like the station or the hour, is missing or not known. "
                "Add it, or name it with --column station=NAME or --column time=DATE+HOUR"
            )
        earlier = self.numbers[first[differs]][:1]
        refuse(
            table.path,
            self.numbers[differs],
            f"has the time and place of row {listed(earlier)}, but another count",
            fix,
        )
        return self.take(is_first), passed_over("exact repeats", self.numbers[~is_first])

    def added_up(self, keyed_values: int) -> "Rows":
        """A sum is blank if any of its parts is."""
        if not self.parts.any():
            return self
        identities = pd.factorize(self.identities(keyed_values))[0]
        firsts = self.take(_firsts(identities))
        sums = [np.bincount(identities, column) for column in self.values.T[keyed_values:]]
        return replace(firsts, values=np.column_stack([firsts.values[:, :keyed_values], *sums]))


def _firsts(groups: np.ndarray) -> np.ndarray:
    """Which rows are the first of their group, as `groups_of` numbers them."""
    return np.diff(np.maximum.accumulate(groups), prepend=-1) > 0
