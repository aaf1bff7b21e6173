"""Workers that die, freeze, come and go."""

import signal
import time

import pytest

from tests import oracle
from tests.faults.both import STREAMS, machine_load, spread
from tests.servers import eventually

DIE_AT_THE_FIRST_COUNTS = """
    import os, streams.adapters.output_topics as outlet
    publish = outlet.OutputTopics.publish
    def dying(self, encoded):
        if "counts" not in encoded or {published}:
            publish(self, encoded)
        if "counts" in encoded:
            os.kill(os.getppid(), 9)
            os._exit(1)
    outlet.OutputTopics.publish = dying
"""


def test_a_kill_between_commit_and_publish_loses_nothing_and_one_just_after_repeats_the_same_ids(
    both, events
):
    service = both.service
    both.send(events)
    for published in (False, True):
        both.service.sabotage("streams.service.leader", DIE_AT_THE_FIRST_COUNTS.format(published=published))
        assert service.start_worker().process.wait(120) == -signal.SIGKILL
        assert service.redis.xlen(f"{service.prefix}:taps:outbox")
        assert bool(service.records("counts")) == published
    both.service.end_sabotage()
    service.start_worker()

    both.assert_exact(events)
    counts = service.records("counts")
    assert len({(one["id"], one["revision"]) for one in counts}) < len(counts)
    oracle.assert_alerts_whole(service)


def test_a_frozen_leader_is_replaced_and_does_no_harm_when_it_wakes(both, events):
    service, (first, second, third) = both.service, events.parts(3)
    frozen = service.start_worker().ready()
    both.send(first)
    eventually(lambda: all(map(service.read_so_far, STREAMS)))
    both.send(second)
    frozen.signal_all(signal.SIGSTOP)
    service.start_worker()
    both.settled()
    frozen.signal_all(signal.SIGCONT)
    both.send(third)

    both.assert_exact(events)
    eventually(lambda: sum(worker.is_leading() for worker in service.workers) == 1)
    eventually(lambda: both.lag() == 0)


@pytest.mark.chaos
@pytest.mark.parametrize("stream", STREAMS)
def test_a_worker_frozen_just_before_its_commit_has_it_refused(both, events, stream):
    both.service.sabotage(
        "run",
        f"""
        import os, signal, streams.service.count_stage as stage
        commit = stage.CountStage._commit
        def frozen(self, shards, deltas, fences):
            if self._name == "{stream}" and any(delta.accounts for delta in deltas):
                stage.CountStage._commit = commit
                signal.raise_signal(signal.SIGSTOP)
            commit(self, shards, deltas, fences)
        stage.CountStage._commit = frozen
        """,
    )
    frozen = both.service.start_worker().ready()
    both.service.end_sabotage()
    both.send(events)
    eventually(frozen.is_frozen)
    both.service.start_worker()
    both.settled()
    frozen.signal_all(signal.SIGCONT)

    eventually(lambda: "another worker has taken over" in frozen.log)
    frozen.ready()
    both.assert_exact(events)


@pytest.mark.chaos
@pytest.mark.parametrize("where", ["run", "streams.service.leader"])
def test_a_bug_in_the_queries_engine_or_leader_ends_the_worker_and_skips_nothing(both, events, where):
    both.service.sabotage(
        where,
        """
        import streams.railway.engine as engine, streams.railway.aggregator as aggregator
        engine.QueryEngine.count = lambda _, rows: 1 / 0 if len(rows) else {}
        aggregator.QueryAggregator.merge = lambda *_: 1 / 0
        """,
    )
    both.send(events)
    broken = both.service.start_worker()
    assert broken.process.wait(180) == 1 and "ZeroDivisionError" in broken.log
    both.service.end_sabotage()
    both.service.start_worker()
    both.assert_exact(events)


@pytest.mark.chaos
def test_twenty_changes_between_one_and_three_workers_on_two_partitions_are_exact(both, events, say):
    service, takeovers = both.service, []
    workers = [service.start_worker().ready()]
    for part, wanted in zip(events.parts(20), [2, 3, 2, 1] * 5, strict=True):
        during, after = part.parts(2)
        joining = service.start_worker().ready(180) if wanted > len(workers) else None
        both.send(during)
        changed_s = time.monotonic()
        if joining:
            workers.append(joining)
        else:
            assert workers.pop(0).stop() == 0
        both.send(after)
        eventually(both.is_counted, 15)
        takeovers += [] if joining else [time.monotonic() - changed_s]

    both.assert_exact(events)
    eventually(lambda: both.lag() == 0)
    say(f"From SIGTERM until the others count: {spread(takeovers)}, at {machine_load()}")
