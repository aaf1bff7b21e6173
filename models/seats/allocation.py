"""Whole seats for each ticket: the linear programme's optimum, rounded train by train."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.seats.programme import Method, Programme
from models.seats.tickets import Tickets

_NOISE = 1e-6  # of a seat
_BRANCHED_TICKETS, _REPLANNED_TICKETS, _MAX_REPLANS = 1000, 2000, 30


@dataclass(frozen=True)
class Allocation:
    """Whole `seats[ticket]`. `of_optimum` is their share of what fractions of seats could earn at best."""

    seats: np.ndarray
    of_optimum: float


def allocate(tickets: Tickets, outcomes: np.ndarray) -> Allocation:
    """No section is oversold, and no OD gets more seats than its highest outcome."""
    programme, seats, optimum = Programme(tickets, outcomes), np.zeros(len(tickets)), 0.0
    rng = np.random.default_rng(0)
    # Where demand is uncertain, a search for less than one passenger's km is not worth its time.
    close_enough = 0.01 if (outcomes[:, 0] == outcomes[:, -1]).all() else tickets.km.max(initial=0)
    for group in _groups(tickets):
        fractions = _replanned(tickets, programme, np.zeros(len(tickets)), group, "interior point")
        whole = _rounded(tickets, programme, fractions)
        # Rounding loses a few seats. Branch and bound wins them back in a small group, but is slow in a large one.
        small = len(group) <= _BRANCHED_TICKETS
        for _ in range(1 if small else _MAX_REPLANS):
            if programme.worth(fractions) - programme.worth(whole) < close_enough:
                break
            chosen = group if small else _some_trains(tickets, group, rng)
            found = _replanned(tickets, programme, whole, chosen, "whole seats" if small else "simplex")
            whole = max(_rounded(tickets, programme, found), whole, key=programme.worth)
        seats += whole
        optimum += programme.worth(fractions)
    return Allocation(seats.astype(int), programme.worth(seats) / optimum if optimum else 1.0)


def _groups(tickets: Tickets) -> Iterator[np.ndarray]:
    """Tickets whose trains share no OD with the rest, such as those of one direction. Apart, they solve faster."""
    nodes = tickets.ods + tickets.section_train[-1] + 1
    links = coo_array((np.ones(len(tickets)), (tickets.od, tickets.ods + tickets.train)), (nodes, nodes))
    labels = connected_components(links, directed=False)[1][tickets.od]
    return (np.flatnonzero(labels == label) for label in np.unique(labels))


def _rounded(tickets: Tickets, programme: Programme, fractions: np.ndarray) -> np.ndarray:
    """Rounds down, then plans again each train that lost by it. Trains with the least choice go first."""
    seats = np.floor(fractions + _NOISE)
    for own in sorted(map(tickets.of, np.unique(tickets.train[fractions - seats > _NOISE])), key=len):
        seats = _replanned(tickets, programme, seats, own, "simplex").round()
    return seats


def _some_trains(tickets: Tickets, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The tickets of a random few."""
    trains, sizes = rng.permutation(np.unique(tickets.train[group], return_counts=True), axis=1)
    return tickets.of(trains[sizes.cumsum() <= _REPLANNED_TICKETS])


def _replanned(
    tickets: Tickets, programme: Programme, seats: np.ndarray, chosen: np.ndarray, method: Method
) -> np.ndarray:
    """`seats`, with the best for the `chosen` tickets while the rest stay as they are."""
    seats = seats.astype(float)
    seats[chosen] = 0
    seats[chosen] = programme.best(chosen, tickets.by_od(seats), method)
    return seats
