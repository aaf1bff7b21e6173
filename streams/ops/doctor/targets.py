"""Where alerts go: how delivery has been faring, and whether a test gets through."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urlsplit

from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.config.web import is_loopback
from streams.core.errors import UserError
from streams.notify.chat import Chat
from streams.notify.outbox import TargetStatus, target_statuses
from streams.notify.posting import Undelivered, tls_context_of
from streams.notify.target_types import CHANNELS, channel_to
from streams.ops.doctor.result import CheckResult, cause_and_fix, fault, ok, span, warning


def check_targets(settings: Settings, store: RedisStore | None) -> Iterator[CheckResult]:
    """Faults: a target is failing, refuses the test alert, or has a `ca_file` that cannot be used.

    Warnings: alerts were dropped; two targets share one robot; a robot is reached without TLS.
    """
    if not settings.delivery.targets:
        yield ok(f"No target is set: alerts go only to the board and to {settings.topic('alerts')}.")
    robots: dict[str, str] = {}
    for name, target in settings.delivery.targets.items():
        try:
            tls_context_of(name, target)
        except UserError as error:
            yield fault(*cause_and_fix(error))
        url = target.url.get_secret_value()
        if not issubclass(CHANNELS[target.type], Chat):
            continue
        if (other := robots.setdefault(url, name)) != name:
            yield warning(
                f"{other} and {name} share a robot, and so may pass its rate limit.", "Give each its own."
            )
        if url.startswith("http:") and not is_loopback(urlsplit(url).hostname or ""):
            yield warning(f"{name}: the robot's token travels unencrypted.", "Start url with https://.")
    for status in target_statuses(store, settings) if store else ():
        yield from _delivery_results(status)


def _delivery_results(status: TargetStatus) -> Iterator[CheckResult]:
    found = f"{status.name} ({status.type}): {status.delivered:,} delivered, {status.waiting:,} waiting"
    if status.failing_since_s:
        cause, fix = cause_and_fix(status.last_error)
        yield fault(f"{found}, failing for {span(time.time() - status.failing_since_s)}. {cause}", fix)
    else:
        yield ok(f"{found}." if status.delivered else f"{found}. --test-alert tries it.")
    if status.dropped:
        yield warning(
            f"{status.name}: {status.dropped:,} dropped; last, {status.last_dropped}.",
            "The worker's log names them, and the alerts topic has them all.",
        )


def send_tests(settings: Settings, names: list[str]) -> Iterator[CheckResult]:
    """Straight to each target, past its queue and its filters."""
    with ThreadPoolExecutor() as pool:
        yield from pool.map(partial(_send_test, settings), names)


def _send_test(settings: Settings, name: str) -> CheckResult:
    channel = channel_to(name, settings)
    try:
        channel.send(channel.test_payload(time.time()), time.time())
    except Undelivered as failure:
        return fault(*cause_and_fix(f"{name}: the test alert failed. {failure}"))
    return ok(f"{name} accepted a test alert.")
