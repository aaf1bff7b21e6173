"""The arithmetic of destination shares, on arrays [origin, destination]."""

import numpy as np

STEADY_VARIANCE, VARIANCE_DOUBT, FICKLE_POWER = 0.003, 500.0, 0.25
NEIGHBOUR_POWER = 4


def as_shares(trips: np.ndarray) -> np.ndarray:
    """Each origin's row scaled to a sum of 1."""
    return trips / np.maximum(trips.sum(-1, keepdims=True), np.float32(1e-20))


def ratio(seen: np.ndarray, expected: np.ndarray, doubt: float) -> np.ndarray:
    """Near 1 until more than `doubt` trips have been seen or expected."""
    return (seen + doubt) / (expected + doubt)


def redivided(seen: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """As many trips from each origin as were seen, but divided by `shares`."""
    return seen.sum(1, keepdims=True) * shares


def fickleness(totals: np.ndarray) -> np.ndarray:
    """Around 1: how much each pair's share has swung over `totals[day, origin, destination]`, beyond chance.

    Commuters' pairs keep their share whatever one day showed, but a railway terminus's follow the news.
    """
    shares = as_shares(totals.sum(0))
    swing, size = np.zeros((2, *shares.shape), np.float32)
    for seen in totals:
        expected = redivided(seen, shares)
        swing += (seen - expected) ** 2 - expected * (1 - 1 / len(totals))
        size += expected**2
    doubt = VARIANCE_DOUBT**2
    of_destination = np.maximum((swing.sum(0) + doubt * STEADY_VARIANCE) / (size.sum(0) + doubt), 0)
    variance = (swing + doubt * of_destination) / (size + doubt)
    return np.clip(variance / STEADY_VARIANCE, 0.25, 8) ** FICKLE_POWER


def neighbours(trips: np.ndarray) -> np.ndarray:
    """[destination, destination], from 0 to 1: how far two stations draw people from the same origins."""
    draw = np.sqrt(as_shares(trips.T))
    draw -= draw.mean(0)
    draw /= np.linalg.norm(draw, axis=1, keepdims=True) + np.float32(1e-9)
    alike = np.maximum(draw @ draw.T, 0) ** NEIGHBOUR_POWER
    np.fill_diagonal(alike, 0)
    return alike
