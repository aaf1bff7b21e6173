"""Faults, on real Kafka and Redis. Exact means equal to the pandas oracle."""

import json
import signal
import sys
from functools import partial

import pytest
from kafka import TopicPartition

from tests import oracle
from tests.feeds import as_records, simulated_taps, tap
from tests.servers import assert_fits_schema, eventually, fetch


@pytest.fixture(scope="module")
def taps():
    return simulated_taps(3000, 4)


def thirds(taps):
    records = as_records(taps, 20)
    return (
        records[: len(records) // 3],
        records[len(records) // 3 : -len(records) // 3],
        records[-len(records) // 3 :],
    )


def assert_all_counted(service, taps):
    assert int(service.settled(len(taps))["read"]) == len(taps)
    oracle.assert_exact(service, taps)


def test_bad_records_are_rejected_outputs_fit_their_schemas_and_no_card_leaks(service, taps):
    card, secret = taps["card"][0], "CARD-IN-A-BAD-RECORD"
    bad = [f'{{"card": "{secret}'.encode(), None, b"\xff\xfe", *as_records([tap("2099-01-01 00:00", secret)])]
    first, *rest = thirds(taps)
    if service.broker:
        service.make_topic(service.taps_topic, 3)
    worker = service.start_worker().ready()
    service.produce([*first, *bad, *rest[0], *rest[1]])
    service.settled(len(taps) + len(bad))

    oracle.assert_exact(service, taps)
    reasons = sorted(one["reason"] for one in service.records("rejects"))
    assert reasons == ["bad_json", "bad_json", "empty_record", "future_time"]
    outputs = {
        name: eventually(partial(service.records, name)) for name in ("counts", "od", "forecasts", "rejects")
    }
    for name, records in outputs.items():
        assert_fits_schema(name, records[-1])
    metrics = fetch(f"{worker.url}/metrics")[1]
    assert 'railpulse_events_total{outcome="rejected",reason="bad_json",stream="taps"} 2.0' in metrics

    service.redis.config_set("rdbcompression", "no")
    exposed = [json.dumps(outputs).encode(), metrics.encode(), worker.log.encode()]
    exposed += [service.redis.dump(key) or b"" for key in service.redis.scan_iter()]
    assert not [text for text in exposed if card.encode() in text or secret.encode() in text]
    assert worker.stop() == 0


def test_a_killed_worker_and_a_killed_redis_lose_nothing(service, taps):
    first, second, third = thirds(taps)
    service.produce(first)
    worker = service.start_worker()
    eventually(service.read_so_far)
    service.produce(second)
    worker.stop(signal.SIGKILL)

    worker = service.start_worker().ready()
    service.produce(third)
    service.redis_server.kill()
    eventually(lambda: fetch(f"{worker.url}/readyz")[0] == 503 and "Waiting" in worker.log)
    assert fetch(f"{worker.url}/healthz")[0] == 200
    service.redis_server.start()
    assert_all_counted(service, taps)


def test_a_recreated_topic_is_read_afresh_and_records_deleted_unread_are_named(on_kafka, taps):
    service, (first, second, third) = on_kafka, thirds(taps)
    service.produce(first)
    worker = service.start_worker()
    service.settled(20 * len(first))
    worker.stop()
    with service.admin() as admin:
        admin.delete_topics([service.taps_topic])
        eventually(lambda: service.taps_topic not in admin.list_topics())
        service.make_topic(service.taps_topic, 1)
        service.produce(second)
        worker = service.start_worker()
        service.settled(20 * len(first + second))
        worker.stop()
        service.produce([b"never read"] * 7 + third)
        admin.delete_records({TopicPartition(service.taps_topic, 0): len(second) + 7})
    worker = service.start_worker()

    assert_all_counted(service, taps)
    assert list(service.hash("taps:lost").values()) == ["7"]
    assert "before they were read" in worker.log


def test_a_bug_inside_a_batch_ends_the_process_and_skips_nothing(service, taps, tmp_path):
    sabotage = tmp_path / "sabotage.py"
    sabotage.write_text(
        "import sys, streams.cli.main, streams.metro.taps.engine\n"
        "streams.metro.taps.engine.TapEngine.count = lambda _, rows: 1 / 0 if len(rows) else {}\n"
        "del sys.argv[0]\n"
        "streams.cli.main.main()\n"
    )
    service.produce(as_records(taps, 20))
    broken = service.start_worker(sys.executable, sabotage)
    assert broken.process.wait(60) == 1
    assert "ZeroDivisionError" in broken.log

    service.start_worker()
    assert_all_counted(service, taps)


def test_old_keys_expire_in_event_time(without_broker):
    service = without_broker
    service.start_worker()
    for day in range(10, 15):
        service.produce(as_records([tap(f"2025-03-{day} 08:00", f"C{n}") for n in range(70)], 70))
        eventually(lambda day=day: service.hash("taps:status").get("closed_until", "") >= f"2025-03-{day}")

    eventually(
        lambda: (
            [time[:10] for time in sorted(service.hashes("minute"))]
            == ["2025-03-12", "2025-03-13", "2025-03-14"]
        )
    )
    assert len({key.rpartition(b":")[2] for key in service.redis.keys("*:taps:cards:*")}) == 2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("SHARDS", "3", "shards = 8"), ("HASH_KEY", "sixteen characters", "same RAILPULSE_HASH_KEY")],
)
def test_a_worker_refuses_settings_that_would_corrupt_the_stored_counts(without_broker, name, value, message):
    without_broker.start_worker().ready().stop()
    without_broker.env[f"RAILPULSE_{name}"] = value
    refused = without_broker.command("run", check=False)

    assert refused.returncode == 1
    assert message in refused.stderr and len(refused.stderr.splitlines()) == 1


def test_after_redis_is_emptied_old_and_new_workers_count_everything_again(on_kafka, taps):
    service, (first, second, third) = on_kafka, thirds(taps)
    service.make_topic(service.taps_topic, 2)
    service.start_worker()
    service.produce(first)
    eventually(service.read_so_far)
    service.redis.flushall()
    service.start_worker().ready()
    service.produce(second + third)

    assert int(service.settled(len(taps))["read"]) == len(taps)
    oracle.assert_exact(service, taps)


def test_commands_refuse_what_would_silently_come_to_nothing(without_broker, tmp_path):
    service = without_broker
    for day in ("2025-03-12", "2025-03-01"):
        (tmp_path / f"{day}.jsonl").write_bytes(
            as_records([tap(f"{day} 08:00", f"CARD-{n}", f"S{n % 3}") for n in range(70)], 70)[0]
        )
    service.start_worker()
    service.command("send", "2025-03-12.jsonl")
    eventually(lambda: service.hash("taps:status").get("closed_until"))

    assert "70 rows" in service.command("send", "2025-03-01.jsonl", check=False).stderr
    assert "several workers need --broker" in service.command("run", check=False).stderr
    assert not list((tmp_path / "state").glob("**/inbox/*"))
    assert not [path for path in (tmp_path / "redis").rglob("*.aof") if b"CARD-69" in path.read_bytes()]
    service.redis.hset("railpulse:meta", "brokers", "kafka:9092")
    assert "Give --broker kafka:9092" in service.command("send", "2025-03-12.jsonl", check=False).stderr
