"""The band of a sum of days.

The days' errors partly cancel, so their bands are added with a correlation. It was chosen to hold eight in ten totals
of real holidays outside the test spans.
"""

import numpy as np

CORRELATION = 0.35  # between the errors of two days in one holiday, measured on real series


def band_of_total(quantiles: np.ndarray) -> np.ndarray:
    """[..., 3] from p10, p50 and p90 as [..., day, 3]. The days' errors partly cancel, so bands do not add up."""
    median = quantiles[..., 1:2]
    reach = quantiles - median
    variance = CORRELATION * reach.sum(axis=-2) ** 2 + (1 - CORRELATION) * (reach**2).sum(axis=-2)
    return median.sum(axis=-2) + np.array([-1, 0, 1]) * np.sqrt(variance)
