"""When a failed message is tried again, so that one that always fails holds up no other.

- If the target fails, it is tried again after 1 second, and then twice as long each time, up to 30 seconds.
  `Retry-After` and a robot's bar are obeyed, up to 10 minutes.
- If the target refuses one message for its content (400, 413, 422, or a robot's code for that), the others go on.
  After 20 tries, about an hour, it is dropped, but only if the target has accepted something else meanwhile.
- If more than 5,000 changes wait, the excess and 500 more are dropped. First go those with a later revision, then
  alerts that are over and were never announced, then the mildest and oldest open ones. The resolution of an announced
  alert is never dropped.
"""

import math
from dataclasses import dataclass

from streams.notify.threads import AlertThread, Message

MAX_ASIDE_S = 300
MAX_REFUSALS = 20  # about an hour's


@dataclass
class _Failures:
    failures: int = 0
    refusals: int = 0  # of its content
    first_refused_s: float = math.inf
    aside_until_s: float = 0


class RetrySchedule:
    """Says when each refused alert is tried again. A new change to it, or a restart, clears its record."""

    def __init__(self) -> None:
        self._by_place: dict[bytes, _Failures] = {}
        self._by_id: dict[str, _Failures] = {}

    def sort(self, threads: list[AlertThread], now_s: float) -> tuple[list[AlertThread], list[AlertThread]]:
        """Those never refused, and those due for another try; in each, what has failed least comes first."""
        newest = {thread.latest.id: thread.entries[-1][0] for thread in threads}
        self._by_place = {place: self._by_place.get(place) or _Failures() for place in newest.values()}
        self._by_id = {id_: self._by_place[place] for id_, place in newest.items()}
        fresh, refused = [], []
        for thread in sorted(threads, key=lambda thread: self._by_id[thread.latest.id].failures):
            failures = self._by_id[thread.latest.id]
            if not failures.refusals:
                fresh.append(thread)
            elif now_s >= failures.aside_until_s:
                refused.append(thread)
        return fresh, refused

    def note_failure(self, message: Message) -> None:
        for failures in self._of(message):
            failures.failures += 1

    def set_aside(self, message: Message, now_s: float) -> None:
        for failures in self._of(message):
            failures.refusals += 1
            failures.first_refused_s = min(failures.first_refused_s, now_s)
            failures.aside_until_s = now_s + min(2**failures.refusals, MAX_ASIDE_S)

    def is_hopeless(self, message: Message, accepted_s: float) -> bool:
        """Only if the target has accepted something else meanwhile, and so the fault is this message's."""
        return bool(message.announced) and all(
            one.refusals >= MAX_REFUSALS and one.first_refused_s < accepted_s for one in self._of(message)
        )

    def _of(self, message: Message) -> list[_Failures]:
        return [self._by_id[alert.id] for alert in message.announced]
