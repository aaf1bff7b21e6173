"""A table of counts in any shape, as rows of a time, a place and counts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Literal

import numpy as np

from streams.core.errors import UserError
from streams.ingest.tables import when
from streams.ingest.tables.cells import Column, Table, listed
from streams.ingest.tables.contents import NotCounts
from streams.ingest.tables.long_table import LongTable
from streams.ingest.tables.roles import Roles
from streams.ingest.times import DATE_THEN_CLOCK, DateOrder
from streams.ingest.vocabulary import direction_of, says, without_direction

Kind = Literal["counts", "od", "daily"]
Given = Mapping[str, Sequence[str]]  # our column = the headings of theirs

NETWORK = "network"  # the one station of a table that names none
# Our columns, by the role that each has in its own kind of table.
ROLES = (
    {"time": "time", "date": "time", "station": "station", "series": "station"}
    | dict.fromkeys(("entries", "trips", "passengers"), "count")
    | {name: name for name in ("origin", "destination", "exits")}
)


def understood(
    table: Table, given: Given, order: DateOrder | None, may_be_daily: bool
) -> tuple[Kind, LongTable]:
    """Unless it `may_be_daily`, a table with the same time of day in every row is still of counts or trips."""
    table = when.with_whole_dates(replace(table, columns=list(map(_tidied, table.columns))))
    table, across = (table, None) if "count" in map(ROLES.get, given) else when.with_times_down(table)
    given = {**given, "entries": [across.heading]} if across else given
    known = _known_columns(table, given)
    is_dated, notes = when.dated_rows(table, (known.get("time") or _time_columns(table, known))[0])
    table = table if is_dated.all() else table.take(is_dated)

    known = _known_columns(table, given)
    dates, *clocks = (said := known.pop("time", None)) or _time_columns(table, known)
    time = dates.joined(when.as_starts(clocks[0], not said), DATE_THEN_CLOCK) if clocks else dates
    free = [one for one in table.columns if one is not dates and one not in clocks]
    roles = Roles(Table(table.path, table.rows, free), time, known, order, may_be_daily)
    roles.refuse_events()
    if not roles.counts:
        raise NotCounts(
            f"{table.path} has no column that looks like passengers, among {listed(free, 12)}. "
            f"Add one, or give --column {'passengers' if roles.is_daily else 'entries'}=NAME."
        )
    # In a daily table, a total with dates of its own is a series like any other.
    if (totals := roles.total_rows(of_places=bool(across) or not roles.is_daily)).any():
        notes.append(
            f"Passed over, as totals of other rows: row {listed(np.unique(roles.table.rows[totals]))}."
        )
        roles = roles.only(~totals)
    kind: Kind = "daily" if roles.is_daily else "od" if len(roles.places) == 2 else "counts"
    return kind, _days(roles, notes) if roles.is_daily else _intervals(roles, notes)


def _tidied(column: Column) -> Column:
    """Without the ends of ranges of time, and the .0 that a spreadsheet adds to an hour or a station."""
    if column.has_times and not column.has_numbers:
        return when.without_ends(column)
    has_some = any(text.endswith(".0") for text in column.texts)
    return column.rewritten(lambda text: re.sub(r"^(\d+)\.0$", r"\1", text)) if has_some else column


def _known_columns(table: Table, given: Given) -> dict[str, list[Column]]:
    return {
        ROLES[ours]: [one for name in theirs for one in table.all_called(name)]
        for ours, theirs in given.items()
    }


def _time_columns(table: Table, known: dict[str, list[Column]]) -> tuple[Column, ...]:
    free = [one for one in table.columns if not any(one in some for some in known.values())]
    timed = [one for one in free if one.has_times and not says(one.heading, "back office")]
    dates = when.dates_among(timed)
    days = max((len(one.texts) for one in dates), default=0)
    # The time of an export is no row's time, and one row a day needs no time of day.
    timed = [one for one in timed if one in dates or len(one.texts) >= days]
    clocks = when.interval_clocks(free) if days < len(table.rows) else []
    if not (found := when.times_among(timed, clocks) or [(one,) for one in dates]):
        raise NotCounts(
            f"{table.path} has no column of dates like 2027-01-31, among {listed(table.columns, 12)}. "
            "Add one, or give --column time=NAME."
        )
    # Of an interval's start and its end, the start.
    return min(found, key=lambda some: (-len(some[0].texts), [one.sample[0].zfill(20) for one in some]))


def _days(roles: Roles, notes: list[str]) -> LongTable:
    """A series for each place, direction and column of counts."""
    names = [reduce(lambda a, b: a.joined(b, ">"), roles.places)] if roles.places else []
    names += [roles.direction] if roles.direction and len(roles.direction.texts) > 1 else []
    headings = _headings(roles, roles.counts) if len(roles.counts) > 1 or not names else [""]
    pieces = [*(one.tiled(len(headings)) for one in names), roles.table.across("", headings)]
    series = reduce(lambda a, b: a.joined(b, " "), pieces).rewritten(str.strip)
    said = _described(roles, {"date": [roles.time], "series": names, "passengers": roles.counts})
    if roles.days_apart >= 7:
        said.append("The dates are a week or more apart, and each count is taken as one day's.")
    return _long(roles, roles.counts, [series], [], None, said + notes)


def _intervals(roles: Roles, notes: list[str]) -> LongTable:
    """Each column of counts is a station; or, where the rows name the place, a part of its count."""
    *keys, ours = ("origin", "destination", "trips") if len(roles.places) == 2 else ("station", "entries")
    entries, exits = roles.measures(ours)
    counts, across = entries + exits, roles.table.across
    headings = _headings(roles, counts)
    names = list(map(without_direction, headings)) if exits else headings
    places = [one.tiled(len(counts)) for one in roles.places]
    places = places or [across("", names if len(entries) > 1 else [NETWORK] * len(counts))]
    ways = across("", ["in"] * len(entries) + ["out"] * len(exits))
    if roles.direction and not exits:
        ways = roles.direction.tiled(len(counts))
    taken = {"time": [roles.time]} | {key: [one] for key, one in zip(keys, roles.places, strict=False)}
    taken |= {ours: entries, "exits": exits, "direction": list(filter(None, [roles.direction]))}
    return _long(
        roles,
        counts,
        places,
        [across("", headings)],
        ways.each(lambda way: direction_of(way) == "out"),
        _described(roles, taken) + notes,
    )


def _long(
    roles: Roles,
    counts: list[Column],
    keys: list[Column],
    parts: list[Column],
    is_exit: np.ndarray | None,
    notes: list[str],
) -> LongTable:
    """With the columns of `counts` one below another."""
    table = Table(roles.table.path, np.tile(roles.table.rows, len(counts)), [])
    time, *others = (one.tiled(len(counts)) for one in (roles.time, *roles.parts))
    return LongTable(
        table, time, roles.date_order, keys, [Column.stacked("", counts)], others + parts, is_exit, notes
    )


def _headings(roles: Roles, counts: list[Column]) -> list[str]:
    headings = [one.heading for one in counts]
    times_used = Counter(one.heading for one in roles.table.columns)
    if twice := [one for one in headings if times_used[one] > 1]:
        raise UserError(
            f"{roles.table.path} has two columns called {twice[0]}. Give each its own heading, on one row."
        )
    return headings


def _described(roles: Roles, taken: dict[str, list[Column]]) -> list[str]:
    """Nothing, for a table that has our own columns and no others."""
    used = [roles.direction, *roles.places, *roles.parts, *(one for some in taken.values() for one in some)]
    others = {
        "Added up over": roles.parts,
        "Not used:": [one for one in roles.table.columns if one not in used],
    }
    rest = "".join(f" {what} {listed(columns, 12)}." for what, columns in others.items() if columns)
    said = [f"{ours} from {listed(theirs)}" for ours, theirs in taken.items() if theirs]
    is_plain = not rest and said == [f"{ours} from {ours}" for ours, theirs in taken.items() if theirs]
    return [] if is_plain else [f"{roles.table.path}: {'; '.join(said)}.{rest}"]
