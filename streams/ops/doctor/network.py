"""The network's description, and whether the settings and the feed name the same stations."""

from collections.abc import Iterator
from datetime import date

from streams.adapters.redis.registry import SharedNameRegistry
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.metro.flow.station_detector import unknown_stations
from streams.metro.loads.service import checked_network
from streams.metro.taps.places import MAX_PLACES, Places
from streams.ops.doctor.result import CheckResult, cause_and_fix, ok, warning


def check_network(settings: Settings, store: RedisStore | None) -> Iterator[CheckResult]:
    """Faults: the network's files cannot be read.

    Warnings: the network lacks a timetable, capacities or some of the feed's stations; a threshold, event or closure
    names an unknown station.
    """
    stations = []
    if store:
        (registry := SharedNameRegistry(store, "taps", MAX_PLACES)).refresh()
        stations = Places(registry).stations
    if network := checked_network(settings):
        yield ok(f"Stations: {len(network.stations)}. Lines: {len(network.lines)}.")
        yield from (warning(*cause_and_fix(lack)) for lack in network.lacks(stations, date.today()))
        stations = [*stations, *network.stations]
    else:
        yield ok("None is set in network.files, so there is no map and there are no section loads.")
    if stations and (unknown_names := unknown_stations(settings, stations)):
        yield warning(
            f"Thresholds, events or closures name {', '.join(unknown_names)}, which no tap has named.",
            "Check the spelling.",
        )
