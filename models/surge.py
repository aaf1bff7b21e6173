"""The rule that all surges share: a count must be both unusual and large enough to matter."""

from collections.abc import Sequence

import numpy as np


def is_surge(
    observed: np.ndarray,
    expected: np.ndarray,
    ratio: float,
    excess: np.ndarray | float,
    dispersion: np.ndarray | float,
    z: np.ndarray | float,
) -> np.ndarray:
    extra = observed - expected
    return (observed > ratio * expected) & (extra >= excess) & (extra > z * np.sqrt(dispersion * expected))


def level(observed: float, expected: float, excess: float, multiples: Sequence[float] = (2, 4)) -> int:
    """0 to 2. A higher level needs both a higher ratio and more people, in units of the alert's `excess`."""
    return sum(observed > n * expected and observed - expected > n * excess for n in multiples)
