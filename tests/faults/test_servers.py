"""Redis and Kafka that stop, fill up, forget and change shape."""

import signal
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import AdminClient, NewPartitions
from kafka import TopicPartition

from streams.adapters.redis.store import RedisStore
from streams.domain.alerts.tracker import open_alerts
from tests.faults.both import STREAMS
from tests.faults.lossy_link import LossyLink
from tests.servers import CHUNKS_THROUGH_KAFKA, eventually, fetch


def is_waiting(worker, why):
    return fetch(f"{worker.url}/readyz")[0] == 503 and why in worker.log


def test_lost_replies_to_applied_commits_and_a_full_redis_lose_and_double_nothing(both, events):
    service, (first, second) = both.service, events.parts(2)
    shards_and_leaders = (b":taps:cards:", b":queries:clients:", b":taps:minutes:", b":queries:cells:")
    with closing(LossyLink(service.redis_server.url, shards_and_leaders)) as link:
        service.env["RAILPULSE_REDIS__URL"] = link.url
        worker = service.start_worker()
        both.send(first)
        both.settled()
        assert not link.needles and "cut short" in worker.log

        service.redis.config_set("maxmemory", 1)
        both.send(second)
        eventually(lambda: is_waiting(worker, "maxmemory"))
        service.redis.config_set("maxmemory", 0)
        both.assert_exact(events)


@pytest.mark.chaos
def test_redis_stopped_for_thirty_seconds_and_then_killed_loses_nothing(both, events):
    service, (first, second, third) = both.service, events.parts(3)
    worker = service.start_worker().ready()
    both.send(first)
    service.redis_server.process.send_signal(signal.SIGSTOP)
    both.send(second)
    time.sleep(30)
    assert "Waiting, with nothing lost" in worker.log
    service.redis_server.process.send_signal(signal.SIGCONT)
    eventually(both.is_counted)
    both.send(third)
    service.redis_server.kill()
    eventually(lambda: is_waiting(worker, "refused"))
    service.redis_server.start()
    both.assert_exact(events)


def test_added_partitions_are_read_and_records_deleted_unread_raise_an_alert(both, events):
    service, (first, second, third) = both.service, events.parts(3)
    worker = service.start_worker()
    both.send(first)
    eventually(both.is_counted)
    assert worker.stop() == 0
    for stream, topic in both.topics.items():
        both.send_records(stream, [b"never read"] * 7, events=0, partition=0)
        with service.admin() as admin:
            admin.delete_records({TopicPartition(topic, 0): both.ends[stream, 0]})
    both.send(second)
    worker = service.start_worker().ready()
    admin = AdminClient({"bootstrap.servers": service.broker})
    for asked in admin.create_partitions(
        [NewPartitions(topic, 3) for topic in both.topics.values()]
    ).values():
        asked.result()
    both.learn_partitions(3)
    both.send(third, partition=2)

    both.assert_exact(events)
    assert [one["observed"] for one in both.await_alert("data_loss")] == [7, 7]
    assert worker.log.count("before they were read") >= 2


@pytest.mark.chaos
def test_a_broker_that_is_down_raises_stalled_and_counting_resumes_when_it_is_back(both, events, kafka):
    service, (first, second) = both.service, events.parts(2)
    worker, store = service.start_worker(), RedisStore(service.redis_server.url, service.prefix)

    def stalled():
        return {one.subject for one in open_alerts(store, "service") if one.kind == "stalled"}

    both.send(first)
    both.settled()
    kafka.stop()
    try:
        eventually(lambda: stalled() == set(STREAMS), 180)
        assert is_waiting(worker, "Kafka")
    finally:
        kafka.start()
    both.send(second)

    both.assert_exact(events)
    both.await_alert("stalled")
    eventually(lambda: not stalled(), 150)


@pytest.mark.chaos
def test_input_internal_and_output_topics_may_be_deleted_under_a_running_worker(both, events):
    service, (first, second, third) = both.service, events.parts(3)
    service.sabotage("run", CHUNKS_THROUGH_KAFKA)
    worker = service.start_worker()
    both.send(first)
    both.settled()
    with service.admin() as admin:
        admin.delete_topics(list(both.topics.values()))
        eventually(lambda: not set(both.topics.values()) & set(admin.list_topics()))
        both.make_topics()
        both.send(second)
        both.settled()
        admin.delete_topics(
            [f"{service.prefix}.{name}" for name in ("internal.taps", "internal.queries", "rejects")]
        )
    both.send(third)
    both.send_records("taps", [b"junk"])

    both.assert_exact(events)
    assert len(service.records("rejects")) >= 1
    assert worker.log.count("is a new topic") == 2 and worker.process.poll() is None
