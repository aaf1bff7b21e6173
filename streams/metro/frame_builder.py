"""Builds the frame that the board reads from the current forecast."""

import numpy as np

from models.network.network import Network
from streams.metro.forecaster import MetroForecast
from streams.metro.frame import Section, Site, TapFrame
from streams.metro.loads.estimator import LoadEstimate
from streams.metro.od.now import Withheld
from streams.metro.taps.aggregates import TapAggregates

QUARTERS_AN_HOUR = 4


def frame_of(
    current: MetroForecast,
    aggregates: TapAggregates,
    network: Network | None,
    inside: int | None,
) -> TapFrame:
    stations, forecast = aggregates.places.stations, current.forecast
    subjects = len(stations) + 1  # and the network, which is the first group
    bands = np.stack([forecast.p10, forecast.p50, forecast.p90])[:, :, :subjects]
    frame = TapFrame(
        minute=aggregates.checkpoint.closed,
        arrays={"bands": bands.round().astype(np.int32)},
        stations=stations,
        forecast_status=current.status[:subjects],
        inside=inside,
    )
    if network:
        frame.sites = _sites(network, current.loads)
        frame.sections = _sections(network, current.loads, current.closed.tolist())
    else:
        frame.lacks.append("network")
    if isinstance(current.trips, Withheld):
        frame.lacks.append("trips")
    elif current.trips:
        numbers = frame.arrays["trip_stations"] = current.trips.stations.numbers
        frame.arrays["trips"] = current.trips.recent[: len(numbers), : len(numbers)].round().astype(np.int32)
    if network and not (np.isfinite(network.train_capacity).any() and network.timetable.plan("workday")):
        frame.lacks.append("capacities")
    return frame


def _sites(network: Network, loads: LoadEstimate | None) -> list[Site]:
    crowding = _now_and_ahead(loads, "station_load", len(network.stations))
    rows = zip(network.stations, network.positions.round(4).tolist(), crowding, strict=True)
    return [Site(name, x, y, *figures) for name, (x, y), figures in rows]


def _sections(network: Network, loads: LoadEstimate | None, closed: list[bool]) -> list[Section]:
    sections, names = len(network.start), network.stations
    people, load = (_now_and_ahead(loads, name, sections) for name in ("section_people", "section_load"))
    rows = zip(network.start, network.end, network.line, closed, people, load, strict=True)
    return [
        Section(names[start], names[end], network.lines[line], is_closed, _hourly(now), _hourly(ahead), *both)
        for start, end, line, is_closed, (now, ahead), both in rows
    ]


def _hourly(in_a_quarter: float | None) -> int | None:
    return None if in_a_quarter is None else int(in_a_quarter) * QUARTERS_AN_HOUR


def _now_and_ahead(
    loads: LoadEstimate | None, name: str, places: int
) -> list[tuple[float | None, float | None]]:
    """The last quarter of an hour, and the highest of the next four."""
    values = loads.arrays[name].astype(float).round(3) if loads else np.full((places, 2), np.nan)
    pairs = zip(values[:, 0].tolist(), np.fmax.reduce(values[:, 1:], axis=1).tolist(), strict=True)
    return [(now if now == now else None, ahead if ahead == ahead else None) for now, ahead in pairs]
