"""Whether this machine, Redis and the feed agree on the time, and the calendar reaches far enough."""

import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from redis import ResponseError

from models.daily.history import MAX_STEPS
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.local_time import calendar_warnings
from streams.domain.alerts.tracker import STALE_AFTER_S
from streams.ops.doctor.result import CheckResult, cause_and_fix, fault, ok, span, warning

NOTICEABLE_S, HARMFUL_S = 5, 60  # minutes close, and leases lapse, by the wall clock
FEED_AHEAD_S = 120


def check_clocks(settings: Settings, store: RedisStore | None) -> Iterator[CheckResult]:
    """Faults: this machine's clock is a minute apart from that of Redis.

    Warnings: they are 5 seconds apart; coming holidays are not yet known.
    """
    yield ok(f"It is {datetime.now(ZoneInfo(settings.time.zone)):%F %H:%M} in {settings.time.zone}.")
    if store:
        yield from _against_redis(store)
    for text in calendar_warnings(settings.time, date.today() + timedelta(MAX_STEPS)):
        yield warning(*cause_and_fix(text))


def _against_redis(store: RedisStore) -> Iterator[CheckResult]:
    before_s = time.time()
    try:
        seconds, microseconds = store.redis.time()
    except ResponseError:
        yield warning("Redis does not tell its time.", "Allow TIME, or compare the clocks yourself.")
        return
    ahead_s = (before_s + time.time()) / 2 - (seconds + microseconds / 1e6)
    if abs(ahead_s) < NOTICEABLE_S:
        yield ok("This machine's clock agrees with Redis's.")
    else:
        found = f"This machine's clock is {span(ahead_s)} {'ahead of' if ahead_s > 0 else 'behind'} Redis's."
        yield (warning if abs(ahead_s) < HARMFUL_S else fault)(found, "Run NTP on both.")


def feed_clock(topic: str, delay_s: float, zone: str) -> CheckResult:
    """`delay_s` is how long after its own time a typical event was written to Kafka."""
    check_zone = f"Times without a zone are read in {zone}: check time.zone, and the feed's clocks."
    if delay_s < -FEED_AHEAD_S:
        return fault(f"{topic}: events are dated {span(delay_s)} after they reached Kafka.", check_zone)
    if delay_s > STALE_AFTER_S:
        return warning(
            f"{topic}: events reach Kafka {span(delay_s)} after their time, so their alerts notify nobody.",
            f"That is right for old data. {check_zone}",
        )
    return ok(f"{topic}: events reach Kafka {span(max(delay_s, 0))} after their time.")
