"""The stations in a sample, the spellings that are one station, and the devices that can place a blank."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from streams.core.config.base import Mapping
from streams.core.config.inputs import Stations
from streams.core.errors import UserError
from streams.engine.admission import MIN_EVENTS
from streams.ingest.columns import distinct
from streams.ingest.layouts import MappedRows
from streams.ingest.stations import MAX_NAME_LENGTH, UNKNOWN, StationNames, folded
from streams.metro.taps.admission import FREE_STATIONS, MAX_STATIONS

MIN_AGREEMENT = 0.99  # of the rows whose devices begin alike, on their station
MIN_CARD_LENGTH = 5  # a shorter value may be a station's code and a card's by chance
_STATION_FIELDS = {
    "station": "device",
    "entry_station": "entry_device",
    "exit_station": "exit_device",
    "origin": "",
    "destination": "",
}
_GARBLED = re.compile("[?\ufffd]")
_DECORATION = re.compile(r"(地铁站?|\b(metro |subway )?(station|stn\.?))$|(?<!\d)[\W_]+|[\W_]+(?!\d)")


@dataclass
class SampleStations:
    """The stations found in a sample, their other spellings, and the devices that identify them."""

    names: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    garbled: list[str] = field(default_factory=list)
    devices: dict[str, str] = field(default_factory=dict)
    unplaced: dict[str, int] = field(default_factory=dict)  # rows of each device that never names a station
    blank_rows: int = 0
    placed_rows: int = 0


def find_stations(rows: MappedRows) -> SampleStations:
    seen, found = _stations_and_devices(rows.only(~rows.filtered_out())), SampleStations()
    named, blank = seen[seen["station"] != UNKNOWN], seen[seen["station"] == UNKNOWN]
    counts = named["station"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) > FREE_STATIONS and rows.layout.schema.name == "taps":
        counts = counts[counts >= MIN_EVENTS].head(MAX_STATIONS)  # the rest may be garbage
    counts = counts.head(10_000)
    commonest: dict[str, str] = {}
    for name in counts.index:
        plain = name if _GARBLED.search(name) else _DECORATION.sub("", folded(name)) or name
        if commonest.setdefault(plain, name) != name:
            found.aliases[name] = commonest[plain]
    named = named[named["station"].isin(counts.index)]
    named = named.assign(station=named["station"].map(lambda name: found.aliases.get(name, name)))

    garbled = named["station"].str.contains(_GARBLED)
    length, devices = _device_table(named[~garbled & (named["device"] != "")])
    for name, its in named[garbled].groupby("station")["device"]:
        if len(stations := set(its.str[:length].map(devices).dropna())) == 1:
            found.aliases[str(name)] = stations.pop()
        else:
            found.garbled.append(str(name))
    found.names = sorted(set(counts.index) - found.aliases.keys())
    found.blank_rows = len(blank)
    if devices and len(prefixes := blank["device"][blank["device"] != ""].str[:length]):
        found.devices, placed = devices, prefixes.isin(devices)
        found.placed_rows = int(placed.sum())
        found.unplaced = {str(prefix): n for prefix, n in prefixes[~placed].value_counts().head(50).items()}
    return found


def with_lines_spelled_alike(rows: MappedRows) -> Mapping:
    """The rows' mapping, which also gives each line's other spellings as its commonest."""
    mapping, commonest = rows.layout.mapping, dict[str, str]()
    index, lines = distinct(rows["line"])
    in_order = [lines[at] for at in np.argsort(-np.bincount(index), kind="stable")]
    others = {line: name for line in in_order if (name := commonest.setdefault(folded(line), line)) != line}
    return mapping.model_copy(update={"values": mapping.values | {"line": others}}) if others else mapping


def _stations_and_devices(rows: MappedRows) -> pd.DataFrame:
    """A station and a device for each end of each row. Whatever is also somebody's number is left out."""
    form, canonical = rows.layout.form, StationNames(Stations()).canonical
    personal = [one for one in ("card", "user", "ip") if one in form.required + form.optional]
    secret = {value for one in personal for value in distinct(rows[one])[1] if len(value) >= MIN_CARD_LENGTH}

    def texts(ours: str, spell: Callable[[str], str] = str) -> np.ndarray:
        index, values = distinct(rows[ours])
        hidden = np.array([value in secret or len(value) > MAX_NAME_LENGTH for value in values], bool)
        if hidden[index].sum() > rows.size / 2:
            raise UserError(
                f"Column {rows.layout.sources_of(ours)[0]} holds no {ours}s. Give --column {ours}=NAME."
            )
        return np.where(hidden, spell(""), np.array(list(map(spell, values)), object))[index]

    return pd.concat(
        pd.DataFrame({"station": texts(station, canonical), "device": texts(device)}, dtype=str)
        for station, device in _STATION_FIELDS.items()
        if station in form.required
    ).reset_index(drop=True)


def _device_table(named: pd.DataFrame) -> tuple[int, dict[str, str]]:
    """The shortest start of a device id that tells its station, and the station for each such start."""
    pairs = named.value_counts().reset_index(name="rows")
    longest = max(map(len, pairs["device"]), default=0)
    # With so few stations, a short start would tell it only by chance.
    for length in range(1 if pairs["station"].nunique() > 2 else max(longest, 1), longest + 1):
        votes = pairs.groupby([pairs["device"].str[:length], "station"])["rows"].sum()
        totals = votes.groupby(level=0).transform("sum")
        winners = votes[votes >= MIN_AGREEMENT * totals]
        if winners.sum() >= MIN_AGREEMENT * votes.sum() or length == longest:
            return length, dict(winners.index.tolist())
    return 0, {}
