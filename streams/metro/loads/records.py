"""Loads as others read them."""

from collections.abc import Iterator

import numpy as np

from models.network.crowding import AHEAD_MINUTES, WINDOW_MINUTES, Crowding
from models.network.loading import Loading
from models.network.network import Network
from streams.domain.outputs.records.loads import LineLoads, SectionLoad, StationLoad, StationLoads

SHOWN = slice(-WINDOW_MINUTES - AHEAD_MINUTES, None)  # of a live loading's minutes
STEPS = slice(None, None, WINDOW_MINUTES)  # the windows that do not overlap


def step_arrays(loading: Loading, sections: Crowding, at_stations: Crowding) -> dict[str, np.ndarray]:
    """Figures as [the network's section or station, the last quarter of an hour and the next four].

    But `closed` is [section], and `off_network` has one row.
    """

    def by_step(by_minute: np.ndarray) -> np.ndarray:
        return by_minute[:, SHOWN].reshape(len(by_minute), -1, WINDOW_MINUTES)

    left_behind = by_step(loading.left_behind).sum(2)
    people = {
        "section_people": sections.people[:, STEPS],
        "carried": by_step(loading.carried).sum(2),
        "section_waiting": by_step(loading.queue).max(2),
        "section_left_behind": left_behind,
        "station_people": at_stations.people[:, STEPS],
        "transfers": by_step(loading.changing).sum(2),
        "station_waiting": by_step(loading.waiting).max(2),
        "station_left_behind": loading.at_stations(left_behind),
        "held_outside": by_step(loading.held_outside).max(2),
    }
    lost = {
        "no_path": loading.no_path,
        "put_off": loading.at_stations(loading.put_off),
        "off_network": loading.off_network[None],
    }
    # The board's "now" is this minute's queue, not the last step's longest.
    people["queue"] = np.column_stack(
        [loading.queue[:, -AHEAD_MINUTES - 1], people["section_waiting"][:, 1:]]
    )
    # Taps do not show who was held in the past, so that step has the guess for now.
    people["held_outside"][:, 0] = loading.held_outside[:, -AHEAD_MINUTES]
    step_ends = np.arange(len(loading.service.minutes))[SHOWN][WINDOW_MINUTES - 1 :: WINDOW_MINUTES]
    return {
        **{name: some.round().astype(np.int32) for name, some in people.items()},
        # Upwards, so that a trickle from each of many stations is not rounded away.
        **{name: np.ceil(by_step(some).sum(2) - 0.05).astype(np.int32) for name, some in lost.items()},
        "section_load": sections.load[:, STEPS].astype(np.float32),
        "station_load": at_stations.load[:, STEPS].astype(np.float32),
        "wait_minutes": loading.wait_minutes(step_ends).round(1),
        "closed": loading.service.closed[:, -AHEAD_MINUTES],
    }


def line_loads(network: Network, time: str, arrays: dict[str, np.ndarray]) -> Iterator[LineLoads]:
    people, names = arrays["section_people"], np.array(network.stations, object)
    ends, factors = (names[network.start], names[network.end]), _factors(arrays["section_load"])
    rest = ("closed", "carried", "section_waiting", "section_left_behind", "wait_minutes")
    sections = list(
        map(SectionLoad, *ends, people.tolist(), factors, *(arrays[name].tolist() for name in rest))
    )
    for number, line in enumerate(network.lines):
        own = np.flatnonzero(network.line == number)
        busiest = enumerate(own[people[own].argmax(0)])
        yield LineLoads(
            id=f"loads:line:{line}",
            time=time,
            step_minutes=WINDOW_MINUTES,
            line=line,
            sections=[sections[at] for at in own],
            busiest=[network.section_names[at] if people[at, step] else None for step, at in busiest],
        )


def station_loads(
    network: Network, time: str, arrays: dict[str, np.ndarray], lacks: list[str]
) -> StationLoads:
    def where_any(name: str) -> dict[str, list[int]]:
        return {network.stations[at]: arrays[name][at].tolist() for at in np.flatnonzero(arrays[name].any(1))}

    people, transfers, *queues = (
        arrays[name].tolist()
        for name in ("station_people", "transfers", "station_waiting", "station_left_behind", "held_outside")
    )
    loads = map(StationLoad, people, transfers, _factors(arrays["station_load"]), *queues)
    return StationLoads(
        id="loads:stations",
        time=time,
        step_minutes=WINDOW_MINUTES,
        stations=dict(zip(network.stations, loads, strict=True)),
        no_path=where_any("no_path"),
        put_off=where_any("put_off"),
        off_network=arrays["off_network"][0].tolist(),
        lacks=lacks,
    )


def _factors(loads: np.ndarray) -> list[list[float | None] | None]:
    rows = np.where(np.isnan(loads), None, loads.astype(float).round(2)).tolist()  # type: ignore[call-overload]
    return [row if known else None for row, known in zip(rows, np.isfinite(loads).any(1), strict=True)]
