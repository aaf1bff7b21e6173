"""One service day of the OD model, fed from the books. All of it can be worked out again after a restart."""

from datetime import date

import numpy as np

from models.od.destinations import Evidence, Habits
from models.od.journeys import TRIPS, Journeys, add_timings
from models.od.nowcast import Nowcast, Taps
from streams.history.od import SLOT_MINUTES
from streams.taps.books import Books

WELL_TIMED_TRIPS = 3
RETIMED_EVERY_MINUTES = 5


def time_slot(timings: np.ndarray, books: Books, slot: int) -> None:
    pairs, trips, seconds = books.od.timed(slot)
    add_timings(timings, pairs, trips, seconds / trips / 60)


class OdToday:
    """Slots are numbered from the epoch here, as in the ledger, and from the start of the day in the model."""

    def __init__(
        self, day: date, books: Books, habits: Habits, timings: np.ndarray, trip_minutes: int
    ) -> None:
        self.habits, self._books, self._timings = habits, books, timings
        self._trip_slots = trip_minutes // SLOT_MINUTES
        self._evidence = Evidence(habits)
        self._timed_until = self._settled_until = int(books.time.minutes_of(day)[0]) // SLOT_MINUTES
        self._settled_until -= self._trip_slots  # some who entered yesterday may still be inside
        self._journeys: tuple[int, Journeys] | None = None

    def slot_of_day(self, slot: int) -> int:
        return self._books.time.day_and_slot(slot * SLOT_MINUTES)[1] // SLOT_MINUTES

    def journeys(self, closed: int) -> Journeys:
        turn = (closed + 2) // RETIMED_EVERY_MINUTES  # out of step with the surges, to spread the work
        if not self._journeys or self._journeys[0] != turn:
            self._journeys = turn, self._retimed(closed)
        return self._journeys[1]

    def nowcast(self, closed: int, missing: np.ndarray | None = None) -> Nowcast:
        """`missing[minute, station]` ends at `closed`, and marks what has not been reported."""
        books, journeys, newest = self._books, self.journeys(closed), (closed - 1) // SLOT_MINUTES
        reach = min(int(journeys.longest_minutes) // SLOT_MINUTES + 1, self._trip_slots)
        for slot in range(self._settled_until, newest - reach):
            if len(books.od.trips(slot)[0]):
                self._evidence.add_finished(self.slot_of_day(slot), books.od.matrix(slot))
            self._settled_until = slot + 1

        slots = range(self._settled_until, newest + 1)
        minutes = np.arange(slots[0] * SLOT_MINUTES, closed)
        counted = books.minutes.counts(minutes)[:, books.places.station_columns, 0].astype(np.float32)
        first_slot = self.slot_of_day(newest) - len(slots) + 1
        entries, lag = counted, np.zeros(counted.shape[1], np.int64)
        if missing is not None and (missing := missing[-len(minutes) :]).any():
            missing = np.pad(missing, ((len(minutes) - len(missing), 0), (0, 0)))
            entries = np.where(
                missing, np.fmax(counted, self.usual_entries(first_slot, len(minutes))), counted
            )
            lag = np.logical_and.accumulate(missing[::-1]).sum(0)
        finished = np.array([books.od.matrix(slot) for slot in slots])
        return Nowcast(self._evidence, journeys, Taps(first_slot, counted, entries, finished, lag))

    def usual_entries(self, first_slot: int, minutes: int) -> np.ndarray:
        """[minute, origin] from the start of a slot of the day; NaN where not known."""
        by_slot = [self.habits.entries(first_slot + n) for n in range(minutes // SLOT_MINUTES + 1)]
        return np.repeat(by_slot, SLOT_MINUTES, 0)[:minutes] / SLOT_MINUTES

    def _retimed(self, closed: int) -> Journeys:
        newest = (closed - 1) // SLOT_MINUTES
        for slot in range(self._timed_until, newest - self._trip_slots):
            time_slot(self._timings, self._books, slot)
            self._timed_until = slot + 1
        # Slots with trips under way are asked only about the pairs that little else is known of.
        timings, wanted = self._timings.copy(), self._timings[TRIPS].ravel() < WELL_TIMED_TRIPS
        for slot in range(self._timed_until, newest + 1):
            pairs, trips, seconds = self._books.od.timed(slot)
            at = np.flatnonzero(wanted[pairs])
            waited = closed - (slot + 1) * SLOT_MINUTES
            add_timings(timings, pairs[at], trips[at], seconds[at] / trips[at] / 60, waited)
        return Journeys(timings)
