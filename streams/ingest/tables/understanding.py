"""A table of counts in any shape, as rows of a time, a place and counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

from streams.core.errors import UserError
from streams.ingest.tables import shapes, when
from streams.ingest.tables.cells import Column, Table, listed, passed_over
from streams.ingest.tables.contents import NotCounts
from streams.ingest.tables.long_table import LongTable
from streams.ingest.tables.roles import Roles
from streams.ingest.times import DATE_THEN_CLOCK, DateOrder
from streams.ingest.vocabulary import direction_of, without_direction

Kind = Literal["counts", "od", "daily"]
Given = Mapping[str, Sequence[str]]  # our column = the headings of theirs

NETWORK = "network"  # the one station of a table that names none
# Our columns, by the role that each has in its own kind of table.
ROLES = (
    {"time": "time", "date": "time", "station": "station", "series": "station"}
    | dict.fromkeys(("entries", "trips", "passengers"), "count")
    | {name: name for name in ("origin", "destination", "exits")}
)


def long_table_of(
    table: Table, given: Given, order: DateOrder | None, may_be_daily: bool
) -> tuple[Kind, LongTable]:
    """Unless it `may_be_daily`, a table with the same time of day in every row is still of counts or trips."""
    table, notes = shapes.tidied(table)
    table, across = (table, {}) if "count" in map(ROLES.get, given) else shapes.with_headings_down(table)
    given = {**given, **across}
    # Rows of totals and notes make a column of hours look like something else, so it is sought again without them.
    table, undated = when.dated_rows(table, _known_columns(table, given)["time"][0])
    known = _known_columns(table, given)
    dates, *clocks = known.pop("time")
    is_said = "time" in map(ROLES.get, given)
    time = dates.joined(when.as_starts(clocks[0], not is_said), DATE_THEN_CLOCK) if clocks else dates
    roles = Roles(table.without([dates], clocks), time, known, order, may_be_daily)
    roles.refuse_events()
    if not roles.counts:
        raise NotCounts(
            f"{table.path} has no column that looks like passengers, among {listed(roles.table.columns, 12)}. "
            "Add one, with plain numbers like 1234, or give "
            f"--column {'passengers' if roles.is_daily else 'entries'}=NAME."
        )
    # In a daily table, a total with dates of its own is a series like any other.
    totals = roles.total_rows(of_places=bool(across) or not roles.is_daily)
    notes += undated + passed_over("totals of other rows", roles.table.rows[totals])
    roles = roles.only(~totals) if totals.any() else roles
    notes += roles.unnamed_totals()
    counts, keys, is_exit, taken = _days(roles) if roles.is_daily else _intervals(roles)
    if roles.is_daily and roles.days_apart >= 7:
        notes.append("The dates are a week or more apart, and each count is taken as one day's.")
    time, *parts = (one.tiled(len(counts)) for one in (roles.time, *roles.parts, *roles.direction))
    parts.append(roles.table.across("", [one.heading for one in counts]))
    rows, values = Table(table.path, np.tile(roles.table.rows, len(counts)), []), Column.stacked("", counts)
    long = LongTable(
        rows, time, roles.date_order, keys, [values], parts, is_exit, _described(roles, taken) + notes
    )
    return "daily" if roles.is_daily else "od" if len(keys) == 2 else "counts", long


class _Stacked(NamedTuple):
    """For the columns of `counts` one below another: each row's places, and whether it is of exits."""

    counts: list[Column]
    keys: list[Column]
    is_exit: np.ndarray
    taken: dict[str, list[Column]]  # by our names for them


def _known_columns(table: Table, given: Given) -> dict[str, list[Column]]:
    """Those that were given, by their role, and those of the time."""
    known = {
        ROLES[ours]: [one for name in theirs for one in table.all_called(name)]
        for ours, theirs in given.items()
    }
    known["time"] = known.get("time") or when.interval_starts(table.without(*known.values()))
    if not known["time"]:
        raise NotCounts(
            f"{table.path} has no column of dates like 2027-01-31, among {listed(table.columns, 12)}. "
            "Add one, with the year, the month and the day, or give --column time=NAME."
        )
    return known


def _days(roles: Roles) -> _Stacked:
    """A series for each place, direction and column of counts."""
    names = [reduce(lambda a, b: a.joined(b, ">"), roles.places)] if roles.places else []
    names += [one for one in roles.direction if len(one.texts) > 1]
    headings = _headings(roles, roles.counts) if len(roles.counts) > 1 or not names else [""]
    pieces = [*(one.tiled(len(headings)) for one in names), roles.table.across("", headings)]
    series = reduce(lambda a, b: a.joined(b, " "), pieces).rewritten(str.strip)
    taken = {"date": [roles.time], "series": names, "passengers": roles.counts}
    return _Stacked(roles.counts, [series], np.zeros(1, bool), taken)


def _intervals(roles: Roles) -> _Stacked:
    """Each column of counts is a station; or, where the rows name the place, a part of its count."""
    *keys, ours = ("origin", "destination", "trips") if len(roles.places) == 2 else ("station", "entries")
    entries, exits = roles.measures(ours)
    exits = exits if ours == "entries" else []
    counts, across = entries + exits, roles.table.across
    headings = _headings(roles, counts)
    names = list(map(without_direction, headings)) if exits else headings
    places = [one.tiled(len(counts)) for one in roles.places]
    places = places or [across("", names if len(entries) > 1 else [NETWORK] * len(counts))]
    ways = across("", ["in"] * len(entries) + ["out"] * len(exits))
    if roles.direction and not exits:  # beside exits, in and out are the trains' directions
        ways = roles.direction[0].tiled(len(counts))
    taken = {"time": [roles.time]} | {key: [one] for key, one in zip(keys, roles.places, strict=False)}
    taken |= {ours: entries, "exits": exits, "direction": roles.direction}
    return _Stacked(counts, places, ways.each(lambda way: direction_of(way) == "out"), taken)


def _headings(roles: Roles, counts: list[Column]) -> list[str]:
    headings = [one.heading for one in counts]
    times_used = Counter(one.heading for one in roles.table.columns)
    if twice := [one for one in headings if times_used[one] > 1]:
        raise UserError(f"{roles.table.path} has two columns called {twice[0]}. Give each its own heading.")
    return headings


def _described(roles: Roles, taken: dict[str, list[Column]]) -> list[str]:
    """Nothing, for a table that has our own columns and no others."""
    unused = roles.table.without(roles.direction, roles.places, roles.parts, *taken.values())
    others = {"Added up over": roles.parts, "Not used:": unused.columns}
    rest = "".join(f" {what} {listed(columns, 12)}." for what, columns in others.items() if columns)
    said = {ours: listed(theirs) for ours, theirs in taken.items() if theirs}
    sources = "; ".join(map(" from ".join, said.items()))
    return [f"{roles.table.path}: {sources}.{rest}"] if rest or list(said) != list(said.values()) else []
