"""Who is travelling from where to where, around now."""

from dataclasses import dataclass, replace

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

    def reaching_back_to(self, minute: int) -> "OdWindow":
        """With empty slots in front, if it starts later than that."""
        if (slots := -((minute - self.first_minute) // self.slot_minutes)) <= 0:
            return self
        minutes = slots * self.slot_minutes
        entries, trips = (
            np.pad(self.entries, ((minutes, 0), (0, 0))),
            np.pad(self.trips, ((slots, 0), (0, 0), (0, 0))),
        )
        return replace(self, first_minute=self.first_minute - minutes, entries=entries, trips=trips)
