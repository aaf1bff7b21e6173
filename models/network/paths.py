"""The near-shortest paths to each station, as the share of people who take each turn.

A path's share is a logit of its cost, found without listing paths (Dial, "A probabilistic multipath traffic
assignment model which obviates path enumeration", 1971). The graph's nodes are sections, so a move from one
to the next can cost a change of trains.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import coo_array

from models.network.network import Network

SPREADS_TO_CUT_OFF = 3  # a path at the edge of near-equal gets 1/20 of the best one's people


@dataclass(frozen=True)
class RouteChoice:
    """The walking times and preferences by which passengers choose a path."""

    gate_walk_s: float = 60  # between the gates and the platform
    transfer_walk_s: float = 120
    transfer_penalty_s: float = 180  # what a change feels like, beyond its walk and its wait
    near_equal_s: float = 360


class Graph(NamedTuple):
    """The network for path finding: a node is a section, and an edge is a move from one to the next."""

    start: np.ndarray  # [section]
    end: np.ndarray
    run_s: np.ndarray
    wait_s: np.ndarray  # for a train
    running_order: np.ndarray  # the sections, each after the one from which its trains come
    first_move: np.ndarray  # [section + 1]: where the moves that lead to it begin
    source: np.ndarray  # [move]
    target: np.ndarray
    is_change: np.ndarray
    lag: np.ndarray  # whole minutes from leaving on the source until at the target's platform
    cost_s: np.ndarray  # of the source's run and the pause after it, as it feels


class Paths(NamedTuple):
    """Which way people go. Shares are float32, and 0 where no path leads."""

    boarding: np.ndarray  # [section, destination]: of the people who enter at its start, those who take it
    onward: np.ndarray  # [move, destination]: of the people on its source, those who make it
    has_path: np.ndarray  # [station, destination]; none leads from a station to itself
    leads_there: np.ndarray  # [section, destination]


def graph_of(network: Network, wait_s: np.ndarray, choice: RouteChoice) -> Graph:
    start, end, stations = network.start, network.end, len(network.stations)
    walk_s = np.full((stations, stations), np.nan)
    np.fill_diagonal(walk_s, choice.transfer_walk_s)
    for ends, seconds in network.walks.items():
        walk_s[ends] = seconds
    arriving, leaving = (
        coo_array((np.ones(len(at)), (np.arange(len(at)), at)), (len(at), stations)) for at in (end, start)
    )
    target, source = (leaving @ coo_array(np.isfinite(walk_s.T)) @ arriving.T).tocsr().nonzero()
    onward = end[target] != start[source]
    source, target = source[onward].astype(np.int64), target[onward].astype(np.int64)

    no_through = [first * len(start) + second for first, second in network.no_through]
    is_change = (network.line[source] != network.line[target]) | (end[source] != start[target])
    is_change |= np.isin(source * len(start) + target, no_through)
    # Where only some trains go on, as to a branch, people wait the longer for one that does.
    staying_s = np.maximum(wait_s[target] - wait_s[source], 0)
    takes_s = network.seconds[source] + np.where(is_change, walk_s[end[source], start[target]], staying_s)
    cost_s = takes_s + is_change * (wait_s[target] + choice.transfer_penalty_s)

    order, leaves_s = _along_lines(len(start), source[~is_change], target[~is_change], takes_s[~is_change])
    # Times along the line are rounded, not each run, so that the errors do not add up.
    lag = np.round((leaves_s[source] + takes_s) / 60) - np.round(leaves_s[source] / 60)
    rank = order.argsort()
    lag = np.maximum(lag, rank[source] > rank[target]).astype(np.int64)
    first_move = target.searchsorted(np.arange(len(start) + 1))
    return Graph(
        start, end, network.seconds, wait_s, order, first_move, source, target, is_change, lag, cost_s
    )


def _along_lines(
    sections: int, source: np.ndarray, target: np.ndarray, takes_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sections in running order, and when a train leaves on each, counted from its first station."""
    after: list[list[tuple[int, float]]] = [[] for _ in range(sections)]
    for before, section, seconds in zip(source.tolist(), target.tolist(), takes_s.tolist(), strict=True):
        after[before].append((section, seconds))
    leaves_s: dict[int, float] = {}
    # Termini come first. Whatever they do not reach is a loop.
    for first in np.argsort(np.isin(np.arange(sections), target), kind="stable").tolist():
        ahead = [(first, 0.0)]
        while ahead:
            section, at_s = ahead.pop()
            if section not in leaves_s:
                leaves_s[section] = at_s
                ahead += [(following, at_s + seconds) for following, seconds in after[section]]
    return np.array(list(leaves_s)), np.array([leaves_s[section] for section in range(sections)])


@njit(cache=True)
def find_paths(graph: Graph, stations: int, closed: np.ndarray, near_equal_s: float) -> Paths:
    """The paths that use no `closed` section."""
    boarding = np.zeros((stations, len(graph.start)), np.float32)
    onward = np.zeros((stations, len(graph.source)), np.float32)
    has_path, leads_there = np.zeros((stations, stations), np.bool_), np.zeros(boarding.shape, np.bool_)
    for destination in range(stations):
        cost_s, cheapest_first = _least_costs(graph, destination, closed)
        weight = _share_moves(graph, destination, cost_s, cheapest_first, near_equal_s, onward[destination])
        best_s, total = np.full(stations, np.inf), np.zeros(stations)
        cost_s += graph.wait_s
        for section in cheapest_first:
            best_s[graph.start[section]] = min(best_s[graph.start[section]], cost_s[section])
        for section in cheapest_first:
            weight[section] *= _likelihood(cost_s[section] - best_s[graph.start[section]], near_equal_s)
            total[graph.start[section]] += weight[section]
        for section in cheapest_first:
            boarding[destination, section] = weight[section] / total[graph.start[section]]
        has_path[destination], leads_there[destination] = total > 0, cost_s < np.inf
    return Paths(boarding.T.copy(), onward.T.copy(), has_path.T.copy(), leads_there.T.copy())


@njit(cache=True)
def _least_costs(graph: Graph, destination: int, closed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Dijkstra's search, backwards: the cost from each section's start, and the sections in order of it."""
    cost_s, order, reached = np.full(len(closed), np.inf), np.empty(len(closed), np.int64), 0
    for section in np.flatnonzero((graph.end == destination) & ~closed):
        cost_s[section] = graph.run_s[section]
    heap = [(cost_s[section], section) for section in np.flatnonzero(cost_s < np.inf)]
    heapq.heapify(heap)
    while heap:
        so_far_s, section = heapq.heappop(heap)
        if so_far_s > cost_s[section]:
            continue
        order[reached] = section
        reached += 1
        for move in range(graph.first_move[section], graph.first_move[section + 1]):
            source, total_s = graph.source[move], so_far_s + graph.cost_s[move]
            if total_s < cost_s[source] and not closed[source] and graph.start[source] != destination:
                cost_s[source] = total_s
                heapq.heappush(heap, (total_s, source))
    return cost_s, order[:reached]


@njit(cache=True)
def _likelihood(extra_s: float, near_equal_s: float) -> float:
    """The logit weight of a path that costs this much more than the best."""
    if -1e-6 < extra_s < 1e-6:
        return 1.0
    return np.exp(-SPREADS_TO_CUT_OFF * extra_s / near_equal_s) if 0 < extra_s <= near_equal_s else 0.0


@njit(cache=True)
def _share_moves(
    graph: Graph,
    destination: int,
    cost_s: np.ndarray,
    cheapest_first: np.ndarray,
    near_equal_s: float,
    onward: np.ndarray,
) -> np.ndarray:
    """Fills in each move's share. Returns the summed weight of the paths from each section."""
    weight = ((graph.end == destination) & (cost_s < np.inf)).astype(np.float64)
    likelihood, awaited = np.zeros(len(graph.source)), np.zeros(len(cost_s), np.int64)
    for section in cheapest_first:
        for move in range(graph.first_move[section], graph.first_move[section + 1]):
            source = graph.source[move]
            if not weight[source]:  # those who have arrived ride no further
                extra_s = cost_s[section] + graph.cost_s[move] - cost_s[source]
                likelihood[move] = _likelihood(extra_s, near_equal_s)
                awaited[source] += likelihood[move] > 0

    # Each section follows all that it leads to. Where they form a ring, the cheapest stops waiting.
    done, ready = np.zeros(len(cost_s), np.bool_), np.empty(len(cost_s), np.int64)
    passed = np.zeros(len(graph.source))
    for cheapest in cheapest_first:
        ready[0], queued = cheapest, int(not done[cheapest])
        while queued:
            queued -= 1
            section = ready[queued]
            done[section] = True
            for move in range(graph.first_move[section], graph.first_move[section + 1]):
                source = graph.source[move]
                if likelihood[move] > 0 and not done[source]:
                    passed[move] = weight[section] * likelihood[move]
                    weight[source] += passed[move]
                    awaited[source] -= 1
                    if not awaited[source]:
                        ready[queued] = source
                        queued += 1
    for made in np.flatnonzero(passed):
        onward[made] = passed[made] / weight[graph.source[made]]
    return weight
