"""The OD estimate of one minute, as its readers want it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.flow.forecaster import Forecast
from models.od.exits import with_crowds
from models.od.nowcast import Nowcast
from models.od.window import OdWindow
from streams.domain.history.od import SLOT_MINUTES
from streams.domain.outputs.records.forecasts import OdForecast
from streams.ingest.stations import UNKNOWN
from streams.metro.flow.past import STEP_MINUTES
from streams.metro.od.stations import OdStations
from streams.metro.taps.aggregates import TapAggregates

AHEAD_MINUTES, RECENT_MINUTES = 60, 30
PUBLISHED_DESTINATIONS = 20


@dataclass(frozen=True)
class Withheld:
    """Stands in for an OD estimate that cannot be trusted, and says why."""

    reason: str


class OdNow:
    """The estimated trips of the recent past and the next hour. Its arrays go with the rows of `stations`."""

    def __init__(
        self,
        aggregates: TapAggregates,
        stations: OdStations,
        closed: int,
        nowcast: Nowcast,
        coming: np.ndarray,
    ) -> None:
        """`coming[minute, origin]` are the forecast entries, from `closed` to the end of a slot."""
        self._aggregates, self.stations, self._nowcast = aggregates, stations, nowcast
        self.warming_up = ~nowcast.prior.known
        ahead = nowcast.ahead(coming)
        trips = np.concatenate([nowcast.trips, ahead[bool(closed % SLOT_MINUTES) :]])
        if closed % SLOT_MINUTES:
            trips[len(nowcast.trips) - 1] += ahead[0]
        entries = np.concatenate([nowcast.taps.entries, coming])
        self.window = OdWindow(closed - len(nowcast.taps.entries), closed, SLOT_MINUTES, entries, trips)

    @property
    def inside(self) -> np.ndarray:
        """People who have not yet left, by the station at which they entered."""
        return self._nowcast.inside.sum(1)

    @cached_property
    def recent(self) -> np.ndarray:
        """[origin, destination]: the trips that began in the last half hour."""
        return self._begun(self.window.now - RECENT_MINUTES, self.window.now)

    def destinations(self, station: str, start: int, end: int) -> dict[str, int]:
        """Where those who enter there between two minutes go, busiest first."""
        return self._ranked(self._begun(start, end), station)

    def origins(self, station: str) -> dict[str, int]:
        """Where those now on their way there entered, busiest first."""
        return self._ranked(self._nowcast.inside.T, station)

    def sharpened(self, forecast: Forecast) -> Forecast:
        """The flow forecast, with the next hour's exits corrected for the crowds inside."""
        steps = min(len(forecast.p50), AHEAD_MINUTES // STEP_MINUTES)
        if not steps or not self._nowcast.has_crowds:
            return forecast
        past = RECENT_MINUTES // STEP_MINUTES
        exits = self._nowcast.crowd_exits(np.arange(-past, steps + 1) * STEP_MINUTES)
        exits = self.stations.by_station(exits.T).T
        return with_crowds(forecast, exits[:past], exits[past:], self._aggregates.group_shares())

    def records(self) -> list[OdForecast]:
        window, stations, iso = self.window, self.stations.names, self._aggregates.time.iso
        first = max(window.now - RECENT_MINUTES - window.first_minute, 0) // SLOT_MINUTES
        trips = window.trips[first:]
        time, as_of = iso(window.first_minute + first * SLOT_MINUTES), iso(window.now)
        totals = trips.sum(0)[:, : len(self.stations.numbers)]
        most = min(PUBLISHED_DESTINATIONS, totals.shape[1])
        main = np.argpartition(-totals, most - 1)[:, :most]
        main = np.take_along_axis(main, np.argsort(-np.take_along_axis(totals, main, 1)), 1)
        listed = np.take_along_axis(trips, main[None], 2).astype(float)
        rest = np.maximum(trips.sum(2) - listed.sum(2), 0).T.round(1).tolist()
        rows = zip(stations, main.tolist(), listed.transpose(1, 2, 0).round(1).tolist(), rest, strict=True)
        inside = np.rint(self.inside).astype(int).tolist()
        return [
            OdForecast(
                id=f"od:{origin}",
                origin=origin,
                time=time,
                as_of=as_of,
                step_minutes=SLOT_MINUTES,
                status="warming_up" if self.warming_up[n] else "ok",
                inside=inside[n],
                trips={stations[to]: some for to, some in zip(numbers, values, strict=True) if any(some)},
                other_trips=others,
            )
            for n, (origin, numbers, values, others) in enumerate(rows)
            if origin != UNKNOWN
        ]

    def _begun(self, start: int, end: int) -> np.ndarray:
        """[origin, destination]. A slot's trips count by the share of its entries that fall between the minutes."""
        window = self.window
        first, last = max(start - window.first_minute, 0), min(end - window.first_minute, len(window.entries))
        trips = np.zeros_like(window.trips[0])
        for slot in range(first // SLOT_MINUTES, -(-last // SLOT_MINUTES)):
            begins, ends = slot * SLOT_MINUTES, (slot + 1) * SLOT_MINUTES
            within = window.entries[max(first, begins) : min(last, ends)].sum(0)
            trips += window.trips[slot] * (within / window.entries[begins:ends].sum(0).clip(1e-9))[:, None]
        return trips

    def _ranked(self, trips: np.ndarray, station: str) -> dict[str, int]:
        if station not in (names := self.stations.names):
            return {}
        row = trips[names.index(station)]
        named = [(names[n], round(float(row[n]))) for n in np.argsort(-row)]
        return {name: people for name, people in named if people and name != UNKNOWN}
