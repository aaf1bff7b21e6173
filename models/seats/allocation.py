"""Whole seats for each ticket: the linear programme's optimum, rounded train by train."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.seats.programme import Method, Programme
from models.seats.tickets import Tickets

_NOISE_SEATS, _NOISE_KM = 1e-6, 0.01
_BRANCHED_TICKETS, _REPLANNED_TICKETS, _MAX_REPLANS = 1000, 2000, 30


@dataclass(frozen=True)
class Allocation:
    """Whole `seats[ticket]`. `of_optimum` is their share of what fractions of seats could earn at best."""

    seats: np.ndarray
    of_optimum: float


def allocate(tickets: Tickets, outcomes: np.ndarray) -> Allocation:
    """No section is oversold, and no OD gets more seats than its highest outcome."""
    programme, seats, optimum = Programme(tickets, outcomes), np.zeros(len(tickets)), 0.0
    is_known = (outcomes[:, 0] == outcomes[:, -1]).all()
    for group in _groups(tickets):
        fractions = _replanned(tickets, programme, np.zeros(len(tickets)), group, "interior point")
        whole = _rounded(tickets, programme, fractions)
        # Where demand is uncertain, an OD's last seats are worth much the same, and rounding costs little.
        for chosen, method in _retries(tickets, group, _MAX_REPLANS if is_known else 0):
            if programme.worth(fractions) - programme.worth(whole) < _NOISE_KM:
                break
            found = _rounded(tickets, programme, _replanned(tickets, programme, whole, chosen, method))
            whole = max(found, whole, key=programme.worth)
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
    seats = np.floor(fractions + _NOISE_SEATS)
    for own in sorted(map(tickets.of, np.unique(tickets.train[fractions - seats > _NOISE_SEATS])), key=len):
        seats = _replanned(tickets, programme, seats, own, "simplex").round()
    return seats


def _retries(tickets: Tickets, group: np.ndarray, replans: int) -> Iterator[tuple[np.ndarray, Method]]:
    """What to plan again, to win back what rounding lost: a small group by branch and bound, or a few trains."""
    if len(group) <= _BRANCHED_TICKETS:
        yield group, "whole seats"
        return
    rng = np.random.default_rng(0)
    for _ in range(replans):
        trains, sizes = rng.permutation(np.unique(tickets.train[group], return_counts=True), axis=1)
        yield tickets.of(trains[sizes.cumsum() <= _REPLANNED_TICKETS]), "simplex"


def _replanned(
    tickets: Tickets, programme: Programme, seats: np.ndarray, chosen: np.ndarray, method: Method
) -> np.ndarray:
    """`seats`, with the best for the `chosen` tickets while the rest stay as they are."""
    seats = seats.astype(float)
    seats[chosen] = 0
    seats[chosen] = programme.best(chosen, tickets.by_od(seats), method)
    return seats
