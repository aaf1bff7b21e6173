"""The plans as a GTFS feed: a trip for each line, direction and type of day, repeated by `frequencies.txt`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from models.calendar import DayType
from models.network.network import Network
from models.network.patterns import stopping_patterns
from streams.core.config.service import Time
from streams.core.errors import UserError
from streams.core.local_time import calendar_of
from streams.domain.outputs.records.periods import Plan

DAYS = 365
AGENCY = {"agency_id": "plan", "agency_name": "railpulse plan", "agency_url": "https://example.com"}
SUBWAY, TAKES_TIME = 1, 2  # a route_type and a transfer_type

Rows = Iterator[tuple[str, dict[str, Any]]]  # each with its table's name


def check_folder(folder: Path) -> None:
    """An earlier plan may be replaced, but not the operator's own feed."""
    agency = folder / "agency.txt"
    is_ours = agency.is_file() and AGENCY["agency_name"].encode() in agency.read_bytes()
    if not is_ours and (folder.is_file() or any(folder.glob("*"))):
        raise UserError(f"{folder} holds other files. Give --gtfs a new or empty folder.")


def write_gtfs(folder: Path, plans: Sequence[Plan], network: Network, time: Time, first_day: date) -> None:
    """The feed runs for a year. A line with no plan of its own, such as an unnamed one, runs the network's."""
    of_lines = [plan for plan in plans if plan.scope == "line" and plan.subject in network.lines]
    runs = [(network.lines.index(plan.subject), plan) for plan in of_lines]
    runs = runs or [
        (line, plan) for line in range(len(network.lines)) for plan in plans if plan.scope == "network"
    ]
    tables = defaultdict(list, agency=[AGENCY | {"agency_timezone": time.zone}])
    for rows in (
        _places(network),
        _dates({plan.day_type for _, plan in runs}, time, first_day),
        *(_trips(network, *run) for run in runs),
    ):
        for name, row in rows:
            tables[name].append(row)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "transfers.txt").unlink(missing_ok=True)
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(folder / f"{name}.txt", index=False)


def _places(network: Network) -> Rows:
    for name, (longitude, latitude) in zip(network.stations, network.coordinates, strict=True):
        yield "stops", {"stop_id": name, "stop_name": name, "stop_lat": latitude, "stop_lon": longitude}
    for name in network.lines:
        route = {"route_id": name, "agency_id": AGENCY["agency_id"], "route_short_name": name}
        yield "routes", route | {"route_type": SUBWAY, "route_color": network.colours.get(name, "")[1:]}
    for (first, second), walk_s in network.walks.items():
        ends = {"from_stop_id": network.stations[first], "to_stop_id": network.stations[second]}
        yield "transfers", ends | {"transfer_type": TAKES_TIME, "min_transfer_time": round(walk_s)}


def _dates(planned: set[DayType], time: Time, first_day: date) -> Rows:
    """Date by date, since holidays and make-up workdays follow no weekly rule."""
    calendar = calendar_of(time)
    for day in (first_day + timedelta(n) for n in range(DAYS)):
        day_type = calendar.day_type(day)
        service = "weekend" if day_type == "holiday" and day_type not in planned else day_type
        if service in planned:
            yield "calendar_dates", {"service_id": service, "date": f"{day:%Y%m%d}", "exception_type": 1}


def _trips(network: Network, line: int, plan: Plan) -> Rows:
    name, (hours, minutes) = network.lines[line], map(int, plan.periods[0].start.split(":"))
    for number, pattern in enumerate(stopping_patterns(network, line), 1):
        for direction, sections in enumerate(filter(len, pattern)):
            trip = {"trip_id": f"{name}-{plan.day_type}-{number}-{direction}"}
            yield "trips", {"route_id": name, "service_id": plan.day_type, **trip, "direction_id": direction}
            stations = np.append(network.start[sections], network.end[sections[-1]])
            times_s = np.append(0, network.seconds[sections].cumsum()).round() + 3600 * hours + 60 * minutes
            for order, (station, at) in enumerate(zip(stations, map(_clock, times_s), strict=True), 1):
                stop = {"stop_id": network.stations[station], "stop_sequence": order}
                yield "stop_times", trip | {"arrival_time": at, "departure_time": at} | stop
            for period in plan.periods:
                span = {"start_time": f"{period.start}:00", "end_time": f"{period.end}:00"}
                yield "frequencies", trip | span | {"headway_secs": period.headway_s, "exact_times": 0}


def _clock(seconds: float) -> str:
    return f"{seconds // 3600:02.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:02.0f}"
