"""First-come, first-served queues of people who are told apart by their destination.

Those who join in one minute are a cohort. A queue that has too many joins the two smallest neighbours, so its
memory is bounded, and only people within a small part of a long queue can change places.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

MAX_COHORTS = 32
NOBODY = 1e-6  # people; fewer are a rounding error


class Queues(NamedTuple):
    """Each queue keeps its cohorts in numbered slots."""

    people: np.ndarray  # float32 [slot, queue, destination], as they joined
    joined: np.ndarray  # [queue, slot]: how many those were
    left: np.ndarray  # [queue, slot]: how many of them still wait
    order: np.ndarray  # [queue, place]: the slots from the front, and then the free ones
    length: np.ndarray  # [queue]: in cohorts


@njit(cache=True)
def empty_queues(queues: int, destinations: int) -> Queues:
    people = np.empty((MAX_COHORTS, queues, destinations), np.float32)  # unused slots take no memory
    order = np.arange(queues * MAX_COHORTS).reshape(queues, MAX_COHORTS) % MAX_COHORTS
    return Queues(people, np.zeros(order.shape), np.zeros(order.shape), order, np.zeros(queues, np.int64))


@njit(cache=True, fastmath=True, inline="always")
def join(queues: Queues, queue: int, people: np.ndarray, total: float) -> None:
    """`people[destination]`, who are `total` in all, join at the back."""
    if queues.length[queue] == MAX_COHORTS:
        _merge_smallest(queues, queue)
    slot = queues.order[queue, queues.length[queue]]
    for destination in range(len(people)):
        queues.people[slot, queue, destination] = people[destination]
    queues.joined[queue, slot] = queues.left[queue, slot] = total
    queues.length[queue] += 1


@njit(cache=True, fastmath=True, inline="always")
def serve(queues: Queues, queue: int, wanted: float, into: np.ndarray) -> None:
    """Moves that many people from the front to `into[destination]`."""
    while wanted > 0 and queues.length[queue]:
        slot = queues.order[queue, 0]
        taken = min(wanted, queues.left[queue, slot])
        share = np.float32(taken / queues.joined[queue, slot])
        for destination in range(len(into)):
            into[destination] += share * queues.people[slot, queue, destination]
        wanted -= taken
        queues.left[queue, slot] -= taken
        if queues.left[queue, slot] <= NOBODY * NOBODY:
            _free(queues, queue, 0)


@njit(cache=True)
def _merge_smallest(queues: Queues, queue: int) -> None:
    order, left, joined = queues.order[queue], queues.left[queue], queues.joined[queue]
    place = (left[order[:-1]] + left[order[1:]]).argmin()
    first, second = order[place], order[place + 1]
    kept, added = queues.people[first, queue], queues.people[second, queue]
    kept_share, added_share = left[first] / joined[first], left[second] / joined[second]
    for destination in range(len(kept)):
        kept[destination] = kept_share * kept[destination] + added_share * added[destination]
    joined[first] = left[first] = left[first] + left[second]
    _free(queues, queue, place + 1)


@njit(cache=True, inline="always")
def _free(queues: Queues, queue: int, place: int) -> None:
    slot, last = queues.order[queue, place], queues.length[queue] - 1
    for behind in range(place, last):
        queues.order[queue, behind] = queues.order[queue, behind + 1]
    queues.order[queue, last], queues.length[queue] = slot, last
