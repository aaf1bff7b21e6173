"""Times as feeds and spreadsheets spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from streams.ingest.columns import per_value
from streams.ingest.outcomes import Reason

DateOrder = Literal["dmy", "mdy"]

EARLIEST_S = int(datetime(2000, 1, 1, tzinfo=UTC).timestamp())  # before this, a clock was never set
LATEST_S = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp())

DATE_THEN_CLOCK = "|"  # joins the two, where they come in separate columns
TIME_COLUMNS = ("time", "entry_time", "exit_time", "date", "travel_date")

_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_SERIAL = re.compile(r"([3-7][0-9]{4})(?:[.,]([0-9]+))?")
_EXCEL_CLOCK = re.compile(r"0?[.,][0-9]+|[0-9]\.[0-9]+e-[0-9]+", re.IGNORECASE)
_BARE_CLOCK = re.compile(r"([0-9]{1,2})([0-9]{2})([0-9]{2})(?:\.0*)?")
_DAY_ZERO = re.compile(r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[ T]")  # what programs put before a clock
_NO_TIME = (-Reason.MISSING_FIELD, -Reason.BAD_TIME, -Reason.IMPLAUSIBLE_TIME, -Reason.FUTURE_TIME)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"(-?[0-9]{1,30})(\.[0-9]*)?")
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? )?"
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        _WEEKDAY + r"(?P<year>\d{4})[-/.年년] ?(?P<month>\d\d?|[A-Za-z]{3,9})[-/.月월] ?(?P<day>\d\d?)[日일]?"
        r"( ?([(（].{1,3}[)）]|(星期|周|週).|.曜日?|.요일))?",
        _WEEKDAY + r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
        r"(?P<year>1\d\d)[/.年](?P<month>\d\d?)[/.月](?P<day>\d\d?)日?",  # Taiwan's years, from 1912
        _WEEKDAY + r"(?P<day>\d\d?)[-/ ](?P<month>[A-Za-z]{3,9})[-/ ,]+(?P<year>\d{4}|\d\d)",
        _WEEKDAY + r"(?P<month>[A-Za-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_CLOCK = re.compile(
    r"[T ,:]*(?P<before>上午|下午)? ?(?P<hour>\d\d?)[:时](?P<minute>\d\d?)分?(:?(?P<second>\d\d?)秒?([.,]\d+)?)?"
    r" ?(?P<after>[AP]M)? ?(?P<offset>Z|UTC|[+-]\d\d(:?\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)


def read_times(
    column: pa.Array, zone: ZoneInfo, order: DateOrder | None = None, *, dates_too: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Epoch seconds and a reason for each row. A date alone is a time only if `dates_too`."""
    seconds = per_value(column, lambda text: _seconds(text, zone, order, dates_too), np.int64)
    return np.maximum(seconds, 0), np.maximum(-seconds, 0)


def looks_like_a_time(text: str, *, dates_too: bool = True) -> bool:
    """Whichever of the day and the month comes first."""
    return _seconds(text, ZoneInfo("UTC"), None, dates_too) not in _NO_TIME


def possible_date_orders(texts: Iterable[str], *, certain: bool = False) -> set[DateOrder] | None:
    """The orders that fit all dates such as 01/02/2027 among `texts`; None if there is no such date.

    Dates such as 02/02/2027 read alike in both, so one will do, unless it must be `certain` for others too.
    """
    found = [(int(at["first"]), int(at["second"])) for at in map(_DATES[1].match, texts) if at]
    if not found:
        return None
    if not certain and all(first == second for first, second in found):
        return {"dmy"}
    fits: dict[DateOrder, int] = {
        "dmy": max(second for _, second in found),
        "mdy": max(first for first, _ in found),
    }
    return {order for order, highest_month in fits.items() if highest_month <= 12}


def year_first(text: str, order: DateOrder) -> str:
    found = _DATES[1].match(text)
    return _iso_date(found.groupdict(), order) + text[found.end() :] if found else text


@lru_cache(maxsize=1 << 16)
def _seconds(text: str, zone: ZoneInfo, order: DateOrder | None, dates_too: bool) -> int:
    """Epoch seconds, or minus the reason why there are none."""
    if not text or text.endswith(DATE_THEN_CLOCK):
        return -Reason.MISSING_FIELD
    try:
        seconds = _parse(text, zone, order, dates_too) if len(text) <= 64 else None
    except _Ambiguous:
        return -Reason.AMBIGUOUS_DATE
    except (ValueError, OverflowError):
        seconds = None
    if seconds is None:
        return -Reason.BAD_TIME
    if seconds < EARLIEST_S:
        return -Reason.IMPLAUSIBLE_TIME
    return seconds if seconds < LATEST_S else -Reason.FUTURE_TIME


class _Ambiguous(Exception):
    """A date such as 01/02/2027, with no order given."""


def _parse(text: str, zone: ZoneInfo, order: DateOrder | None, dates_too: bool) -> int | None:
    if DATE_THEN_CLOCK in text:
        day, _, clock = map(str.strip, text.partition(DATE_THEN_CLOCK))
        return _of_two_columns(day, clock, zone, order)
    if (serial := _EXCEL_SERIAL.fullmatch(text)) and (serial[2] or dates_too):
        since = timedelta(int(serial[1]), _excel_seconds(serial[2] or "0", dates_too))
        return int((_EXCEL_EPOCH + since).replace(tzinfo=zone).timestamp())
    if number := _NUMBER.fullmatch(text):
        digits = number[1]
        if len(digits) in (10, 13, 16, 19):  # since the epoch, in seconds down to nanoseconds
            return int(digits[:10])
        if len(digits) not in (8, 12, 14, 17):
            return 0
        text = f"{digits[:8]}T{digits[8:14]}".removesuffix("T")
    moment = _parse_written_date(text, order, dates_too)
    if moment is None:
        return None
    return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())


def _excel_seconds(decimals: str, whole_minutes: bool) -> int:
    """Of a fraction of a day. A table's intervals start on the minute, however few decimals were kept."""
    seconds = float(f"0.{decimals}") * 86_400
    if whole_minutes and abs(seconds - round(seconds / 60) * 60) <= 43_200 / 10 ** len(decimals):
        return round(seconds / 60) * 60
    return round(seconds)


def _of_two_columns(day: str, clock: str, zone: ZoneInfo, order: DateOrder | None) -> int | None:
    """Hours from 24 on, as timetables write them, are in the next day."""
    if (day_s := _parse(day, zone, order, True)) is None:
        return None
    clock = _DAY_ZERO.sub("", clock)
    if _EXCEL_CLOCK.fullmatch(clock):
        clock = str(timedelta(seconds=round(float(clock.replace(",", ".")) * 86_400)))
    elif bare := _BARE_CLOCK.fullmatch(clock):
        clock = ":".join(bare.groups())
    if not (found := _CLOCK.fullmatch(clock)) or int(found["hour"]) >= 48:
        return None
    hour, _, rest = _iso_clock(found).partition(":")
    date = datetime.fromtimestamp(day_s, zone).date() + timedelta(int(hour) // 24)
    return _parse(f"{date}T{int(hour) % 24:02}:{rest}", zone, order, False)


def _parse_written_date(text: str, order: DateOrder | None, dates_too: bool) -> datetime | None:
    if dates_too or len(text) > len("2027-01-02"):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    day = next(filter(None, (pattern.match(text) for pattern in _DATES)), None)
    if day is None:
        return None
    if day.end() == len(text):
        return datetime.fromisoformat(_iso_date(day.groupdict(), order)) if dates_too else None
    clock = _CLOCK.fullmatch(text, day.end())
    return clock and datetime.fromisoformat(f"{_iso_date(day.groupdict(), order)}T{_iso_clock(clock)}")


def _iso_date(found: dict[str, str], order: DateOrder | None) -> str:
    if "first" in found:
        first, second = int(found["first"]), int(found["second"])
        if order is None and first != second:
            raise _Ambiguous
        day, month = (second, first) if order == "mdy" else (first, second)
    else:
        name = found["month"]
        day, month = int(found["day"]), int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
    year = int(found["year"]) + {2: 2000, 3: 1911}.get(len(found["year"]), 0)
    return f"{year:04}-{month:02}-{day:02}"


def _iso_clock(found: re.Match[str]) -> str:
    hour = int(found["hour"])
    if half := (found["before"] or found["after"] or "").upper():
        hour = hour % 12 + (12 if half in ("PM", "下午") else 0)
    offset = (found["offset"] or "").upper().replace("UTC", "Z")
    return f"{hour:02}:{int(found['minute']):02}:{int(found['second'] or 0):02}{offset}"
