"""The steps of a range of time that a caller asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated

import numpy as np
from msgspec import Meta

from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import DAY_MINUTES, LocalTime
from streams.domain.views.data import ViewData
from streams.metro.views.stored_days import counted_until, live_day

MAX_DAYS, MAX_ROWS = 400, 1_000_000

Since = Annotated[
    datetime | None, Meta(description="By default, the start of the last service day before `until`.")
]
Until = Annotated[datetime | None, Meta(description="Not included. Now by default.")]
StepMinutes = Annotated[
    int, Meta(ge=1, description="Minutes, counted from `since`. Whole days follow the clocks.")
]


@dataclass(frozen=True)
class Steps:
    """Consecutive steps. The last may be short."""

    time: LocalTime
    edges: np.ndarray  # the minute at which each begins, and then the end of the last

    @classmethod
    def of(cls, data: ViewData, since: datetime | None, until: datetime | None, step: int) -> "Steps":
        time = data.time
        end = data.minute_of(until) or (data.once(counted_until) if live_day(data) else data.now)
        start = data.minute_of(since) or int(time.real_minutes(time.day_of(end - 1))[0])
        if not 0 < end - start <= MAX_DAYS * DAY_MINUTES:
            raise UserError(say("The start must be before the end, by {days} days at most.", days=MAX_DAYS))
        if step % DAY_MINUTES:
            return cls(time, np.append(np.arange(start, end, min(step, end - start)), end))
        first = time.moment(start).replace(tzinfo=None)
        days = range(0, MAX_DAYS + 1, step // DAY_MINUTES)
        starts = np.array([start, *(time.minute_of(first + timedelta(n)) for n in days[1:])])
        return cls(time, np.append(starts[starts < end], end))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def by_day(self) -> Iterator[tuple[date, slice, np.ndarray]]:
        """Each service day, the steps that it has a part of, and those parts' edges in minutes since its start."""
        day, last = map(self.time.day_of, (self.edges[0], self.edges[-1] - 1))
        while day <= last:
            minutes = self.time.real_minutes(day)
            first = max(int(self.edges.searchsorted(minutes[0], "right")) - 1, 0)
            end = min(int(self.edges.searchsorted(minutes[-1], "right")), len(self))
            yield day, slice(first, end), (self.edges[first : end + 1] - minutes[0]).clip(0, len(minutes))
            day += timedelta(1)


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(
            say(
                "That is over {most:,} rows. Ask for fewer days, a longer step, or only some stations.",
                most=MAX_ROWS,
            )
        )


def too_fine(day: date, interval: int) -> UserError:
    return UserError(
        say(
            "{day} is kept in intervals of {minutes} minutes. Let the step, the start and the end fit those.",
            day=day,
            minutes=interval,
        )
    )
