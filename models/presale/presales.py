"""Presale curves: the queries for an OD and travel date on each day before it."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Presales:
    """Presale curves, with one sample per OD and travel date. The presale length is the width of `curves`."""

    curves: np.ndarray  # float32 [sample, lead] or, for clusters, [sample, lead, feature]; NaN = not observed
    od: np.ndarray  # any integer that stays the same from fit to use
    travel_date: np.ndarray  # datetime64[D]
    kind: np.ndarray  # DateKind

    def __len__(self) -> int:
        return len(self.od)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.curves[rows], self.od[rows], self.travel_date[rows], self.kind[rows])

    @property
    def presale_days(self) -> int:
        return self.curves.shape[1]

    @property
    def weekday(self) -> np.ndarray:
        """Of travel, from 0 for Monday."""
        return (self.travel_date.astype(np.int64) + 3) % 7

    @property
    def last_day(self) -> date:
        """The last day that was observed. Raises ValueError if none was."""
        unseen = np.isnan(self.curves)
        return (self.travel_date - unseen.argmin(axis=1))[~unseen.all(axis=1)].max().item()

    def days_left(self, today: date) -> np.ndarray:
        return (self.travel_date - np.datetime64(today, "D")).astype(np.int64)

    def on_sale(self, today: date) -> Self:
        days_left = self.days_left(today)
        return self[(days_left >= 0) & (days_left < self.presale_days)]

    def as_of(self, today: date) -> Self:
        """What was known at the end of that day."""
        curves = self.curves.copy()
        curves[np.arange(self.presale_days) < self.days_left(today)[:, None]] = np.nan
        return replace(self, curves=curves)
