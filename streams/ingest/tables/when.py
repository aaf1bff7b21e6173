"""Where a table has its times: in one column, or in a date and a time of day."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES
from streams.ingest.stations import tidy
from streams.ingest.tables.cells import Column, Table, named, other_than, passed_over, refuse, saying
from streams.ingest.times import DateOrder, looks_like_a_time, possible_date_orders, read_times
from streams.ingest.vocabulary import says

UTC = ZoneInfo("UTC")
LAST_HOUR = 30  # timetables write the next morning as 24:00 and on
MIN_BARE_HOURS, MIN_LAST_BARE_HOUR, FIRST_TRAINS_HOUR = 12, 20, 4
MAX_INTERVAL_HOURS = 3

_CLOCK = re.compile(r"(?i)(?<!\d)(\d\d?)(?:[:时時点點시h]?(\d\d)(?::?\d\d)?)?(?!\d) ?(?:([ap])m\b)?")
_SAYS_CLOCK = re.compile(
    r"(?i)\d(:\d\d| ?[时時点點시]| ?([ap]m|h|hrs?|uhr)\b|h\d\d)|^(h|hr|hour|hora)[ _]?\d"
)
_BARE = re.compile(r"[\d\s~–—至-]+")


def interval_starts(table: Table) -> list[Column]:
    """The likeliest: a column of moments or of dates, or one of dates and one of times of day. Or none."""
    timed = [one for one in other_than(table.columns, saying(table.columns, "back office")) if one.has_times]
    dates = dates_among(timed)
    days = max((len(one.texts) for one in dates), default=0)
    # The time of an export is no row's time, and one row a day needs no time of day.
    timed = [one for one in timed if one in dates or len(one.texts) >= days]
    clocks = _interval_clocks(table.columns) if days < len(table.rows) else []
    found = times_among(timed, clocks) or [(one,) for one in dates]
    # Of an interval's start and its end, the start.
    return [
        *min(
            found,
            key=lambda some: (-len(some[0].texts), [one.sample[0].zfill(20) for one in some]),
            default=(),
        )
    ]


def times_among(
    columns: Sequence[Column], clocks: Sequence[Column], ours: str = "time"
) -> list[tuple[Column, ...]]:
    """The likeliest places of our time: each a column of moments, or one of dates and one of `clocks`."""
    moments = [one for one in columns if one.has_moments]
    if found := named(ours, moments):
        return [(one,) for one in found]
    dates = dates_among(columns, ours.replace("time", "date"))
    pairs: list[tuple[Column, ...]] = [(day, clock) for day in dates for clock in clocks if clock is not day]
    return pairs or [(one,) for one in moments if ours == "time" and not one.has_numbers]


def dates_among(columns: Sequence[Column], ours: str = "date") -> list[Column]:
    """A date may be written with one time of day, or with two in a year whose clocks change.

    A count can pass for Excel's number of a date, so that needs a heading that says so.
    """
    dates = [
        one
        for one in columns
        if one.has_times and (not one.has_moments or 0 < len(one.times_of_day) <= min(2, len(one.texts) / 3))
    ]
    written = [one for one in dates if not one.has_numbers or one.mostly(lambda text: len(text) == 8)]
    return named(ours, written) or named("date", written) or written or named("date", dates, loosely=False)


def is_written_date(text: str) -> bool:
    """And not a number of five digits, which Excel would take for one."""
    return looks_like_a_time(text) and not re.fullmatch(r"\d{5}", text)


def date_orders(columns: Iterable[Column], *, certain: bool = False) -> set[DateOrder] | None:
    return possible_date_orders((text for one in columns for text in one.texts), certain=certain)


def _interval_clocks(columns: Sequence[Column]) -> list[Column]:
    """The columns that may hold the times of day at which intervals start: 6, 0600, 6 AM or 06:00-07:00."""
    clocks = [one for one in columns if not one.has_times and one.mostly(is_clock)]
    unnamed = other_than(clocks, saying(clocks, "code", "calendar", "people"))
    return (
        named("hour", clocks) or named("time", clocks) or [one for one in unnamed if _are_clocks(one.texts)]
    )


def as_starts(clocks: Column, may_be_ends: bool) -> Column:
    """Written as HH:MM. If they `may_be_ends`, they are under a heading that says so, or as the hours 1 to 24."""
    digits = (clocks.clock_digits or 0) * clocks.mostly(lambda text: len(text) > 2)
    clocks = clocks.rewritten(lambda text: text.zfill(digits) if text.isdigit() else text)
    starts = {text: _start(text) or 0 for text in filter(is_clock, clocks.texts)}
    minutes = sorted(set(starts.values()))
    if may_be_ends and (says(clocks.heading, "ending") or minutes == list(range(60, 25 * 60, 60))):
        step = int(np.diff(minutes).min(initial=60))
        # One that ends at 00:00 is its date's last.
        starts = {text: (end or DAY_MINUTES) - step for text, end in starts.items()}
        clocks = replace(clocks, heading=f"{clocks.heading} (as each interval ends)")
    written = {text: _written(start) for text, start in starts.items()}
    return clocks.rewritten(lambda text: written.get(text, text))


def is_clock(text: str) -> bool:
    return _start(text) is not None


def starts_across(headings: list[str]) -> list[str]:
    """As HH:MM. None unless they are evenly spaced: the departures of trains are not, and each is a series."""
    starts = np.array([_start(one) for one in headings], np.int64)
    gaps = np.diff(np.unique(starts))
    if 2 * np.sum(gaps == gaps.min(initial=DAY_MINUTES)) <= len(gaps) or not _are_clocks(headings):
        return []
    # Beside "06-07", a heading with just a 06 is the hour before.
    is_range = np.array([len(_CLOCK.findall(tidy(one))) == 2 for one in headings])
    starts -= 60 * (~is_range & (starts == starts[is_range].min(initial=LAST_HOUR * 60 + 1)))
    # Hours that go on past 23 to 0 are the next morning's.
    falls = np.flatnonzero(np.diff(starts) < 0)
    if len(falls) == 1 and starts[-1] < starts[0] <= 7 * 60:
        starts[falls[0] + 1 :] += DAY_MINUTES
    return list(map(_written, starts))


def dated_rows(table: Table, dates: Column) -> tuple[Table, list[str]]:
    """The rows that have a date. The others must be totals or hold no counts; a note names them."""
    is_dated, unsplit = dates.each(looks_like_a_time), np.array(table.unsplit, np.int64)
    first, last = table.rows[is_dated].min(initial=1 << 62), table.rows[is_dated].max(initial=0)
    odd = table.only(~is_dated)
    refuse(table.path, np.setdiff1d(unsplit, odd.rows), "does not have the header's columns")
    if is_dated.all():
        return table, []
    has_counts = np.any([one.counts >= 0 for one in odd.columns], 0)
    has_word = np.any([_has_new_word(one, is_dated)[~is_dated] for one in table.columns], 0)
    is_harmless = (
        odd.rows_that_say("total", "some total")
        | ~has_counts
        | has_word & ((odd.rows < first) | (odd.rows > last))
    )
    refuse(
        table.path, odd.rows[~is_harmless | (last == 0)], f"has no date like 2027-01-31 under {dates.heading}"
    )
    return table.only(is_dated), passed_over("totals, units or notes", odd.rows)


def _has_new_word(column: Column, is_dated: np.ndarray) -> np.ndarray:
    """One that no dated row has, as a total has in any language."""
    is_word = column.each(lambda text: bool(text) and not any(map(str.isdigit, text)))
    return is_word & ~np.isin(column.index, column.index[is_dated])


def date_order_of(table: Table, time: Column, given: DateOrder | None) -> DateOrder | None:
    orders = {given} if given else date_orders([time])
    if orders is not None and len(orders) != 1:
        raise UserError(
            f"{table.path}: the dates under {time.heading} could be day first or month first. "
            "Give --date-order dmy or mdy, or write them as 2027-01-31."
        )
    return orders.pop() if orders else None


def seconds_of(table: Table, time: Column, order: DateOrder | None, zone: ZoneInfo) -> np.ndarray:
    seconds, reasons = read_times(pa.array(time.texts, pa.string()), zone, order, dates_too=True)
    bad = table.rows[(reasons > 0)[time.index]]
    refuse(table.path, bad, f"has no time like 2027-01-31 08:30 under {time.heading}")
    return seconds[time.index]


def _start(text: str) -> int | None:
    """Minutes after midnight, of a time of day or of the start of a range."""
    if not (_SAYS_CLOCK.search(text) or _BARE.fullmatch(text)):
        return None
    clocks = _CLOCK.findall(tidy(text))
    found = [
        (int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)) * 60 + int(minute or 0)
        for hour, minute, half in clocks
    ]
    if len(found) not in (1, 2) or found[0] > LAST_HOUR * 60 or re.search(r"\d[.,+]\d", text):
        return None
    if clocks[-1][2] and not clocks[0][2]:  # as in 1-2 PM
        found[0] = (found[1] - (found[1] - found[0]) % (12 * 60)) % DAY_MINUTES
    # 08:30-05:00 is no range, but a time with its offset.
    return found[0] if (found[-1] - found[0]) % DAY_MINUTES <= MAX_INTERVAL_HOURS * 60 else None


def _are_clocks(texts: Sequence[str]) -> bool:
    """Bare numbers are, if they run through a day's service. Lines and stations are numbered from 1."""
    if 2 * sum(bool(_SAYS_CLOCK.search(text)) for text in texts) > len(texts):
        return True
    starts = [_start(text) for text in texts if _BARE.fullmatch(text)]
    hours = {start // 60 for start in starts if start is not None and start % 5 == 0}
    if None in starts or len(hours) < MIN_BARE_HOURS or max(hours) < MIN_LAST_BARE_HOUR:
        return False
    return min(hours) not in range(1, FIRST_TRAINS_HOUR) or hours == set(range(1, 25))


def _written(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
