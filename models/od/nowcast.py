"""The trips that began lately: those that have ended, and those still under way, by where they must be going."""

from dataclasses import dataclass

import numpy as np

from models.od.destinations import Evidence
from models.od.journeys import Journeys

USUALLY_LOST, LOST_SMOOTHING, MAX_LOST = 0.01, 200.0, 0.3
NEARLY_ALL_ENDED = 0.97


@dataclass(frozen=True)
class TapCounts:
    """What is known of the slots from `first_slot` until now, which may be partway through the last."""

    first_slot: int  # of the service day
    counted: np.ndarray  # entries [minute, origin]
    entries: np.ndarray  # the same, with a guess where a station has not reported
    finished: np.ndarray  # [slot, origin, destination]
    lag: np.ndarray  # minutes for which each station has not reported


@dataclass(frozen=True)
class _Crowds:
    """The crowds of one slot."""

    origins: np.ndarray
    trips: np.ndarray  # [crowd, destination]
    entries: np.ndarray  # [minute, crowd]
    age: int  # of the first minute


class Nowcast:
    """An estimate of the latest `trips[slot, origin, destination]`, those still under way included.

    They add up to each origin's entries. Someone who has not been seen to leave is going somewhere far, or
    entered just now, or has left unseen. Bayes' rule weighs these for each destination.
    """

    def __init__(self, earlier: Evidence, journeys: Journeys, taps: TapCounts) -> None:
        """`earlier` holds the slots before `taps`, and is left unchanged."""
        self.taps, self.journeys, self.prior = taps, journeys, earlier.prior
        size, now = self.prior.slot_minutes, len(taps.entries)
        spans = [slice(start, start + size) for start in range(0, now, size)]
        parts, finished = [len(taps.entries[span]) / size for span in spans], taps.finished.sum(2)
        entries = np.maximum([taps.entries[span].sum(0) for span in spans], finished)
        ended, self.shown = zip(*map(self._chances, spans, entries), strict=True)
        lost = self._lost_share(entries, finished)

        evidence, crowds = earlier.copy(), []
        for n, part in enumerate(parts):
            crowds.append(self.prior.crowd(taps.first_slot + n, entries[n], part))
            evidence.add(
                taps.first_slot + n, taps.finished[n], entries[n], crowds[n], (1 - lost) * self.shown[n]
            )
        self.destinations = evidence.destinations()

        self.trips, self.inside = taps.finished.copy(), np.zeros_like(taps.finished[0])
        self._crowds: list[_Crowds] = []
        for n, span in enumerate(spans):
            predicted, of_crowds = self.destinations.spread(
                taps.first_slot + n, entries[n], crowds[n], parts[n]
            )
            unseen = predicted * (1 - (1 - lost) * self.shown[n])
            scale = ((entries[n] - finished[n]) / np.maximum(unseen.sum(1), 1e-9))[:, None]
            self.trips[n] += unseen * scale
            self.inside += predicted * (1 - ended[n]) * scale
            if (at := np.flatnonzero(crowds[n])).size:
                self._crowds.append(
                    _Crowds(at, of_crowds * scale[at], taps.entries[span, at], now - span.start)
                )

    @property
    def has_crowds(self) -> bool:
        return bool(self._crowds)

    def ahead(self, entries: np.ndarray) -> np.ndarray:
        """The trips of the coming `entries[minute, origin]`, by slot from the one that holds now."""
        size, now, trips = self.prior.slot_minutes, len(self.taps.entries), []
        for start in range(-(now % size), len(entries), size):
            slot, some = self.taps.first_slot + (now + start) // size, entries[max(start, 0) : start + size]
            crowd = self.prior.crowd(slot, some.sum(0), len(some) / size)
            trips.append(self.destinations.spread(slot, some.sum(0), crowd, len(some) / size)[0])
        return np.array(trips)

    def crowd_exits(self, edges: np.ndarray) -> np.ndarray:
        """[step, destination] between `edges`, in minutes from now, of the crowds that have entered."""
        exits = np.zeros((len(edges) - 1, len(self.inside)), np.float32)
        for some in self._crowds:
            exits += self.journeys.exits(some.trips, some.origins, some.entries, some.age, edges)
        return exits

    def _chances(self, span: slice, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That a trip of each pair has ended, and that both its taps have been reported too."""
        taps, each = self.taps, 1 / np.maximum(entries, np.float32(1e-9))
        age, counted = len(taps.entries) - span.start, taps.counted[span] * each
        shown = self.journeys.ended(counted, age)
        guessed = not np.array_equal(taps.counted[span], taps.entries[span])
        ended = self.journeys.ended(taps.entries[span] * each, age) if guessed else shown.copy()
        if taps.lag.any():
            shown[:, taps.lag > 0] = self.journeys.reported(counted, age, taps.lag)
        return np.minimum(ended, 1), np.minimum(shown, 1)

    def _lost_share(self, entries: np.ndarray, finished: np.ndarray) -> np.ndarray:
        """[origin, 1]: entries that will never pair, judged where nearly everyone should have arrived."""
        slots = enumerate(self.shown, self.taps.first_slot)
        over = np.array([np.einsum("od,od->o", self.prior.shares(slot), shown) for slot, shown in slots])
        due, came = ((one * (over > NEARLY_ALL_ENDED)).sum(0) for one in (entries * over, finished))
        overall = ((due - came).sum() + LOST_SMOOTHING * USUALLY_LOST) / (due.sum() + LOST_SMOOTHING)
        lost = (due - came + LOST_SMOOTHING * overall) / (due + LOST_SMOOTHING)
        return lost.clip(USUALLY_LOST / 4, MAX_LOST).astype(np.float32)[:, None]
