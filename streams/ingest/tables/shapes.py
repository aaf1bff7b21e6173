"""A sheet laid out for people to read, as a table with all that is known of a count in that count's row."""

import re
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from streams.ingest.tables import when
from streams.ingest.tables.cells import Column, Table, named, noted, other_than
from streams.ingest.vocabulary import direction_of, says, without_direction

# Times that look like something else, unless a whole column is spelled so; and their plain spelling.
_SPELLINGS = {
    re.compile(pattern): plain
    for pattern, plain in {
        r"^(20\d\d)(0\d|1[012])([0-3]\d)([01]\d|2[0-3])$": r"\1-\2-\3 \4:00",
        r"^(20\d\d)(0\d|1[012])([0-3]\d)([01]\d|2[0-3])([0-5]\d)(00)?$": r"\1-\2-\3 \4:\5",
        r"^(\d+[-/.年]\d+[-/.月]\d+)(?:日 ?| )(\d\d?)[时時点點h]?$": r"\1 \2:00",
    }.items()
}
_END = re.compile(r"(?m)(?<=:\d\d) ?[~–-] ?\d\d?:\d\d$")


def tidied(table: Table) -> tuple[Table, list[str]]:
    """With plain spellings, whole dates, and each date or station in all the rows that it stands above."""
    table = replace(table, columns=list(map(_plainly_spelled, table.columns)))
    parts = [one for part in ("year", "month", "day") for one in named(part, table.columns)[:1]]
    if len(parts) == 3 and not when.dates_among(table.columns):
        dates = parts[0].joined(parts[1], "-").joined(parts[2], "-")
        table = replace(table, columns=[dates, *other_than(table.columns, parts)])
    keys = when.dates_among(table.columns) + named("station", table.columns, loosely=False)
    filled = {one: _filled_down(table, one) for one in keys if _heads_its_rows(one)}
    notes = noted("A blank under {} is taken to be the same as above it.", list(filled))
    return replace(table, columns=[filled.get(one, one) for one in table.columns]), notes


def _plainly_spelled(column: Column) -> Column:
    if any(text.endswith(".0") for text in column.texts):  # as a spreadsheet writes an hour or a station
        column = column.rewritten(partial(re.sub, r"^(\d+)\.0$", r"\1"))
    for spelling, plain in _SPELLINGS.items():
        if column.mostly(spelling.match):
            column = column.rewritten(partial(spelling.sub, plain))
    # Ranges such as 2027-01-31 08:00-09:00. Were their ends offsets, there would be no more than two.
    is_ranges = column.has_times and len(set(_END.findall("\n".join(column.times_of_day)))) > 2
    return column.rewritten(partial(_END.sub, "")) if is_ranges else column


def _heads_its_rows(column: Column) -> bool:
    """As merged cells do once they are saved as text: from the top, and each with a blank below it."""
    is_filled = column.each(bool)
    return bool(is_filled[0] and not is_filled.all() and not np.any(is_filled[1:] & is_filled[:-1]))


def _filled_down(table: Table, column: Column) -> Column:
    """A row of totals stays as it is: it may be of the whole table."""
    rows = np.arange(len(table.rows))
    above = np.maximum.accumulate(rows * column.each(bool))
    return column.take(np.where(table.rows_that_say("total"), rows, above))


def with_headings_down(table: Table) -> tuple[Table, dict[str, list[str]]]:
    """If days, hours or destinations run across the table: the same with a row for each, and its counts' heading."""
    numbers = [one for one in table.columns if one.has_numbers or not one.sample]
    days = [one for one in numbers if when.is_written_date(without_direction(one.heading))]
    hours = [one for one in numbers if when.is_clock(one.heading)]
    labels = other_than(table.columns, numbers)
    # With one row for each time, a label may name a column for another reason, as the day's busiest station does.
    is_matrix = all(len(one.texts) < len(table.rows) for one in labels)
    places = set().union(*(one.texts for one in labels))
    ends = [one for one in numbers if is_matrix and one.heading in places and not says(one.heading, "total")]
    other_end = "origin" if named("destination", labels) else "destination"
    for heading, across, texts in (
        ("date", days, [without_direction(one.heading) for one in days]),
        ("hour", hours, when.starts_across([one.heading for one in hours])),
        (other_end, ends, [one.heading for one in ends]),
    ):
        if len(texts) > 1:
            ways = [direction_of(one.heading) or "" for one in across]
            added = {heading: texts} | ({"direction": ways} if all(ways) else {})
            kept = [one.tiled(len(across)) for one in other_than(table.columns, across)]
            counts = Column.stacked(f"{across[0].heading} to {across[-1].heading}", across)
            columns = [*kept, *starmap(table.across, added.items()), counts]
            rows = np.tile(table.rows, len(across))
            return replace(table, rows=rows, columns=columns), {"entries": [counts.heading]}
    return table, {}
