"""A Kafka and a Redis that want passwords and certificates. Each keeps a plain port for the test's own use."""

import shutil
import uuid

import pytest
import redis
from confluent_kafka.admin import AdminClient, ScramCredentialInfo, ScramMechanism
from confluent_kafka.admin import UserScramCredentialUpsertion as Upsertion

from infra.local_kafka import JARS, LocalKafka, free_port
from tests.conftest import needs
from tests.security.certificates import KEY_PASSWORD, Issuer
from tests.servers import Service

USER, KAFKA_PASSWORD, REDIS_PASSWORD = "railpulse", "kafka p@ss/#+8d2f", "redis p@ss/#+&%41-77b0"
SECRETS = (KAFKA_PASSWORD, REDIS_PASSWORD, KEY_PASSWORD)
LISTENERS = ("SSL", "SASL_SSL", "SASL_PLAINTEXT")


def as_environment(**sections):
    return {
        f"RAILPULSE_{section}__{name}".upper(): str(value or "")
        for section, settings in sections.items()
        for name, value in settings.items()
    }


def enrol_for_scram(kafka):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
        user = Upsertion(USER, ScramCredentialInfo(mechanism, 4096), KAFKA_PASSWORD.encode())
        admin.alter_user_scram_credentials([user])[USER].result()


@pytest.fixture(scope="session")
def issuer(tmp_path_factory):
    needs(shutil.which("openssl"), "certificates need openssl")
    return Issuer(tmp_path_factory.mktemp("issuer"))


@pytest.fixture(scope="session")
def stranger(issuer, tmp_path_factory):
    return Issuer(tmp_path_factory.mktemp("stranger"))


@pytest.fixture(scope="session")
def locked_kafka(issuer, tmp_path_factory):
    """Its `ways` are the settings that get in, by name."""
    needs(shutil.which("java") and JARS.is_dir(), "Kafka needs Java 17, Maven and `make kafka-jars`")
    at = {listener: f"127.0.0.1:{free_port()}" for listener in LISTENERS}
    plain = (
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{KAFKA_PASSWORD}";'
    )
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = {
        "listeners": ",".join(f"{listener}://{address}" for listener, address in at.items()),
        "listener.security.protocol.map": ",".join(
            [*(f"{one}:{one}" for one in ("PLAINTEXT", *LISTENERS)), "CONTROLLER:PLAINTEXT"]
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": issuer.server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": issuer.ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": scram,
    }
    with LocalKafka(tmp_path_factory.mktemp("kafka"), more=properties) as kafka:
        enrol_for_scram(kafka)
        trusting, signed = {"ca_file": issuer.ca}, {"username": USER, "password": KAFKA_PASSWORD}
        kafka.ways = {
            "certificate": {"brokers": at["SSL"], **trusting, **issuer.as_client},
            "plain": {"brokers": at["SASL_SSL"], "sasl": "PLAIN", **trusting, **signed},
            "scram-512": {"brokers": at["SASL_SSL"], "sasl": "SCRAM-SHA-512", **trusting, **signed},
            "scram-256": {"brokers": at["SASL_PLAINTEXT"], "sasl": "scram-sha-256", **signed},
        }
        yield kafka


@pytest.fixture
def locked_redis(redis_server, issuer):
    """Our user has only the rights that docs/site/operations.md asks for."""
    port, client = free_port(), redis_server.client
    needs(client.config_get("tls-port"), "this redis-server was built without TLS")
    files = {"tls-cert-file": issuer.server, "tls-key-file": issuer.server, "tls-ca-cert-file": issuer.ca}
    for name, value in (files | {"tls-port": port, "requirepass": "the-default-users"}).items():
        client.config_set(name, str(value))
    rights = ["on", f">{REDIS_PASSWORD}", "~safe*", "+@all", "-@dangerous", "+info"]
    client.execute_command("ACL", "SETUSER", USER, *rights)
    signed = {"username": USER, "password": REDIS_PASSWORD}
    plain, redis_server.url = redis_server.url, redis_server.url.replace("//", "//:the-default-users@")
    redis_server.client = redis.Redis.from_url(redis_server.url)
    redis_server.ways = {
        "url": {"url": redis_server.url},
        "password": {"url": plain, "password": "the-default-users"},
        "user": {"url": plain, **signed},
        "tls": {"url": f"rediss://127.0.0.1:{port}/0", "ca_file": issuer.ca, **issuer.as_client, **signed},
    }
    return redis_server


@pytest.fixture
def locked(locked_kafka, locked_redis, tmp_path):
    with Service(tmp_path, locked_redis, locked_kafka.address, f"safe{uuid.uuid4().hex[:8]}") as service:
        yield service
