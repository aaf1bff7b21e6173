"""Each column of a table is found to hold counts or labels, from its heading and its contents together.

A label, such as a station or a fare class, has values that come back day after day. A count does not.

A heading decides if it has a known word. Otherwise the contents do, in any language. These numbers are not counts:
those that come back at most times, follow a name or the date, or number the rows; percentages; running totals beside
counts; fractions beside whole numbers; and numbers up to 200 beside counts 40 times as large. Of several counts for
one station and hour, the one that is the sum of the others is taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from streams.core.errors import UserError
from streams.ingest.numbers import read_count
from streams.ingest.tables.cells import Column, Table, named, other_than, saying
from streams.ingest.tables.running_totals import rise_like_totals
from streams.ingest.tables.when import UTC, date_order_of, seconds_of
from streams.ingest.times import DateOrder
from streams.ingest.vocabulary import direction_of, says

MIN_LABEL_DAYS = 0.25  # the share of the days on which each of a label's values appears, on average
MIN_CODE_TIMES = 0.6  # likewise of the times, for numbers with no heading to say that they are codes
MIN_ROWS = 5  # to judge a column of numbers by its contents
MAX_SMALL, MIN_TIMES_LARGER = 200, 40  # a percentage or a temperature, beside passengers


class NotCounts(UserError):
    """A file is no table of counts. It may hold events."""


@dataclass(frozen=True)
class Contents:
    """A table's columns beside its `time`, sorted into counts and labels. The rest are of no use."""

    table: Table
    time: Column
    given: Mapping[str, list[Column]]  # those known already: station, origin, destination, count or exits
    given_order: DateOrder | None
    may_be_daily: bool

    def only(self, rows: np.ndarray) -> Self:
        table = self.table.only(rows)
        new = dict(zip(self.table.columns, table.columns, strict=True))
        given = {role: [new[one] for one in some] for role, some in self.given.items()}
        return replace(self, table=table, time=self.time.take(rows), given=given)

    @cached_property
    def date_order(self) -> DateOrder | None:
        return date_order_of(self.table, self.time, self.given_order)

    @property
    def days_apart(self) -> int:
        """The least gap between its days; 0 if there are too few to tell."""
        gaps = np.diff(np.unique(np.array(self._days.texts, np.int64)))
        return int(gaps.min()) if len(gaps) > 1 else 0

    @cached_property
    def is_daily(self) -> bool:
        has_one_a_day = len(pd.unique(self._seconds)) == len(self._days.texts)
        return has_one_a_day and (self.may_be_daily or not self.time.has_moments)

    def refuse_events(self) -> None:
        """A card must never be taken for a count or a station."""
        if "count" in self.given:
            return
        people = [one for one in self._personal if not (one.has_classes or self._could_be_a_series(one))]
        is_unnamed = set(self.counts).isdisjoint(self._of_people)
        off_the_grid = np.mean(self._seconds % (300 if is_unnamed else 60) > 0) > 0.5
        if people or (off_the_grid and len(set(self._seconds[:1000] % 300)) > 1):
            raise NotCounts(
                f"{self.table.path} seems to have a row for each tap or query, and no counts. "
                "`railpulse init FILE --out NAME.toml` writes a mapping for those. Give that to `replay --config` "
                "or `history import --mapping`. If it has counts, give --column entries=NAME."
            )

    @cached_property
    def counts(self) -> list[Column]:
        """The columns that may hold people."""
        if "count" in self.given:
            return self.given["count"]
        codes = other_than(saying(self._open, "code"), self._of_people)
        could_be = other_than(self._open, self._named_labels, self._unused, codes)
        numbers = [one for one in could_be if one.mostly(lambda text: read_count(text) >= 0)]
        numbers = other_than(numbers, filter(self._is_running_total, numbers)) or numbers
        likely = other_than(numbers, filter(self._is_code, numbers))
        likely = [one for one in likely if not np.any(one.counts % 1 > 0)] or likely
        medians = [np.nanmedian(one.counts) for one in likely if np.fmax.reduce(one.counts) > MAX_SMALL]
        floor = min(min(medians, default=0) / MIN_TIMES_LARGER, MAX_SMALL)
        likely = [one for one in likely if np.fmax.reduce(one.counts) > floor]
        wanted = {*(likely or numbers), *self._of_people}
        return [one for one in numbers if one in wanted]

    @cached_property
    def labels(self) -> list[Column]:
        """The columns that may tell the rows of one time apart."""
        could_be = other_than(
            self._open, self.counts, self._unused, saying(self._open, "remark", "back office")
        )
        return [one for one in could_be if one in self._named_labels or self._is_label(one)]

    @cached_property
    def _open(self) -> list[Column]:
        return [one for one in other_than(self.table.columns, *self.given.values()) if one.sample]

    @cached_property
    def _unused(self) -> list[Column]:
        return saying(self._open, "other measure", "calendar")

    @cached_property
    def _of_people(self) -> list[Column]:
        """By their headings."""
        return [one for one in self._open if says(one.heading, "people") or direction_of(one.heading)]

    @cached_property
    def _personal(self) -> list[Column]:
        return [one for kind in ("card", "user", "ip") for one in named(kind, self._open)]

    @cached_property
    def _named_labels(self) -> list[Column]:
        """Where each time has one row, a column called 到达 or "line" holds counts."""
        kinds = ("station", "line", "device") + ("origin", "destination") * (not self.is_daily)
        found = [one for kind in kinds for one in named(kind, self._open, loosely=False)]
        return [
            one
            for one in found
            if not one.has_numbers or not (self._has_one_row_a_time or direction_of(one.heading))
        ]

    @property
    def _has_one_row_a_time(self) -> bool:
        return len(self.time.texts) == len(self.table.rows)

    @cached_property
    def _seconds(self) -> np.ndarray:
        """Each row's time, as on the wall clock."""
        return seconds_of(self.table, self.time, self.date_order, UTC)

    @cached_property
    def _days(self) -> Column:
        index, days = pd.factorize(self._seconds // 86_400)
        return Column("", index, list(map(str, days)))

    def _could_be_a_series(self, column: Column) -> bool:
        """Numbers under "passenger" are, and so are those under "card" beside "cash" in a daily table."""
        is_plain = self.is_daily and not says(column.heading, "code")
        return column.has_numbers and (is_plain or says(column.heading, "people"))

    def _is_label(self, column: Column) -> bool:
        days = len(self._days.texts)
        days_of_a_value = column.pairs_with(self._days) / len(column.texts)
        is_filled = column.each(bool).mean() > 0.5
        could_name = not column.has_numbers or says(column.heading, "code") or self._is_code(column)
        return is_filled and could_name and days_of_a_value >= max(MIN_LABEL_DAYS * days, min(days, 1.5))

    def _is_running_total(self, column: Column) -> bool:
        return says(column.heading, "running total") or (
            self._has_one_row_a_time and rise_like_totals(np.diff(column.counts[self._seconds.argsort()]))
        )

    def _is_code(self, column: Column) -> bool:
        """Whether its numbers only name something: a place, a part of the date, or the row."""
        rows, times, values = len(column.index), len(self.time.texts), column.counts
        if rows < MIN_ROWS:
            return False
        others = [self.time, *(one for one in self.table.columns if not one.has_numbers)]
        follows = any(
            2 * len(one.texts) <= rows and column.pairs_with(one) == len(one.texts) for one in others
        )
        comes_back = times > 2 and column.pairs_with(self.time) >= MIN_CODE_TIMES * times * len(column.texts)
        is_serial = len(column.texts) == rows == np.ptp(values) + 1 and values.min() <= 1
        return follows or comes_back or is_serial or any((values == part).all() for part in self._date_parts)

    @cached_property
    def _date_parts(self) -> Sequence[np.ndarray]:
        dates = pd.to_datetime(np.array(self._days.texts, np.int64), unit="D")
        parts = (dates.year, dates.month, dates.day, dates.year * 100 + dates.month)
        return [part.to_numpy()[self._days.index] for part in parts]
