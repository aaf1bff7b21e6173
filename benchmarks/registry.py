"""CPU time to decode the same simulated taps from JSON, Avro and Protobuf: the one step in which they differ."""

import tempfile
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.jobs import DAY, STATIONS
from benchmarks.serialisers import AVRO_TAP, PROTOBUF_TAP, avro_writer, protobuf_message, protobuf_writer
from infra.local_registry import LocalRegistry
from streams.adapters.schema_registry.connect import json_reader
from streams.catalog.streams import STREAMS
from streams.core.config import Settings
from streams.core.config.service import SchemaRegistry
from streams.engine.dispatcher import decoded
from streams.engine.messages import Fetch
from streams.ingest.json_lines import json_lines
from streams.ingest.pseudonyms import Pseudonyms
from streams.offline.simulator.city import City
from streams.offline.simulator.scenario import MetroScenario

TRIPS, RUNS = 25_000, 3


def timed(records: list[bytes], url: str | None) -> tuple[float, np.ndarray]:
    """The least CPU time of some runs, in µs a record, and the rows."""
    settings, seconds = Settings(schema_registry=SchemaRegistry(url=url)), []
    as_json, decoder = (
        json_reader(settings),
        STREAMS["taps"].decoder(settings, Pseudonyms("for this benchmark")),
    )
    places = np.zeros(len(records), np.int32), np.arange(len(records))
    for _ in range(RUNS):
        started_s = time.process_time()
        rows = decoded(Fetch(as_json(records), *places), decoder, time.time()).rows
        seconds.append(time.process_time() - started_s)
    return min(seconds) / len(records) * 1e6, rows


def main() -> None:
    events = MetroScenario(Settings(), City(STATIONS, seed=7), TRIPS, seed=7).feed(DAY).events
    plain, zone, taps = list(json_lines(events)), ZoneInfo(Settings().time.zone), events.to_pylist()
    for tap in taps:
        tap.update(
            time=datetime.fromisoformat(tap["time"]).replace(tzinfo=zone), direction=tap["direction"].upper()
        )
    json_us, expected = timed(plain, None)
    print(f"{len(plain):,} simulated taps, µs each\nJSON: {json_us:.2f}", flush=True)
    with tempfile.TemporaryDirectory() as folder, LocalRegistry(Path(folder, "log")) as registry:
        avro = avro_writer(registry.url, "avro", AVRO_TAP)
        protobuf = protobuf_writer(registry.url, "protobuf", protobuf_message("Event", PROTOBUF_TAP))
        for name, records in (
            ("JSON, with a registry set", plain),
            ("Avro", list(map(avro, taps))),
            ("Protobuf", [protobuf(tap | {"time": tap["time"].isoformat()}) for tap in taps]),
        ):
            micros, rows = timed(records, registry.url)
            if not np.array_equal(rows, expected):
                raise SystemExit(f"{name} gives other rows than JSON")
            print(f"{name}: {micros:.2f}", flush=True)


if __name__ == "__main__":
    main()
