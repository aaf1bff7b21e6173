"""Which train is most worth running twice."""

import numpy as np

from models.seats.programme import Programme
from models.seats.tickets import Tickets


def best_extra_trains(tickets: Tickets, unserved: np.ndarray, count: int) -> dict[int, np.ndarray]:
    """Up to `count` trains whose copy would carry most of `unserved[od, outcome]`, the best first.

    Gives each one's expected passengers [ticket]. Each copy is tried alone, and the other trains keep their plan.
    """
    programme = Programme(tickets, unserved)
    wanted = np.minimum(tickets.sections @ unserved.mean(1)[tickets.od], tickets.section_seats)
    at_most = np.bincount(tickets.section_train, wanted * tickets.section_km)
    best: list[tuple[float, int, np.ndarray]] = []
    tried = set()
    for train in np.argsort(-at_most, kind="stable").tolist():
        if at_most[train] <= (best[-1][0] if len(best) == count else 0):
            break
        own, seats = tickets.of(train), np.zeros(len(tickets))
        kind = tickets.od[own].tobytes(), tickets.section_seats[tickets.section_train == train].tobytes()
        if kind not in tried:
            tried.add(kind)
            seats[own] = programme.best(own, np.zeros(tickets.ods), "simplex")
            passengers = tickets.passengers(seats, unserved)
            best = sorted([*best, (passengers @ tickets.km, train, passengers)], key=lambda one: -one[0])[
                :count
            ]
    return {train: passengers for passenger_km, train, passengers in best if passenger_km}
