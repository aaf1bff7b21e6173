"""The tables of a GTFS feed, from a folder or a zip archive."""

import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from streams.core.config.base import Mapping
from streams.core.errors import UserError
from streams.ingest.files import as_utf8, read_csv_text
from streams.ingest.layouts import Layout, Schema
from streams.ingest.network.rows import TextTable

MAX_BYTES = 500_000_000
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NEEDED = ("stops", "routes", "trips", "stop_times")
_COLUMNS = {  # required, and optional
    "agency": ("agency_timezone", ""),
    "stops": ("stop_id", "stop_name stop_code stop_lat stop_lon parent_station"),
    "routes": ("route_id route_type", "route_short_name route_long_name route_color"),
    "trips": ("route_id service_id trip_id", ""),
    "stop_times": ("trip_id stop_id stop_sequence", "arrival_time departure_time pickup_type drop_off_type"),
    "frequencies": ("trip_id start_time end_time headway_secs", ""),
    "calendar": (f"service_id start_date end_date {' '.join(WEEKDAYS)}", ""),
    "calendar_dates": ("service_id date exception_type", ""),
    "transfers": ("transfer_type", "from_stop_id to_stop_id min_transfer_time"),
}


@dataclass(frozen=True)
class GtfsFeed:
    """Where a feed is, and the encoding of any file in it that is not UTF-8."""

    path: Path
    encoding: str | None

    def __str__(self) -> str:
        return str(self.path)


def is_gtfs(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or any((path / f"{name}.txt").is_file() for name in _NEEDED[1:])


def read_gtfs_table(feed: GtfsFeed, name: str, trips: Iterable[str] | None = None) -> TextTable:
    """No rows for an optional table that is absent. `trips` leaves out the rest, such as the buses, early."""
    path, (required, optional) = feed.path / f"{name}.txt", (tuple(names.split()) for names in _COLUMNS[name])
    schema, content = Schema("network", required, optional), _content(feed.path, path)
    if content and not content.isspace():
        layout = Layout(schema, Mapping(keep={} if trips is None else {"trip_id": list(trips)}))
        try:
            return TextTable.of(
                read_csv_text(path, as_utf8(path, content, feed.encoding), [layout], ragged=True)
            )
        except UserError as error:  # no mapping applies to GTFS
            raise UserError(str(error).partition(", or give their names")[0].rstrip(".") + ".") from None
    if name in _NEEDED:
        raise UserError(f"{feed} is no whole GTFS feed: it lacks {path.name}. Export it again.")
    return TextTable(path, schema, pd.DataFrame(columns=required + optional, dtype=object))


def _content(feed: Path, path: Path) -> bytes:
    def checked(size: int) -> None:
        if size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES // 10**6} MB. Export the rail routes alone.")

    if feed.is_dir():
        if not path.exists():
            return b""
        checked(path.stat().st_size)
        return path.read_bytes()
    try:
        with zipfile.ZipFile(feed) as archive:
            # People often zip the folder rather than its files.
            found = [one for one in archive.infolist() if Path(one.filename).name == path.name]
            if len(found) > 1:
                raise UserError(f"{feed} holds several feeds. Unpack it, and name one.")
            checked(sum(one.file_size for one in found))
            return b"".join(map(archive.read, found))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise UserError(f"{feed} is damaged, locked or no zip archive. Export it again.") from None
