"""The daily report's summary, for the targets that have a `report_at`.

It has the last service day's total and comparisons, the busiest stations, the number of incidents and the next day's
forecast. A webhook gets `{"kind": "daily_report", "id": "report:DATE", "date": DATE, "lines": [...]}`.

Redis records the day once the target has accepted it, so only a crash between those two steps repeats it.
If the service or the target is down, it is sent up to 12 hours late. Alerts go first.
"""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta

import msgspec

from streams.core.language import Language
from streams.core.local_time import LocalTime

LATEST_S = 12 * 3600  # after its time; by then it is no longer news

Summarise = Callable[[date, Language], list[str]]  # gives the lines of a day's summary


class DailySummary(msgspec.Struct, tag_field="kind", tag="daily_report"):
    """What a webhook gets. A chat group gets the lines."""

    id: str
    date: date
    lines: list[str]
    revision: int = 1


def day_to_report(at: time, now_s: float, local: LocalTime) -> date | None:
    """The service day that had last ended when the clocks last showed `at`. None if that was long ago."""
    today = datetime.fromtimestamp(now_s, local.zone).date()
    dues = (local.minute_of(datetime.combine(today - timedelta(back), at)) for back in range(2))
    due = next(minute for minute in dues if minute * 60 <= now_s)
    return local.day_of(due) - timedelta(1) if now_s - due * 60 < LATEST_S else None
