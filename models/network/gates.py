"""The queue outside gates that run at their limit, which no tap shows."""

import numpy as np

from models.network.service import LIMIT_MINUTES

AT_THE_LIMIT = 0.9  # of it
RATE_MINUTES = 3  # a rate is judged over so many
MAX_MINUTES = 15  # of arrivals; a crowd does not go on coming for ever


def unseen_queues(entries: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """[station]: a guess at how many wait outside now. Both arrays are [station, minute up to now].

    People are taken to have gone on coming as fast as before the limit. While the gates stay at the limit, at least
    `LIMIT_MINUTES` of people are taken to wait, so that advice never lifts a limit on a crowd that it cannot see.
    """
    outside = np.zeros(len(entries))
    for station in np.flatnonzero(np.isfinite(limits[:, -1])):
        came, allowed = np.nan_to_num(entries[station]), limits[station]
        is_limited = np.isfinite(allowed)
        spare = np.where(is_limited, AT_THE_LIMIT * allowed - came, 0)
        # Whenever gates stood idle, nobody was outside.
        was_clear = ~is_limited | (np.convolve(spare, np.ones(RATE_MINUTES))[: len(spare)] > 0)
        if (since := int(np.flatnonzero(was_clear).max(initial=0)) + 1) < len(came):
            rate = came[max(since - RATE_MINUTES, 0) : since].mean()
            held_back = min((rate - came[since:]).sum(), MAX_MINUTES * rate)
            outside[station] = max(held_back, LIMIT_MINUTES * allowed[-1])
    return outside
