"""What a target has been told of an alert, and what it has yet to hear."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from streams.outputs.records.alerts import Alert

Entry = tuple[bytes, Alert]  # a place in the queue, and the change that waits there


class Told(msgspec.Struct):
    """An open alert, as the target last heard of it."""

    alert: Alert
    at_s: float


@dataclass
class Story:
    told: Told | None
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
        return self.is_over and not self.told

    @property
    def news(self) -> list[Entry]:
        """The changes that may be announced now. What is over is never announced as live."""
        if self.is_over:
            return self.entries[-1:]
        if self.latest.silenced:
            return []
        return [(place, alert) for place, alert in self.entries if not (alert.stale or alert.silenced)]


@dataclass(frozen=True)
class Parcel:
    """One request, and what it settles once the target has accepted it."""

    payload: Any
    entries: list[Entry]
    announced: list[Alert]


def stories_of(entries: Iterable[Entry], told: Mapping[str, Told]) -> list[Story]:
    stories: dict[str, Story] = {}
    for place, alert in entries:
        stories.setdefault(alert.id, Story(told.get(alert.id))).entries.append((place, alert))
    return list(stories.values())


def entries_of(stories: Iterable[Story]) -> list[Entry]:
    return [entry for story in stories for entry in story.entries]


def parcel_of(payload: Any, stories: list[Story]) -> Parcel:
    """For a payload that brings the target up to date on all of these."""
    return Parcel(payload, entries_of(stories), [story.news[-1][1] for story in stories])


def least_needed_first(stories: list[Story]) -> list[Entry]:
    """What a full queue may drop. The resolution of an alert that was announced is not among it."""
    superseded = [entry for story in stories for entry in story.entries[:-1]]
    missed = [story.entries[-1] for story in stories if story.was_missed]
    live = [story.entries[-1] for story in stories if not story.is_over]
    return superseded + missed + sorted(live, key=lambda entry: entry[1].level)
