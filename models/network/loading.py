"""Trips loaded on trains that can be full: who is carried, who waits, and who cannot get there.

It follows Mo, Ma, Koutsopoulos and Zhao, "Capacity-constrained network performance model for urban rail systems"
(2020), with flows of people in place of single passengers and trains. See `boarding` for the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from models.network.assignment import MAX_WAIT_S, Assignment
from models.network.boarding import Routes, Tally, Trains, board
from models.network.demand import TripDemand
from models.network.service import Service
from models.od.window import OdWindow


def load(
    assignment: Assignment, window: OdWindow, service: Service, stations: Sequence[str] | None = None
) -> "Loading":
    """Loads the window's trips on the service, whose minutes must begin with the window's.

    `stations` names the window's rows, if they are not the network's. With no `entries`, people enter evenly
    within each slot. To see everyone home, let the service last some hours longer than the window.
    """
    network = assignment.network
    station_of = network.numbers_of(network.stations if stations is None else stations)
    trips = TripDemand.of(window, station_of, assignment.paths().has_path, len(service.minutes))
    return Loading(assignment, trips, service)


@dataclass(frozen=True, eq=False)
class Loading:
    """Where everyone is in each of the service's minutes. Each figure is worked out when it is first wanted.

    Arrays are [section or station, minute]. Each section has a platform of its own, at its start.
    People are conserved. Once all who can have arrived, those who came to the gates are the sum of `leaving`,
    `no_path` and `off_network`, and the last minute of `on_platform` and `held_outside`.
    """

    assignment: Assignment
    trips: TripDemand
    service: Service

    def under(self, service: Service) -> "Loading":
        """The same trips on another service, through the same minutes."""
        return replace(self, service=service)

    @property
    def carried(self) -> np.ndarray:
        """By section: people on the trains that leave its start."""
        return self._tally.carried.T

    @cached_property
    def demand(self) -> np.ndarray:
        """By section: who would ride if every train had room."""
        return (
            self._ride(np.full(self.carried.shape, np.inf)).carried.T if self.refused.any() else self.carried
        )

    @cached_property
    def capacity(self) -> np.ndarray:
        """By section; NaN where it is not known. A train finishes its run after the timetable thins or ends."""
        return np.maximum(self.service.places, self.carried)

    @property
    def on_platform(self) -> np.ndarray:
        """By section: people at the end of the minute, on average. Its sum is the person-minutes waited."""
        return self._tally.on_platform.T

    @cached_property
    def queue(self) -> np.ndarray:
        """By section: people on the platform just before a train comes, when they are most."""
        return self.on_platform + self._half_a_trainful

    @property
    def refused(self) -> np.ndarray:
        """By section: those of the people on the platform who have seen a full train go."""
        return self._tally.refused.T

    @cached_property
    def left_behind(self) -> np.ndarray:
        """By section: people whose first train has no room for them. Nobody counts twice on one platform."""
        return np.minimum(self._tally.first_train.T, self.refused / np.maximum(self._headway, 1))

    @property
    def put_off(self) -> np.ndarray:
        """By closed section: people who come to its start, by train or on foot, and have no way on."""
        return self._tally.put_off.T

    @cached_property
    def waiting(self) -> np.ndarray:
        """By station: the most people on its platforms at once. Their trains do not all come together."""
        largest = np.zeros(self.held_outside.shape)
        np.maximum.at(largest, self.assignment.network.start, self._half_a_trainful)
        return self.at_stations(self.on_platform) + largest

    @cached_property
    def held_outside(self) -> np.ndarray:
        """By station: people waiting at its gates at the end of the minute."""
        excess = (self.trips.coming - np.minimum(self.service.gate_capacity, self.trips.coming.sum())).cumsum(
            1
        )
        return excess - np.minimum(np.minimum.accumulate(excess, 1), 0)

    @property
    def entering(self) -> np.ndarray:
        """By station: people who pass its gates."""
        return self._let_in + self.trips.staying + self.trips.cut_off

    @property
    def changing(self) -> np.ndarray:
        """By station: people who come to a platform from another train."""
        return self.at_stations(self._tally.changed.T)

    @cached_property
    def leaving(self) -> np.ndarray:
        """By station: people who end their trip there."""
        network, walk_s = self.assignment.network, self.assignment.choice.gate_walk_s
        leaving = _later(self.trips.staying, walk_s / 60)
        np.add.at(leaving, network.end, _later(self._tally.arrived.T, (network.seconds + walk_s) / 60))
        return leaving

    @cached_property
    def no_path(self) -> np.ndarray:
        """By origin: people who cannot get there, in the minute in which they can go no further."""
        no_path, in_force = self.trips.cut_off.copy(), self._routes.in_force
        changes = np.flatnonzero(np.diff(in_force, prepend=-1, append=-1)).tolist()
        for first, after in pairwise(changes):
            for section in np.flatnonzero(self.put_off[:, first:after].any(1)).tolist():
                no_path[:, first:after] += self._origins_of_put_off(section, first, after)
        return no_path

    @property
    def off_network(self) -> np.ndarray:
        """[minute]: people whose origin or destination is no station. They load nothing."""
        return self.trips.off_network

    def at_stations(self, by_section: np.ndarray) -> np.ndarray:
        """Sums a figure of platforms for each station."""
        by_station = np.zeros((len(self.assignment.network.stations), *by_section.shape[1:]))
        np.add.at(by_station, self.assignment.network.start, by_section)
        return by_station

    def wait_minutes(self, columns: np.ndarray) -> np.ndarray:
        """[section, column]: how long those who board at the end of these minutes have been on the platform."""
        gone = self._tally.boarded.T.cumsum(1)
        came, waits = gone + self.on_platform, np.zeros((len(gone), len(columns)))
        for section in np.flatnonzero(self._tally.boarded[columns].any(0)):
            waits[section] = columns - np.interp(gone[section, columns], came[section], range(gone.shape[1]))
        return np.where(self._tally.boarded[columns].T > 0, waits.clip(0), 0)

    def share_reaching(self, section: int, minute: int, destinations: np.ndarray | None = None) -> np.ndarray:
        """[origin, minute at its gates]: the share of people who will come to the section.

        Paths are those of the array's column `minute`. `destinations` is a mask that leaves some people out.
        """
        chance = self.assignment.chance_of_reaching(section, self.service.closed[:, minute])
        return self.trips.share_of(chance if destinations is None else chance * destinations)

    def riders_by_origin(
        self, section: int, minute: int, destinations: np.ndarray | None = None
    ) -> np.ndarray:
        """[origin, minute at the section], roughly: as if nobody were held up. See `share_reaching`."""
        setting_out = self.trips.coming * self.share_reaching(section, minute, destinations)
        return _later(setting_out, self.assignment.minutes_to(section))

    def _origins_of_put_off(self, section: int, first: int, after: int) -> np.ndarray:
        """People on trains are not told apart by origin, so they are taken to come in the order they were due."""
        start = self.assignment.network.start[section]
        stuck = ~self._routes.has_path[self._routes.in_force[first], start]
        due = self.riders_by_origin(section, first, stuck)[:, :after]
        due[start, -1] += 1e-6  # stands for everyone, if none were due
        due, came = (
            np.insert(some.cumsum(-1), 0, 0, -1) for some in (due, self.put_off[section, first:after])
        )
        due *= max(came[-1] / due[:, -1].sum(), 1)
        everyone, so_far = due.sum(0), np.zeros((len(due), len(came)))
        came += min(everyone[first], everyone[-1] - came[-1])  # any beyond those due were held up from before
        for origin in np.flatnonzero(due[:, -1]):
            so_far[origin] = np.interp(came, everyone, due[origin])
        return np.diff(so_far)

    @cached_property
    def _let_in(self) -> np.ndarray:
        return (self.trips.coming - np.diff(self.held_outside, prepend=0)).clip(0)

    @cached_property
    def _tally(self) -> Tally:
        return self._ride(np.nan_to_num(self.service.places, nan=np.inf))

    @cached_property
    def _headway(self) -> np.ndarray:
        """In minutes; 0 where no trains run. Without a timetable, it is what route choice assumes."""
        trains = self.service.trains_per_hour
        minutes = np.where(trains == 0, 0, 60 / np.maximum(trains, 1800 / MAX_WAIT_S))
        return np.where(np.isnan(trains), self.assignment.graph.wait_s[:, None] / 30, minutes)

    @property
    def _half_a_trainful(self) -> np.ndarray:
        """Half of those whom one train takes: how far a platform's queue swings about its average."""
        return self._tally.boarded.T * self._headway / 2

    @cached_property
    def _routes(self) -> Routes:
        sets: dict[bytes, int] = {}
        in_force = np.array(
            [sets.setdefault(closed.tobytes(), len(sets)) for closed in self.service.closed.T]
        )
        paths = [self.assignment.paths(np.frombuffer(closed, bool)) for closed in sets]
        boarding, onward, has_path, _ = map(np.stack, zip(*paths, strict=True))
        return Routes(in_force, boarding, onward, has_path)

    def _ride(self, places: np.ndarray) -> Tally:
        graph, trains = self.assignment.graph, self.service.trains_per_hour
        arriving = np.zeros(trains.shape)
        np.add.at(arriving, graph.target[~graph.is_change], trains[graph.source[~graph.is_change]])
        by_section = (
            np.where(self._headway > 0, places, 0),
            self._headway,
            self.service.closed,
            trains < arriving,
        )
        from_gates = _later(self._let_in, self.assignment.choice.gate_walk_s / 60).T.copy()
        tally = Tally(*np.zeros((len(Tally._fields), *trains.T.shape)))
        board(
            graph,
            self._routes,
            Trains(*(one.T.copy() for one in by_section)),
            self.trips.trips,
            self.trips.totals,
            from_gates,
            tally,
        )
        return tally


def _later(by_minute: np.ndarray, minutes: np.ndarray | float) -> np.ndarray:
    """Each row some minutes later. A part of a minute shares people between two."""
    lags, length = np.broadcast_to(minutes, len(by_minute))[:, None], by_minute.shape[1]
    padded, source = np.pad(by_minute, ((0, 0), (1, 0))), np.arange(1, length + 1) - lags.astype(np.int64)
    prompt, late = (np.take_along_axis(padded, (source - back).clip(0), 1) for back in (0, 1))
    return prompt + lags % 1 * (late - prompt)
