"""Records that are broken, ignorable, compressed or aborted."""

import json

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from tests.faults.both import STREAMS
from tests.feeds import as_records, query, tap
from tests.servers import eventually, fetch

SOUND = {"taps": tap("12:00"), "queries": query("12:00")}


def allow_large_records(both):
    admin = AdminClient({"bootstrap.servers": both.service.broker})
    limit = ConfigEntry("max.message.bytes", str(16 << 20), incremental_operation=AlterConfigOpType.SET)
    topics = [ConfigResource("topic", topic, incremental_configs=[limit]) for topic in both.topics.values()]
    for asked in admin.incremental_alter_configs(topics).values():
        asked.result()


def test_bad_records_cost_their_neighbours_nothing_and_ignorable_ones_leave_no_lag(both, events):
    service, (first, second) = both.service, events.parts(2)
    service.env["RAILPULSE_TAPS__MAPPING"] = json.dumps({"drop": {"kind": ["top-up"]}})
    allow_large_records(both)
    both.send(first)
    for stream, sound in SOUND.items():
        wrong_type, deep = json.dumps(sound | {"time": [1]}), '{"a":' * 100_000 + "1" + "}" * 100_000
        oversize = json.dumps(sound | {"more": "x" * (5 << 20)})
        texts = ('{"time": "', wrong_type, deep, oversize)
        both.send_records(stream, [b'{"time": "\xff\xfe"}', None, *map(str.encode, texts), *[b"junk"] * 600])
    both.send(second)
    worker = service.start_worker()

    both.assert_exact(events)
    for status in both.settled().values():
        assert status["rejected"] == "606"
        assert all(
            f"rejected:{why}" in status for why in ("bad_json", "empty_record", "wrong_type", "oversize")
        )
    assert len({one["id"] for one in service.records("rejects")}) == 2 * 606
    both.await_alert("reject_flood")

    both.send_records("taps", as_records([tap("12:00", kind="top-up")] * 50))
    both.send_records("queries", as_records([query("12:00", status=302)] * 50))
    eventually(both.is_counted)
    assert worker.stop() == 0  # one that needs over 8 s exits with 1
    assert both.lag() == 0
    both.send(first)
    assert both.lag() == len(as_records(first.taps, 20)) + len(as_records(first.queries, 20))


def test_compressed_records_are_read_and_aborted_ones_are_not(both, events):
    for codec, quarter in zip(("gzip", "snappy", "lz4", "zstd"), events.parts(4), strict=True):
        options = {"compression.type": codec, "transactional.id": f"{both.service.prefix}-{codec}"}
        producer = Producer({"bootstrap.servers": both.service.broker} | options)
        producer.init_transactions()
        aborted = [[sound] for sound in SOUND.values()]
        for frames, finish in ((quarter, producer.commit_transaction), (aborted, producer.abort_transaction)):
            producer.begin_transaction()
            for stream, frame in zip(STREAMS, frames, strict=True):
                for value in as_records(frame, 20):
                    producer.produce(both.topics[stream], value)
            producer.flush()
            finish()
    both.sent.update(taps=len(events.taps), queries=len(events.queries))
    both.service.start_worker()
    both.assert_exact(events)


@pytest.mark.chaos
def test_two_million_rejects_are_each_accounted_for_in_bounded_memory(both, events, say):
    service, (first, second) = both.service, events.parts(2)
    worker = service.start_worker().ready()
    both.send(first)
    for stream in STREAMS:
        both.send_records(stream, [b"\n".join([b'{"time": "noon"}'] * 1000)] * 1000, 1_000_000)
    both.send(second)

    assert [status["rejected"] for status in both.settled(600).values()] == ["1000000"] * 2
    both.assert_exact(events)
    both.await_alert("reject_flood")
    assert service.records_written("rejects") == 2_000_000
    assert service.command("rejects", "list").stdout.count("1,000,000  ") == 2
    ledgers = sum(int(service.redis.get(f"{service.prefix}:{one}:rejects:bytes")) for one in STREAMS)
    say(f"2,000,000 rejects: largest process {worker.peak_bytes() >> 20} MiB, positions {ledgers >> 10} KiB")
    assert worker.peak_bytes() < 1500 << 20 and fetch(f"{worker.url}/readyz")[0] == 200
