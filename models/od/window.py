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

    def starting_at(self, minute: int) -> "OdWindow":
        """From the slot that holds that minute. Slots that it lacks are empty."""
        slots = (minute - self.first_minute) // self.slot_minutes
        entries, trips = self.entries[max(slots, 0) * self.slot_minutes :], self.trips[max(slots, 0) :]
        if slots < 0:
            entries = np.pad(entries, ((-slots * self.slot_minutes, 0), (0, 0)))
            trips = np.pad(trips, ((-slots, 0), (0, 0), (0, 0)))
        return replace(
            self, first_minute=self.first_minute + slots * self.slot_minutes, entries=entries, trips=trips
        )

    def with_entries_now(self, people: np.ndarray) -> "OdWindow":
        """`people[origin]` more enter in the minute `now`, bound for where the last half hour's were."""
        minute, entries, trips = self.now - self.first_minute, self.entries.copy(), self.trips.copy()
        slot = minute // self.slot_minutes
        recent = trips[max(minute - 30, 0) // self.slot_minutes : slot + 1].sum(0)
        entries[minute] += people
        trips[slot] += recent * (people / recent.sum(1).clip(1e-9))[:, None]
        return replace(self, entries=entries, trips=trips)

    def with_trips(self, row: int, from_there: np.ndarray, to_there: np.ndarray) -> "OdWindow":
        """With more trips from one station and to it, as [minute of entry, the other end]. They may be negative."""
        entries, trips = self.entries + to_there.astype(np.float32), self.trips.copy()
        entries[:, row] += from_there.sum(1)
        trips[:, row] += from_there.reshape(len(trips), self.slot_minutes, -1).sum(1)
        trips[:, :, row] += to_there.reshape(len(trips), self.slot_minutes, -1).sum(1)
        return replace(self, entries=entries.clip(0), trips=trips)
