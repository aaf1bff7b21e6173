"""12306's own table of stations."""

import re

from streams.config import Settings
from streams.errors import UserError
from streams.reading.files import read_text
from streams.reading.stations import StationNames, tidy
from streams.spine.admission import Gate, imported_names
from streams.spine.shelf import Shelf

STATIONS_ON_SIGHT, MOST_STATIONS = 8000, 20_000

# @abbreviation|name|telecode|pinyin|initials|index|city code|city|...; older tables end at the index.
_STATION = re.compile(r"@\w*\|([^|@]+)\|([A-Z]{3})\|[^|@]*\|[^|@]*\|\d+(?:\|\d*\|([^|@']*))?")


def query_stations(settings: Settings) -> StationNames:
    """Telecodes become names only if a table is given: airport codes look just like them."""
    path, official = settings.queries.station_table, {}
    for name, telecode, city in _STATION.findall(read_text(path).decode()) if path else ():
        if settings.queries.by_city and not city:
            raise UserError(
                f"{path} gives no city for {name}. Use a current copy of 12306's station_name.js."
            )
        name = tidy(name).replace(" ", "")
        official[name] = official[telecode] = city if settings.queries.by_city else name
    if path and not official:
        raise UserError(f"{path} lists no stations like @bjn|北京南|VNP|.... Give 12306's station_name.js.")
    return StationNames(settings.stations, official)


def station_gate(settings: Settings, shelf: Shelf, whole: bool) -> Gate:
    names = query_stations(settings)
    return Gate(
        STATIONS_ON_SIGHT,
        MOST_STATIONS,
        lambda: names.named.union(imported_names(shelf, "queries")),
        set(map(names.canonical, settings.queries.stations)),
        whole,
    )
