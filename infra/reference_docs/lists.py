"""The pages that are each one of the product's own lists."""

from collections.abc import Iterator

from infra.reference_docs.markdown import about, code, table
from streams.catalog import redis_keys
from streams.catalog.streams import alert_kinds
from streams.notify import alertmanager, chat, retry_schedule, robots, summaries, webhook
from streams.ops.doctor import checks
from streams.web import metric_types


def redis_page() -> Iterator[str]:
    yield from ("# Redis keys", about(redis_keys), "## Keys to read")
    yield "[Topics](topics.md#records) describes the records that are named here."
    rows = [(code(*one.names.split()), one.kind, one.holds, one.bound) for one in redis_keys.PUBLIC]
    yield table(["Key", "Type", "Holds", "Kept"], rows)
    yield from ("## Internal keys", "Their contents may change between versions.")
    yield table(
        ["Key", "Holds", "Bound"],
        [(code(*one.names.split()), one.holds, one.bound) for one in redis_keys.INTERNAL],
    )


def metrics_page() -> Iterator[str]:
    yield from ("# Metrics", about(metric_types))
    groups = {"The service": metric_types.SERVICE_METRICS, "Passengers": metric_types.PASSENGER_METRICS}
    for heading, metrics in groups.items():
        rows = [
            (code(f"railpulse_{name}"), one.kind, code(*one.labels), one.meaning)
            for name, one in metrics.items()
        ]
        yield from (f"## {heading}", table(["Metric", "Type", "Labels", "Meaning"], rows))


def alerts_page() -> Iterator[str]:
    yield "# Kinds of alert"
    for heading, is_service in (("On passengers and ticket queries", False), ("On the service itself", True)):
        kinds = [kind for kind in alert_kinds().values() if (kind.group == "service") == is_service]
        rows = [(code(kind.name), kind.en.title, kind.zh.title, kind.raised_when) for kind in kinds]
        yield from (f"## {heading}", table(["Kind", "On the board", "In Chinese", "Raised when"], rows))


def delivery_page() -> Iterator[str]:
    yield "# Messages to delivery targets"
    for heading, module in {
        "Webhook": webhook,
        "Alertmanager": alertmanager,
        "Chat groups": chat,
        "Chat robots": robots,
        "The daily summary": summaries,
        "Retries": retry_schedule,
    }.items():
        yield from (f"## {heading}", about(module))


def doctor_page() -> Iterator[str]:
    yield from ("# What `railpulse doctor` checks", about(checks))
    for name, check in vars(checks).items():
        if name.startswith("check_"):
            yield from (f"## {name.removeprefix('check_').replace('_', ' ').title()}", about(check))
