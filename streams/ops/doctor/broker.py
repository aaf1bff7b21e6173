"""Kafka: the broker, the topics, and our rights to them. Rights are asked for, never tried."""

import logging
import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from streams.adapters.kafka.access import client_options, explain_errors
from streams.adapters.kafka.offsets import ASK_TIMEOUT_S, check_topic_id
from streams.catalog.streams import enabled
from streams.core.config import Settings
from streams.core.config.service import Kafka
from streams.core.config.web import is_loopback
from streams.ops.doctor.feed import check_feed
from streams.ops.doctor.result import CheckResult, cause_and_fix, fault, guarded, ok, warning
from streams.service.topics import partition_mismatches, required_topics

COORDINATOR_TRIES = 20  # a new cluster sets its coordinators up when it is first asked for one
_NO_COORDINATOR = (
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.NOT_COORDINATOR,
)
_ASK: dict[str, Any] = {"include_authorized_operations": True, "request_timeout": ASK_TIMEOUT_S}


def check_kafka(settings: Settings) -> Iterator[CheckResult]:
    """Faults: no broker or group coordinator answers; a password, mechanism or certificate is refused or untrusted;
    Kafka is older than 2.8; no input topic exists; a right is missing; a partition has no leader; an internal topic's
    partitions differ from `shards`.

    Warnings: `PLAIN` is used without TLS beyond loopback; an input topic that the settings name is missing; railpulse's
    topics are missing and it may not be able to make them; `IDEMPOTENT_WRITE` is missing.

    It also reads the last 20 records of an input's first 8 partitions. It is a fault if most events are rejected, or
    are dated over 2 minutes after they reached Kafka. It is a warning if over 5 % are rejected, if they reach Kafka
    over 15 minutes late, or if none has come for 6 hours.
    """
    if not settings.kafka.brokers:
        yield ok("No broker is set: input comes from `railpulse send`.")
        return
    logging.getLogger("railpulse.kafka").setLevel(logging.CRITICAL)
    complaints: list[KafkaError] = []
    options: dict[str, Any] = client_options(settings) | {"error_cb": complaints.append}
    admin = AdminClient(options)
    try:
        cluster = admin.describe_cluster(**_ASK).result()
    except KafkaException:
        admin.poll(0)
        yield fault(*cause_and_fix(explain_errors(settings, complaints)))
        return
    nodes = ", ".join(f"{node.host}:{node.port}" for node in cluster.nodes)
    yield ok(f"The cluster answers, and calls its brokers {nodes}.")
    yield from _protection(settings.kafka)
    if _lacks(cluster, "IDEMPOTENT_WRITE"):
        yield warning(
            "We lack IDEMPOTENT_WRITE on the cluster, so it may refuse the idempotent producer of `send`.",
            "Grant that to our Kafka user. Under Kafka's own authorizer, WRITE on a topic is enough.",
        )
    try:
        yield _group(admin, settings.prefix)
        yield from _inputs(admin, settings)
        yield from _our_topics(admin, settings, not _lacks(cluster, "CREATE"))
    except KafkaException as error:
        yield fault(
            f"Kafka did not answer a question: {error.args[0].name()}.",
            f"See that {nodes} can be reached from here: that is the brokers' advertised.listeners.",
        )


def _protection(kafka: Kafka) -> Iterator[CheckResult]:
    ways = [
        *(["over TLS"] if kafka.uses_tls else []),
        *(["with our certificate"] if kafka.cert_file else []),
        *([f"with {kafka.sasl}"] if kafka.sasl else []),
    ]
    if ways:
        yield ok(f"It lets us in {', '.join(ways)}.")
    hosts = (one.strip().rpartition(":")[0].strip("[]") for one in str(kafka.brokers).split(","))
    if kafka.sasl == "PLAIN" and not kafka.uses_tls and not all(map(is_loopback, hosts)):
        yield warning("PLAIN without TLS shows our password to the network.", "Use TLS, or SCRAM.")


def _group(admin: AdminClient, name: str) -> CheckResult:
    denied = fault(f"We may not join the group {name}.", "Grant READ on it.")
    for _ in range(COORDINATOR_TRIES):
        try:
            group = admin.describe_consumer_groups([name], **_ASK)[name].result()
            return (
                denied if _lacks(group, "READ") else ok(f"Workers in the group {name}: {len(group.members)}.")
            )
        except KafkaException as error:
            if (code := error.args[0].code()) == KafkaError.GROUP_AUTHORIZATION_FAILED:
                return denied
            if code == KafkaError.GROUP_ID_NOT_FOUND:
                return ok(f"No worker has joined the group {name} yet.")
            if code not in _NO_COORDINATOR:
                raise
        time.sleep(0.5)
    return fault(
        "No broker coordinates consumer groups.",
        "See that as many brokers run as their offsets.topic.replication.factor asks for.",
    )


def _inputs(admin: AdminClient, settings: Settings) -> Iterator[CheckResult]:
    streams = {stream.source(settings).topic: stream for stream in enabled(settings)}
    found = _described(admin, list(streams))
    for name, topic in found.items():
        section = streams[name].name
        is_named = "topic" in streams[name].source(settings).model_fields_set
        if topic is None and any(found.values()) and not is_named:  # most networks have only one input
            yield ok(f"There are no {section}: {name} will be read if it is made.")
        elif topic is None:
            yield (warning if any(found.values()) else fault)(
                f"The input topic {name} does not exist.",
                f"Make it, mend {section}.topic, or set {section}.enabled = false.",
            )
        elif troubles := list(_troubles(name, topic, "READ")):
            yield from troubles
        else:
            yield ok(f"{name} can be read. Partitions: {len(topic.partitions)}.")
            yield from guarded(check_feed(streams[name], settings, len(topic.partitions)))


def _our_topics(admin: AdminClient, settings: Settings, may_create: bool) -> Iterator[CheckResult]:
    ours = required_topics(settings)
    found = _described(admin, list(ours))
    troubles = [
        one for name, topic in found.items() if topic for one in _troubles(name, topic, *ours[name].rights)
    ]
    partitions = {
        name: len(topic.partitions) for name, topic in found.items() if hasattr(topic, "partitions")
    }
    troubles += [fault(*misfit) for misfit in partition_mismatches(settings, partitions)]
    yield from troubles
    if missing := [name for name, topic in found.items() if topic is None]:
        if may_create:
            yield ok(f"The first worker will make our {len(missing)} missing topics.")
        else:  # a right on a prefix shows on no topic that does not exist
            yield warning(
                f"We may not make topics at large, and these are missing: {', '.join(missing)}.",
                f"See that we have CREATE on topics that start with {settings.prefix}.",
            )
    elif not troubles:
        yield ok(f"Our {len(found)} topics exist, and we have the rights to them.")


def _described(admin: AdminClient, names: list[str]) -> dict[str, Any]:
    """Each topic's description; None if it does not exist, or the error if we may not see it."""
    found: dict[str, Any] = {}
    for name, asked in admin.describe_topics(TopicCollection(names), **_ASK).items() if names else ():
        try:
            found[name] = asked.result()
            check_topic_id(name, found[name].topic_id)
        except KafkaException as error:
            if (code := error.args[0].code()) == KafkaError.UNKNOWN_TOPIC_OR_PART:
                found[name] = None
            elif code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                found[name] = error
            else:
                raise
    return found


def _troubles(name: str, topic: Any, *rights: str) -> Iterator[CheckResult]:
    is_hidden = isinstance(topic, KafkaException)
    if lacking := " and ".join(right for right in rights if is_hidden or _lacks(topic, right)):
        yield fault(f"We lack {lacking} on the topic {name}.", "Grant that to our Kafka user.")
    elif leaderless := [one.id for one in topic.partitions if one.leader is None or one.leader.id < 0]:
        yield fault(f"Partitions {leaderless} of {name} have no leader.", "Start the brokers that hold them.")


def _lacks(described: Any, right: str) -> bool:
    """A broker too old to list rights is given the benefit of the doubt."""
    rights = described.authorized_operations
    return rights is not None and not {right, "ALL"} & {one.name for one in rights}
