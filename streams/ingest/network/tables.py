"""The plain tables: links or stops for the track, and the facts about stations and lines.

In a folder they go by their names, as CSV, Excel, Parquet or JSON Lines. A file of another name that `network.files`
lists is recognised by its columns. Shenzhen's list of stations, which has no header, is read as `stops`.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from models.network.network import MAX_SECTIONS, UNNAMED_LINE
from streams.ingest.layouts import Schema
from streams.ingest.network.draft import NetworkDraft
from streams.ingest.network.rows import TextTable
from streams.ingest.stations import tidy

WALK, DEFAULT_WALK_S = "walk", 300
MAX_RUN_S = 6 * 3600
CanonicalName = Callable[[str], str]


def _schema(required: str, optional: str) -> Schema:
    return Schema("network", tuple(required.split()), tuple(optional.split()), tuple(required.split()))


_OF_STATIONS = "latitude longitude lat lon lng aliases capacity platform_capacity"
TIMETABLE = _schema("start end headway_s", "line day_type from to scope subject")
LINKS = _schema("from to", "line seconds km one_way")
STOPS = _schema("line station", f"order branch seconds km {_OF_STATIONS}")
STATIONS = _schema("station", _OF_STATIONS)
LINES = _schema("line", "capacity first_train last_train colour color")
BY_FILE_NAME = {
    "timetable": [TIMETABLE],
    "links": [LINKS],
    "stops": [STOPS],
    "stations": [STOPS, STATIONS],
    "lines": [STOPS, LINES],
}
ANY = [TIMETABLE, LINKS, STOPS, STATIONS, LINES]


def add_aliases(draft: NetworkDraft, rows: TextTable, canonical: CanonicalName) -> None:
    names = rows.names("station", canonical)
    for row, name, listed in zip(rows.cells.index, names, rows["aliases"], strict=True):
        for alias in map(canonical, filter(None, map(tidy, re.split("[|;]", tidy(listed))))):
            if alias != name and (alias in names or draft.aliases.setdefault(alias, name) != name):
                raise rows.error(row, f"gives {name} the alias {alias}, which is another station's")


def add_links(draft: NetworkDraft, rows: TextTable, canonical: CanonicalName) -> None:
    """A row is the track between two neighbours, both ways unless `one_way` is `yes`.

    `seconds` run from leaving one station to leaving the next. If absent they are 40 plus 60 for each km, or else the
    median of the others, or else 120. A link on the line `walk` lets people change between two stations.
    It takes 300 seconds by default.
    """
    first, second = rows.names("from", canonical), rows.names("to", canonical)
    rows.refuse(first == second, "links {} to itself", "from")
    lines = rows.names("line", required=any(line.casefold() not in ("", WALK) for line in rows["line"]))
    one_way = rows.each("one_way", str.casefold)
    yes, no = ["1", "true", "yes", "y"], ["", "0", "false", "no", "n"]
    rows.refuse(~np.isin(one_way, yes + no), "has one_way {}, which is neither yes nor no", "one_way")
    for line, a, b, seconds, km, only in zip(
        lines, first, second, *_runs(rows), np.isin(one_way, yes), strict=True
    ):
        if line.casefold() != WALK:
            draft.link(line or UNNAMED_LINE, a, b, seconds, km, only)
        else:
            draft.walks |= dict.fromkeys(
                [(a, b)] if only else [(a, b), (b, a)], np.nan_to_num(seconds, nan=DEFAULT_WALK_S)
            )


def add_stops(draft: NetworkDraft, rows: TextTable, canonical: CanonicalName) -> None:
    """A line's stations in running order, with `seconds` and `km` from the one before.

    A loop ends with its first station again. A branch has a name under `branch`, includes its junction, and is listed
    in the same direction as its line. Going from one branch to another is then a change of trains.
    """
    lines, stations, (seconds, km) = rows.names("line"), rows.names("station", canonical), _runs(rows)
    order = rows.numbers("order", 0, 1e9)
    routes = defaultdict(list)
    for row, route in enumerate(zip(lines, rows["branch"], strict=True)):
        routes[route].append(row)
    before, after = defaultdict(set), defaultdict(set)
    for (line, _), calls in routes.items():
        own = rows.only(np.isin(np.arange(len(rows)), calls))
        own.refuse(np.isnan(order[calls]) & np.isfinite(order[calls]).any(), "has no order, as others do")
        own.refuse(np.array([len(calls) == 1] * len(calls)), "is the only station of its line or branch")
        for last, this in pairwise(sorted(calls, key=lambda row: np.nan_to_num(order[row]))):
            if order[last] == order[this] or stations[last] == stations[this]:
                raise rows.error(rows.cells.index[this], "repeats a stop; a branch needs a name under branch")
            draft.link(line, stations[last], stations[this], seconds[this], km[this], one_way=False)
            before[line, stations[this]].add(stations[last])
            after[line, stations[last]].add(stations[this])
    for (line, station), earlier in before.items():
        for a, b in ((a, b) for a in earlier for b in after[line, station]):
            draft.runs_through |= {(line, a, station, b), (line, b, station, a)}


def add_station_facts(draft: NetworkDraft, rows: TextTable, canonical: CanonicalName) -> None:
    """`capacity` is the people an hour who can enter, leave or change. `platform_capacity` is the people that one
    platform holds. Each line and direction has a platform of its own.

    `aliases` are separated by `|` or `;`, and apply after `stations.aliases`. On the map, stations without
    coordinates are placed by their links.
    """
    names = rows.names("station", canonical)
    rows.refuse(~np.isin(names, draft.stations), "names {}, which no line calls at", "station")
    latitude = np.fmax(rows.numbers("latitude", -90, 90), rows.numbers("lat", -90, 90))
    longitude = np.fmax.reduce([rows.numbers(name, -180, 180) for name in ("longitude", "lon", "lng")])
    rows.refuse(np.isnan(latitude) != np.isnan(longitude), "has only one of latitude and longitude")
    placed = np.isfinite(latitude) & ((latitude != 0) | (longitude != 0))  # exports write 0, 0 for unknown
    draft.coordinates |= zip(
        names[placed], zip(longitude[placed], latitude[placed], strict=True), strict=True
    )
    draft.station_capacity |= _capacities(rows, names)
    draft.platform_capacity |= _capacities(rows, names, "platform_capacity")


def add_line_facts(draft: NetworkDraft, rows: TextTable) -> None:
    """`capacity` is the people on one train. Without `first_train` and `last_train`, the timetable gives the hours."""
    names = line_names(rows, draft.lines, required=True)
    draft.train_capacity |= _capacities(rows, names)
    for column in ("color", "colour"):
        colours = rows.each(column, colour_of)
        rows.refuse((colours == "") & (rows[column] != ""), "has a colour that is not like #1f77b4")
        draft.colours |= {name: colour for name, colour in zip(names, colours, strict=True) if colour}


def line_names(rows: TextTable, lines: list[str], required: bool) -> np.ndarray:
    names = rows.names("line", required=required)
    problem = f"names the line {{}}, which is not one of {', '.join(lines[:8])}{'…' * (len(lines) > 8)}"
    rows.refuse(~np.isin(names, [*lines, ""]), problem, "line")
    return names


def colour_of(text: str) -> str:
    return f"#{text[-6:].lower()}" if re.fullmatch("#?[0-9a-fA-F]{6}", text) else ""


def _runs(rows: TextTable) -> tuple[np.ndarray, np.ndarray]:
    """Seconds and km. A 0, as at a line's first station, says nothing."""
    rows.refuse(np.arange(len(rows)) >= 2 * MAX_SECTIONS, f"is past the limit of {MAX_SECTIONS:,} sections")
    seconds, km = rows.numbers("seconds", 0, MAX_RUN_S), rows.numbers("km", 0, 1000)
    rows.refuse(
        (seconds > 0) & (seconds < 10), "has seconds {}, too few for a run between stations", "seconds"
    )
    return np.where(seconds > 0, seconds, np.nan), np.where(km > 0, km, np.nan)


def _capacities(rows: TextTable, names: np.ndarray, column: str = "capacity") -> dict[str, float]:
    people = rows.numbers(column, 1, 1_000_000, whole=True)
    given = np.isfinite(people)
    capacities = dict(zip(names[given], people[given], strict=True))
    differs = given & (people != [capacities.get(name) for name in names])
    rows.refuse(differs, f"has another {column} than a later row of the same name")
    return capacities
