"""What each of a table's labels and counts stands for. Where that is unclear, the user is asked."""

from functools import cached_property

import numpy as np

from streams.core.errors import UserError
from streams.ingest.tables.cells import MAX_CLASSES, Column, groups_of, listed, named
from streams.ingest.tables.contents import Contents
from streams.ingest.vocabulary import direction_of, says, without_direction

MIN_SPLIT_ROWS = 7  # fewer may be corrections


class Roles(Contents):
    """Tells places from the labels that are added up, and entries from exits."""

    @cached_property
    def direction(self) -> Column | None:
        """The label that says in or out. For days, arrivals and departures are kept apart likewise."""

        def is_way(text: str) -> bool:
            return bool(direction_of(text)) or (self.is_daily and says(text, "arrival or departure"))

        ways = [one for one in self.labels if any(map(is_way, one.texts[:2]))]
        ways = [one for one in ways if all(is_way(text) or says(text, "total") for text in one.texts)]
        unread = [one for one in self.labels if says(one.heading, "in or out") and len(one.texts) > 1]
        if unread and not ways:
            raise UserError(
                f"{self.table.path} does not say which value of {unread[0].heading} is an entry. "
                "Write them as in and out."
            )
        return ways[0] if ways else None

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
        splitting = [one for one in splitting if not _is_class(one)] or splitting * self.is_daily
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
        ins, outs = (
            [one for one in some if says(without_direction(one.heading), "total") == bool(self.places)]
            or some
            for some in (ins, outs)
        )
        twice = np.nansum([one.counts for one in self.counts], 0) / 2 if len(self.counts) > 2 else np.nan
        totals = [one for one in plain if says(one.heading, "total") or (one.counts == twice).all()]
        people = [one for one in plain if says(one.heading, "people")]
        stations = [one for one in self.counts if one not in totals]
        if not self.places and len(plain) - len(totals) > 1 and (len(ins + people) != 1 or len(stations) > 3):
            return stations, []  # whatever some of their names seem to say
        entries = ins or totals or people or plain
        if not entries or (self.places and len(entries) > 1):
            raise UserError(
                f"{self.table.path} does not say which of {listed(self.counts)} holds its {ours}. "
                f'Give --column {ours}="{(entries or outs)[0].heading}", or another. Repeat it to add several up.'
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
            if pairs == size * len(other.texts) and size <= MAX_CLASSES and not named("line", [best, other]):
                ours = "series" if self.is_daily else "station"
                raise UserError(
                    f"{self.table.path} could have its places under {best.heading} or under {other.heading}. "
                    f'Say which, as in --column {ours}="{best.heading}". The other is added up.'
                )
        return best


def _is_class(label: Column) -> bool:
    """Of fare or of passenger."""
    is_few = len(label.texts) <= MAX_CLASSES
    return says(label.heading, "class") or (is_few and any(says(text, "fare class") for text in label.texts))
