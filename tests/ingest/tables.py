"""Reading a table in a test, and the invented files that are shaped like operators' own."""

from pathlib import Path

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.ingest.count_tables import COUNTS, DAILY, OD, read_count_table

CASES = Path(__file__).with_name("cases")


def read(source, settings=None, **files):
    """Of a path or a frame: a frame of our own columns, with local times, and what was said."""
    if isinstance(source, pd.DataFrame):
        source.to_csv("table.csv", index=False)
        source = "table.csv"
    settings = Settings(files=files, **settings or {})
    table = read_count_table(Path(source), [COUNTS, OD, DAILY], settings)
    times = pd.to_datetime(table.minutes, unit="m", utc=True).tz_convert(settings.time.zone).tz_localize(None)
    columns = [times, *np.array(table.names, object)[table.keys].T, *table.values.T]
    frame = pd.DataFrame(dict(zip(table.schema.required + table.schema.optional, columns, strict=True)))
    return frame.dropna(axis=1, how="all"), " ".join(table.notes)


def rows(frame):
    """To compare, in any order."""
    return sorted((pd.Timestamp(time), *rest) for time, *rest in frame.itertuples(index=False))


def case(name):
    return pd.read_csv(CASES / name, dtype=str, keep_default_na=False)
