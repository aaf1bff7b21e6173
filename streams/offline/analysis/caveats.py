"""The checks and caveats that the studies of a network share."""

from collections.abc import Mapping, Sequence
from datetime import date

from models.network.network import Network, some_of
from streams.core.errors import UserError
from streams.core.language import say
from streams.ingest.count_tables import CountTable

_ON_PATHS = ("No line names", "No run time", "No track", "The network does not know")


def check_stations(network: Network, table: CountTable) -> None:
    if len(network.unknown_names(table.names)) == len(table.names):
        raise UserError(
            f"The network has none of the {table.schema.name} table's stations, such as {table.names[0]}. "
            "Use the same names, or give aliases."
        )


def network_caveats(network: Network, stations: Sequence[str]) -> list[str]:
    """The network's gaps that bear on people's paths."""
    gaps = zip(network.lacks(stations), network.lacks(stations, say=say), strict=True)
    return [said for english, said in gaps if english.startswith(_ON_PATHS)]


def shift_caveats(since: Mapping[str, date]) -> list[str]:
    """`since` has the first day of each station's present level, if it has had another."""
    return [
        say(
            "Opened, closed, or grew busier or quieter on {day}, and counted as since then: {stations}.",
            day=day,
            stations=some_of([name for name in since if since[name] == day], say),
        )
        for day in sorted(set(since.values()))
    ]
