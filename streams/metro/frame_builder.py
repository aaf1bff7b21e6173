"""Builds the frame that the board reads from the current forecast."""

import numpy as np

from models.network.network import Network
from streams.metro.forecaster import MetroForecast
from streams.metro.frame import Section, Site, TapFrame, Trips
from streams.metro.loads.estimator import LoadEstimate
from streams.metro.od.now import OdNow, Withheld
from streams.metro.taps.aggregates import TapAggregates

BUSIEST_ODS, MAIN_ENDS = 50, 10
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
        _add_trips(frame, current.trips)
    if network and not (np.isfinite(network.train_capacity).any() and network.timetable.plan("workday")):
        frame.lacks.append("capacities")
    return frame


def _add_trips(frame: TapFrame, trips: OdNow) -> None:
    stations, names, modelled = trips.stations, trips.stations.names, slice(len(trips.stations.numbers))
    recent = trips.recent[modelled, modelled].round().astype(np.int32)
    for side, matrix in (("destination", recent), ("origin", recent.T)):
        main = _largest(matrix, MAIN_ENDS)
        frame.arrays[f"{side}s"] = stations.by_station(stations.numbers[main].astype(np.int16))
        frame.arrays[f"{side}_trips"] = stations.by_station(np.take_along_axis(matrix, main, 1))
    pairs = (divmod(cell, len(recent)) for cell in _largest(recent.reshape(1, -1), BUSIEST_ODS)[0].tolist())
    frame.ods = [Trips(names[a], names[b], int(recent[a, b])) for a, b in pairs if recent[a, b]]


def _largest(matrix: np.ndarray, most: int) -> np.ndarray:
    """The columns of each row's largest values, largest first."""
    columns = np.argpartition(-matrix, min(most, matrix.shape[1]) - 1)[:, :most]
    return np.take_along_axis(columns, np.argsort(-np.take_along_axis(matrix, columns, 1), kind="stable"), 1)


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
