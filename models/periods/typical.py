"""The typical day among like days, and the hours in which it has passengers."""

from dataclasses import dataclass

import numpy as np

from models.flow.series import median_of_days, zero_filled

ODD_DISTANCE = 0.25  # an odd day is this far from the median day,
ODD_FACTOR = 3  # and this many times as far as most
TRICKLE, NEVER_CLOSED = 0.01, 0.002  # as shares of the peak


@dataclass(frozen=True)
class Typical:
    """The mean of the like days, leaving out those that were unusual."""

    entries: np.ndarray  # [slot, station]
    ordinary: np.ndarray  # [day]; the others are left out
    by_day: np.ndarray  # [ordinary day, slot, group], with what was missing taken as typical


def typical_day(days: np.ndarray, shares: np.ndarray) -> Typical:
    """The mean of `days[day, slot, station]`, NaN where missing. `shares[group, station]` make up the lines."""
    ordinary = ~_odd(days)
    days = days[ordinary]
    known = np.isfinite(days)
    with np.errstate(invalid="ignore"):
        entries = _filled(zero_filled(days).sum(0, dtype=float) / known.sum(0))
    by_day = np.stack([np.where(np.isnan(day), entries, day) @ shares.T for day in days])
    return Typical(entries, ordinary, by_day)


def service_span(rates: np.ndarray) -> tuple[int, int]:
    """The first slice with more than a trickle of staff and stragglers, and the one after the last."""
    if rates.min() > NEVER_CLOSED * rates.max():
        return 0, len(rates)
    busy = np.flatnonzero(rates >= TRICKLE * rates.max())
    return int(busy[0]), int(busy[-1]) + 1


def _odd(days: np.ndarray) -> np.ndarray:
    if len(days) < 3:
        return np.zeros(len(days), bool)
    median = zero_filled(median_of_days(days))
    totals = np.stack([np.where(np.isnan(day), median, day).sum(1) for day in days])
    hours = np.stack([part.sum(1) for part in np.array_split(totals, 24, axis=1)], 1)
    usual = np.median(hours, 0)
    distance = np.sqrt(np.mean(((hours - usual) / (usual + 0.1 * usual.max() + 1)) ** 2, 1))
    return distance > max(ODD_DISTANCE, ODD_FACTOR * np.median(distance))


def _filled(entries: np.ndarray) -> np.ndarray:
    """A station that no day has follows the others. Where none is known, the day goes straight across the gap."""
    known, counted = np.isfinite(entries), zero_filled(entries)
    slots = known.sum(0)
    # A few rows, perhaps under a misspelt name, are no ground for a whole day of people.
    size = counted.sum(0) / np.maximum(slots, 1) * (slots >= slots.max() / 2)
    heard = np.flatnonzero(known @ size)
    if not len(heard):
        return counted
    pace = np.interp(
        np.arange(len(entries)), heard, counted[heard] @ (size > 0) / (known[heard] @ size), 0, 0
    )
    return np.where(known, entries, pace[:, None] * size)
