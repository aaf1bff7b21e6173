"""The estimated trips of the last half hour, from a frame."""

import msgspec
import numpy as np
import pyarrow as pa

from streams.metro.frame import TapFrame


class Trips(msgspec.Struct, gc=False):
    """An estimate of the trips between two stations that began in the last half hour."""

    origin: str
    destination: str
    trips: int


def trips_table(
    frame: TapFrame | None, origin: str | None = None, destination: str | None = None
) -> pa.Table:
    """Every OD that has trips, or those with the given end; busiest first."""
    arrays = frame.arrays if frame else {}
    trips = arrays.get("trips", np.zeros((0, 0), np.int32))
    names = np.array(frame.stations if frame else [], object)[arrays.get("trip_stations", [])]
    origins, destinations = (np.flatnonzero((names == end) | (end is None)) for end in (origin, destination))
    row, column = np.nonzero(trips := trips[origins][:, destinations])
    order = np.argsort(-trips[row, column], kind="stable")
    row, column, text = row[order], column[order], pa.array(names, pa.string())
    columns = [text.take(origins[row]), text.take(destinations[column]), trips[row, column]]
    return pa.table(columns, Trips.__struct_fields__)


def busiest_trips(frame: TapFrame, most: int, **end: str) -> list[Trips]:
    return msgspec.convert(trips_table(frame, **end)[:most].to_pylist(), list[Trips])
