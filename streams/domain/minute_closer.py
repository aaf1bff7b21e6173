"""Drives a stream's runner in the live service: the watermark says when a minute closes."""

from collections import Counter

import msgspec
import numpy as np

from streams.core.local_time import LocalTime
from streams.domain.outputs.records.base import Outputs
from streams.domain.outputs.records.counts import Reject
from streams.domain.runner import Runner
from streams.engine import codec
from streams.engine.line_events import LINE_BITS, SECOND
from streams.engine.messages import Delta
from streams.engine.watermark import Watermark
from streams.ingest.outcomes import FIELDS, Reason, summarise
from streams.ingest.parsed import ORIGIN

MIN_COMMIT_S = 0.25
MAX_COMMIT_S = 5.0
# While old events pour in, more commits would only publish the same things again.
FAST_FEED_COMMIT_S, BACKLOG_COMMIT_S = 3.0, 10.0
MAX_REJECTS_HELD = 50_000


class _CloserState(msgspec.Struct):
    reached_s: int = 0
    closed: int = 0
    floor_s: int = 0
    counted_at_s: float = 0  # by the wall clock
    accounts: dict[str, int] = {}
    withdrawn: dict[str, int] = {}
    was_live: bool = False


class MinuteCloser:
    """Merges the shards' deltas, accounts for every record, and says when to commit and what to publish."""

    def __init__(self, runner: Runner, topic: str) -> None:
        name, settings, state = runner.stream.name, runner.settings, runner.state
        self._name, self._topic, self._state, self._runner = name, topic, state, runner
        self._time = LocalTime(settings.time)
        self._lateness_s = settings.time.lateness_hours * 3600
        self._saved = saved = codec.decode(state.get(f"{name}:tick"), _CloserState)
        shards, grace_s = settings.shards, settings.time.grace_s
        self._watermark = Watermark(shards, grace_s, saved.reached_s, saved.closed, saved.was_live)
        self._shard_floors_s = [0] * shards
        self._accounts, self._withdrawn = Counter(saved.accounts), Counter(saved.withdrawn)
        self._committed_at_s = self._fed_at_s = 0.0
        self._has_unpublished = True
        self._unfinished: tuple[int, bool] | None = None  # `before` and `quiet`, until all is published

    @property
    def expired_before_s(self) -> int:
        """No shard accepts an event before this, and all that they accepted earlier has been published."""
        return 0 if self._unfinished else min(self._shard_floors_s)

    def merge(self, deltas: list[Delta], now_s: float) -> None:
        self._runner.merge([delta.changes for delta in deltas])
        for delta in deltas:
            self._watermark.note(delta.shard, delta.log, delta.marks)
            self._shard_floors_s[delta.shard] = delta.floor_s
            self._accounts.update(delta.accounts)
            self._accounts -= Counter(delta.withdrawn)
            self._withdrawn.update(delta.withdrawn)
            self._runner.outputs.records += self._rejects(delta)
            if delta.accounts:
                self._has_unpublished, self._fed_at_s = True, now_s
            if Reason.COUNTED.account in delta.accounts:
                self._saved.counted_at_s = round(now_s, 3)
        self._watermark.advance(now_s)

    def is_commit_due(self, now_s: float) -> bool:
        waited_s = abs(now_s - self._committed_at_s)
        return waited_s >= self._wait_s(now_s) or len(self._runner.outputs.records) > MAX_REJECTS_HELD

    def prepare_commit(self, now_s: float) -> Outputs:
        """Write all state to the store for a commit, and return what must be published with it."""
        watermark = self._watermark
        self._runner.close_minutes(watermark.closed, now_s)
        before, quiet = self._unfinished or (watermark.publish_before(now_s), watermark.quiet)
        outputs = self._runner.prepare_commit(before, quiet, now_s)
        self._unfinished = (before, quiet) if outputs.has_more else None
        if outputs.has_more:  # the floor waits too, or what is still unpublished could expire
            published_until = self._state.get_field(f"{self._name}:status", "published_until")
            quiet, floor_s = False, self._saved.floor_s
        else:
            published_until = self._time.iso(before).encode() if before else None
            floor_s = max(self._saved.floor_s, watermark.sure_s - self._lateness_s)
        self._saved = _CloserState(
            watermark.reached_s,
            watermark.closed,
            floor_s,
            self._saved.counted_at_s,
            dict(self._accounts),
            dict(self._withdrawn),
            watermark.was_live,
        )
        self._state.put(f"{self._name}:tick", codec.encode(self._saved))
        self._state.put(f"{self._name}:floor", b"%d" % floor_s)
        self._state.replace_fields(
            f"{self._name}:status",
            {
                **self._accounts,
                **summarise(self._accounts),
                **{name.replace("rejected:", "retried_"): n for name, n in self._withdrawn.items()},
                "closed_until": self._time.iso(watermark.closed) if watermark.closed else None,
                "published_until": published_until,
                "late_s": watermark.late_s,
                **watermark.stragglers.status(),
                "quiet": int(quiet),
                "was_live": int(watermark.was_live),
                "counted_at_s": self._saved.counted_at_s or None,
                "updated_at_s": round(now_s, 3),
            },
        )
        self._committed_at_s = now_s
        self._has_unpublished &= not quiet
        return outputs

    def _wait_s(self, now_s: float) -> float:
        watermark = self._watermark
        if self._runner.alerts.adviser.has_finished and not watermark.behind:
            return MIN_COMMIT_S
        if not (watermark.closed > self._saved.closed or (watermark.quiet and self._has_unpublished)):
            return MAX_COMMIT_S
        if watermark.is_live(now_s):
            return MIN_COMMIT_S
        if watermark.behind:
            return BACKLOG_COMMIT_S
        return FAST_FEED_COMMIT_S if now_s - self._fed_at_s < MIN_COMMIT_S else MIN_COMMIT_S

    def _rejects(self, delta: Delta) -> list[Reject]:
        return [
            Reject(
                id=f"{delta.log.source(partition)}/{offset}/{line & LINE_BITS}{'b' if line & SECOND else ''}",
                reason=Reason(reason).label,
                field=FIELDS[field] or None,
                topic=self._topic,
                partition=partition,
                offset=offset,
                line=line & LINE_BITS,
            )
            for partition, offset, line, reason, field in np.frombuffer(delta.rejects, ORIGIN).tolist()
        ]
