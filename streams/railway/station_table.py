"""12306's own table of stations."""

import re

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.engine.admission import NameFilter, imported_names
from streams.engine.state_store import StateStore
from streams.ingest.files import read_text
from streams.ingest.stations import StationNames, tidy

FREE_STATIONS, MAX_STATIONS = 8000, 20_000

# @abbreviation|name|telecode|pinyin|initials|index|city code|city|...; older tables end at the index.
_STATION = re.compile(r"@\w*\|([^|@]+)\|([A-Z]{3})\|[^|@]*\|[^|@]*\|\d+(?:\|\d*\|([^|@']*))?")
# A space between Chinese characters is only padding. In other scripts it parts words.
_PADDING = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")


def query_stations(settings: Settings) -> StationNames:
    """Telecodes become names only if a table is given: airport codes look just like them."""
    path, official = settings.queries.station_table, {}
    for name, telecode, city in (
        _STATION.findall(read_text(path, settings.files.encoding).decode()) if path else ()
    ):
        if settings.queries.by_city and not city:
            raise UserError(
                f"{path} gives no city for {name}. Use a current copy of 12306's station_name.js."
            )
        name = _PADDING.sub("", tidy(name))
        official[name] = official[telecode] = city if settings.queries.by_city else name
    if path and not official:
        raise UserError(f"{path} lists no stations like @bjn|北京南|VNP|.... Give 12306's station_name.js.")
    return StationNames(settings.stations, official)


def station_filter(settings: Settings, state: StateStore, whole: bool) -> NameFilter:
    names = query_stations(settings)
    return NameFilter(
        FREE_STATIONS,
        MAX_STATIONS,
        lambda: names.named.union(imported_names(state, "queries")),
        set(map(names.canonical, settings.queries.stations)),
        whole,
    )
