"""A typical day's service hours, in the slices that periods are made of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.forecast.series import DAY_MINUTES
from models.periods.partition import Partition
from models.periods.typical import service_span

SLICE_MINUTES = 10


@dataclass(frozen=True)
class Slices:
    edges: np.ndarray  # minutes of the service day; the first and last slices reach out to the service hours
    entries: np.ndarray  # a minute: [slice, minute], or one column if the counts are coarser than that
    width: int

    @classmethod
    def of(cls, entries: np.ndarray, hours: tuple[int, int] | None = None) -> Self | None:
        """From a whole day's `entries[slot]`. None if nobody travels in its service hours."""
        interval = DAY_MINUTES // len(entries)
        width = next(n for n in range(SLICE_MINUTES, DAY_MINUTES) if not n % interval and not DAY_MINUTES % n)
        sliced = entries.reshape(-1, width // interval) / interval
        sliced = sliced if interval == 1 else sliced.mean(1, keepdims=True)
        start, end = hours or (width * edge for edge in service_span(sliced.mean(1)))
        first, last = -(-start // width), end // width
        if not sliced[first:last].any():
            return None
        return cls(
            np.array([start, *range((first + 1) * width, last * width, width), end]),
            sliced[first:last],
            width,
        )

    @property
    def rates(self) -> np.ndarray:
        return self.entries.mean(1)

    @property
    def hours(self) -> tuple[int, int]:
        return int(self.edges[0]), int(self.edges[-1])

    def spanning(self, minutes: int) -> int:
        """How many slices it takes to last that long."""
        return -(-minutes // self.width)

    def partition(self, edges: np.ndarray, levels: np.ndarray) -> Partition:
        """The periods whose `edges` are given in minutes."""
        period = edges.searchsorted(self.edges[:-1], "right").clip(1, len(levels)) - 1
        return Partition.of(levels[period], self.rates)
