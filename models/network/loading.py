"""Trips loaded on trains that can be full: who is carried, who waits, and who cannot get there.

It follows Mo, Ma, Koutsopoulos and Zhao, "Capacity-constrained network performance model for urban rail systems"
(2020), with flows of people in place of single passengers and trains. See `boarding` for the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from models.network.assignment import MAX_WAIT_S, Assignment
from models.network.boarding import Entries, Routes, Tally, Trains, board
from models.network.computed_once import computed_once
from models.network.demand import TripDemand
from models.network.rows import later, running_total, summed_by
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

    @property
    def demand(self) -> np.ndarray:
        """By section: who would ride if every train had room."""
        return self._with_room.carried.T

    @property
    def wanting_to_board(self) -> np.ndarray:
        """By section: those of its `demand` who would board at its start."""
        return self._with_room.boarded.T

    @computed_once
    def capacity(self) -> np.ndarray:
        """By section; NaN where it is not known. A train finishes its run after the timetable thins or ends."""
        return np.maximum(self.service.places, self.carried)

    @property
    def on_platform(self) -> np.ndarray:
        """By section: people at the end of the minute, on average. Its sum is the person-minutes waited."""
        return self._tally.on_platform.T

    @computed_once
    def queue(self) -> np.ndarray:
        """By section: people on the platform just before a train comes, when they are most."""
        return self.on_platform + self._half_a_trainful

    @property
    def refused(self) -> np.ndarray:
        """By section: those of the people on the platform who have seen a full train go."""
        return self._tally.refused.T

    @computed_once
    def left_behind(self) -> np.ndarray:
        """By section: people whose first train has no room for them. Nobody counts twice on one platform."""
        return np.minimum(self._tally.first_train.T, self.refused / np.maximum(self.headway, 1))

    @property
    def put_off(self) -> np.ndarray:
        """By closed section: people who come to its start, by train or on foot, and have no way on."""
        return self._tally.put_off.T

    @computed_once
    def waiting(self) -> np.ndarray:
        """By station: the most people on its platforms at once. Their trains do not all come together."""
        largest = np.zeros(self.held_outside.shape)
        for station, swing in zip(self.assignment.network.start, self._half_a_trainful, strict=True):
            np.maximum(largest[station], swing, out=largest[station])
        return self.at_stations(self.on_platform) + largest

    @computed_once
    def held_outside(self) -> np.ndarray:
        """By station: people waiting at its gates at the end of the minute."""
        excess = (self.trips.coming - np.minimum(self.service.gate_capacity, self.trips.coming.sum())).cumsum(
            1
        )
        return excess - np.minimum(np.minimum.accumulate(excess, 1), 0)

    @property
    def entering(self) -> np.ndarray:
        """By station: people who pass its gates."""
        return self.let_in + self.trips.staying + self.trips.cut_off

    @property
    def changing(self) -> np.ndarray:
        """By station: people who come to a platform from another train."""
        return self.at_stations(self._tally.changed.T)

    @computed_once
    def leaving(self) -> np.ndarray:
        """By station: people who end their trip there."""
        network, walk_s = self.assignment.network, self.assignment.choice.gate_walk_s
        arrived = later(self._tally.arrived.T, (network.seconds + walk_s) / 60)
        return summed_by(network.end, arrived, len(network.stations)) + later(self.trips.staying, walk_s / 60)

    @computed_once
    def no_path(self) -> np.ndarray:
        """By origin: people who cannot get there, in the minute in which they can go no further."""
        return sum(self.put_off_by_origin.values(), self.trips.cut_off)

    @computed_once
    def put_off_by_origin(self) -> dict[int, np.ndarray]:
        """For each section at which anyone is `put_off`: those people as [origin, minute]."""
        sections = np.flatnonzero(self.put_off.any(1)).tolist()
        by_origin = {section: np.zeros(self.let_in.shape) for section in sections}
        for first, after in pairwise(
            np.flatnonzero(np.diff(self._routes.in_force, prepend=-1, append=-1)).tolist()
        ):
            for section in sections:
                if self.put_off[section, first:after].any():
                    by_origin[section][:, first:after] = self._origins_of_put_off(section, first, after)
        return by_origin

    @property
    def off_network(self) -> np.ndarray:
        """[minute]: people whose origin or destination is no station. They load nothing."""
        return self.trips.off_network

    def at_stations(self, by_section: np.ndarray) -> np.ndarray:
        """Sums a figure of platforms for each station."""
        return summed_by(self.assignment.network.start, by_section, len(self.assignment.network.stations))

    def wait_minutes(self, columns: np.ndarray) -> np.ndarray:
        """[section, column]: how long those who board at the end of these minutes have been on the platform."""
        gone = self._tally.boarded.cumsum(0)
        came = np.insert(gone + self._tally.on_platform, 0, 0, 0)
        # The minute in which the last to board came, and how far through it.
        minute = np.array([(came[1 : at + 1] < gone[at]).sum(0) for at in columns])
        before, after = (np.take_along_axis(came, minute + step, 0) for step in (0, 1))
        came_at = minute + (gone[columns] - before) / np.maximum(after - before, 1e-9)
        return np.where(self._tally.boarded[columns] > 0.05, columns[:, None] + 1 - came_at, 0).T.clip(0)

    def by_minute_let_in(self, by_slot: np.ndarray, stations: np.ndarray) -> np.ndarray:
        """[station, minute]: a figure of each of these stations' slots, for those whom its gates let in then."""
        middle = self.let_in[stations].cumsum(1) - self.let_in[stations] / 2
        slot_ends = self.trips.totals[:, stations].cumsum(0)[..., None]
        # Before the first has come and after the last, theirs stands.
        slots = (slot_ends < middle.clip(1e-9, slot_ends[-1] * (1 - 1e-9))).sum(0)
        return np.take_along_axis(by_slot, slots, 1)

    def riders_by_origin(
        self, section: int, column: int, destinations: np.ndarray | bool = True
    ) -> np.ndarray:
        """[origin, minute at the section], roughly: on the paths of one minute, and as if no train were full.

        `destinations` is a mask that leaves some people out.
        """
        chance = self.assignment.chance_of_reaching(section, self.service.closed[:, column]) * destinations
        origins, riders = np.flatnonzero(chance.any(1)), np.zeros(self.let_in.shape)
        setting_out = self.let_in[origins] * self.by_minute_let_in(
            self.trips.share_of(chance)[origins], origins
        )
        riders[origins] = later(setting_out, self.assignment.minutes_to(section)[origins])
        return riders

    def _origins_of_put_off(self, section: int, first: int, after: int) -> np.ndarray:
        """People on trains are not told apart by origin, so they are taken to come in the order they were due."""
        start = self.assignment.network.start[section]
        stuck = ~self._routes.has_path[self._routes.in_force[first], start]
        due = self.riders_by_origin(section, first, stuck)[:, :after]
        due[start, -1] += 1e-6  # stands for everyone, if none were due
        due, came = running_total(due), running_total(self.put_off[section, first:after])
        due *= max(came[-1] / due[:, -1].sum(), 1)
        everyone, so_far = due.sum(0), np.zeros((len(due), len(came)))
        came += min(everyone[first], everyone[-1] - came[-1])  # any beyond those due were held up from before
        for origin in np.flatnonzero(due[:, -1]):
            so_far[origin] = np.interp(came, everyone, due[origin])
        return np.diff(so_far)

    @computed_once
    def let_in(self) -> np.ndarray:
        """By station: those of the people `entering` who need a train."""
        return (self.trips.coming - np.diff(self.held_outside, prepend=0)).clip(0)

    @computed_once
    def _tally(self) -> Tally:
        return self._ride(np.nan_to_num(self.service.places, nan=np.inf))

    @computed_once
    def _with_room(self) -> Tally:
        return self._ride(np.full(self.carried.shape, np.inf)) if self.refused.any() else self._tally

    @computed_once
    def headway(self) -> np.ndarray:
        """By section, in minutes; 0 where no trains run. Without a timetable, it is what route choice assumes."""
        trains = self.service.trains_per_hour
        minutes = np.where(trains == 0, 0, 60 / np.maximum(trains, 1800 / MAX_WAIT_S))
        return np.where(np.isnan(trains), self.assignment.graph.wait_s[:, None] / 30, minutes)

    @property
    def _half_a_trainful(self) -> np.ndarray:
        """Half of those whom one train takes: how far a platform's queue swings about its average."""
        return self._tally.boarded.T * self.headway / 2

    @computed_once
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
        through = ~graph.is_change
        arriving = summed_by(graph.target[through], trains[graph.source[through]], len(trains))
        by_section = (
            np.where(self.headway > 0, places, 0),
            self.headway,
            self.service.closed,
            trains < arriving,
        )
        from_gates = later(self.let_in, self.assignment.choice.gate_walk_s / 60).T.copy()
        tally = Tally(*np.zeros((len(Tally._fields), *trains.T.shape)))
        entries = Entries(self.trips.trips, self.trips.totals, from_gates)
        board(graph, self._routes, Trains(*(one.T.copy() for one in by_section)), entries, tally)
        return tally
