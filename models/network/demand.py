"""Who wants to travel, in the network's own numbering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from models.network.rows import summed_by
from models.od.window import OdWindow


@dataclass(frozen=True, eq=False)
class TripDemand:
    """People by the minute in which they come to the gates, from the first minute of their window."""

    trips: np.ndarray  # float32 [slot, origin, destination] of those who need a train and have track
    coming: np.ndarray  # [station, minute]: the same people
    staying: np.ndarray  # [station, minute]: those who leave where they enter
    cut_off: np.ndarray  # [station, minute]: those whose stations no track joins
    off_network: np.ndarray  # [minute]: those whose origin or destination is no station

    @classmethod
    def of(
        cls, window: OdWindow, station_of: np.ndarray, has_track: np.ndarray, minutes: int
    ) -> "TripDemand":
        """`station_of[the window's row]` is -1 for no station. `has_track` is [origin, destination]."""
        slots, places, _ = window.trips.shape
        entries = np.zeros((slots * window.slot_minutes, places))
        entries[: len(window.entries)] = np.nan_to_num(window.entries[: len(entries)], posinf=0, neginf=0)
        timing = entries.T.reshape(places, slots, -1)
        timing = timing + (timing.sum(2, keepdims=True) == 0)  # evenly, where nothing says otherwise
        timing /= timing.sum(2, keepdims=True)

        trips, totals = _classified(np.require(window.trips, np.float32, ["C", "W"]), station_of, has_track)
        by_row = (totals[..., None] * timing).reshape(4, places, -1)[..., :minutes]
        by_row = np.pad(by_row, ((0, 0), (0, 0), (0, minutes - by_row.shape[2])))
        coming, staying, cut_off = (summed_by(station_of, kind, len(has_track)) for kind in by_row[:3])
        return cls(trips, coming, staying, cut_off, by_row[3].sum(0))

    def share_of(self, chance: np.ndarray) -> np.ndarray:
        """[origin, slot]: the mean of `chance[origin, destination]` over its trips."""
        people = np.zeros(self.totals.T.shape)
        for origin in np.flatnonzero(chance.any(1)):
            people[origin] = self.trips[:, origin] @ chance[origin]
        return people / self.totals.T.clip(1e-12)

    @cached_property
    def totals(self) -> np.ndarray:
        """[slot, origin] of `trips`."""
        return self.trips.sum(2, dtype=float)


def crowd_shares(trips: np.ndarray, station: int) -> tuple[np.ndarray, np.ndarray]:
    """Where an event's crowd goes from a station, and where it comes from, as shares of the other stations.

    It travels like the station's usual `trips[origin, destination]`. With none, it takes the opposite direction's,
    then everyone's destinations, and last equal shares.
    """
    is_other = np.arange(len(trips)) != station
    outward, inward, anyone = (
        people * is_other for people in (trips[station], trips[:, station], trips.sum(0))
    )

    def shares(*choices: np.ndarray) -> np.ndarray:
        people = next((some for some in choices if some.any()), is_other)
        return people / (people.sum() or 1)

    return shares(outward, inward, anyone), shares(inward, outward, anyone)


@njit(cache=True)
def _classified(
    given: np.ndarray, station_of: np.ndarray, has_track: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The trips to ride, and each kind's total as [coming, staying, cut off or off the network; row; slot]."""
    trips = np.zeros((len(given), len(has_track), len(has_track)), np.float32)
    totals = np.zeros((4, len(station_of), len(given)))
    for slot in range(len(given)):
        for row, origin in enumerate(station_of):
            riding = 0.0
            for column, destination in enumerate(station_of):
                people = given[slot, row, column]
                if not 0 < people < np.inf:
                    continue
                if origin < 0 or destination < 0:
                    totals[3, row, slot] += people
                elif has_track[origin, destination]:
                    trips[slot, origin, destination] += people
                    riding += people
                else:
                    totals[1 if origin == destination else 2, row, slot] += people
            totals[0, row, slot] = riding
    return trips, totals
