"""Each card's taps in time order, so that a new tap finds its duplicate or its neighbours at once.

A hash table leads from a card to its newest tap, and each tap to the one before. A trip is two neighbours in
that chain, so what has been reported always equals the trips in the chains, whatever order the taps came in.
"""

from collections.abc import Collection

import numpy as np
from numba import njit

from streams.engine.index import KeyedRows, with_room
from streams.engine.prefetch import AHEAD, prefetch
from streams.metro.taps.decoder import ENTRY, EXIT
from streams.metro.taps.places import Places

TAP = np.dtype([("card", "<u8"), ("time", "<u4"), ("place", "<u2"), ("direction", "u1")])
TRIP = np.dtype(
    [("time", "<u4"), ("journey_s", "<u2"), ("origin", "<u2"), ("destination", "<u2"), ("sign", "i1")]
)

# What `insert` says of a tap, unless it names the place of a duplicate that the tap has displaced.
NEW, DUPLICATE = -1, -2

_CARD = np.dtype([("key", "<u8"), ("newest", "<u4")])
_NODE = np.dtype([("time", "<u4"), ("older", "<u4"), ("place", "<u2"), ("direction", "u1")])
_END = 0  # node 0 is never used, so that a new card has no taps


class TripMatcher:
    """Finds duplicate taps, and pairs each card's entries with its exits, in whatever order they arrive."""

    def __init__(self, max_trip_s: int) -> None:
        self._max_trip_s = max_trip_s
        self._cards, self._nodes, self._used = KeyedRows(_CARD), np.zeros(1, _NODE), 1

    def __len__(self) -> int:
        return self._used - 1

    def keep(self, hours: Collection[int]) -> None:
        """Forget the taps of all other hours."""
        kept = np.isin(self._nodes["time"][: self._used] // 3600, list(hours))
        kept[_END] = True
        self._used = _compact(self._nodes, kept, self._cards.rows)
        self._cards.keep(self._cards.rows["newest"] != _END)

    def insert(self, taps: np.ndarray, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """What became of each tap, and the trips made (+1) and broken (-1)."""
        self._nodes, numbers = (
            with_room(self._nodes, self._used, len(taps)),
            self._cards.numbers(taps["card"]),
        )
        outcomes, trips, self._used = _insert(
            self._cards.rows,
            numbers,
            self._nodes,
            self._used,
            taps,
            places.station_rank,
            places.rank,
            self._max_trip_s,
        )
        return outcomes, trips


@njit(cache=True, nogil=True)
def _insert(
    cards: np.ndarray,
    numbers: np.ndarray,
    nodes: np.ndarray,
    used: int,
    taps: np.ndarray,
    station_rank: np.ndarray,
    place_rank: np.ndarray,
    max_trip_s: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    outcomes = np.full(len(taps), NEW, np.int32)
    trips = np.empty(2 * len(taps), TRIP)  # a tap makes at most one trip and breaks at most one
    made, last = 0, len(taps) - 1
    for row in range(len(taps)):
        prefetch(cards, numbers[min(row + 2 * AHEAD, last)])
        prefetch(nodes, cards[numbers[min(row + AHEAD, last)]]["newest"])
        tap, card = taps[row], cards[numbers[row]]
        if tap["card"] == 0:
            continue
        order = _order(tap, station_rank)
        after, before = np.int64(_END), np.int64(card["newest"])
        while before != _END and _order(nodes[before], station_rank) > order:
            after, before = before, nodes[before]["older"]

        if before != _END and _order(nodes[before], station_rank) == order:
            outcomes[row] = DUPLICATE
            # Duplicates that name different lines count for the first line by name, not the first to arrive.
            if place_rank[tap["place"]] < place_rank[nodes[before]["place"]]:
                outcomes[row], nodes[before]["place"] = nodes[before]["place"], tap["place"]
            continue

        node = nodes[used]
        node["time"], node["older"] = tap["time"], before
        node["place"], node["direction"] = tap["place"], tap["direction"]
        if after == _END:
            card["newest"] = used
        else:
            nodes[after]["older"] = used
        for first, second, sign in ((before, after, -1), (before, used, 1), (used, after, 1)):
            if first != _END and second != _END:
                made += _report(nodes[first], nodes[second], sign, max_trip_s, trips, made)
        used += 1
    return outcomes, trips[:made], used


@njit(cache=True, inline="always")
def _order(tap: np.void, station_rank: np.ndarray) -> int:
    """By time; within a second, exits first; then by station."""
    return (np.int64(tap["time"]) * 2 + (tap["direction"] == ENTRY)) * 65536 + station_rank[tap["place"]]


@njit(cache=True, inline="always")
def _report(first: np.void, second: np.void, sign: int, max_trip_s: int, trips: np.ndarray, at: int) -> int:
    journey_s = np.int64(second["time"]) - np.int64(first["time"])
    if first["direction"] != ENTRY or second["direction"] != EXIT or journey_s > max_trip_s:
        return 0
    trip = trips[at]
    trip["time"], trip["journey_s"], trip["sign"] = first["time"], journey_s, sign
    trip["origin"], trip["destination"] = first["place"], second["place"]
    return 1


@njit(cache=True, nogil=True)
def _compact(nodes: np.ndarray, kept: np.ndarray, cards: np.ndarray) -> int:
    """Moves the kept nodes to the front, and takes the rest out of their chains. Returns how many are left."""
    numbers, used = np.empty(len(kept), np.uint32), 0
    for at in range(len(kept)):
        numbers[at], used = used, used + kept[at]
    for card in cards:
        card["newest"] = numbers[_first_kept(nodes, kept, card["newest"])]
    for at in range(len(kept)):
        if kept[at]:
            nodes[at]["older"] = numbers[_first_kept(nodes, kept, nodes[at]["older"])]
    for at in range(len(kept)):  # only now, since a chain may lead through any node
        if kept[at]:
            nodes[numbers[at]] = nodes[at]
    return used


@njit(cache=True, inline="always")
def _first_kept(nodes: np.ndarray, kept: np.ndarray, at: int) -> int:
    while not kept[at]:
        at = nodes[at]["older"]
    return at
