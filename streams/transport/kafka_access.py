"""How to reach the brokers, in the words of each of the two client libraries."""

import logging
from typing import Any

from streams.config import Settings


def client_options(settings: Settings) -> dict[str, Any]:
    """For librdkafka."""
    return {
        "bootstrap.servers": settings.kafka.brokers,
        "client.id": settings.prefix,
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 2000,
        "logger": logging.getLogger("railpulse.kafka"),
    }


def python_client_options(settings: Settings) -> dict[str, Any]:
    """For kafka-python."""
    return {"bootstrap_servers": str(settings.kafka.brokers).split(",")}
