"""The service's own troubles, as alerts. They are watched apart from the leaders, which may be the trouble."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from datetime import datetime

from streams.alerts.finding import Finding
from streams.reading.verdicts import Reason

WARNING, MAJOR, CRITICAL = range(3)
REJECT_WINDOW_MINUTES, FEWEST_REJECTS, REJECTED_SHARE = 5, 100, 0.05
STALLED_S = 60
LIVE_MINUTES, LAGGING_MINUTES = 3, 5

Trouble = tuple[str, Finding]  # with its kind


class StreamWatch:
    """Follows one input's `status` key, by the wall clock."""

    def __init__(self, name: str, since_s: float) -> None:
        self._name, self._since_s = name, since_s
        self._tallies: deque[tuple[float, dict[str, int]]] = deque()
        self._was_live = False

    def troubles(self, status: dict[str, str], now_s: float) -> Iterator[Trouble]:
        if not status:
            return
        minute = int(now_s) // 60
        # A new leader needs time to start, however long the service was down before it.
        if (idle_s := now_s - max(float(status["updated_at_s"]), self._since_s)) > STALLED_S:
            yield "stalled", Finding(self._name, minute - int(idle_s) // 60, None, idle_s / 60, 0, CRITICAL)
        elif "closed_until" in status:
            behind = minute - int(datetime.fromisoformat(status["closed_until"]).timestamp()) // 60
            self._was_live |= behind <= LIVE_MINUTES  # a feed of old dates is not late
            if self._was_live and behind >= LAGGING_MINUTES:
                level = MAJOR if behind >= 3 * LAGGING_MINUTES else WARNING
                yield "lagging", Finding(self._name, minute, None, behind, 0, level)
        yield from self._rejects(status, now_s)

    def _rejects(self, status: dict[str, str], now_s: float) -> Iterator[Trouble]:
        reasons = [reason.account for reason in Reason if reason >= Reason.EMPTY_RECORD]
        self._tallies.append(
            (now_s, {name: int(status.get(name, 0)) for name in ("read", "rejected", *reasons)})
        )
        while self._tallies[0][0] < now_s - REJECT_WINDOW_MINUTES * 60:
            self._tallies.popleft()
        new = {name: total - self._tallies[0][1][name] for name, total in self._tallies[-1][1].items()}
        if new["rejected"] >= max(FEWEST_REJECTS, REJECTED_SHARE * new["read"]):
            finding = Finding(
                self._name,
                int(self._tallies[0][0]) // 60,
                REJECT_WINDOW_MINUTES,
                new["rejected"],
                0,
                MAJOR if new["rejected"] > new["read"] / 2 else WARNING,
                detail=f"{max(reasons, key=new.__getitem__).removeprefix('rejected:')}",
            )
            yield "reject_flood", finding


def by_kind(troubles: Iterable[Trouble]) -> defaultdict[str, list[Finding]]:
    findings = defaultdict(list)
    for kind, finding in troubles:
        findings[kind].append(finding)
    return findings
