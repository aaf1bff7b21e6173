"""The tickets that some trains can sell, and the sections that each ticket takes a seat on."""

from collections.abc import Sequence
from copy import copy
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

    `ods[od]` is an origin and a destination, with -1 for a station that no train calls at.
    Sections are numbered train after train.
    """

    def __init__(self, trains: Sequence[Train], ods: np.ndarray) -> None:
        self.ods, stations = len(ods), max(ods.max(), *(train.stops.max() for train in trains)) + 1
        od_between = np.full((stations + 1, stations + 1), -1, np.int32)  # the last are for -1
        od_between[*ods.T] = np.arange(len(ods))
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
        self.od_km = np.full(self.ods, np.nan)  # by the shortest route, if any
        np.fmin.at(self.od_km, self.od, self.km)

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
        return np.bincount(self.od, values, self.ods).astype(values.dtype)

    def passengers(self, seats: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """Expected in each ticket's `seats`, given `outcomes[od, outcome]`. An OD's trains fill evenly."""
        offered = self.by_od(seats)
        sold = np.minimum(outcomes, offered[:, None]).mean(1)
        return seats * (sold / np.where(offered > 0, offered, 1))[self.od]

    def without(self, sold: np.ndarray) -> "Tickets":
        """The same tickets, on the seats that are still free."""
        rest = copy(self)
        rest.section_seats = self.section_seats - self.sections @ sold
        return rest

    def of(self, trains: np.ndarray | int) -> np.ndarray:
        """The numbers of these trains' tickets."""
        return np.flatnonzero(np.isin(self.train, trains))
