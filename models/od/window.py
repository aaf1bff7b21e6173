"""Who is travelling from where to where, around now."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OdWindow:
    """Trips by their time of entry: estimated before `now`, and forecast from `now` on.

    It starts on a slot's first minute, early enough to hold everyone who is still inside,
    and ends with the slot that holds the minute an hour from now.
    """

    first_minute: int  # since the epoch
    now: int  # the first minute that is not closed
    slot_minutes: int
    entries: np.ndarray  # float32 [minute, origin]: how each origin's trips are spread within a slot
    trips: np.ndarray  # float32 [slot, origin, destination]
