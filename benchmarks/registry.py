"""Simulated taps as JSON, Avro and Protobuf, timed as `benchmarks.throughput` times them."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa

from benchmarks import serialisers
from benchmarks.jobs import load, tap_job
from benchmarks.serialisers import AVRO_TAP, PROTOBUF_TAP, Writer, protobuf_message
from benchmarks.throughput import MORNING
from benchmarks.workers import measure, spare_a_core
from infra.local_kafka import LocalKafka
from infra.local_registry import LocalRegistry
from streams.adapters.redis.connect import connect
from streams.core.config import Settings
from streams.core.config.service import Kafka
from streams.ingest.json_lines import json_lines

FEWER = 1_000_000  # which take longer than a whole morning in JSON
ZONE = ZoneInfo(Settings().time.zone)


def records(write: Writer, as_time: Callable[[datetime], object], events: pa.Table) -> Iterator[bytes]:
    for batch in events.to_batches(10_000):
        for tap in batch.to_pylist():
            time = as_time(datetime.fromisoformat(tap["time"]).replace(tzinfo=ZONE))
            yield write(tap | {"time": time, "direction": tap["direction"].upper()})


def main() -> None:
    core = spare_a_core()
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalKafka(Path(folder, "kafka")) as broker,
        LocalRegistry(Path(folder, "registry.log")) as registry,
    ):
        avro = serialisers.avro_writer(registry.url, "avro", AVRO_TAP)
        protobuf = serialisers.protobuf_writer(
            registry.url, "protobuf", protobuf_message("Event", PROTOBUF_TAP)
        )
        for name, url, events, written in (
            ("json", "", MORNING, json_lines),
            ("json-with-a-registry", registry.url, MORNING, json_lines),
            ("avro", registry.url, FEWER, partial(records, avro, lambda time: time)),
            ("protobuf", registry.url, FEWER, partial(records, protobuf, datetime.isoformat)),
        ):
            environment = {"RAILPULSE_TAPS__TOPIC": f"in.{name}", "RAILPULSE_SCHEMA_REGISTRY__URL": url}
            job = replace(tap_job(events), topic=f"in.{name}", records=written, environment=environment)
            settings = Settings(
                prefix=name, kafka=Kafka(brokers=broker.address), state_dir=Path(folder, name)
            )
            load(settings, job)
            with connect(settings, "own") as store:
                found = measure(settings, store, job, core)
            figures = {one: round(value) for one, value in found.items() if not one.endswith("_s")}
            print(f"{name}, {len(job.events):,} simulated taps: {figures}", flush=True)


if __name__ == "__main__":
    main()
