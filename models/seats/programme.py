"""The linear programme for the most expected passenger-km, solved by HiGHS.

An OD's nth seat is worth its km times the chance that n people come. That falls with n, so the expected
passenger-km are concave and piecewise linear, and each piece is one bounded variable.
"""

from typing import Literal

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csc_array, hstack

from models.seats.demand import unserved
from models.seats.tickets import Tickets

Method = Literal["interior point", "simplex", "whole seats"]
_HIGHS = {"interior point": "highs-ipm", "simplex": "highs-ds", "whole seats": "highs"}
_MAX_NODES = 100  # a limit on work, not on time, so that a plan is the same on any machine


class Programme:
    """What seats are worth, given `outcomes[od, outcome]` of demand, and the best seats for some tickets."""

    def __init__(self, tickets: Tickets, outcomes: np.ndarray) -> None:
        self._tickets, self._outcomes = tickets, outcomes
        self._od_km = np.nan_to_num(tickets.od_km)
        # A train on a longer route earns its further km at the OD's mean chance of selling a seat.
        mean_chance = outcomes.mean(1) / outcomes[:, -1].clip(1)
        self._further_km = (tickets.km - self._od_km[tickets.od]) * mean_chance[tickets.od]

    def worth(self, seats: np.ndarray) -> float:
        """The objective, for `seats[ticket]`."""
        sold = np.minimum(self._outcomes, self._tickets.by_od(seats)[:, None]).mean(1)
        return float(self._od_km @ sold + self._further_km @ seats)

    def best(self, chosen: np.ndarray, taken: np.ndarray, method: Method) -> np.ndarray:
        """Seats for the `chosen` tickets, which have their trains to themselves. Each OD has `taken` elsewhere.

        For one train, simplex gives whole seats: each ticket takes consecutive sections, so the matrix is totally
        unimodular.
        """
        tickets, size = self._tickets, len(chosen)
        ods, od = np.unique(tickets.od[chosen], return_inverse=True)
        widths = np.diff(unserved(self._outcomes[ods], taken[ods]), prepend=0)
        piece_od, rank = np.nonzero(widths)
        if not len(piece_od):
            return np.zeros(size)
        values = np.r_[self._further_km[chosen], self._od_km[ods][piece_od] * (1 - rank / widths.shape[1])]
        columns = np.arange(len(values))
        sections = np.flatnonzero(np.isin(tickets.section_train, tickets.train[chosen]))
        found = linprog(
            -values,
            A_ub=hstack([tickets.sections[:, chosen][sections], csc_array((len(sections), len(piece_od)))]),
            b_ub=tickets.section_seats[sections],
            A_eq=csc_array((np.where(columns < size, 1, -1), (np.r_[od, piece_od], columns))),
            b_eq=np.zeros(len(ods)),
            bounds=np.c_[np.zeros(len(values)), np.r_[np.full(size, np.inf), widths[piece_od, rank]]],
            method=_HIGHS[method],
            integrality=(columns < size) & (method == "whole seats"),
            options={"mip_rel_gap": 0, "mip_max_nodes": _MAX_NODES},
        )
        gave_up = method == "whole seats" and found.x is None
        return np.zeros(size) if gave_up else found.x[:size]
