"""What the operator runs: the timetable's trains, with closures, extra trains and limits at the gates.

All times are minutes since the epoch. Something lasts from its `start` until just before its `end`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.network.network import Network

LIMIT_MINUTES = 5


@dataclass(frozen=True, eq=False)
class SectionClosure:
    """Sections on which no train runs."""

    sections: np.ndarray
    start: int
    end: int
    ends: tuple[int, ...] = ()  # the two stations by which it was named


@dataclass(frozen=True, eq=False)
class ExtraTrains:
    """Trains that leave on the first of `sections` evenly from `start` to `end`, and run through the rest."""

    sections: np.ndarray
    start: int
    end: int
    trains: int


@dataclass(frozen=True)
class EntryLimit:
    """A station's gates let in at most this many people in `LIMIT_MINUTES`. The rest wait outside."""

    station: int
    start: int
    end: int
    people: int


@dataclass(frozen=True, eq=False)
class Service:
    """The trains and gates of a network through some minutes. Its arrays are [section or station, minute]."""

    network: Network
    minutes: range
    timetabled: np.ndarray  # trains an hour; NaN where it is not known
    closures: Sequence[SectionClosure] = ()
    extra_trains: Sequence[ExtraTrains] = ()
    entry_limits: Sequence[EntryLimit] = ()

    @cached_property
    def closed(self) -> np.ndarray:
        closed = np.zeros(self.timetabled.shape, bool)
        for one in self.closures:
            closed[one.sections, self.columns(one.start, one.end)] = True
        return closed

    @cached_property
    def trains_per_hour(self) -> np.ndarray:
        """With the extra trains, and none on closed track."""
        trains = self.timetabled.astype(float)
        for one in self.extra_trains:
            for section, lag in zip(one.sections, self.network.minutes_along(one.sections), strict=True):
                passing = self.columns(one.start + lag, one.end + lag)
                trains[section, passing] += 60 * one.trains / (one.end - one.start)
        return np.where(self.closed, 0, trains)

    @cached_property
    def places(self) -> np.ndarray:
        """On the trains that leave in each minute; NaN where it is not known."""
        return self.trains_per_hour / 60 * self.network.train_capacity[self.network.line, None]

    @cached_property
    def gate_capacity(self) -> np.ndarray:
        """People who may enter in each minute. Where limits overlap, the lowest holds."""
        most = np.full((len(self.network.stations), len(self.minutes)), np.inf)
        for one in self.entry_limits:
            limited = most[one.station, self.columns(one.start, one.end)]
            np.minimum(limited, one.people / LIMIT_MINUTES, out=limited)
        return most

    def columns(self, start: int, end: int) -> slice:
        """The part of an array's last axis between those minutes."""
        return slice(max(start - self.minutes.start, 0), max(end - self.minutes.start, 0))
