"""What each of a table's labels and counts stands for. Where that is unclear, the user is asked."""

from collections import defaultdict
from functools import cached_property
from itertools import combinations, product

import numpy as np

from streams.core.errors import UserError
from streams.ingest.tables.cells import (
    MAX_CLASSES,
    Column,
    groups_of,
    listed,
    named,
    noted,
    other_than,
    saying,
)
from streams.ingest.tables.contents import Contents
from streams.ingest.vocabulary import direction_of, says, without_direction

MIN_SPLIT_ROWS = 7  # fewer may be corrections


class Roles(Contents):
    """Tells places from the labels that are added up, and entries from exits."""

    @cached_property
    def direction(self) -> list[Column]:
        """The label that says in or out, if any. For days, arrivals and departures are kept apart likewise."""

        def is_way(text: str) -> bool:
            return bool(direction_of(text)) or (self.is_daily and says(text, "arrival or departure"))

        ways = [
            one
            for one in self.labels
            if any(map(is_way, one.texts[:2]))
            and all(is_way(text) or says(text, "total") for text in one.texts)
        ]
        unread = [one for one in saying(self.labels, "in or out") if len(one.texts) > 1]
        if unread and not ways:
            raise UserError(
                f"{self.table.path} does not say which value of {unread[0].heading} is an entry. "
                "Write them as in and out."
            )
        return ways[:1]

    @cached_property
    def places(self) -> list[Column]:
        """An origin and a destination; or a station; or none, if the table has one place or places across it."""
        if "station" in self.given:
            return self.given["station"]
        labels = other_than(self.labels, self.direction, self._personal)
        ends = [self.given.get(end) or named(end, labels) for end in ("origin", "destination")]
        if all(ends):
            return [ends[0][0], ends[1][0]]
        splitting = [one for one in labels if one.pairs_with(self.time) > len(self.time.texts)]
        stations = named("station", splitting if self.is_daily else labels)
        # Beside a station's number, the same numbers may be those of lines or gates.
        self._refuse_unnamed_ends(
            [one for one in splitting if not (stations and one.has_numbers) or one in stations]
        )
        if stations:
            return [min(stations, key=lambda one: (one.has_numbers, says(one.heading, "code")))]
        return self._finest(other_than(splitting, filter(_is_class, splitting)) or splitting * self.is_daily)

    @cached_property
    def parts(self) -> list[Column]:
        """The labels that split a place's count, as its lines or fare classes do."""
        taken, parts = self.places + self.direction, list[Column]()
        others = sorted(other_than(self.labels, taken), key=lambda one: one.has_numbers)
        groups = groups_of(self.time, *taken) if others else np.zeros(1)
        for label in others:
            finer = groups_of(groups, label)
            if finer.max() - groups.max() >= (1 if parts else min(MIN_SPLIT_ROWS, len(self.time.texts))):
                groups, parts = finer, [*parts, label]
        return parts

    def total_rows(self, of_places: bool) -> np.ndarray:
        """The rows that say that they are the total of others, of the same time."""
        totals = np.zeros(len(self.table.rows), bool)
        for label in other_than({*self.labels, *self.places}, [] if of_places else self.places):
            if (is_total := label.each(lambda text: says(text, "total"))).any():
                groups = groups_of(self.time, *other_than(self.places, [label]))
                is_placeless = np.any([~one.each(bool) for one in self.places], 0)
                totals |= is_total & (np.isin(groups, groups[~is_total]) | is_placeless)
        return totals

    def unnamed_totals(self) -> list[str]:
        """A note on values that have exactly as many people as the others that they would be added to."""
        found, counts = [], np.nan_to_num(self.counts[0].counts)
        for label in self.parts if self.is_daily else self.places + self.parts:
            sums = np.bincount(label.index, counts)
            is_total = (2 * sums == sums.sum()) & (np.count_nonzero(sums) > 2)
            found += [label.texts[at] for at in np.flatnonzero(is_total)]
        return noted("{} has as many people as all the others. If it is their total, call it Total.", found)

    def measures(self, ours: str) -> tuple[list[Column], list[Column]]:
        """The columns of `ours`, which is entries or trips; and those of exits."""
        if "count" in self.given:
            return self.counts, self.given.get("exits", [])
        by_way = defaultdict[str | None, list[Column]](list)
        for one in self.counts:
            by_way[direction_of(one.heading)].append(one)
        ins, outs = (
            [one for one in some if says(without_direction(one.heading), "total") == bool(self.places)]
            or some
            for some in (by_way["in"], by_way["out"])
        )
        half = np.nansum([one.counts for one in self.counts], 0) / 2 if len(self.counts) > 2 else np.nan
        plain, people = by_way[None], saying(by_way[None], "people")
        totals = [one for one in plain if says(one.heading, "total") or (one.counts == half).all()]
        stations = other_than(self.counts, totals)
        if not self.places and len(plain) - len(totals) > 1 and (len(ins + people) != 1 or len(stations) > 3):
            return stations, []  # whatever some of their names seem to say
        entries = ins or totals or people or plain
        if not entries or (self.places and len(entries) > 1):
            raise UserError(
                f"{self.table.path} does not say which of {listed(self.counts)} holds its {ours}. "
                f'Give --column {ours}="{(entries or outs)[0].heading}", or another. Repeat it to add several up.'
            )
        return entries, self.given.get("exits", outs)

    def _refuse_unnamed_ends(self, labels: list[Column]) -> None:
        """Trips between the same places must not be added up as one station's."""
        for one, other in combinations(labels, 2):
            size = max(len(one.texts), len(other.texts))
            if 2 * len(set(one.texts) & set(other.texts)) > size < one.pairs_with(other):
                raise UserError(
                    f"{self.table.path} has the same places under {listed([one, other])}. Say which is which, "
                    f'as in --column origin="{one.heading}" --column destination="{other.heading}".'
                )

    def _finest(self, labels: list[Column]) -> list[Column]:
        """One at most. Stations outnumber their lines and their fare classes, and a name is better than its code."""
        ranked = sorted(
            labels, key=lambda one: (-len(one.texts) / (1 + one.has_numbers), -len("".join(one.texts)))
        )
        for best, other in product(ranked[:1], ranked[1:]):
            size, pairs = len(best.texts), best.pairs_with(other)
            if pairs == size * len(other.texts) and size <= MAX_CLASSES and not named("line", [best, other]):
                ours = "series" if self.is_daily else "station"
                raise UserError(
                    f"{self.table.path} could have its places under {best.heading} or under {other.heading}. "
                    f'Say which, as in --column {ours}="{best.heading}". The other is added up.'
                )
        return ranked[:1]


def _is_class(label: Column) -> bool:
    """Of fare or of passenger."""
    is_few = len(label.texts) <= MAX_CLASSES
    return says(label.heading, "class") or (is_few and any(says(text, "fare class") for text in label.texts))
