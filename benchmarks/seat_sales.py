"""A simulated day of the Beijing-Shanghai line, and its seats sold request by request."""

from copy import copy
from dataclasses import dataclass

import numba
import numpy as np

from models.seats.tickets import Tickets, Train
from streams.offline.simulator.railway_line import (
    DESTINATION,
    DISTANCE_KM,
    ODS,
    ORIGIN,
    SIZE,
    STATIONS,
    TERMINAL,
)

# How much later a trip of the whole line is booked than the shortest, as the logarithm of a power.
ORDERS = {"random": 0.0, "long trips first": -1.0, "short trips first": 1.0}


def timetable(rng: np.random.Generator, trains: int = 200, small_stops: float = 0.3) -> list[Train]:
    """Two in three run the whole line. Each calls at most large stations, and at `small_stops` of the others."""
    km, found = np.array([station.km for station in STATIONS], float), []
    for number in range(trains):
        ends = [0, len(km) - 1] if rng.random() < 2 / 3 else rng.choice(np.flatnonzero(TERMINAL), 2, False)
        calls = rng.random(len(km)) < np.where(SIZE >= 2.5, max(0.8, small_stops), small_stops)
        calls[ends] = True
        stops = min(ends) + np.flatnonzero(calls[min(ends) : max(ends) + 1])[:: 1 if number % 2 else -1]
        found.append(
            Train(stops, np.abs(np.diff(km[stops])), np.full(len(stops) - 1, rng.choice([576, 1193])))
        )
    return found


def tickets_of(trains: list[Train]) -> Tickets:
    return Tickets(trains, np.c_[ORIGIN, DESTINATION])


@dataclass(frozen=True)
class Demand:
    """Each OD's passengers are Poisson around a lognormal mean, of which `spread` is the sigma."""

    means: np.ndarray
    spread: float

    @classmethod
    def of(cls, tickets: Tickets, load: float, spread: float, rng: np.random.Generator) -> "Demand":
        """`load` is the passenger-km that are wanted over the seat-km."""
        means = SIZE[ORIGIN] * SIZE[DESTINATION] / (DISTANCE_KM + 100) ** 0.6 * rng.lognormal(0, 0.5, ODS)
        return cls(
            means * load * (tickets.section_km @ tickets.section_seats) / (means @ DISTANCE_KM), spread
        )

    def draw(self, rng: np.random.Generator, times: int) -> np.ndarray:
        return rng.poisson(self.means * rng.lognormal(-(self.spread**2) / 2, self.spread, (times, ODS)))

    def bands(self, rng: np.random.Generator) -> np.ndarray:
        return np.quantile(self.draw(rng, 2000), [0.1, 0.5, 0.9], axis=0).T

    def sharpened(self, rng: np.random.Generator) -> "Demand":
        """As it is forecast later: what has become known leaves half of the spread."""
        known = self.spread * np.sqrt(0.75)
        return Demand(self.means * rng.lognormal(-(known**2) / 2, known, ODS), self.spread / 2)


@dataclass(frozen=True)
class Requests:
    """Requests for one seat each, in order. Times run from 0 to 1, as a uniform number to an OD's `power`."""

    od: np.ndarray
    times: np.ndarray
    power: np.ndarray

    def share_after(self, share: float) -> np.ndarray:
        """Of each OD's requests, that which usually comes after this share of all of them."""
        return 1 - np.quantile(self.times, share) ** (1 / self.power)


def requests_of(passengers: np.ndarray, order: str, rng: np.random.Generator) -> Requests:
    od, power = (
        np.repeat(np.arange(ODS), passengers),
        np.exp(-ORDERS[order] * DISTANCE_KM / DISTANCE_KM.max()),
    )
    times = rng.random(len(od)) ** power[od]
    return Requests(od[times.argsort()], np.sort(times), power)


class Sales:
    """The seats `sold` so far. A request takes any train that has a seat for it, or is lost for good."""

    def __init__(self, tickets: Tickets, requests: Requests) -> None:
        self._tickets, self._requests, self._answered = tickets, requests.od, 0
        self.sold = np.zeros(len(tickets), int)

    def until(self, share: float, allotted: np.ndarray | None = None) -> "Sales":
        """After this share of all requests. With nothing `allotted`, any free seat is sold to anyone."""
        tickets, later = self._tickets, copy(self)
        later._answered, later.sold = int(share * len(self._requests)), self.sold.copy()
        by_od = np.argsort(tickets.od, kind="stable")
        _sell(
            self._requests[self._answered : later._answered],
            by_od,
            tickets.od[by_od].searchsorted(np.arange(ODS + 1)),
            np.c_[tickets.first, tickets.end],
            tickets.without(self.sold).section_seats,
            np.full(len(tickets), len(self._requests)) if allotted is None else allotted,
            later.sold,
        )
        return later


@numba.njit
def _sell(
    requests: np.ndarray,
    by_od: np.ndarray,
    starts: np.ndarray,
    spans: np.ndarray,
    free: np.ndarray,
    allotted: np.ndarray,
    sold: np.ndarray,
) -> None:
    np.random.seed(0)
    for od in requests:
        choices = by_od[starts[od] : starts[od + 1]]
        preferred = np.random.randint(max(len(choices), 1))
        for step in range(len(choices)):
            ticket = choices[(preferred + step) % len(choices)]
            seats = free[spans[ticket, 0] : spans[ticket, 1]]
            if sold[ticket] < allotted[ticket] and seats.min() > 0:
                seats -= 1
                sold[ticket] += 1
                break
