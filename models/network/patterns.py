"""A line's sections in running order."""

from typing import NamedTuple

import numpy as np

from models.network.network import Network


class Pattern(NamedTuple):
    """The sections that a train runs through in turn, and those of its way back, if it has one."""

    out: np.ndarray
    back: np.ndarray

    def stations(self, network: Network) -> np.ndarray:
        return np.append(network.start[self.out], network.end[self.out[-1]])


def stopping_patterns(network: Network, line: int) -> list[Pattern]:
    """Each of the line's sections is in exactly one. The longest comes first, and a branch has its own."""
    own = np.flatnonzero(network.line == line).tolist()
    unused = {(int(network.start[section]), int(network.end[section])): section for section in own}
    patterns = []
    while unused:
        ends = np.bincount(np.unique(np.sort(list(unused)), axis=0).ravel()) == 1
        firsts = [pair for pair in unused if ends[pair[0]]] or list(unused)[:1]  # a loop has no ends
        out = max((_run_from(first, unused, network) for first in firsts), key=len)
        back = [(b, a) for a, b in reversed(out)]
        ways = out, back if set(back) <= unused.keys() - set(out) else []
        patterns.append(Pattern(*(np.array([unused.pop(pair) for pair in way], np.int64) for way in ways)))
    return patterns


def _run_from(
    first: tuple[int, int], unused: dict[tuple[int, int], int], network: Network
) -> list[tuple[int, int]]:
    run = [first]
    while onward := [
        (a, b)
        for (a, b), section in unused.items()
        if a == run[-1][1]
        and {(a, b), (b, a)}.isdisjoint(run)
        and (unused[run[-1]], section) not in network.no_through
    ]:
        run.append(onward[0])
    return run
