"""Taps, in our own layout and in the built-in ones."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from streams.core.config import Settings
from streams.core.config.base import Mapping
from streams.ingest.columns import distinct, per_value
from streams.ingest.decoder import EVENT, PLACEHOLDERS, Decoder, Events, numbered, reject_long_names
from streams.ingest.known_stations import station_lines
from streams.ingest.layouts import Layout, MappedRows, Schema
from streams.ingest.outcomes import Reason, exclude
from streams.ingest.parsed import ParsedRows
from streams.ingest.pseudonyms import Pseudonyms
from streams.ingest.stations import MAX_NAME_LENGTH, UNKNOWN, tidy
from streams.metro.taps.places import place_name
from streams.metro.taps.trip_rows import OWN_NAMES, TRIPS, TripRows, has_trips

SHENZHEN_TONG = Mapping(
    columns={
        "time": "deal_date",
        "card": "card_no",
        "direction": "deal_type",
        "device": "equ_no",
        "line": "company_name",
    },
    values={"direction": {"地铁入站": "in", "地铁出站": "out"}},
    keep={"deal_type": ["地铁入站", "地铁出站"]},
)
HANGZHOU = Mapping(
    columns={
        "card": "userID",
        "station": "stationID",
        "direction": "status",
        "device": "deviceID",
        "line": "lineID",
    },
    values={"direction": {"1": "in", "0": "out"}},
)
_TIDES_ACTIONS = {"Enter": "in", "Transfer entrance": "in", "Exit": "out", "Transfer exit": "out"}
TIDES = Mapping(
    columns={
        "time": "event_timestamp",
        "card": "token_id",
        "station": "stop_id",
        "direction": "fare_action",
        "device": "device_id",
    },
    values={"direction": _TIDES_ACTIONS, "station": {"NA": "", "NaN": ""}},
    keep={"fare_action": list(_TIDES_ACTIONS)},
)
TIDES_WITHOUT_CARDS = TIDES.model_copy(update={"columns": TIDES.columns | {"card": ""}})

ENTRY, EXIT, _NEITHER, _BLANK = range(4)
DIRECTIONS = (
    dict.fromkeys(("in", "entry", "enter", "进站", "入站"), ENTRY)
    | dict.fromkeys(("out", "exit", "出站"), EXIT)
    | {"": _BLANK}
)


class TapDecoder(Decoder):
    """Turns tap or trip records into validated rows of time, pseudonymised card, place and direction."""

    schema = Schema(
        "taps",
        required=("time", "card", "station", "direction"),
        optional=("device", "line"),
        telltale=("time", "direction"),
        built_in=(SHENZHEN_TONG, HANGZHOU, TIDES, TIDES_WITHOUT_CARDS, OWN_NAMES),
        other_form=TRIPS,
    )
    dtype = np.dtype([*EVENT, ("place", "<i4"), ("direction", "u1")])
    name_columns = ("place",)

    def __init__(self, settings: Settings, mapping: Mapping | None, pseudonyms: Pseudonyms) -> None:
        super().__init__(settings, mapping, pseudonyms)
        if not self._stations.knows_devices:  # then reading them is wasted time
            self.layouts = [
                Layout(replace(self.schema, optional=("line",)), one.mapping) for one in self.layouts
            ]
        self._line_of = station_lines(settings)
        self._placeholders = pa.array(PLACEHOLDERS.union(settings.taps.placeholder_cards), pa.string())

    def decode(self, parsed: ParsedRows, now_s: float) -> Events:
        if not has_trips(parsed):
            return super().decode(parsed, now_s)
        trips = TripRows(parsed)
        events = super().decode(trips.taps, now_s)
        trips.rejoin(events.rows, self._time, now_s + self._future_s)
        return events

    def _fill(self, rows: np.ndarray, part: MappedRows, names: dict[str, int]) -> None:
        direction = per_value(
            part["direction"], lambda text: DIRECTIONS.get(tidy(text).lower(), _NEITHER), np.uint8
        )
        exclude(rows, direction == _BLANK, Reason.MISSING_FIELD, "direction")
        exclude(rows, direction == _NEITHER, Reason.BAD_VALUE, "direction")
        rows["direction"] = direction

        rows["key"] = self._pseudonymised(part["card"])

        station, stations = self._read_stations(part)
        line, lines = distinct(part["line"])
        lines = [tidy(name) for name in lines]
        reject_long_names(rows, station, stations, "station")
        reject_long_names(rows, line, lines, "line")
        pairs = pa.array(station.astype(np.int64) * len(lines) + line).dictionary_encode()
        places = [divmod(pair, len(lines)) for pair in pairs.dictionary.to_pylist()]
        found = [
            place_name(stations[s], lines[n][:MAX_NAME_LENGTH] or self._line_of.get(stations[s], ""))
            for s, n in places
        ]
        rows["place"] = numbered(found, names)[pairs.indices.to_numpy()]

    def _read_stations(self, part: MappedRows) -> tuple[np.ndarray, list[str]]:
        station, stations = self._stations.read(part["station"])
        if not self._stations.knows_devices or UNKNOWN not in stations:
            return station, stations
        unplaced = np.array([name == UNKNOWN for name in stations])[station]
        device, devices = distinct(part["device"].filter(unplaced))
        station = station.copy()
        station[unplaced] = len(stations) + device
        return station, stations + [self._stations.of_device(name) for name in devices]
