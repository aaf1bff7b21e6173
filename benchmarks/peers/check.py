"""An engine's output beside a count of the same taps in pandas, which shares no code with any engine."""

import json
from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from benchmarks.peers.protocol import MAX_TRIP_S, OUTPUTS, UPDATES
from streams.adapters.kafka.offsets import KafkaOffsets
from streams.adapters.kafka.tail import tail
from streams.core.config import Settings
from streams.domain.history.od import SLOT_MINUTES

CELL = ["minute", "station", "other"]  # `other` is the direction, or the destination
Cells = dict[str, list[pd.DataFrame]]  # for each output, tables of `CELL` and `count` that add up


def true_counts(events: pa.Table) -> dict[str, pd.Series]:
    taps = events.select(["time", "card", "station", "direction"]).to_pandas()
    taps["second"] = _seconds(taps.pop("time"))
    taps = taps.assign(card=pd.factorize(taps["card"])[0], minute=taps["second"] // 60).drop_duplicates()
    taps = taps.sort_values(["card", "second", "direction", "station"], ascending=[True, True, False, True])
    following = taps.shift(-1)
    is_trip = (
        (taps["direction"] == "in")
        & (following["direction"] == "out")
        & (following["card"] == taps["card"])
        & (following["second"] - taps["second"] <= MAX_TRIP_S)
    )
    return {
        "stations": taps.assign(other=taps["direction"]).groupby(CELL).size(),
        "trips": taps.assign(other=following["station"])[is_trip].groupby(CELL).size(),
    }


def by_slot(truth: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """With the trips by slot of entry, as railpulse publishes them."""
    trips = truth["trips"].rename("count").reset_index()
    trips["minute"] -= trips["minute"] % SLOT_MINUTES
    return truth | {"trips": trips.groupby(CELL)["count"].sum()}


def written_cells(folder: Path) -> Cells:
    """A peer's."""
    return {
        output: [_parts(path) for path in (folder / output).iterdir() if path.stat().st_size]
        for output in OUTPUTS
    }


def published_cells(settings: Settings) -> Cells:
    """railpulse's, read from its topics as a consumer would."""
    stations = [
        (one["time"], one["subject"], direction, one[field])
        for one in _last_revisions(settings, "counts")
        if one["scope"] == "station"
        for direction, field in (("in", "entries"), ("out", "exits"))
    ]
    trips = [
        (one["time"], one["origin"], *to)
        for one in _last_revisions(settings, "od")
        for to in one["trips"].items()
    ]
    tables = (pd.DataFrame(rows, columns=[*CELL, "count"]) for rows in (stations, trips))
    local = [[rows.assign(minute=_seconds(rows["minute"].str[:19]) // 60)] for rows in tables]
    return dict(zip(OUTPUTS, local, strict=True))


def _last_revisions(settings: Settings, name: str) -> Iterable[dict[str, Any]]:
    topic = settings.topic(name)
    values = tail(
        settings, topic, KafkaOffsets(settings).log_of(topic).partitions, from_start=True, follow=False
    )
    return {one["id"]: one for one in sorted(map(json.loads, values), key=itemgetter("revision"))}.values()


def wrong_shares(cells: Cells, truth: dict[str, pd.Series]) -> dict[str, float]:
    """Of the cells that either side has, the share in which they differ."""
    shares = {}
    for output in OUTPUTS:
        rows = pd.concat([*cells[output], (-truth[output]).rename("count").reset_index()])
        errors = rows.groupby(CELL, sort=False)["count"].sum()
        wrong = errors[errors != 0]
        invented = len(wrong.index.difference(truth[output].index))
        shares[output] = len(wrong) / max(1, len(truth[output]) + invented)
    return shares


def _parts(path: Path) -> pd.DataFrame:
    if path.name != UPDATES:
        return pd.read_csv(path, names=[*CELL, "count"], keep_default_na=False)
    rows = pd.read_csv(path, keep_default_na=False)
    return rows[CELL].assign(minute=_seconds(rows["minute"]) // 60, count=rows["count"] * rows["diff"])


def _seconds(times: pd.Series) -> pd.Series:
    return pd.to_datetime(times).astype("datetime64[s]").astype("int64")
