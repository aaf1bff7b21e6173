"""Builds the frame that the board reads from the current forecast."""

import numpy as np

from models.network.network import Network
from streams.domain.views.data import whole_numbers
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
    figures = _now_and_ahead(
        loads, len(network.stations), "station_load", "held_outside", "put_off", "no_path"
    )
    return list(map(Site, network.stations, *network.positions.round(4).T.tolist(), *figures))


def _sections(network: Network, loads: LoadEstimate | None, closed: list[bool]) -> list[Section]:
    stations, lines = np.array(network.stations, object), np.array(network.lines, object)
    names = stations[network.start], stations[network.end], lines[network.line]
    now, ahead, *others = _now_and_ahead(
        loads,
        len(closed),
        "section_people",
        "section_load",
        "queue",
        "section_left_behind",
        "wait_minutes",
    )
    flows = ([people and people * QUARTERS_AN_HOUR for people in some] for some in (now, ahead))
    return list(map(Section, *names, closed, *flows, *others, whole_numbers(network.platform_places)))


def _now_and_ahead(loads: LoadEstimate | None, places: int, *names: str) -> list[list]:
    """Two columns for each name: the last quarter of an hour, and the highest of the next four."""
    columns = []
    for name in names:
        values = loads.arrays[name] if loads else np.full((places, 2), np.nan)
        values = values.astype(float).round(3) if values.dtype.kind == "f" else values
        for column in (values[:, 0], np.fmax.reduce(values[:, 1:], axis=1)):
            columns.append([value if value == value else None for value in column.tolist()])
    return columns
