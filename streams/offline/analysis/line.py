"""A line's stations and km posts, for the profiles of clusters."""

from pathlib import Path

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.columns import as_text
from streams.ingest.files import read_file
from streams.ingest.layouts import Schema
from streams.railway.curves import Curves
from streams.railway.station_table import query_stations

LINE = Schema("line", ("name", "km"), ("telecode", "terminal"), ("name", "km"))


def read_line(path: Path, settings: Settings) -> pd.DataFrame:
    """`km` and `terminal`, under each station's name and its telecode. If no terminal is marked, the ends are."""
    parts = [
        part
        for block in read_file(path, LINE.layouts(), settings.files.encoding).blocks
        for _, part in block.parts
    ]
    if len(parts) != 1:
        raise UserError(f"{path} lists no line. Give a row for each station, with its name and km.")
    line = pd.DataFrame({name: as_text(parts[0][name]).to_pylist() for name in LINE.required + LINE.optional})
    line["km"] = pd.to_numeric(line["km"], errors="coerce")
    marked = line["terminal"].str.lower().isin(["1", "true", "yes"])
    line["terminal"] = marked if marked.any() else line["km"].isin([line["km"].min(), line["km"].max()])
    canonical = query_stations(settings).canonical
    line = pd.concat([line.set_index(line[column].map(canonical)) for column in ("name", "telecode")])
    return line.loc[~line.index.duplicated(), ["km", "terminal"]]


def geography(line: pd.DataFrame, curves: Curves) -> pd.DataFrame:
    """By OD, as `cluster_profiles` takes it. NaN for a station that is not on the line."""
    origin, destination = line.reindex(curves.origins), line.reindex(curves.destinations)
    return pd.DataFrame(
        {
            "km": np.abs(origin["km"].to_numpy() - destination["km"].to_numpy()),
            "origin_is_terminal": origin["terminal"].to_numpy(float),
            "destination_is_terminal": destination["terminal"].to_numpy(float),
        },
        index=curves.ods,
    )
