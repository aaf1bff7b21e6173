"""What a stream may choose about its replay from files: the steps, and the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from streams.core.config import Settings
from streams.domain.aggregator import Aggregator
from streams.domain.outputs.records.base import Outputs
from streams.engine.shard import Changes
from streams.engine.state_store import StateStore

AnyAggregator = TypeVar("AnyAggregator", bound=Aggregator)


class ReplayStep(NamedTuple):
    """Rows to count, and what to do after them."""

    rows: np.ndarray
    closed: int | None = None  # close the minutes before this one
    refit: bool = False  # then train the models that are due


@dataclass
class Replay(Generic[AnyAggregator]):
    """Cuts a stream's rows into steps for the runner, and collects the results.

    This one takes a minute at a time and has no tables. A stream that wants more gives a subclass.
    """

    settings: Settings
    state: StateStore
    aggregator: AnyAggregator
    rows: np.ndarray  # in time order
    refit: bool  # whether slow models are trained too
    has_travel_dates: bool = False  # then the table of alerts has columns for them

    def steps(self) -> Iterator[ReplayStep]:
        """Each step is run before the next is asked for."""
        for minute, block in by_period(self.rows, 1):
            yield ReplayStep(block, minute + 1, self.refit)

    def after(self, step: ReplayStep, changes: Changes, outputs: Outputs) -> None:
        """Called after each step in which something was counted."""

    def tables(self) -> dict[str, pa.Table]:
        """Each is written to a file of its name."""
        return {}

    def long_tables(self) -> dict[str, Iterator[pa.Table]]:
        """Likewise, but in one or more parts, so that the whole is never in memory."""
        return {}

    def summary(self) -> dict[str, int]:
        """More figures for `summary.json`."""
        return {}


def by_period(rows: np.ndarray, minutes: int) -> Iterator[tuple[int, np.ndarray]]:
    """For rows in time order: the first minute of each period that has any, and a view of them."""
    periods = rows["time"] // (60 * minutes)
    for block in np.split(rows, np.flatnonzero(np.diff(periods)) + 1) if len(rows) else ():
        yield int(block["time"][0]) // (60 * minutes) * minutes, block
