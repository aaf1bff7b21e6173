"""What the views are made from."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import Annotated, Any, Protocol, TypeVar

import numpy as np
from msgspec import Meta

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import LocalTime, minute_at
from streams.domain.alerts.acts import Acts
from streams.domain.alerts.kinds import AlertKind
from streams.domain.alerts.tracker import open_alerts
from streams.domain.outputs.records.alerts import Alert
from streams.engine.registry import NameRegistry
from streams.engine.state_store import CommittedState, StateStore

SERVICE = "service"  # in a stream's place, for the alerts on the service itself

At = Annotated[datetime | None, Meta(description="A past time to look at; local, unless it has an offset.")]
Read = TypeVar("Read")


class ReadableStore(CommittedState, Protocol):
    """Committed state that can also give a whole hash."""

    def text_fields(self, key: str) -> dict[str, str]: ...


class ViewData(ABC):
    """The stored data, each part read once however many views ask. For one thread at a time.

    It keeps what it has read, so take a new one when its `stamps` have changed.
    """

    streams: Sequence[str]
    alert_kinds: Mapping[str, AlertKind]

    def __init__(
        self, settings: Settings, store: ReadableStore, acts: Acts, notice: str, stamps: dict[str, object]
    ) -> None:
        self.settings, self.store, self.acts, self.notice, self.stamps = settings, store, acts, notice, stamps
        self.time, self.state = LocalTime(settings.time), StateStore(store)
        acts.refresh()
        self.status = lru_cache(lambda stream: store.text_fields(f"{stream}:status"))
        self._readers: dict[Callable[..., Any], Callable[..., Any]] = {}

    @abstractmethod
    def names(self, stream: str) -> NameRegistry: ...

    @abstractmethod
    def resolved_on(self, day: date, stream: str) -> list[Alert]:
        """The resolved alerts that were open on that service day."""

    def once(self, read: Callable[..., Read], *arguments: Hashable) -> Read:
        """`read(self, *arguments)`, kept for the last two different calls."""
        if read not in self._readers:
            self._readers[read] = lru_cache(2)(read)
        return self._readers[read](self, *arguments)

    @cached_property
    def open_alerts(self) -> list[Alert]:
        return [alert for name in (*self.streams, SERVICE) for alert in open_alerts(self.store, name)]

    def closed(self, stream: str) -> int | None:
        until = self.status(stream).get("closed_until")
        return minute_at(until) if until else None

    def published_before(self, stream: str) -> int:
        """Counts are published up to this minute. It is past `closed` when an old feed has stopped."""
        until = self.status(stream).get("published_until")
        return minute_at(until) if until else self.closed(stream) or 0

    @property
    def now(self) -> int:
        """The wall clock's minute, unless the feed is of old dates and so has its own."""
        closed = next(filter(None, map(self.closed, self.streams)), None)
        was_live = any(self.status(stream).get("was_live") == "1" for stream in self.streams)
        return closed if closed and not was_live else int(time.time()) // 60

    def minute_of(self, moment: datetime | None) -> int | None:
        if not moment:
            return None
        check_date(moment.date())
        return self.time.minute_of(moment)


def check_date(day: date) -> None:
    if not 1980 < day.year < 2200:
        raise UserError(say("There is nothing at {day}. Check the date.", day=day))


def whole_numbers(values: np.ndarray) -> list:
    """Whole numbers, with None for NaN."""
    numbers = np.nan_to_num(values).round().astype(np.int64).astype(object)
    numbers[np.isnan(values)] = None
    return numbers.tolist()
