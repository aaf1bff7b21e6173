"""The rejects of one input, and what a retry made of them, in words. Positions only, never a payload."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from streams.adapters.redis.reject_log import RejectLog
from streams.adapters.redis.store import RedisStore
from streams.engine.grouping import grouped
from streams.engine.line_events import LINE_BITS
from streams.ingest.outcomes import FIELDS, Reason, summarise
from streams.ingest.reason_meanings import MEANINGS
from streams.ops.rejects.retry import EXPIRED, RESHAPED


def listing(store: RedisStore, stream: str, examples: int) -> Iterator[str]:
    status, rejects = store.text_fields(f"{stream}:status"), RejectLog(store, stream)
    rejected = int(status.get("rejected", 0))
    yield f"{stream}: {rejected:,} rejected of {int(status.get('read', 0)):,} read"
    counts, newest = Counter[int](), defaultdict[int, list[str]](list)
    for batch in rejects.batches(rejects.keys()):
        for cause, at in grouped(batch.rows["reason"].astype(int) << 8 | batch.rows["field"]):
            counts[cause] += len(at)
            last = batch.rows[at[-examples:]][["partition", "offset", "line"]].tolist()
            positions = [f"{n}/{offset}/{line & LINE_BITS}" for n, offset, line in last]
            newest[cause] = (newest[cause] + positions)[-examples:]
    if counts:
        yield f"  {'events':>11}  {'reason':<18} {'field':<12} for example (partition/offset/line)"
    for cause, count in counts.most_common():
        reason, field = Reason(cause >> 8).label, FIELDS[cause & 255] or "-"
        yield f"  {count:>11,}  {reason:<18} {field:<12} {'  '.join(newest[cause])}"
    if (unlisted := rejected - counts.total()) > 0:
        yield f"  {unlisted:>11,}  more are being retried, or too old for their positions to be kept"
    for one in dict.fromkeys(Reason(cause >> 8) for cause, _ in counts.most_common()):
        yield f"  {one.label}: {MEANINGS[one]}"


def retried(stream: str, outcomes: Counter[str]) -> Iterator[str]:
    totals, late = summarise(outcomes), Reason.TOO_LATE.account
    yield f"{stream}: {totals['counted']:,} counted, {totals['duplicate']:,} duplicate, {totals['ignored']:,} ignored"
    still = {name.removeprefix("rejected:"): n for name, n in outcomes.most_common() if "rejected:" in name}
    still.pop(Reason.TOO_LATE.label, None)
    for count, what in (
        (outcomes[EXPIRED], "expired: the topic no longer has their records"),
        (outcomes[late], "too late: they are past time.lateness_hours"),
        (
            outcomes[RESHAPED],
            "left alone: their lines were partly counted, and now divide into other events",
        ),
        (sum(still.values()), f"still rejected: {', '.join(f'{n:,} {name}' for name, n in still.items())}"),
    ):
        if count:
            yield f"  {count:,} {what}"
