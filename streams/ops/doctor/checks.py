"""All the checks. One that fails stops only those that depend on it.

With a fault, the service cannot keep its promises. With a warning it can, but someone should look.
The checks store nothing, make no topic and join no group, and they show no secret and no event's content.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from redis import RedisError

from streams.adapters.redis.connect import connect_unchecked
from streams.adapters.redis.migrations import stored_format
from streams.adapters.redis.store import RedisStore, reason_of
from streams.core.config import Settings
from streams.core.errors import Interrupted
from streams.engine.codec import FORMAT
from streams.ops.doctor.broker import check_kafka
from streams.ops.doctor.clocks import check_clocks
from streams.ops.doctor.network import check_network
from streams.ops.doctor.redis_server import check_redis
from streams.ops.doctor.result import CheckResult, fault, guarded, warning
from streams.ops.doctor.schema_registry import check_schema_registry
from streams.ops.doctor.settings import check_settings
from streams.ops.doctor.stored import check_data, check_models
from streams.ops.doctor.targets import check_targets, send_tests


def run_checks(
    settings: Settings, path: Path | None, test_targets: list[str]
) -> Iterator[tuple[str, CheckResult]]:
    """Each result with the part that it is about, as soon as it is known."""
    yield from _part("Settings", check_settings(settings, path))
    yield from _part("Kafka", check_kafka(settings))
    yield from _part("Schemas", check_schema_registry(settings))
    with ExitStack() as stack:
        reached: RedisStore | None = None
        readable: RedisStore | None = None

        def reach() -> Iterator[CheckResult]:
            nonlocal reached, readable
            reached = stack.enter_context(connect_unchecked(settings, "either"))
            yield from check_redis(reached)
            readable = reached if stored_format(reached) == FORMAT else None

        yield from _part("Redis", reach())
        if reached:
            yield from _part("Data", check_data(reached, settings))
        yield from _part("Network", check_network(settings, readable))
        yield from _part("Clocks", check_clocks(settings, reached))
        if readable:
            yield from _part("Models", check_models(readable))
        else:
            yield (
                "Models",
                warning("They and the delivery queues were not checked.", "See to Redis and its data first."),
            )
        yield from _part("Delivery", check_targets(settings, readable))
    yield from _part("Delivery", send_tests(settings, test_targets))


def _part(name: str, results: Iterable[CheckResult]) -> Iterator[tuple[str, CheckResult]]:
    try:
        yield from ((name, result) for result in guarded(results))
    except (RedisError, Interrupted) as error:
        yield name, fault(f"Redis failed: {reason_of(error).rstrip('.')}.", "Check it and our user's rights.")
