"""The network's description, and whether the settings and the feed name the same stations."""

from collections.abc import Iterator
from datetime import date

from streams.config import Settings
from streams.doctor.verdict import Verdict, cause_and_fix, ok, warning
from streams.network.closures import checked_network
from streams.store.registry import SharedRegistry
from streams.store.store import Store
from streams.taps.past import undeclarable
from streams.taps.places import MOST_PLACES, Places
from streams.taps.station_watch import unknown_stations


def check_network(settings: Settings, store: Store | None) -> Iterator[Verdict]:
    stations = []
    if store:
        (registry := SharedRegistry(store, "taps", MOST_PLACES)).refresh()
        stations = Places(registry).stations
    if network := checked_network(settings):
        yield ok(f"Stations: {len(network.stations)}. Lines: {len(network.lines)}.")
        yield from (warning(*cause_and_fix(lack)) for lack in network.lacks(stations, date.today()))
        stations = [*stations, *network.stations]
    else:
        yield ok("None is set in network.files, so there is no map and there are no section loads.")
    if stations and (strangers := {*undeclarable(settings, stations), *unknown_stations(settings, stations)}):
        yield warning(
            f"Thresholds, events or closures name {', '.join(sorted(strangers))}, which no tap has named.",
            "Check the spelling.",
        )
