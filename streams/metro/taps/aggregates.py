"""The merged counts of all shards, and which of them have yet to be published or archived."""

from datetime import date

import msgspec
import numpy as np

from models.feed import UploadDelays
from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, DAY_S, MAX_DAY_HOURS, LocalTime
from streams.domain.history.od import SLOT_MINUTES, OdDay
from streams.engine.codec import pack, unpack
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.metro.taps.count_changes import COUNT
from streams.metro.taps.late_taps import LATE_MINUTES, LateTaps
from streams.metro.taps.minute_counts import MinuteCounts
from streams.metro.taps.od_counts import OdCounts
from streams.metro.taps.pairing import TRIP
from streams.metro.taps.places import NO_LINE, Places

_KEY = "taps:books"
NEGLIGIBLE_SHARE = 0.01


class TapCheckpoint(msgspec.Struct):
    """How far the tap aggregator has got. It is stored with each commit. Times are minutes since the epoch."""

    closed: int = 0
    unwatched_hours: set[int] = set()  # they have taps in minutes that the models have not yet seen
    unsettled_hours: set[int] = set()  # they have counts that are unpublished or provisional
    unpublished_slots: set[int] = set()
    unarchived_days: set[date] = set()
    od_published_at: int = 0
    day_forecast_at: int = 0
    forecast_at: int = 0
    estimated_at: int = 0  # the last forecast that came with live OD and loads
    shares_day: date = date.min  # the service day for which the groups' shares were last fixed
    surged_at: dict[str, int] = {}  # by station, while its forecast may still reflect the surge
    surging_ods: set[str] = set()  # at the last check
    od_judged_at: int = 0
    od_forecast_at: int = 0
    od_archives: int = 0  # counts the times that a day has joined the OD history
    od_stations: list[int] = []  # those that live OD models, once there are too many
    od_stations_at: int = 0


class TapAggregates:
    """The counts and trips of all shards together. `apply` merges the shards' changes; `save` stores them."""

    def __init__(self, settings: Settings, state: StateStore, registry: NameRegistry) -> None:
        self._state, self._registry = state, registry
        self._trip_minutes = settings.taps.max_trip_hours * 60
        self.time = LocalTime(settings.time)
        registry.refresh()
        self.places = Places(registry)
        # A late exit revises a trip that began hours before, and then that whole day is archived again.
        keep_s = (settings.taps.max_trip_hours + MAX_DAY_HOURS + 2) * 3600
        self.minutes = MinuteCounts(state, self.places, keep_s)
        self.od = OdCounts(state, self.places, keep_s)
        self.late = LateTaps(state, settings.retention.history_days * DAY_S)
        arrays, checkpoint = unpack(blob) if (blob := state.get(_KEY)) else ({}, {})
        self.checkpoint = msgspec.convert(checkpoint, TapCheckpoint)
        self.delays = UploadDelays(arrays.get("delays"), arrays.get("arrivals"))
        self._taps_by_place = arrays.get("taps_by_place", np.zeros(0, np.int64))
        self._fixed_taps = arrays.get("fixed_taps", np.zeros(0, np.int64))

    def apply(self, changes: list[dict[str, bytes]]) -> None:
        self._registry.refresh()
        self.places.update()
        counts = np.frombuffer(b"".join(change["counts"] for change in changes), COUNT)
        trips = np.frombuffer(b"".join(change["trips"] for change in changes), TRIP)
        hours, slots = self.minutes.add_taps(counts), self.od.add(trips)
        self.minutes.add_trips(trips)
        late_by = self.checkpoint.closed - counts["minute"].astype(np.int64)
        stations, taps = self.places.station_of[counts["place"]], counts["taps"].astype(np.int64)
        self.delays.observe(stations, late_by, abs(taps))
        late = np.flatnonzero((late_by > LATE_MINUTES) & (taps > 0))
        self.late.add(counts["minute"][late], stations[late], late_by[late] - 1, taps[late])
        new_taps = np.bincount(counts["place"], abs(taps), len(self.places.station_of)).astype(np.int64)
        self._taps_by_place = self._place_taps() + new_taps

        self.checkpoint.unwatched_hours.update(hours)
        self.checkpoint.unsettled_hours.update(hours)
        self.checkpoint.unpublished_slots.update(slots)
        touched = [hour * 60 + minute for hour in hours for minute in (0, 59)]
        touched += [slot * SLOT_MINUTES for slot in slots]
        self.checkpoint.unarchived_days.update(map(self.time.day_of, touched))

    def station_counts(self, day: date) -> np.ndarray:
        """[minute of the service day, station, measure]"""
        return self.minutes.counts(self.time.counted_minutes(day)).take(self.places.station_columns, 1)

    def trips_of(self, day: date) -> OdDay:
        return self.od.day((self.time.history_minutes(day)[::SLOT_MINUTES] // SLOT_MINUTES).tolist())

    def day_totals(self, day: date, before: int | None = None) -> np.ndarray:
        """[column, measure], over the service day however many hours it has."""
        minutes = self.time.real_minutes(day)
        return self.minutes.counts(minutes[minutes < before] if before else minutes).sum(0)

    def group_shares(self) -> np.ndarray:
        """[the network and then each line, station]. A transfer station is split as its gates' taps have been."""
        return self._shares(self._place_taps())

    def fixed_group_shares(self, day: date) -> np.ndarray:
        """As they stood when first wanted on that day, or when a place was last added."""
        if day > self.checkpoint.shares_day or len(self._fixed_taps) != len(self.places.station_of):
            self.checkpoint.shares_day, self._fixed_taps = (
                max(day, self.checkpoint.shares_day),
                self._place_taps(),
            )
        return self._shares(self._fixed_taps)

    def _shares(self, taps_by_place: np.ndarray) -> np.ndarray:
        places, taps = self.places, taps_by_place + 1
        shares = np.zeros((len(places.group_columns), len(places.stations)))
        on_a_line = places.line_column_of != NO_LINE
        line = places.group_columns.searchsorted(places.line_column_of[on_a_line])
        of_its_station = taps / np.bincount(places.station_of, taps)[places.station_of]
        shares[line, places.station_of[on_a_line]] = of_its_station[on_a_line]
        shares[0] = 1
        return shares

    def station_delays(self) -> np.ndarray:
        return self.delays.minutes(len(self.places.stations))

    def column_delays(self) -> np.ndarray:
        """A line, or the network, waits for its late stations only if they carry enough to matter."""
        places, stations = self.places, self.station_delays()
        delays, slowest_first = np.zeros(len(places.subjects), np.int64), np.argsort(-stations)
        delays[places.station_columns] = stations
        if stations.any():
            taps = self.group_shares() * np.bincount(places.station_of, self._place_taps())
            running = taps[:, slowest_first].cumsum(1)
            first_that_matters = (running >= NEGLIGIBLE_SHARE * running[:, -1:]).argmax(1)
            delays[places.group_columns] = stations[slowest_first][first_that_matters]
        return delays

    def _place_taps(self) -> np.ndarray:
        return np.pad(self._taps_by_place, (0, len(self.places.station_of) - len(self._taps_by_place)))

    def save(self) -> None:
        self.minutes.save(self.checkpoint.closed - DAY_MINUTES)
        self.late.save(self.checkpoint.closed - 60)
        self.od.save(self.checkpoint.closed - self._trip_minutes)
        arrays = {
            "delays": self.delays.samples,
            "arrivals": self.delays.arrivals,
            "taps_by_place": self._taps_by_place,
            "fixed_taps": self._fixed_taps,
        }
        self._state.put(_KEY, pack(arrays, self.checkpoint))
