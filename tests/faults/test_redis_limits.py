"""A Redis that evicts, is full, or hides what it is."""

import time

import pytest
import redis
from typer.testing import CliRunner

from streams.adapters.stage import Readiness
from streams.cli.main import app
from streams.core.errors import UserError
from streams.service import worker as worker_module
from tests import oracle
from tests.feeds import as_records
from tests.ops.visits import Visit
from tests.servers import eventually, fetch

INFO_FIELDS = (
    *("redis_version", "maxmemory_policy", "maxmemory", "evicted_keys", "used_memory"),
    *("aof_enabled", "aof_last_write_status", "rdb_last_bgsave_status"),
)


@pytest.fixture
def run(redis_server, monkeypatch):
    """The command, up to where the worker would start."""
    monkeypatch.setattr(worker_module, "run_worker", lambda *_: None)
    return lambda: CliRunner().invoke(app, ["run", "--redis", redis_server.url], catch_exceptions=False)


def hide(monkeypatch, *fields):
    info = redis.Redis.info
    monkeypatch.setattr(
        redis.Redis, "info", lambda *given: {k: v for k, v in info(*given).items() if k not in fields}
    )


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-random", "volatile-lru", "volatile-ttl"])
def test_the_service_refuses_a_redis_that_evicts(redis_server, run, policy):
    redis_server.client.config_set("maxmemory-policy", policy, "maxmemory", "1gb")
    with pytest.raises(UserError, match=f"{policy}.*noeviction"):
        run()
    assert not redis_server.client.keys()


def test_a_policy_is_harmless_only_where_there_is_known_to_be_no_limit(
    redis_server, run, monkeypatch, caplog
):
    redis_server.client.config_set("maxmemory-policy", "volatile-lru")
    assert run().exit_code == 0 and "It will evict" in caplog.text
    hide(monkeypatch, "maxmemory")
    with pytest.raises(UserError, match="noeviction"):
        run()


@pytest.mark.parametrize("hidden", [*((field,) for field in INFO_FIELDS), INFO_FIELDS], ids="+".join)
def test_what_a_hosted_redis_leaves_out_of_info_is_named(redis_server, run, monkeypatch, hidden):
    hide(monkeypatch, *hidden)
    visit = Visit("--redis", redis_server.url)
    assert visit.code == 0 and all(field in visit.said("warning") for field in hidden)
    assert run().exit_code == 0


@pytest.mark.parametrize(
    ("setting", "bad", "good"),
    [("maxmemory", 1, 0), ("min-replicas-to-write", 1, 0)],
    ids=["full", "read-only"],
)
def test_a_worker_with_nothing_to_commit_is_not_ready_while_redis_refuses_writes(
    without_broker, setting, bad, good
):
    worker = without_broker.start_worker().ready()
    without_broker.redis.config_set(setting, bad)
    status, why = fetch(f"{worker.url}/readyz")
    assert status == 503 and why.startswith("Redis")
    assert "railpulse_ready 0.0" in fetch(f"{worker.url}/metrics")[1]
    without_broker.redis.config_set(setting, good)
    worker.ready()


def test_small_commits_that_fit_do_not_make_a_worker_ready_while_large_ones_do_not(monkeypatch):
    health, now_s = Readiness(), time.monotonic()
    health.waiting(redis.OutOfMemoryError("command not allowed when used memory > 'maxmemory'."))
    health.working()
    assert "maxmemory" in health.waiting_for
    monkeypatch.setattr(time, "monotonic", lambda: now_s + 60)
    health.working()
    assert health.waiting_for is None


def test_a_worker_is_not_ready_while_only_its_leaders_commits_are_refused(without_broker, events, tmp_path):
    service, full = without_broker, tmp_path / "full"
    full.touch()
    service.sabotage(
        "streams.service.leader",
        f"""
        import os, redis
        execute = redis.client.Pipeline.execute
        def refused(*given):
            if os.path.exists({str(full)!r}):
                raise redis.OutOfMemoryError("command not allowed when used memory > 'maxmemory'.")
            return execute(*given)
        redis.client.Pipeline.execute = refused
        """,
    )
    worker = service.start_worker().ready()
    service.produce(as_records(events.taps, 200))
    eventually(lambda: "leader" in fetch(f"{worker.url}/readyz")[1], 40)
    full.unlink()
    worker.ready()
    assert service.hash("taps:status")
    service.settled(len(events.taps))
    oracle.assert_exact(service, events.taps)
