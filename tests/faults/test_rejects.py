"""`rejects list` and `rejects retry`, as an operator uses them."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from kafka import TopicPartition

from streams.adapters.redis import reject_log
from streams.adapters.redis.store import RedisStore
from streams.engine.line_events import number_line_events
from streams.engine.messages import Delta, Log
from streams.ingest.outcomes import Reason
from streams.ingest.parsed import ORIGIN
from streams.ops.rejects.matching import match
from tests.faults.both import Events
from tests.feeds import as_records, tap
from tests.servers import RAILPULSE, eventually

BAD, GOOD = Reason.BAD_TIME, Reason.COUNTED
MENDED = """
[taps.mapping]
values = { direction = { E = "in", X = "out" } }
drop = { direction = ["top-up"] }
[queries.mapping]
columns = { travel_date = "day" }
"""
DIE_AFTER_THE_FIRST_BATCH = """
    import os, streams.ops.rejects.retry as retry
    enqueue, retry.ROWS_A_BATCH = retry.RetryRun._enqueue, 1
    retry.RetryRun._enqueue = lambda *arguments: (enqueue(*arguments), os.kill(os.getpid(), 9))
"""


def miscoded(events):
    """Every third event, in among sound ones."""
    taps, queries = (frame.to_dict("records") for frame in events)
    for one in taps[::3]:
        one["direction"] = {"in": "E", "out": "X"}[one["direction"]]
    for one in queries[::3]:
        one["day"] = one.pop("travel_date")
    return Events(taps, queries)


def test_each_mended_event_is_counted_once_though_retries_are_killed_repeated_and_run_together(both, events):
    service, secret = both.service, "CARD-THAT-MUST-NOT-SHOW"
    both.send_records("taps", as_records([tap("08:00", secret, direction="E")] * 2), partition=0)
    both.send(miscoded(events))
    odd = [tap("08:00", secret, direction=word) for word in ("top-up", "sideways")]
    both.send_records(
        "taps", [*as_records([*odd, tap("2025-03-01 08:00", secret, direction="E")], 3), b"junk"], 4
    )
    worker = service.start_worker()
    both.settled()
    with service.admin() as admin:
        admin.delete_records({TopicPartition(service.taps_topic, 0): 2})

    listed = service.command("rejects", "list").stdout
    lines = [line.split() for line in listed.splitlines()]
    assert [f"{len(events.taps[::3]) + 5:,}", "bad_value", "direction"] in [line[:3] for line in lines]
    assert ["1", "bad_json", "-", f"1/{both.ends['taps', 1] - 1}/0"] in lines
    assert secret not in listed and "travel_date" in listed

    Path("mended.toml").write_text(MENDED)
    retry = ("rejects", "retry", "--config", "mended.toml")
    both.service.sabotage("retry", DIE_AFTER_THE_FIRST_BATCH)
    assert service.command(*retry, check=False).returncode == -signal.SIGKILL
    both.service.end_sabotage()
    together = [
        subprocess.Popen([RAILPULSE, *retry], env=service.env, stdout=subprocess.PIPE, text=True)
        for _ in "ab"
    ]
    reports = "".join(one.communicate(timeout=200)[0] for one in together)
    assert [one.returncode for one in together] == [0, 0]
    assert f"queries: {len(events.queries[::3]):,} counted" in reports

    again = service.command(*retry).stdout
    assert "taps: 0 counted, 0 duplicate, 0 ignored" in again and "queries: nothing to retry" in again
    assert "2 expired" in again and "1 too late" in again and "2 still rejected" in again
    eventually(lambda: [status["rejected"] for status in both.settled().values()] == ["5", "0"])
    eventually(lambda: both.assert_exact(events) is None)
    assert "taps: 5 rejected" in service.command("rejects", "list", "taps").stdout

    assert worker.stop() == 0
    Path("mended.toml").write_text(MENDED.replace('"top-up"', '"sideways"'))
    assert "No worker took" in service.command(*retry, "--wait", "0", check=False).stderr
    service.start_worker()
    eventually(lambda: both.settled()["taps"]["ignored"] == "2")


def test_without_a_broker_rejects_are_listed_and_retry_says_what_can_be_done(without_broker):
    service = without_broker
    assert "No service" in service.command("rejects", "list", check=False).stderr
    service.start_worker()
    service.produce([json.dumps(tap("08:00", direction="E")).encode()])
    service.settled(1)

    assert "bad_value" in service.command("rejects", "list").stdout
    refused = service.command("rejects", "retry", check=False)
    assert refused.returncode == 1 and "`send` only the rejected rows" in refused.stderr


def rows(*some):
    """Each is (offset, line, reason)."""
    return np.array([(0, offset, line, reason, 0) for offset, line, reason in some], ORIGIN)


@pytest.mark.parametrize(
    ("before", "now", "taken", "reshaped"),
    [
        ([BAD], [GOOD], [0], False),
        ([BAD], [BAD], [], False),
        ([BAD], [GOOD, GOOD], [0, 1], False),
        ([GOOD, BAD], [GOOD, GOOD], [1], False),
        ([BAD, BAD], [GOOD, BAD], [0], False),
        ([BAD, BAD], [GOOD], [0], False),
        ([GOOD, BAD], [GOOD], [], True),
    ],
)
def test_of_a_line_with_two_events_only_what_was_rejected_is_replaced(before, now, taken, reshaped):
    old, new = (rows(*((7, 0, reason) for reason in line), (7, 1, GOOD)) for line in (before, now))
    number_line_events(old)
    number_line_events(new)
    found = match(old[old["reason"] == BAD], new)

    assert np.flatnonzero(found.taken).tolist() == taken
    assert set(found.successors[found.successors >= 0]) == set(taken[:1])
    assert found.reshaped.any() == reshaped


def test_the_oldest_positions_are_dropped_past_the_limit(redis_server, monkeypatch):
    monkeypatch.setattr(reject_log, "MAX_BYTES", 5000)
    store = RedisStore(redis_server.url, "railpulse")
    kept = reject_log.RejectLog(store, "taps")
    for offset in range(50):
        kept.note([Delta(0, Log("log", 1), {}, 0, {}, rows((offset, 0, BAD)).tobytes(), {})])
        with store.commit({}) as transaction:
            kept.add_noted(transaction)
        kept.trim()

    offsets = next(kept.batches(kept.keys())).rows["offset"].tolist()
    assert 5 < len(offsets) < 20 and offsets == list(range(50 - len(offsets), 50))
    assert store.redis.dbsize() == len(offsets) + 2
