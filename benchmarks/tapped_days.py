"""The leader's tap side on simulated days, as far as live OD needs it, with the simulator's truth at hand."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.forecast.forecaster import Forecast
from streams.config import Settings
from streams.history.flow import FlowHistory
from streams.od.live import LiveOd
from streams.od.now import OdNow, Withheld
from streams.simulator.scenario import Scenario
from streams.spine.index import mixed
from streams.spine.registry import Registry
from streams.spine.shelf import Shelf
from streams.taps.books import Books
from streams.taps.decoder import TapDecoder
from streams.taps.engine import TapEngine
from streams.taps.flow_watch import FlowWatch
from streams.taps.past import past_of
from streams.taps.places import MOST_PLACES, place_name

FORECAST_STEPS = 24


@dataclass
class Day:
    service_day: date
    truth: np.ndarray  # rows of card, origin, destination, entry time, exit time
    taps: np.ndarray  # in order of arrival
    arrival_s: np.ndarray

    @classmethod
    def of(cls, scenario: Scenario, day: date) -> "Day":
        feed, trips, _ = scenario.feed_and_truth(day)
        events, taps = feed.events, np.zeros(len(feed.events), TapDecoder.dtype)
        times = pc.assume_timezone(events["time"].cast(pa.timestamp("s")), scenario.settings.time.zone)
        taps["key"] = mixed(events["card"].cast(pa.int64()).to_numpy())
        taps["time"] = times.cast(pa.int64()).to_numpy()
        taps["place"] = pc.index_in(events["station"], pa.array(trips.stations)).to_numpy()
        taps["direction"] = pc.equal(events["direction"], "out").to_numpy()
        return cls(day, trips.columns, taps, feed.arrival_s)

    @classmethod
    def clean(cls, scenario: Scenario, day: date) -> "Day":
        """Each tap once and on time, and never as text, so that the largest days fit in memory."""
        truth = scenario.trips(day).columns
        taps = np.zeros((2, truth.shape[1]), TapDecoder.dtype)
        taps["key"], taps["place"], taps["time"], taps["direction"] = (
            mixed(truth[0]),
            truth[1:3],
            truth[3:],
            [[0], [1]],
        )
        in_order = taps.take(taps["time"].argsort(axis=None))
        return cls(day, truth, in_order, in_order["time"].astype(float))

    def trips(self, stations: int, since: int, until: int, ended_by: float = np.inf) -> np.ndarray:
        """[origin, destination] of those who entered between two minutes, and left before a third."""
        _, origin, destination, entry_s, exit_s = self.truth
        wanted = (entry_s >= since * 60) & (entry_s < until * 60) & (exit_s < ended_by * 60)
        pairs = origin[wanted] * stations + destination[wanted]
        return np.bincount(pairs, minlength=stations**2).reshape(stations, stations)


class OdRig:
    def __init__(self, settings: Settings, stations: list[str], shelf: Shelf | None = None) -> None:
        self.settings, self.shelf, self._registry = settings, shelf or Shelf(), Registry(MOST_PLACES)
        self._registry.numbers([place_name(station, "") for station in stations])
        self._engine = TapEngine(settings, 0, self.shelf, self._registry)
        self._flow_history = FlowHistory(self.shelf, settings.retention)
        self._fed_until_s = 0.0
        self.restart()

    def restart(self) -> None:
        self.books = Books(self.settings, self.shelf, self._registry)
        self.live = LiveOd(self.settings, self.shelf, self.books)
        self._flows: dict[date, FlowWatch] = {}

    def feed(self, day: Day, closed: float) -> None:
        """The taps that arrive before that minute."""
        first, after = day.arrival_s.searchsorted([self._fed_until_s, closed * 60])
        if changes := self._engine.count(day.taps[first:after].copy()):
            self.books.apply([changes])
        self._fed_until_s = closed * 60

    def end(self, day: Day) -> None:
        self.feed(day, int(day.arrival_s[-1]) // 60 + 1)
        self._flow_history.write(
            day.service_day, self.books.places.stations, self.books.station_counts(day.service_day)
        )
        self.live.archive(day.service_day)

    def flow(self, closed: int) -> tuple[np.ndarray, Forecast]:
        """The day's reported counts, and the flow forecast with no trained network."""
        books, stations = self.books, self.books.places.stations
        day, slot = books.time.day_and_slot(closed - 1)
        if day not in self._flows:
            past = past_of(day, stations, self._flow_history, self.settings)
            self._flows = {day: FlowWatch(day, stations, past, None, books.group_shares())}
        reported = self._flows[day].reported(books.station_counts(day)[: slot + 1])
        return reported, self._flows[day].forecast(reported, FORECAST_STEPS, with_model=False)

    def now(self, closed: int) -> OdNow | Withheld:
        return self.live.now(closed, *self.flow(closed))
