"""A GTFS feed's rail routes as stations, sections and runs of trains.

- Routes on rails, or those of `network.route_types`, become lines, one for each name.
- Parent stations become stations, and so do stops of one name within 500 m. Those further apart are `Name (stop_id)`.
- Stop ids, codes and platform names become aliases, where they mean one station.
- `stop_times` and `frequencies` give the sections, their mean run times and their trains an hour.
- `calendar` and `calendar_dates` give each date's timetable. Other dates run their day type's commonest timetable.
- `transfers` between two stations become walks.

The feed's zone must keep the same time as `time.zone`. No file of it may pass 500 MB.
"""

from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from models.network.layout import projected_km
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.network.draft import NetworkDraft
from streams.ingest.network.gtfs_files import GtfsFeed, read_gtfs_table
from streams.ingest.network.rows import TextTable
from streams.ingest.network.tables import DEFAULT_WALK_S, CanonicalName, colour_of

# Tram, metro, rail, cable tram, funicular and monorail; then the extended types for the same.
ON_RAILS = (0, 1, 2, 5, 7, 12, *range(100, 118), *range(400, 406), *range(900, 907), 1400)
ONE_STATION_KM = 0.5  # stops of one name that lie closer than this
MAX_RUNS = 5_000_000


def add_gtfs(
    draft: NetworkDraft, feed: GtfsFeed, settings: Settings, canonical: CanonicalName
) -> pd.DataFrame:
    """Returns each run of a train over a section: its line, start, end, service and minute after midnight."""
    _check_zone(read_gtfs_table(feed, "agency"), settings.time.zone)
    trips = _rail_trips(draft, feed, settings.network.route_types or list(ON_RAILS))
    times, stops = read_gtfs_table(feed, "stop_times", trips.index), read_gtfs_table(feed, "stops")
    times = times.only(times.cells["trip_id"].isin(trips.index).to_numpy())
    if not len(times):
        raise UserError(f"{feed} has no trains on its rail routes. Check trips.txt and stop_times.txt.")
    listed = times.cells["stop_id"].isin(stops["stop_id"]).to_numpy()
    times.refuse(~listed, "calls at {}, which stops.txt does not have", "stop_id")
    times = times.only((times["pickup_type"] != "1") | (times["drop_off_type"] != "1"))  # or it only passes
    station_of = _stations(draft, stops, set(times["stop_id"]), canonical)
    runs = _runs(times, station_of).join(trips, on="trip")

    mean_seconds = runs.groupby(["line", "start", "end"], sort=False)["seconds"].mean()
    for (line, start, end), seconds in mean_seconds.items():
        draft.link(line, start, end, seconds if seconds > 0 else np.nan, np.nan, one_way=True)
    through = runs[["line", "start", "end", "next"]].dropna().drop_duplicates()
    draft.runs_through |= set(through.itertuples(index=False, name=None))
    _add_walks(draft, read_gtfs_table(feed, "transfers"), station_of)
    runs = _repeated(runs, read_gtfs_table(feed, "frequencies"))
    return runs[["line", "start", "end", "service", "minute"]]


def _check_zone(agency: TextTable, ours: str) -> None:
    moments = [datetime(datetime.now().year, month, 1) for month in (1, 7)]
    for theirs in set(agency["agency_timezone"]) & available_timezones():
        if any(ZoneInfo(theirs).utcoffset(at) != ZoneInfo(ours).utcoffset(at) for at in moments):
            raise UserError(
                f'{agency.path} keeps the time of {theirs}, not {ours}. Set time.zone = "{theirs}".'
            )


def _rail_trips(draft: NetworkDraft, feed: GtfsFeed, route_types: list[int]) -> pd.DataFrame:
    """Each trip's line and service. Routes of one name are one line."""
    routes, trips = read_gtfs_table(feed, "routes"), read_gtfs_table(feed, "trips")
    types = routes.numbers("route_type", 0, 9999, whole=True)
    if not np.isin(types, route_types).any():
        found = ", ".join(f"{kind:g}" for kind in np.unique(types)) or "none"
        raise UserError(
            f"{routes.path} has no route of the types wanted. Set network.route_types from: {found}."
        )
    routes = routes.only(np.isin(types, route_types))
    names = routes.names("route_short_name", required=False)
    for column in ("route_long_name", "route_id"):
        names[names == ""] = routes.only(names == "").names(column, required=column == "route_id")
    colours = routes.each("route_color", colour_of)
    draft.colours |= zip(names[colours != ""], colours[colours != ""], strict=True)
    trips.refuse(trips.cells["trip_id"].duplicated().to_numpy(), "repeats the trip {}", "trip_id")
    lines = trips.each("route_id", dict(zip(routes["route_id"], names, strict=True)).get)
    return pd.DataFrame({"line": lines, "service": trips["service_id"]}, trips["trip_id"]).dropna()


def _stations(
    draft: NetworkDraft, stops: TextTable, called_at: set[str], canonical: CanonicalName
) -> dict[str, str]:
    """The station of each stop in use: its parent, or else itself with the near stops of the same name."""
    row_of = {stop: row for row, stop in enumerate(stops["stop_id"])}
    head_of = {
        stop: row_of.get(parent, row_of[stop])
        for stop, parent in zip(stops["stop_id"], stops["parent_station"], strict=True)
        if stop in called_at
    }
    heads = stops.only(np.isin(np.arange(len(stops)), list(head_of.values())))
    places = np.column_stack([heads.numbers("stop_lon", -180, 180), heads.numbers("stop_lat", -90, 90)])
    of_same_name: defaultdict[str, list[list[int]]] = defaultdict(list)
    for head, name in enumerate(heads.names("stop_name", canonical)):
        for group in of_same_name[name]:
            if not np.hypot(*projected_km(places[[group[0], head]])[1]) > ONE_STATION_KM:
                group.append(head)
                break
        else:
            of_same_name[name].append([head])

    station_of: dict[str, str] = {}
    ids = heads["stop_id"]
    for name, groups in of_same_name.items():
        for group in groups:
            station = name if len(groups) == 1 else canonical(f"{name} ({ids[group[0]]})")
            station_of |= dict.fromkeys(ids[group], station)
            if places[group[0]].any():
                draft.coordinates[station] = tuple(places[group[0]])
    station_of |= {stop: station_of[stops["stop_id"][head]] for stop, head in head_of.items()}
    meanings = defaultdict(set)
    for stop, station in station_of.items():
        for alias in filter(None, (stop, stops["stop_code"][row_of[stop]], stops["stop_name"][row_of[stop]])):
            meanings[canonical(alias)].add(station)
    own = {alias: min(meant) for alias, meant in meanings.items() if len(meant) == 1}
    draft.aliases = own | {alias: own.get(name, name) for alias, name in draft.aliases.items()}
    return station_of


def _runs(times: TextTable, station_of: dict[str, str]) -> pd.DataFrame:
    calls = pd.DataFrame(
        {
            "trip": times["trip_id"],
            "order": times.numbers("stop_sequence", 0, 1e12),
            "start": times.each("stop_id", station_of.get),
            "minute": np.fmax(times.minutes("arrival_time"), times.minutes("departure_time")),
        },
        times.cells.index,
    ).sort_values(["trip", "order"])
    is_first, is_last = (calls["trip"] != calls["trip"].shift(by) for by in (1, -1))
    if (untimed := (is_first | is_last) & calls["minute"].isna()).any():
        raise times.error(untimed.idxmax(), "begins or ends a trip, but has no time")
    calls["minute"] = calls["minute"].interpolate()  # stops in between need give none
    calls = calls[is_last | (calls["start"] != calls["start"].shift(-1))]
    by_trip = calls.groupby("trip", sort=False)
    runs = calls.assign(
        end=by_trip["start"].shift(-1),
        next=by_trip["start"].shift(-2),
        seconds=(by_trip["minute"].shift(-1) - calls["minute"]) * 60,
        since_first=calls["minute"] - by_trip["minute"].transform("first"),
    ).dropna(subset="end")
    if (backwards := runs["seconds"] < 0).any():
        raise times.error(
            backwards.idxmax(), "is later than its trip's next stop; 00:10 next day is 24:10:00"
        )
    return runs


def _repeated(runs: pd.DataFrame, frequencies: TextTable) -> pd.DataFrame:
    """A trip with a headway stands for all its repeats, and its own times give only their spacing."""
    frequencies = frequencies.only(frequencies.cells["trip_id"].isin(runs["trip"]).to_numpy())
    if not len(frequencies):
        return runs
    start, end = frequencies.minutes("start_time", True), frequencies.minutes("end_time", True)
    headway = frequencies.numbers("headway_secs", 30, 86_400, whole=True) / 60
    frequencies.refuse(np.isnan(headway) | (end < start), "needs a headway, and an end after its start")
    repeats = np.ceil((end - start) / headway - 1e-9).astype(int)
    if repeats @ runs["trip"].value_counts()[frequencies["trip_id"]].to_numpy() > MAX_RUNS:
        raise UserError(f"{frequencies.path} makes over {MAX_RUNS:,} runs. Narrow network.route_types.")
    row = np.repeat(np.arange(len(repeats)), repeats)
    leaves = start[row] + (np.arange(len(row)) - (repeats.cumsum() - repeats)[row]) * headway[row]
    repeated = runs.merge(pd.DataFrame({"trip": frequencies["trip_id"][row], "leaves": leaves}))
    repeated["minute"] = repeated["leaves"] + repeated["since_first"]
    return pd.concat([runs[~runs["trip"].isin(frequencies["trip_id"])], repeated])


def _add_walks(draft: NetworkDraft, transfers: TextTable, station_of: dict[str, str]) -> None:
    transfers = transfers.only(np.isin(transfers["transfer_type"], ["", "0", "1", "2"]))  # those made on foot
    seconds = np.nan_to_num(transfers.numbers("min_transfer_time", 0, 86_400), nan=DEFAULT_WALK_S)
    for first, second, walk_s in zip(
        transfers["from_stop_id"], transfers["to_stop_id"], seconds, strict=True
    ):
        if {first, second} <= station_of.keys() and station_of[first] != station_of[second]:
            draft.walks[station_of[first], station_of[second]] = walk_s
