"""The stations that live OD models. It holds every pair, so junk names must not be able to use up its room."""

from collections.abc import Iterable

import numpy as np

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES
from streams.domain.history.od import MAX_STATIONS, SLOT_MINUTES
from streams.engine.grouping import summed
from streams.ingest.known_stations import station_names
from streams.ingest.network.reading import load_network
from streams.ingest.stations import UNKNOWN
from streams.metro.taps.aggregates import TapAggregates

TAPS_TO_DISPLACE = 2  # times those of a station that is modelled, since each change rebuilds the day's model


class OdStations:
    """The trip counts as the OD model takes them: a row for each station in `numbers`.

    If that leaves any out, they share one more row, called UNKNOWN. Trips to them are then still trips,
    and are not put on other destinations.
    """

    def __init__(self, aggregates: TapAggregates, numbers: Iterable[int]) -> None:
        self._aggregates, self.numbers = aggregates, np.fromiter(numbers, np.int64)
        self.has_others = len(self.numbers) < len(aggregates.places.stations)
        self.names = [aggregates.places.stations[n] for n in self.numbers.tolist()]
        if self.has_others:
            self.names.append(UNKNOWN)

    def by_row(self, by_station: np.ndarray) -> np.ndarray:
        """[time, row] from [time, station]."""
        if not self.has_others:
            return by_station
        return np.column_stack([by_station[:, self.numbers], np.delete(by_station, self.numbers, 1).sum(1)])

    def by_station(self, by_row: np.ndarray) -> np.ndarray:
        """[station, ...] from [row, ...], with zeros for the stations that are left out."""
        spread = np.zeros((len(self._aggregates.places.stations), *by_row.shape[1:]), by_row.dtype)
        spread[self.numbers] = by_row[: len(self.numbers)]
        return spread

    def timed(self, slot: int) -> tuple[np.ndarray, ...]:
        """As `OdCounts.timed`, for pairs of rows."""
        pairs, trips, seconds = self._aggregates.od.timed(slot)
        if not self.has_others:
            return pairs, trips, seconds
        row_of = np.full(len(self._aggregates.places.stations), len(self.numbers))
        row_of[self.numbers] = np.arange(len(self.numbers))
        origin, destination = np.divmod(pairs, len(row_of))
        return summed(row_of[origin] * len(self.names) + row_of[destination], trips, seconds)

    def matrix(self, slot: int) -> np.ndarray:
        """The trips [origin, destination] that began in the slot and have ended."""
        (pairs, trips, _), rows = self.timed(slot), len(self.names)
        matrix = np.zeros(rows**2, np.float32)
        matrix[pairs] = trips
        return matrix.reshape(rows, rows)


class StationChooser:
    """Chooses the stations to model. If there are too many: the network's, then those listed, then the busiest."""

    def __init__(self, settings: Settings, aggregates: TapAggregates) -> None:
        network, names = load_network(settings), station_names(settings)
        self._aggregates, self._on_network = aggregates, set(network.stations if network else ())
        self._listed = {*names.named, *map(names.canonical, settings.taps.stations)}

    def at(self, closed: int) -> OdStations:
        """The choice is made once in a slot, by the taps of the last 24 hours."""
        aggregates = self._aggregates
        checkpoint, names = aggregates.checkpoint, aggregates.places.stations
        if len(names) <= MAX_STATIONS:
            return OdStations(aggregates, range(len(names)))
        if not checkpoint.od_stations or closed // SLOT_MINUTES > checkpoint.od_stations_at // SLOT_MINUTES:
            counts = aggregates.minutes.counts(np.arange(closed - DAY_MINUTES, closed))
            taps = counts.sum(0).sum(1)[aggregates.places.station_columns]
            taps[checkpoint.od_stations] = TAPS_TO_DISPLACE * taps[checkpoint.od_stations] + 1
            chosen = set(self.top_stations(dict(zip(names, taps.tolist(), strict=True))))
            checkpoint.od_stations = [n for n, name in enumerate(names) if name in chosen]
            checkpoint.od_stations_at = closed
        return OdStations(aggregates, checkpoint.od_stations)

    def top_stations(self, people: dict[str, float]) -> list[str]:
        """As many of these stations as there is room for."""
        ranked = sorted(
            people.keys() - {UNKNOWN},
            key=lambda name: (name not in self._on_network, name not in self._listed, -people[name], name),
        )
        return ranked[:MAX_STATIONS]

    def network_size(self) -> int:
        """How many of the network's stations have had taps."""
        return len(self._on_network.intersection(self._aggregates.places.stations))
