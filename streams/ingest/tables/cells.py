"""A table's cells under its own headings, and what each column's contents look like."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from streams.core.errors import UserError
from streams.ingest.columns import distinct
from streams.ingest.headers import simplified
from streams.ingest.numbers import BLANKS, read_count
from streams.ingest.times import DATE_THEN_CLOCK, looks_like_a_time
from streams.ingest.vocabulary import named_like, says

TRIED_ROWS = 60
MAX_CLASSES, MIN_ROWS_OF_A_CLASS = 12, 10
MAX_LISTED = 5

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*")
_MIDNIGHT = re.compile(r"0?0:00|12:00(:00)? ?AM")


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its distinct texts, and which of them each row has. What it `has` is what most cells have."""

    heading: str
    index: np.ndarray  # each row's place in `texts`
    texts: list[str]

    @classmethod
    def of(cls, heading: str, cells: pa.Array) -> "Column":
        return cls(heading.strip(), *distinct(cells)).rewritten(str)

    @classmethod
    def stacked(cls, heading: str, columns: Sequence["Column"]) -> "Column":
        starts = np.cumsum([0, *(len(one.texts) for one in columns)])
        index = np.concatenate([one.index + start for one, start in zip(columns, starts, strict=False)])
        return cls(heading, index, [text for one in columns for text in one.texts]).rewritten(str)

    def rewritten(self, rewrite: Callable[[str], str]) -> "Column":
        index, texts = pd.factorize(np.array(list(map(rewrite, self.texts)), object))
        return Column(self.heading, index.astype(np.int32)[self.index], texts.tolist())

    def joined(self, other: "Column", separator: str) -> "Column":
        """Each row's two texts, as one."""
        index, pairs = pd.factorize(self.index.astype(np.int64) * len(other.texts) + other.index)
        ours, theirs = np.divmod(pairs, len(other.texts))
        texts = [self.texts[a] + separator + other.texts[b] for a, b in zip(ours, theirs, strict=True)]
        return Column(f"{self.heading} + {other.heading}", index, texts)

    def tiled(self, times: int) -> "Column":
        return Column(self.heading, np.tile(self.index, times), self.texts)

    def take(self, rows: np.ndarray | slice) -> "Column":
        index, used = pd.factorize(self.index[rows])
        return Column(self.heading, index, [self.texts[at] for at in used])

    def each(self, convert: Callable[[str], object], dtype: type = bool) -> np.ndarray:
        """For each row."""
        return np.array(list(map(convert, self.texts)), dtype)[self.index]

    def pairs_with(self, other: "Column") -> int:
        """How many different pairs of texts the two have."""
        return int(groups_of(self, other).max()) + 1

    @cached_property
    def counts(self) -> np.ndarray:
        """For each row: NaN for a blank, and under 0 for what is no count."""
        return self.each(read_count, float)

    @cached_property
    def sample(self) -> list[str]:
        """The first filled cell, and others at random: at even steps, they could all be one station's."""
        filled = self.index[self.each(lambda text: text.lower() not in BLANKS)]
        others = np.random.default_rng(0).choice(filled[1:], len(filled[1:TRIED_ROWS]), replace=False)
        return [self.texts[at] for at in (*filled[:1], *others)]

    def mostly(self, test: Callable[[str], object]) -> bool:
        """So that a mistake in one cell refuses its row, and does not change the column's role."""
        return 0 < 2 * sum(map(bool, map(test, self.sample))) >= len(self.sample)

    @cached_property
    def has_numbers(self) -> bool:
        return self.mostly(lambda text: not read_count(text.strip("+-−%")) < 0)

    @cached_property
    def has_times(self) -> bool:
        """Dates, with a time of day or without."""
        return self.mostly(looks_like_a_time)

    @cached_property
    def times_of_day(self) -> set[str]:
        """Those written in it with a colon."""
        return set(_TIME_OF_DAY.findall("\n".join(self.texts)))

    @cached_property
    def has_moments(self) -> bool:
        """A spreadsheet writes a date as its midnight."""
        at_midnight = bool(self.times_of_day) and all(map(_MIDNIGHT.match, self.times_of_day))
        return self.mostly(lambda text: looks_like_a_time(text, dates_too=False)) and not at_midnight

    @cached_property
    def has_clocks(self) -> bool:
        """Times of day, as an event's are written."""
        digits = self.clock_digits
        clock = f"{{:0>{digits}}}{'0' * (6 - digits)}" if digits else "{}"
        return self.mostly(lambda text: looks_like_a_time(f"2027-01-01{DATE_THEN_CLOCK}{clock.format(text)}"))

    @cached_property
    def clock_digits(self) -> int | None:
        """4 for HHMM and 6 for HHMMSS, if its texts are bare digits that could be so."""
        longest = max((len(text) for text in self.texts if text.isdigit()), default=0)
        return {3: 4, 4: 4, 5: 6, 6: 6}.get(longest) if self.mostly(str.isdigit) else None

    @property
    def has_classes(self) -> bool:
        """A few words that keep coming back, such as kinds of ticket. Those are nobody's number."""
        is_few = len(self.texts) <= min(MAX_CLASSES, len(self.index) / MIN_ROWS_OF_A_CLASS)
        return is_few and not self.mostly(lambda text: any(map(str.isdigit, text)))


@dataclass(frozen=True)
class Table:
    """Columns of one length, with each row's number in the file. It may hold personal data."""

    path: Path
    rows: np.ndarray
    columns: list[Column]
    unsplit: Sequence[int] = ()  # the numbers of rows that do not have the header's columns

    def only(self, wanted: np.ndarray) -> "Table":
        if wanted.all():
            return self
        return replace(self, rows=self.rows[wanted], columns=[one.take(wanted) for one in self.columns])

    def without(self, *taken: Iterable[Column]) -> "Table":
        return replace(self, columns=other_than(self.columns, *taken))

    def rows_that_say(self, *meanings: str) -> np.ndarray:
        return np.any([one.each(lambda text: says(text, *meanings)) for one in self.columns], 0)

    def called(self, heading: str) -> Column | None:
        """In any letter case and spacing."""
        alike = (one for one in self.columns if simplified(one.heading) == simplified(heading))
        return max(alike, key=lambda one: one.heading == heading, default=None)

    def all_called(self, headings: str) -> list[Column]:
        """One heading, or several with + between them, as the user gave them."""
        found = [self.called(one) for one in ([headings] if self.called(headings) else headings.split("+"))]
        if None in found:
            raise UserError(
                f"{self.path} has no column called {headings}. It has {listed(self.columns, 40)}."
            )
        return list(filter(None, found))

    def across(self, heading: str, texts: Sequence[str]) -> Column:
        """For the table repeated once for each of `texts`: which of them each row is for."""
        return Column(heading, np.arange(len(texts)).repeat(len(self.rows)), list(texts)).rewritten(str)


def keys_of(*columns: Column | np.ndarray) -> np.ndarray:
    """The same whole number for rows that are alike in all these columns. Whole numbers must lie from 0 to 2**31."""
    keys = np.zeros(1, np.int64)
    for one in columns:
        index = one.index if isinstance(one, Column) else one
        index = pd.factorize(index, use_na_sentinel=False)[0] if index.dtype.kind == "f" else index
        width = int(index.max(initial=0)) + 1
        if int(keys.max(initial=0)) * width >= 1 << 62:
            keys = pd.factorize(keys)[0]
        keys = keys * width + index
    return keys


def groups_of(*columns: Column | np.ndarray) -> np.ndarray:
    """`keys_of`, numbered from 0 in order of appearance."""
    return pd.factorize(keys_of(*columns))[0]


def other_than(columns: Iterable[Column], *taken: Iterable[Column]) -> list[Column]:
    unwanted = set().union(*taken)
    return [one for one in columns if one not in unwanted]


def saying(columns: Iterable[Column], *meanings: str) -> list[Column]:
    """Those whose heading `says` one of these."""
    return [one for one in columns if says(one.heading, *meanings)]


def named(ours: str, columns: Iterable[Column], *, loosely: bool = True) -> list[Column]:
    """`named_like`, for columns."""
    columns = list(columns)
    headings = named_like(ours, [one.heading for one in columns], loosely=loosely)
    return [one for one in columns if one.heading in headings]


def listed(names: Sequence[object] | np.ndarray, shown: int = MAX_LISTED) -> str:
    """The first few, for a message. A column goes by its heading."""
    first = (one.heading if isinstance(one, Column) else str(one) for one in names[:shown])
    return ", ".join(first) + f" and {len(names) - shown:,} more" * (len(names) > shown)


def noted(what: str, names: Sequence[object] | np.ndarray) -> list[str]:
    """A note that lists them, if there are any."""
    return [what.format(listed(names))] if len(names) else []


def passed_over(why: str, rows: np.ndarray) -> list[str]:
    return noted(f"Passed over, as {why}: row {{}}.", np.unique(rows))


def refuse(path: Path, rows: np.ndarray, problem: str, fix: str = "Mend or remove it") -> None:
    """Raises if there are any `rows`, and names the first."""
    if len(rows):
        others = len(np.unique(rows)) - 1
        raise UserError(
            f"{path}, row {rows[0]}, {problem}{f' (as do {others:,} more)' * bool(others)}. {fix}."
        )
