"""What a target has been told of an alert, and what it has yet to hear."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import msgspec

from streams.domain.outputs.records.alerts import Alert

Entry = tuple[bytes, Alert]  # a place in the queue, and the change that waits there


class LastSent(msgspec.Struct):
    """An open alert, as the target last heard of it."""

    alert: Alert
    at_s: float


@dataclass
class AlertThread:
    """One alert, as one target sees it: what was last sent, and the changes that wait."""

    sent_before: LastSent | None
    entries: list[Entry] = field(default_factory=list)  # oldest first

    @property
    def latest(self) -> Alert:
        return self.entries[-1][1]

    @property
    def is_over(self) -> bool:
        return self.latest.status == "resolved"

    @property
    def was_missed(self) -> bool:
        """It came and went before the target could be told."""
        return self.is_over and not self.sent_before

    def brings_advice(self, related: Iterable[LastSent] = ()) -> bool:
        """Whether it has the first advice, or more of it while operators limit or hold its station.

        Advice is not the first if any was sent for this alert, or for a `related` one.
        """
        had_advice = any(one.alert.advice for one in (self.sent_before, *related) if one)
        is_new = any(alert.change == "advised" for _, alert in self.news)
        return bool(is_new and self.latest.advice and (self.latest.held or not had_advice))

    @property
    def news(self) -> list[Entry]:
        """The changes that may be announced now. What is over is never announced as live."""
        if self.is_over:
            return self.entries[-1:]
        if self.latest.silenced:
            return []
        return [(place, alert) for place, alert in self.entries if not (alert.stale or alert.silenced)]

    @property
    def latest_news(self) -> Alert:
        """The last change that may be announced. Only for a thread that has `news`."""
        return self.news[-1][1]


@dataclass(frozen=True)
class Message:
    """One request, and what it settles once the target has accepted it."""

    payload: Any
    entries: list[Entry]
    announced: list[Alert]
    reported_day: date | None = None  # for a daily summary


def threads_of(entries: Iterable[Entry], sent_before: Mapping[str, LastSent]) -> list[AlertThread]:
    threads: dict[str, AlertThread] = {}
    for place, alert in entries:
        threads.setdefault(alert.id, AlertThread(sent_before.get(alert.id))).entries.append((place, alert))
    return list(threads.values())


def entries_of(threads: Iterable[AlertThread]) -> list[Entry]:
    return [entry for thread in threads for entry in thread.entries]


def message_of(payload: Any, threads: list[AlertThread]) -> Message:
    """For a payload that brings the target up to date on all of these."""
    return Message(payload, entries_of(threads), [thread.latest_news for thread in threads])


def least_needed_first(threads: list[AlertThread]) -> list[Entry]:
    """What a full queue may drop. The resolution of an alert that was announced is not among it."""
    superseded = [entry for thread in threads for entry in thread.entries[:-1]]
    missed = [thread.entries[-1] for thread in threads if thread.was_missed]
    live = [thread.entries[-1] for thread in threads if not thread.is_over]
    return superseded + missed + sorted(live, key=lambda entry: entry[1].level)
