"""Sentinels and a primary that want passwords and certificates."""

import pytest

from infra.local_kafka import free_port
from streams.adapters.redis.connect import connect
from streams.adapters.redis.store import RedisStore
from streams.core.config import load_settings
from tests.faults.replicas import PRIMARY_NAME, SentinelServer
from tests.ops.visits import Visit
from tests.security.conftest import SECRETS, as_environment

pytestmark = pytest.mark.server


SENTINEL_PASSWORD = "sentinel-p@ss/#+&-41c7"


@pytest.fixture
def way(locked_redis, issuer, tmp_path):
    """The settings that get in. The first Sentinel that they name is down."""
    way, port = locked_redis.ways["tls"], free_port()
    lines = [
        f"tls-port {port}",
        f"tls-cert-file {issuer.server}",
        f"tls-key-file {issuer.server}",
        f"tls-ca-cert-file {issuer.ca}",
        "tls-replication yes",
        f'requirepass "{SENTINEL_PASSWORD}"',
        f"sentinel auth-pass {PRIMARY_NAME} the-default-users",
    ]
    with SentinelServer(tmp_path / "sentinel", locked_redis.client.config_get("tls-port")["tls-port"], lines):
        url = f"rediss+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port}/{PRIMARY_NAME}/0"
        yield way | {"url": url, "sentinel_password": SENTINEL_PASSWORD}


def test_the_url_that_children_are_told_gets_through_sentinel_with_tls_and_both_passwords(way, locked_redis):
    with connect(load_settings(None, {"prefix": "safe", "redis": way}), "join") as store:
        RedisStore(store.url, "safe").redis.set("safe:seen", 1)
    assert locked_redis.client.get("safe:seen") == b"1"


def test_doctor_names_each_mistake_with_sentinel_and_prints_no_secret(way, stranger, monkeypatch):
    monkeypatch.setenv("RAILPULSE_PREFIX", "safe")
    for mistake, said in [
        ({}, ""),
        ({"sentinel_password": SECRETS[0]}, "redis.sentinel_password"),
        ({"sentinel_password": None}, "redis.sentinel_password"),
        ({"password": SECRETS[0]}, "redis.password"),
        ({"ca_file": stranger.ca}, "redis.ca_file"),
        ({"url": way["url"].replace(PRIMARY_NAME, "Other")}, "primary called Other"),
        ({"url": way["url"].replace(f"/{PRIMARY_NAME}/0", "")}, "/name/0"),
    ]:
        for name, value in as_environment(redis=way | mistake).items():
            monkeypatch.setenv(name, value)
        visit = Visit()
        assert visit.code == bool(said) and said in visit.said("fault"), visit.text
        assert not [one for one in (*SECRETS, SENTINEL_PASSWORD, "41c7", "77b0") if one in visit.text]
