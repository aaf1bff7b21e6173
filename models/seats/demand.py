"""Each OD's uncertain demand, as equally likely numbers of passengers."""

import numpy as np
from scipy.special import ndtri

OUTCOMES = 40


def outcomes_of(bands: np.ndarray) -> np.ndarray:
    """Whole passengers [od, outcome], rising, from [od, (p10, p50, p90)].

    Each side of the median is half of a normal distribution with a spread of its own, so a band may be skewed.
    """
    p10, p50, p90 = bands.T[..., None]
    z = ndtri((np.arange(OUTCOMES) + 0.5) / OUTCOMES) / ndtri(0.9)
    return (p50 + z * np.where(z < 0, p50 - p10, p90 - p50)).clip(0).round().astype(int)


def unserved(outcomes: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """The outcomes of the demand that is left when each OD has its `seats`."""
    return (outcomes - seats[:, None]).clip(0)
