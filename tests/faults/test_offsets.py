"""Offsets that stop meaning what they did: a lost tail, a changed mapping, a batch that cannot be read."""

import json
import os
import shutil
import signal
from contextlib import contextmanager

import pandas as pd
import pytest
from confluent_kafka import Producer

from infra.local_kafka import LocalKafka
from tests import oracle
from tests.faults.both import Both
from tests.faults.test_records import allow_large_records
from tests.feeds import as_records, tap
from tests.servers import CHUNKS_THROUGH_KAFKA, Service, eventually


def cardless(people, station):
    """No de-duplication can hide a double of these."""
    return [tap(f"08:{n % 60:02}", "", station) for n in range(people)]


def send(both, taps):
    both.send_records("taps", as_records(taps), partition=0)
    return taps


def assert_counted(both, taps):
    assert int(both.service.settled(both.sent["taps"])["read"]) == both.sent["taps"]
    assert oracle.counts_in_redis(both.service) == oracle.counts(pd.DataFrame(taps))


@contextmanager
def frozen(worker):
    worker.signal_all(signal.SIGSTOP)
    yield
    worker.signal_all(signal.SIGCONT)


def test_records_written_over_a_lost_tail_are_counted_and_the_loss_is_named(both, kafka):
    service, segment = both.service, kafka.folder / "data" / f"{both.topics['taps']}-0" / f"{0:020}.log"
    worker, taps = service.start_worker(), send(both, cardless(300, "Kept"))
    size = segment.stat().st_size
    taps += send(both, cardless(199, "Lost"))
    both.send_records("taps", [b"junk"], partition=0)
    assert_counted(both, taps)
    with frozen(worker):
        kafka.stop()
        os.truncate(segment, size)
        for path in (*segment.parent.glob("*index"), *segment.parent.glob("*.snapshot")):
            path.unlink()
        (kafka.folder / "data" / ".kafka_cleanshutdown").unlink()
        kafka.start()
        both.learn_partitions(2)
        taps += send(both, cardless(400, "New"))

    assert_counted(both, taps)
    assert [one["observed"] for one in both.await_alert("data_loss", ["taps"])] == [200]
    assert "lost offsets 300 to 499" in worker.log
    assert "1 expired" in service.command("rejects", "retry").stdout  # a sound tap has its offset now


@pytest.mark.chaos
@pytest.mark.parametrize("written_since", [0, 50, 400])
def test_a_cluster_restored_from_a_copy_of_its_disk_is_read_on_exactly(redis_server, tmp_path, written_since):
    with (
        LocalKafka(tmp_path / "kafka") as kafka,
        Service(tmp_path, redis_server, kafka.address, "restored") as service,
    ):
        both, disk = Both(service), kafka.folder / "data"
        worker, taps = service.start_worker(), send(both, cardless(300, "Kept"))
        assert_counted(both, taps)
        kafka.stop()
        shutil.copytree(disk, "copy")
        kafka.start()
        taps += send(both, cardless(200, "Lost"))
        assert_counted(both, taps)
        assert worker.stop() == 0
        kafka.stop()
        shutil.rmtree(disk)
        shutil.copytree("copy", disk)
        kafka.start()
        both.learn_partitions(2)
        taps += send(both, cardless(written_since, "New"))
        service.start_worker().ready()
        taps += send(both, cardless(300, "Later"))

        assert_counted(both, taps)
        assert list(service.hash("taps:lost").values()) == ["200"]


DIE_WITH_HALF_OF_THE_CHUNKS_WRITTEN = f"""{CHUNKS_THROUGH_KAFKA}
    import os
    send = ChunkRouter.send
    def dying(self, rounds):
        rounds = list(rounds)
        if self.topic.endswith("taps") and len(rounds[0][0].rows) > 1000:
            send(self, [rounds[0][:4]])
            os.kill(os.getpid(), 9)
        send(self, rounds)
    ChunkRouter.send = dying
"""
NEVER_DECODE = """
    import streams.service.decode_stage as stage
    stage.DecodeStage.handle = lambda *_: None
"""


@pytest.mark.parametrize("half_is_counted", [False, True])
def test_a_crash_and_then_another_card_mapping_counts_each_tap_once(both, half_is_counted):
    service, staff = both.service, "STAFF-CARD-0001"
    taps = [tap(f"08:{n % 60:02}", f"C{n}", f"S{n % 7}", ticket=f"T{n}") for n in range(2000)]
    service.env["RAILPULSE_TAPS__MAPPING"] = json.dumps({"drop": {"card": [staff]}})
    both.send_records("taps", as_records(taps[:1500], 50), 1500, partition=0)
    both.service.sabotage("run", DIE_WITH_HALF_OF_THE_CHUNKS_WRITTEN)
    assert service.start_worker().process.wait(120) == -signal.SIGKILL
    if half_is_counted:
        both.service.sabotage("run", NEVER_DECODE)
        worker = service.start_worker()
        eventually(lambda: 0 < service.read_so_far() < 1500)
        worker.stop(signal.SIGKILL)
    both.service.end_sabotage()
    service.env["RAILPULSE_TAPS__MAPPING"] = json.dumps({"columns": {"card": "ticket"}})
    both.send_records("taps", as_records(taps[1500:], 50), 500, partition=0)
    service.start_worker()

    assert_counted(both, taps)
    assert staff not in json.dumps(service.hash("taps:sources"))


def test_a_batch_that_cannot_be_decompressed_is_rejected_and_passed(both):
    service = both.service
    allow_large_records(both)
    taps = send(both, cardless(100, "Before"))
    both.send_records("taps", [b"junk"], partition=0)
    options = {"compression.type": "zstd", "linger.ms": 60_000, "batch.size": 200 << 20}
    producer = Producer({"bootstrap.servers": service.broker, "message.max.bytes": 200 << 20} | options)
    producer.list_topics(service.taps_topic)
    for _ in range(6):
        producer.produce(service.taps_topic, b" " * (20 << 20), partition=0)
    assert not producer.flush(60)
    both.sent["taps"] += 6
    both.send_records("taps", [b"junk"], partition=0)
    taps += send(both, cardless(100, "After"))
    worker = service.start_worker()

    assert_counted(both, taps)
    rejects = {one["offset"]: one["reason"] for one in service.records("rejects")}
    assert rejects == {100: "bad_json", **dict.fromkeys(range(101, 107), "unreadable_batch"), 107: "bad_json"}
    assert "Offsets 101 to 106" in worker.log
    assert "6 unreadable_batch, 2 bad_json" in service.command("rejects", "retry").stdout


def test_chunks_fit_a_broker_that_allows_only_its_default_size(both):
    service, taps = both.service, cardless(40_000, "West")
    service.env["RAILPULSE_SHARDS"] = "1"
    service.make_topic(f"{service.prefix}.internal.taps", 1)
    allow_large_records(both)
    both.send_records("taps", as_records(taps, len(taps)), len(taps))
    service.sabotage("run", CHUNKS_THROUGH_KAFKA)
    service.start_worker()
    assert_counted(both, taps)


def test_chunks_go_through_kafka_only_to_another_worker_and_none_is_lost_as_shards_move(both):
    service, internal = both.service, f"{both.service.prefix}.internal.taps"
    first = service.start_worker().ready()
    taps = send(both, cardless(300, "Alone"))
    assert_counted(both, taps)
    assert not service.raw_records(internal)

    service.start_worker().ready()
    taps += send(both, cardless(300, "Shared"))
    assert_counted(both, taps)
    assert any(b"Shared" in chunk for chunk in service.raw_records(internal))

    taps += send(both, cardless(300, "Moved"))
    first.stop(signal.SIGKILL)
    assert_counted(both, taps)
