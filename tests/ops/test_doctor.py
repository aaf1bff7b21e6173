"""Everything but Kafka."""

import time
from datetime import date

import pytest

from infra.local_kafka import free_port
from streams.adapters.redis.identity import check_identity, pseudonyms_of
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import all_trainers
from streams.core.config import Settings, load_settings
from streams.core.errors import UserError
from streams.domain.refit.versions import Version, VersionStore
from streams.engine.state_store import StateStore
from streams.notify.sender import Sender
from tests.notify.desk import commit, opened
from tests.notify.stand_ins import ROBOTS, SECRET, TOKEN, Webhook
from tests.ops.visits import Visit
from tests.servers import assert_fits_schema


@pytest.fixture
def redis(redis_server, monkeypatch):
    monkeypatch.setenv("RAILPULSE_REDIS__URL", redis_server.url)
    return redis_server.client


@pytest.fixture
def store(redis_server):
    return RedisStore(redis_server.url, "railpulse")


@pytest.fixture
def servers():
    servers = {kind.__name__.lower(): kind() for kind in (Webhook, *ROBOTS)}
    yield servers
    for server in servers.values():
        server.close()


def write_targets(folder, **targets):
    lines = [
        line
        for name, target in targets.items()
        for line in (f"[delivery.targets.{name}]", *(f'{key} = "{value}"' for key, value in target.items()))
    ]
    (path := folder / "railpulse.toml").write_text("\n".join(lines))
    path.chmod(0o600)
    return path


def test_fresh_installation_with_no_settings_has_no_fault():
    visit = Visit()
    assert visit.code == 0 and "It evicts nothing" in visit.text


def test_doctor_changes_nothing_in_redis(redis, store):
    assert Visit().code == 0 and not redis.keys()
    check_identity(store, Settings())
    before = redis.info("persistence")["rdb_changes_since_last_save"]
    assert "counted with these settings" in Visit().text
    assert redis.info("persistence")["rdb_changes_since_last_save"] == before


@pytest.mark.parametrize(
    ("config", "level", "said"),
    [
        (["maxmemory-policy", "allkeys-lru", "maxmemory", "1gb"], "fault", "maxmemory-policy noeviction"),
        (["maxmemory-policy", "volatile-lru"], "warning", "maxmemory-policy noeviction"),
        (["appendonly", "no"], "fault", "It saves nothing"),
        (["appendonly", "no", "save", "3600 1"], "warning", "appendonly yes"),
        (["appendfsync", "everysec"], "warning", "appendfsync always"),
        (["maxmemory", "500kb"], "fault", "more memory"),
        (["min-replicas-to-write", "1"], "fault", "refuses a commit"),
    ],
)
def test_redis_that_could_lose_data_is_found(redis, config, level, said):
    redis.config_set(*config)
    assert said in Visit().said(level)


def test_redis_rights_and_passwords_are_checked_and_never_printed(redis, redis_server):
    redis.execute_command("ACL", "SETUSER", "reader", "on", f">{SECRET}", "~*", "+@all", "-@write", "-config")
    redis.execute_command(
        "ACL", "SETUSER", "plain", "on", f">{SECRET}", "~railpulse:*", "+@all", "-@dangerous"
    )
    visits = [
        Visit("--redis", redis_server.url.replace("//", f"//{who}@"))
        for who in (f"reader:{SECRET}", f"reader:{TOKEN}", f"plain:{SECRET}")
    ]
    assert "refuses a commit" in visits[0].said("fault") and "refused the password" in visits[1].said("fault")
    assert visits[2].code == 0 and "hides its settings" in visits[2].said("warning")
    assert not [visit for visit in visits if SECRET in visit.text or TOKEN in visit.text]


def test_one_fault_hides_no_other(monkeypatch):
    monkeypatch.setenv("RAILPULSE_TIME__COUNTRY", "XX")
    faults = Visit("--redis", f"redis://127.0.0.1:{free_port()}").said("fault")
    assert "No holiday calendar" in faults and "No Redis answers" in faults


def test_data_that_these_settings_cannot_continue_is_a_fault(redis, store, monkeypatch):
    settings = Settings(hash_key="k" * 16)
    check_identity(store, settings, pseudonyms_of(settings))
    assert "hash_key that is not here" in Visit().said("fault")
    monkeypatch.setenv("RAILPULSE_HASH_KEY", "k" * 16)
    assert Visit().code == 0
    monkeypatch.setenv("RAILPULSE_SHARDS", "4")
    assert "shards = 8" in Visit().said("fault")
    redis.hset("railpulse:meta", "format", 99)
    redis.set("railpulse:models:flow", "in a format to come")
    assert "newer railpulse" in Visit().said("fault")


def test_stalled_service_many_rejects_and_lost_records_are_shown(redis, store):
    check_identity(store, Settings())
    status = {
        "read": 10,
        "counted": 7,
        "rejected": 3,
        "rejected:bad_time": 3,
        "updated_at_s": time.time() - 600,
    }
    redis.hset("railpulse:taps:status", mapping=status)
    redis.hset("railpulse:taps:lost", "log/0/5", 1200)
    warnings = Visit().said("warning")
    assert all(said in warnings for said in ("10 read", "3 bad_time", "for 10 minutes", "1,200 records"))


def test_clock_that_disagrees_with_redis_is_a_fault(redis, monkeypatch):
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + 300)
    assert "5 minutes ahead of Redis's" in Visit().said("fault")


def test_model_without_weights_and_a_failed_refit_are_shown(redis, store):
    for name, outcome in (("flow", "accepted"), ("daily", "failed")):
        VersionStore(state := StateStore(store), all_trainers()[name]).record(
            Version(0, date(2025, 3, 1), outcome), None, ""
        )
        store.save(state)
    visit = Visit()
    assert "models refit flow" in visit.said("fault") and "daily: the last refit failed" in visit.said(
        "warning"
    )


def test_test_alert_goes_to_every_target_but_only_when_asked(redis, servers, tmp_path):
    write_targets(
        tmp_path, **{name: one.target | {"min_severity": "critical"} for name, one in servers.items()}
    )
    assert Visit().code == 0 and not any(one.requests for one in servers.values())
    assert Visit("--test-alert").code == Visit("--target", "wecom").code == 0
    assert [len(one.accepted) for one in servers.values()] == [1, 1, 2, 1]
    assert_fits_schema("alerts", sent := servers["webhook"].accepted[0])
    assert (sent["kind"], sent["status"]) == ("test", "resolved")
    with pytest.raises(UserError, match="Choose from webhook, dingtalk"):
        Visit("--target", "ding")


def test_refused_test_alert_and_failing_delivery_are_faults_without_secrets(redis, store, servers, tmp_path):
    robot = servers["dingtalk"]
    robot.keyword = "Metro"
    write_targets(tmp_path, ops=robot.target, twin=robot.target).chmod(0o644)
    commit(store, load_settings(), opened())
    Sender("ops", load_settings(), store, None).step()
    visit = Visit("--target", "twin")
    assert "1 waiting, failing for" in visit.said("fault") and visit.said("fault").count("Set keyword") == 2
    assert "share a robot" in visit.said("warning") and "chmod o-r" in visit.said("warning")
    assert not [word for word in (SECRET, TOKEN, robot.address) if word in visit.text]
