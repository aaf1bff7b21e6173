"""The spellings and lines of stations that the settings and the network give."""

from typing import TYPE_CHECKING

from streams.core.config import Settings
from streams.ingest.stations import StationNames

if TYPE_CHECKING:
    from models.network.network import Network


def station_names(settings: Settings) -> StationNames:
    """For taps and counts: the settings' aliases, and then the network's."""
    if not (network := _network(settings)):
        return StationNames(settings.stations)
    return StationNames(settings.stations, network.aliases | {name: name for name in network.stations})


def station_lines(settings: Settings) -> dict[str, str]:
    """The line for a station's taps that name none: the network's first that calls there."""
    network = _network(settings)
    return network.first_lines() if network else {}


def _network(settings: Settings) -> "Network | None":
    if not settings.network.files:
        return None
    from streams.ingest.network.reading import load_network  # slow to import, and most feeds have no network

    return load_network(settings)
