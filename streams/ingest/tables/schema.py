"""A table of counts once it is read, and the columns that each kind has."""

from dataclasses import dataclass

import numpy as np

from streams.ingest.layouts import Schema


@dataclass(frozen=True)
class CountTable:
    """A validated table: `values[n]` were counted for the `names` in `keys[n]`, from `minutes[n]` on."""

    schema: Schema
    minutes: np.ndarray
    keys: np.ndarray  # [row, key column]
    values: np.ndarray  # [row, value column]; NaN where blank
    names: list[str]
    notes: tuple[str, ...] = ()  # on how the file was understood, for the user


@dataclass(frozen=True)
class CountTableSchema(Schema):
    """The columns of a count table: a time, `key_columns` names, and then values, some of them optional."""

    key_columns: int = 1
    keyed_values: int = 0  # how many of the first values also tell one row from another
    may_repeat: bool = False
    is_history: bool = True  # so its days are past, and none lies far from the rest
    names_stations: bool = True
    max_names: int = 4096
    in_any_shape: str = ""  # if it may have any headings and shape: what it holds, in words
