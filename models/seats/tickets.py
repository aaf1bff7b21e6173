"""The tickets that some trains can sell, and the sections that each ticket takes a seat on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array


@dataclass(frozen=True)
class Train:
    """A train's stops in order. A section runs from one stop to the next."""

    stops: np.ndarray  # station numbers, none twice
    km: np.ndarray  # [section]
    seats: np.ndarray  # [section]


class Tickets:
    """One kind of ticket for each train and each OD that it serves without a change.

    `od_between[origin, destination]` is an OD's number, or -1. Sections are numbered train after train.
    """

    def __init__(self, trains: Sequence[Train], od_between: np.ndarray) -> None:
        self.ods = int(od_between.max()) + 1
        self.section_km = np.concatenate([train.km for train in trains])
        self.section_seats = np.concatenate([train.seats for train in trains])
        self.section_train = np.repeat(np.arange(len(trains)), [len(train.km) for train in trains])
        kinds, first_section = [], 0
        for number, train in enumerate(trains):
            served = od_between[np.ix_(train.stops, train.stops)]
            on, off = np.nonzero(np.triu(served >= 0, 1))
            kinds.append([np.full(len(on), number), served[on, off], first_section + on, first_section + off])
            first_section += len(train.km)
        # A ticket covers the sections from `first` up to, but without, `end`.
        self.train, self.od, self.first, self.end = np.hstack(kinds)
        self.km = self.sections.T @ self.section_km

    def __len__(self) -> int:
        return len(self.od)

    @cached_property
    def sections(self) -> csc_array:
        """[section, ticket]: 1 where the ticket takes a seat."""
        lengths = self.end - self.first
        ticket = np.repeat(np.arange(len(self)), lengths)
        section = np.arange(len(ticket)) - np.repeat(lengths.cumsum() - self.end, lengths)
        return csc_array((np.ones(len(ticket)), (section, ticket)), (len(self.section_km), len(self)))

    def by_od(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.od, values, self.ods)

    def of(self, trains: np.ndarray | int) -> np.ndarray:
        """The numbers of these trains' tickets."""
        return np.flatnonzero(np.isin(self.train, trains))
