"""Which of a table's columns is what, from each one's heading and contents together.

A heading that says what it is decides. Otherwise the contents do: a *label*, such as a station or a fare class,
has values that come back day after day, and a count does not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from streams.core.errors import UserError
from streams.ingest.tables.cells import MAX_CLASSES, Column, Table, groups_of, listed, named
from streams.ingest.tables.when import UTC, date_order_of, seconds_of
from streams.ingest.times import DateOrder
from streams.ingest.vocabulary import direction_of, says

MIN_LABEL_DAYS, MIN_CODE_TIMES = (
    0.25,
    0.6,
)  # the share of them on which each of its values appears, on average
MIN_ROWS = 5  # to judge a column of numbers by its contents
MIN_SPLIT_ROWS = 7  # fewer may be corrections
MAX_SMALL, MIN_TIMES_LARGER = 200, 40  # a percentage or a temperature, beside passengers


class NotCounts(UserError):
    """A file is no table of counts. It may hold events."""


@dataclass(frozen=True)
class Roles:
    """The roles of a table's columns, beside its `time`."""

    table: Table
    time: Column
    given: Mapping[str, list[Column]]  # those known already: station, origin, destination, count or exits
    given_order: DateOrder | None
    may_be_daily: bool

    def only(self, rows: np.ndarray) -> "Roles":
        if rows.all():
            return self
        table = self.table.take(rows)
        new = dict(zip(self.table.columns, table.columns, strict=True))
        given = {role: [new[one] for one in some] for role, some in self.given.items()}
        return replace(self, table=table, time=self.time.take(rows), given=given)

    @cached_property
    def date_order(self) -> DateOrder | None:
        return date_order_of(self.table, self.time, self.given_order)

    @cached_property
    def is_daily(self) -> bool:
        has_one_a_day = len(pd.unique(self._seconds)) == len(self._days.texts)
        return has_one_a_day and (self.may_be_daily or not self.time.has_moments)

    def refuse_events(self) -> None:
        """A card must never be taken for a count or a station."""
        if "count" in self.given:
            return
        people = [one for one in self._personal if not (one.has_classes or self._could_be_a_series(one))]
        is_unnamed = not any(_names_people(one) for one in self.counts)
        off_the_grid = np.mean(self._seconds % (300 if is_unnamed else 60) > 0) > 0.5
        if people or (off_the_grid and len(set(self._seconds[:1000] % 300)) > 1):
            raise NotCounts(
                f"{self.table.path} seems to have a row for each tap or query, and no counts. `railpulse init FILE` "
                "writes a mapping for those, and `replay` counts them. If it has counts, give --column entries=NAME."
            )

    @cached_property
    def counts(self) -> list[Column]:
        """The columns that may hold people."""
        if "count" in self.given:
            return self.given["count"]
        numbers = [
            one
            for one in self._open
            if one.mostly(lambda text: ("%" not in text and text[:1] != "-") or text == "-")
            and one.has_numbers
            and not (one in self._named_labels or says(one.heading, "other measure", "calendar"))
            and (_names_people(one) or not says(one.heading, "code"))
        ]
        varying = [one for one in numbers if not self._is_code(one)]
        varying = [one for one in varying if not np.any(one.counts % 1 > 0)] or varying
        medians = [np.nanmedian(one.counts) for one in varying if np.fmax.reduce(one.counts) > MAX_SMALL]
        floor = min(medians, default=0) / MIN_TIMES_LARGER
        varying = [one for one in varying if not np.fmax.reduce(one.counts) <= min(floor, MAX_SMALL)]
        return [one for one in numbers if not varying or one in varying or _names_people(one)]

    @cached_property
    def labels(self) -> list[Column]:
        """The columns that may tell the rows of one time apart."""
        return [
            one
            for one in self._open
            if one not in self.counts
            and not says(one.heading, "other measure", "calendar", "remark", "back office")
            and (one in self._named_labels or self._is_label(one))
        ]

    @cached_property
    def direction(self) -> Column | None:
        """The label that says in or out. For days, arrivals and departures are kept apart likewise."""

        def is_way(text: str) -> bool:
            return bool(direction_of(text)) or (self.is_daily and says(text, "arrival or departure"))

        found = next(
            (
                one
                for one in self.labels
                if any(map(is_way, one.texts[:2]))
                and all(is_way(text) or says(text, "total") for text in one.texts)
            ),
            None,
        )
        unread = [one for one in self.labels if says(one.heading, "in or out") and len(one.texts) > 1]
        if unread and not found:
            raise UserError(
                f"{self.table.path} does not say which value of {unread[0].heading} is an entry. "
                "Write them as in and out."
            )
        return found

    @cached_property
    def places(self) -> list[Column]:
        """An origin and a destination; or a station; or none, if the table has one place or places across it."""
        if "station" in self.given:
            return self.given["station"]
        labels = [one for one in self.labels if one is not self.direction and one not in self._personal]
        ends = [self.given.get(end) or named(end, labels) for end in ("origin", "destination")]
        if all(ends):
            return [ends[0][0], ends[1][0]]
        splitting = [one for one in labels if one.pairs_with(self.time) > len(self.time.texts)]
        if stations := named("station", splitting if self.is_daily else labels):
            return [min(stations, key=lambda one: (one.has_numbers, says(one.heading, "code")))]
        splitting = [one for one in splitting if not says(one.heading, "class")] or splitting * self.is_daily
        return [self._finest(splitting)] if splitting else []

    @cached_property
    def parts(self) -> list[Column]:
        """The labels that split a place's count, as its lines or fare classes do."""
        taken, parts = [*self.places, *filter(None, [self.direction])], list[Column]()
        others = sorted((one for one in self.labels if one not in taken), key=lambda one: one.has_numbers)
        groups = groups_of(self.time, *taken) if others else np.zeros(1)
        for label in others:
            finer = groups_of(groups, label)
            if finer.max() - groups.max() >= (1 if parts else min(MIN_SPLIT_ROWS, len(self.time.texts))):
                groups, parts = finer, [*parts, label]
        return parts

    def total_rows(self, of_places: bool) -> np.ndarray:
        """The rows that say that they are the total of others, of the same time."""
        totals = np.zeros(len(self.table.rows), bool)
        for label in {*self.labels, *self.places} - set([] if of_places else self.places):
            if (is_total := label.each(lambda text: says(text, "total"))).any():
                groups = groups_of(self.time, *(one for one in self.places if one is not label))
                is_placeless = np.any([~one.each(bool) for one in self.places], 0)
                totals |= is_total & (np.isin(groups, groups[~is_total]) | is_placeless)
        return totals

    def measures(self, ours: str) -> tuple[list[Column], list[Column]]:
        """The columns of `ours`, which is entries or trips; and those of exits."""
        if "count" in self.given:
            return self.counts, self.given.get("exits", []) * (ours == "entries")
        ins, outs, plain = (
            [one for one in self.counts if direction_of(one.heading) == way] for way in ("in", "out", None)
        )
        totals = [one for one in plain if says(one.heading, "total")]
        people = [one for one in plain if says(one.heading, "people")]
        stations = [one for one in self.counts if one not in totals]
        if not self.places and len(plain) - len(totals) > 1 and (len(ins + people) != 1 or len(stations) > 3):
            return stations, []  # whatever some of their names seem to say
        ins, outs = (
            [one for one in some if says(one.heading, "total") == bool(self.places)] or some
            for some in (ins, outs)
        )
        entries = ins or totals or people or plain
        if not entries or (self.places and len(entries) > 1):
            raise UserError(
                f"{self.table.path} does not say which of {listed(self.counts)} holds its {ours}. "
                f'Give --column {ours}="{self.counts[0].heading}", or another. Repeat it to add several up.'
            )
        return entries, self.given.get("exits", outs) * (ours == "entries")

    def _finest(self, labels: list[Column]) -> Column:
        """Stations outnumber their lines and their fare classes, and a name is better than its code."""
        best = max(labels, key=lambda one: (len(one.texts) / (1 + one.has_numbers), len("".join(one.texts))))
        for other in (one for one in labels if one is not best):
            size, pairs = len(best.texts), best.pairs_with(other)
            if 2 * len(set(best.texts) & set(other.texts)) > size < pairs:
                raise UserError(
                    f"{self.table.path} has the same places under {listed([best, other])}. Say which is which, "
                    f'as in --column origin="{best.heading}" --column destination="{other.heading}".'
                )
            if pairs == size * len(other.texts) and size <= MAX_CLASSES and not named("line", [best]):
                ours = "series" if self.is_daily else "station"
                raise UserError(
                    f"{self.table.path} could have its places under {best.heading} or under {other.heading}. "
                    f'Say which, as in --column {ours}="{best.heading}". The other is added up.'
                )
        return best

    @cached_property
    def _open(self) -> list[Column]:
        return [
            one
            for one in self.table.columns
            if one.sample and not any(one in some for some in self.given.values())
        ]

    @cached_property
    def _personal(self) -> list[Column]:
        return [one for kind in ("card", "user", "ip") for one in named(kind, self._open)]

    @cached_property
    def _named_labels(self) -> list[Column]:
        """Where each time has one row, a column called 到达 or "line" holds counts."""
        kinds = ("station", "line", "device") + ("origin", "destination") * (not self.is_daily)
        found = [one for kind in kinds for one in named(kind, self._open, loosely=False)]
        has_repeats = len(self.time.texts) < len(self.table.rows)
        return [
            one for one in found if not one.has_numbers or (has_repeats and not direction_of(one.heading))
        ]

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
        is_serial = len(column.texts) == rows == np.ptp(values) + 1
        return follows or comes_back or is_serial or any((values == part).all() for part in self._date_parts)

    @cached_property
    def _date_parts(self) -> Sequence[np.ndarray]:
        dates = pd.to_datetime(np.array(self._days.texts, np.int64), unit="D")
        parts = (dates.year, dates.month, dates.day, dates.year * 100 + dates.month)
        return [part.to_numpy()[self._days.index] for part in parts]


def _names_people(column: Column) -> bool:
    return says(column.heading, "people") or bool(direction_of(column.heading))
