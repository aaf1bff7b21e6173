"""Avro and Protobuf through a real Kafka and a real registry, judged by the oracles of the JSON feed."""

import shutil
import signal
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from benchmarks.serialisers import AVRO_TAP, PROTOBUF_TAP, avro_writer, protobuf_message, protobuf_writer
from infra.local_registry import PROGRAM, LocalRegistry
from tests import oracle
from tests.conftest import needs
from tests.faults.both import STREAMS
from tests.feeds import as_records
from tests.registry_stand_in import RegistryStandIn
from tests.servers import eventually, fetch

URL = "RAILPULSE_SCHEMA_REGISTRY__URL"
SEND_TO_HALF_THE_SHARDS = """
    from streams.adapters.kafka.chunk_router import ChunkRouter
    send = ChunkRouter.send
    ChunkRouter.send = lambda self, rounds: send(self, (one[:4] for one in rounds))
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    needs(
        shutil.which("java") and PROGRAM.exists(), "the registry needs Java, Maven and `make schema-registry`"
    )
    with LocalRegistry(tmp_path_factory.mktemp("registry") / "log") as running:
        yield running


def in_avro(url, topic, frame, *added):
    typed = AVRO_TAP | {"travel_date": {"type": "int", "logicalType": "date"}, "status": "int"}
    fields = {name: typed.get(name, "string") for name in frame} | {one: ["null", "string"] for one in added}
    dates = {"travel_date": date.fromisoformat}
    return list(map(avro_writer(url, topic, fields), _typed(frame, lambda time: time, dates)))


def in_protobuf(url, topic, frame, *added):
    fields = {name: (PROTOBUF_TAP | {"status": "int64"}).get(name, "string") for name in [*frame, *added]}
    write = protobuf_writer(url, topic, protobuf_message("Event", fields))
    return list(map(write, _typed(frame, datetime.isoformat, {})))


def _typed(frame, as_time, more):
    changes = more | {
        "time": lambda text: as_time(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Asia/Shanghai"))),
        "direction": str.upper,
    }
    return [
        {name: changes[name](value) if name in changes else value for name, value in event.items()}
        for event in frame.to_dict("records")
    ]


@pytest.mark.parametrize("written", [in_avro, in_protobuf])
def test_counts_are_exact_across_a_change_of_schema_and_an_outage(both, events, registry, written):
    service, (first, second, third) = both.service, events.parts(3)
    service.env[URL] = registry.url
    records = {
        stream: [written(registry.url, both.topics[stream], part[at]) for part in (first, second)]
        for at, stream in enumerate(STREAMS)
    }
    changed = written(registry.url, service.taps_topic, third.taps, "fare_class")
    assert changed[0][:5] != records["taps"][0][0][:5]
    for stream in STREAMS:
        both.send_records(stream, records[stream][0])
    worker = service.start_worker()
    both.settled()

    registry.process.send_signal(signal.SIGSTOP)
    try:
        both.send_records("taps", records["taps"][1])
        read = both.settled()["taps"]["read"]
        both.send_records("taps", changed)
        eventually(lambda: "Waiting, with nothing lost: The Schema Registry" in worker.log)
        both.send_records("queries", records["queries"][1] + as_records(third.queries))
        service.settled(len(events.queries), "queries")
        status, said = fetch(f"{worker.url}/readyz")
        assert status == 503 and "Schema Registry" in said and service.read_so_far() == int(read)
    finally:
        registry.process.send_signal(signal.SIGCONT)

    both.assert_exact(events)
    assert [status["rejected"] for status in both.settled().values()] == ["0", "0"]
    worker.ready()
    assert worker.log.count("Counting") == 2
    assert not any(card in worker.log for card in events.taps["card"][:200])


def test_a_site_that_lacks_the_setting_is_told_so_and_gets_its_counts_back(both, events, registry):
    service, topic = both.service, both.service.taps_topic
    records = in_avro(registry.url, topic, events.taps)
    both.send_records("taps", [*records, records[0][:-9], b"\0\0\x0f\0\0" + records[0][5:]])
    worker = service.start_worker()
    assert service.settled(both.sent["taps"])["rejected:avro"] == str(both.sent["taps"])
    advice = "has records in Avro. Set schema_registry.url"
    assert advice in worker.log and advice in service.command("init", topic, check=False).stderr
    assert "Set schema_registry.url" in service.command("doctor", check=False).stdout

    assert "2 rejected" in service.command("init", topic, "--registry", registry.url).stdout
    assert registry.url in Path("railpulse.toml").read_text()
    assert f"Registry at {registry.url} answers" in service.command("doctor", check=False).stdout
    assert "1 corrupt_record" in service.command("rejects", "retry").stdout
    eventually(lambda: service.settled(both.sent["taps"])["rejected"] == "2")
    assert service.hash("taps:status")["rejected:unknown_schema"] == "1"
    oracle.assert_exact(service, events.taps)


@pytest.mark.chaos
@pytest.mark.parametrize("lacking", ["the schema", "the setting"])
def test_records_that_only_some_shards_rejected_are_counted_once_when_their_schema_comes(
    both, events, lacking
):
    service = both.service
    with RegistryStandIn() as registry:
        both.send_records("taps", in_avro(registry.url, service.taps_topic, events.taps))
        schemas, registry.schemas = registry.schemas, {}
        service.env[URL] = registry.url if lacking == "the schema" else ""
        both.service.sabotage("run", SEND_TO_HALF_THE_SHARDS)
        worker = service.start_worker()
        eventually(service.read_so_far)
        worker.stop(signal.SIGKILL)
        assert service.read_so_far() < len(events.taps)

        both.service.end_sabotage()
        service.env[URL], registry.schemas = registry.url, schemas
        service.start_worker()
        eventually(both.is_counted)
        assert service.settled(len(events.taps))["read"] == str(len(events.taps))
        service.command("rejects", "retry")
    eventually(lambda: service.settled(len(events.taps))["rejected"] == "0")
    oracle.assert_exact(service, events.taps)
