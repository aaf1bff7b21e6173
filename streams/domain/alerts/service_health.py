"""Faults of the service itself. They are checked apart from the leaders, which may be at fault."""

from collections import deque
from collections.abc import Iterator

import msgspec

from streams.core.local_time import minute_at
from streams.domain.alerts.finding import Finding
from streams.domain.alerts.kinds import LAGGING, PARTITION_BEHIND, REJECT_FLOOD, STALLED, AlertKind
from streams.engine import codec
from streams.engine.progress import LIVE_WITHIN_S
from streams.engine.stragglers import partitions_behind
from streams.ingest.outcomes import Reason

WARNING, MAJOR, CRITICAL = range(3)
REJECT_WINDOW_MINUTES, MIN_REJECTS, REJECTED_SHARE = 5, 100, 0.05
STALLED_S, MAX_LOOK_AWAY_S = 60, 15
LAGGING_MINUTES = 5

Fault = tuple[AlertKind, Finding]


class _Seen(msgspec.Struct):
    commit: str | None = None
    at_s: float = 0
    waited_s: float = 0  # for the next commit


class StreamHealthCheck:
    """Finds a stall, a lag or a flood of rejects in one input's status, by the wall clock."""

    def __init__(self, name: str, stored: bytes | None = None) -> None:
        """`stored` is an earlier check's `state`, so that a worker that keeps restarting still sees a stall."""
        self._name, self._seen = name, codec.decode(stored, _Seen)
        self._tallies: deque[tuple[float, dict[str, int]]] = deque()

    @property
    def state(self) -> bytes:
        return codec.encode(self._seen)

    def faults(self, status: dict[str, str], now_s: float) -> Iterator[Fault]:
        minute, seen, commit = int(now_s) // 60, self._seen, status.get("updated_at_s", "")
        # Only time in which someone checked counts: a leader needs a while to start after any downtime.
        waited_s = (
            seen.waited_s + min(abs(now_s - seen.at_s), MAX_LOOK_AWAY_S) if commit == seen.commit else 0
        )
        self._seen = _Seen(commit, now_s, waited_s)
        if waited_s > STALLED_S:
            idle = (now_s - float(commit) if commit else waited_s) / 60
            yield STALLED, Finding(self._name, minute - int(idle), None, idle, 0, CRITICAL)
        elif status.get("was_live") == "1":  # a feed of old dates is not late
            behind = (behind_s(status, now_s) or 0) // 60
            if behind >= LAGGING_MINUTES and now_s - float(commit) < STALLED_S:
                level = MAJOR if behind >= 3 * LAGGING_MINUTES else WARNING
                yield LAGGING, Finding(self._name, minute, None, behind, 0, level)
        yield from self._rejects(status, now_s)

    def _rejects(self, status: dict[str, str], now_s: float) -> Iterator[Fault]:
        reasons = [reason.account for reason in Reason if reason >= Reason.EMPTY_RECORD]
        self._tallies.append(
            (now_s, {name: int(status.get(name, 0)) for name in ("read", "rejected", *reasons)})
        )
        while self._tallies[0][0] < now_s - REJECT_WINDOW_MINUTES * 60:
            self._tallies.popleft()
        new = {name: total - self._tallies[0][1][name] for name, total in self._tallies[-1][1].items()}
        if new["rejected"] >= max(MIN_REJECTS, REJECTED_SHARE * new["read"]):
            finding = Finding(
                self._name,
                int(self._tallies[0][0]) // 60,
                REJECT_WINDOW_MINUTES,
                new["rejected"],
                0,
                MAJOR if new["rejected"] > new["read"] / 2 else WARNING,
                detail=max(reasons, key=new.__getitem__).removeprefix("rejected:"),
            )
            yield REJECT_FLOOD, finding


def behind_s(status: dict[str, str], now_s: float) -> int | None:
    """How far an input's figures are behind the clock: its minutes close late, or its events come late.

    Minutes close by the clock between the events of a feed that comes steadily late, so they alone do not show it.
    """
    if "closed_until" not in status:
        return None
    events_are_coming = now_s - float(status.get("counted_at_s", 0)) < LAGGING_MINUTES * 60
    late_s = int(status.get("late_s", 0)) if events_are_coming else 0
    return max(round(now_s - minute_at(status["closed_until"]) * 60), late_s)


def late_partitions(topic: str, status: dict[str, str], minute: int) -> Iterator[Fault]:
    for partition, late_s in partitions_behind(status).items():
        level = MAJOR if late_s >= LIVE_WITHIN_S else WARNING
        yield PARTITION_BEHIND, Finding(f"{topic}/{partition}", minute, None, late_s / 60, 0, level)
