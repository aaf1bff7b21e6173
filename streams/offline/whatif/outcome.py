"""What becomes of a day's trips on one service, in steps of 15 minutes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.network.advice import overfull_person_minutes
from models.network.crowding import WINDOW_MINUTES, Crowding
from models.network.loading import Loading
from streams.core.local_time import LocalTime
from streams.domain.outputs.tables import labelled
from streams.offline.whatif.trips import DayTrips

STEP_MINUTES = WINDOW_MINUTES
MIN_PEOPLE = 0.01  # in a minute; fewer are a rounding error


class Summary(NamedTuple):
    """`trips` are the sum of the next three."""

    trips: int
    carried: int
    no_path: int
    still_waiting: int  # after the last train
    waiting_hours: float  # of all people together, on platforms and outside the gates
    most_waiting: int  # on one station's platforms at once


class Outcome:
    """The figures of a loading, from the step of the first entry to the last in which anyone enters or rides.

    `sections` and `stations` hold [section or station, step] arrays, under the names of the files' columns.
    """

    def __init__(self, loading: Loading, trips: DayTrips) -> None:
        self.loading, self._names = loading, trips.stations

        def by_station(by_minute: np.ndarray) -> np.ndarray:
            """With rows for the table's stations that the network lacks."""
            return np.pad(by_minute, ((0, len(self._names) - len(by_minute)), (0, 0)))

        no_path = by_station(loading.no_path)
        no_path[:, : len(trips.no_path)] += trips.no_path.T
        moving = sum(one.sum(0) for one in (loading.trips.coming, loading.entering, loading.carried, no_path))
        busy = np.flatnonzero(moving >= min(MIN_PEOPLE, np.max(moving))) // STEP_MINUTES * STEP_MINUTES
        self._columns = slice(busy[0], busy[-1] + STEP_MINUTES)
        self.minutes = np.array(loading.service.minutes[self._columns][::STEP_MINUTES])
        self.sections = {name: self.sum(getattr(loading, name)) for name in ("demand", "carried", "capacity")}
        self.stations = {
            "left_behind": self.sum(by_station(loading.at_stations(loading.left_behind))),
            "waiting": self.most(by_station(loading.waiting)),
            "held_outside": self.most(by_station(loading.held_outside)),
            "no_path": self.sum(no_path),
        }
        self.closed = self.most(loading.service.closed)
        self.load = Crowding.of_sections(loading, self._columns).load[:, ::STEP_MINUTES]

        at_stations = loading.at_stations(loading.on_platform) + loading.held_outside
        self.still_waiting, waiting = at_stations[:, -1], at_stations.sum(0)  # by station; by minute
        # Rounded as running totals, so that rounding loses nobody.
        fates = np.diff(np.cumsum([0, loading.leaving.sum(), no_path.sum(), waiting[-1]]).round()).astype(int)
        carried, without_path, still_waiting = fates.tolist()
        hours = round(float(waiting[self._columns].sum()) / 60, 1)
        most = round(self.stations["waiting"].max())
        self.summary = Summary(round(trips.total), carried, without_path, still_waiting, hours, most)

    @property
    def overfull_person_minutes(self) -> float:
        """Person-minutes beyond the platforms' capacity."""
        return overfull_person_minutes(self.loading, self.loading.service.minutes.start)

    def sum(self, by_minute: np.ndarray) -> np.ndarray:
        """A figure of the loading, added up over each step."""
        return by_minute[:, self._columns].reshape(len(by_minute), -1, STEP_MINUTES).sum(2)

    def most(self, by_minute: np.ndarray) -> np.ndarray:
        """A figure of the loading, at its highest in each step."""
        return by_minute[:, self._columns].reshape(len(by_minute), -1, STEP_MINUTES).max(2)

    def tables(self, time: LocalTime) -> dict[str, pa.Table]:
        network = self.loading.service.network
        ends = {"line": (network.line, network.lines)} | {
            name: (at, network.stations) for name, at in (("from", network.start), ("to", network.end))
        }
        return {
            "sections": self._table(time, ends, self.sections),
            "stations": self._table(
                time, {"station": (np.arange(len(self._names)), self._names)}, self.stations
            ),
        }

    def _table(
        self, time: LocalTime, places: dict[str, tuple[np.ndarray, list[str]]], figures: dict[str, np.ndarray]
    ) -> pa.Table:
        rows = len(next(iter(figures.values())))
        columns = {"time": labelled(self.minutes.repeat(rows), time.plain)}
        for name, (numbers, names) in places.items():
            columns[name] = labelled(np.tile(numbers, len(self.minutes)), names.__getitem__)
        for name, people in figures.items():
            columns[name] = pa.array(people.T.ravel().astype(float).clip(0).round(1) + 0.0, from_pandas=True)
        return pa.table(columns)
