"""When minutes close, and when events become too late. A pure state machine; the clock is passed in."""

from collections import deque
from collections.abc import Iterable
from statistics import median_low

from msgspec.structs import replace

from streams.engine.messages import Log, ProgressMark
from streams.engine.progress import LIVE_WITHIN_S
from streams.engine.stragglers import Stragglers

IN_FLIGHT_S = 2.0  # how long a producer may take over one partition after it has written to another
FRESH_S = 10.0  # an older claim to be idle may come from a worker that has died


class Watermark:
    """How far a stream has come in event time, by the marks that all shards have committed for all partitions.

    `reached_s` is moved by events alone, and `sure_s`, which decides what is too late, by those of several
    stations. `closed` may also follow the wall clock, through a quiet night. Stragglers are not waited for.
    """

    def __init__(
        self, shards: int, grace_s: int, reached_s: int = 0, closed: int = 0, was_live: bool = False
    ) -> None:
        self._shards = shards
        self._grace_s = grace_s
        self._log: Log | None = None
        self._marks: dict[tuple[int, int], ProgressMark] = {}
        self._progress_history: deque[tuple[float, int]] = deque(maxlen=600)
        self.stragglers = Stragglers()
        self.reached_s = reached_s
        self.sure_s = 0
        self.closed = closed  # every minute before this one is closed
        self.was_live = was_live  # then it follows the wall clock again, however long the service was down
        self.quiet = False  # every partition is idle
        self.late_s = (
            0  # how old the newest events were when they came; a late upload of older ones is no sign
        )
        self._newest_s: int | None = None

    def note(self, shard: int, log: Log, marks: dict[int, ProgressMark]) -> None:
        if self._log is None or log.id != self._log.id:
            self._marks.clear()
            self._log, self.stragglers = log, Stragglers()
        elif log.partitions > self._log.partitions:
            self._log = log
        for partition, mark in marks.items():
            known = self._marks.get((shard, partition), ProgressMark())  # a new decoder starts from nothing
            self._marks[shard, partition] = replace(
                mark, progress_s=max(known.progress_s, mark.progress_s), sure_s=max(known.sure_s, mark.sure_s)
            )

    def advance(self, now_s: float) -> None:
        if self._log is None or len(self._marks) < self._shards * self._log.partitions:
            self.quiet = False
            return
        self.stragglers.update([self._marks[0, n] for n in range(self._log.partitions)], now_s)
        marks = [mark for (_, n), mark in self._marks.items() if n not in self.stragglers.behind_s]
        busy = [mark.progress_s for mark in marks if not mark.idle_at_s]
        if not self._progress_history or now_s - self._progress_history[-1][0] >= 0.1:
            started = [mark.progress_s for mark in marks if mark.progress_s] or [0]
            self._progress_history.append((now_s, min(busy) if busy else median_low(started)))

        self.reached_s = max(self.reached_s, min(map(self._progress_of_s, marks)))
        self.sure_s = min(self.reached_s, max(mark.sure_s for mark in marks), *self._backlogs_s(now_s))
        self.quiet = _are_idle(self._marks.values(), now_s)
        closing_s = now_s if self.was_live and _are_idle(marks, now_s) else self.reached_s
        self.closed = max(self.closed, int(closing_s - self._grace_s) // 60)
        self.was_live |= self.is_live(now_s)
        newest_s = max(self.reached_s, *(mark.recent_s for mark in marks))
        if self._newest_s is not None and newest_s > self._newest_s:
            self.late_s = round(now_s - newest_s)
        self._newest_s = newest_s

    @property
    def behind(self) -> bool:
        return any(mark.behind for mark in self._marks.values())

    def is_live(self, now_s: float) -> bool:
        return now_s - self.closed * 60 < LIVE_WITHIN_S

    def publish_before(self, now_s: float) -> int:
        """When an old feed stops, its last minutes go out, but the models wait where its events left them."""
        return max(self.closed, int(now_s - self._grace_s) // 60) if self.quiet else self.closed

    def _backlogs_s(self, now_s: float) -> list[int]:
        """A straggler's events become too late only on a live feed, and once its backlog has been read."""
        return [
            mark.progress_s
            for (_, n), mark in self._marks.items()
            if n in self.stragglers.behind_s and (mark.behind or not self.is_live(now_s))
        ]

    def _progress_of_s(self, mark: ProgressMark) -> int:
        """An idle partition has come as far as the others had, shortly before it was last seen to be idle."""
        if not mark.idle_at_s:
            return mark.progress_s
        return next(
            (at for then_s, at in reversed(self._progress_history) if then_s <= mark.idle_at_s - IN_FLIGHT_S),
            0,
        )


def _are_idle(marks: Iterable[ProgressMark], now_s: float) -> bool:
    return all(mark.idle_at_s > now_s - FRESH_S for mark in marks)
