"""The city as the plain tables that describe a network."""

from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from streams.domain.outputs.tables import write_table
from streams.offline.simulator.city import City, run_seconds
from streams.offline.simulator.passengers import HEADWAYS, LAST_TRAIN_H, choose_routes
from streams.offline.simulator.trains import ride_trains
from streams.offline.simulator.trips import city_day

SAMPLE_DAY, SAMPLE_TRIPS = date(2025, 1, 6), 150_000
PEAK_LOAD, PEAK_CROWDING = 0.72, 0.6  # in a usual workday's busiest hour
KM_PER_DEGREE, LATITUDE, LONGITUDE = 111.2, 30, 125  # at sea: the city is nowhere


def write_network(city: City, workday_trips: int, folder: Path) -> None:
    """With trains and stations of a size to suit this many trips."""
    for name, table in network_tables(city, workday_trips).items():
        write_table(folder / f"{name}.csv", table)


def network_tables(city: City, workday_trips: int) -> dict[str, pa.Table]:
    lines = [f"Line {number + 1}" for number in range(len(city.lines))]
    train_capacity, station_capacity = _capacities(city, workday_trips)
    east, north = city.position_km.T / KM_PER_DEGREE
    links = [
        {
            "from": city.stations[first],
            "to": city.stations[second],
            "line": line,
            "seconds": round(seconds),
            "km": round(float(np.hypot(*(city.position_km[first] - city.position_km[second]))), 2),
        }
        for line, route in zip(lines, city.lines, strict=True)
        for (first, second), seconds in zip(
            pairwise(route), run_seconds(city.position_km, route), strict=True
        )
    ]
    timetable = [
        {"day_type": day_type, "start": _clock(start), "end": _clock(end), "headway_s": headway_s}
        for day_type, periods in HEADWAYS.items()
        for (start, headway_s), (end, _) in pairwise([*periods, (LAST_TRAIN_H, 0)])
    ]
    stations = {
        "station": city.stations,
        "latitude": (LATITUDE + north).round(5),
        "longitude": (LONGITUDE + east / np.cos(np.radians(LATITUDE))).round(5),
        "capacity": station_capacity,
    }
    return {
        "links": pa.Table.from_pylist(links),
        "stations": pa.table(stations),
        "lines": pa.table({"line": lines, "capacity": train_capacity}),
        "timetable": pa.Table.from_pylist(timetable),
    }


def _capacities(city: City, workday_trips: int) -> tuple[np.ndarray, np.ndarray]:
    sample = city_day(city, SAMPLE_DAY, "workday", 0, SAMPLE_TRIPS)
    riders = ride_trains(city, choose_routes(city, sample, "workday", 0))

    def busiest_hour(by_minute: np.ndarray) -> np.ndarray:
        so_far = by_minute.cumsum(-1) * workday_trips / SAMPLE_TRIPS
        return (so_far[..., 60:] - so_far[..., :-60]).max(-1)

    by_line = np.ones(len(city.lines))
    for (line, _, _), by_minute in riders.on_section.items():
        by_line[line] = max(by_line[line], busiest_hour(by_minute))
    trains = 3600 / min(headway_s for _, headway_s in HEADWAYS["workday"])
    by_station = busiest_hour(riders.passing)
    by_station = np.maximum(by_station, by_station.mean())  # no station is built very small
    return _rounded_up(by_line / trains / PEAK_LOAD, 10), _rounded_up(by_station / PEAK_CROWDING, 100)


def _rounded_up(values: np.ndarray, unit: int) -> np.ndarray:
    return np.ceil(values / unit).astype(np.int64) * unit


def _clock(hours: float) -> str:
    return f"{int(hours):02}:{round(hours % 1 * 60):02}"
