"""Writing to Kafka, and waiting until it is safe there."""

from collections.abc import Iterable
from contextlib import suppress

from confluent_kafka import KafkaError, KafkaException, Producer

from streams.adapters.kafka.access import client_options
from streams.core.config import Settings
from streams.core.errors import Interrupted
from streams.engine.parts import in_parts

MAX_RECORD_BYTES = 64 << 20  # so that the broker, not the client, decides what is too large


class KafkaWriter:
    """Writes in order and at least once. Every failure is an `Interrupted`, after which it can be used again.

    All readers drop repeats, so it needs no idempotent producer, which some hosted brokers refuse.
    """

    def __init__(self, settings: Settings) -> None:
        self._failures: list[KafkaError] = []
        self._options = client_options(settings) | {
            "acks": "all",
            "max.in.flight": 1,  # a retry must not overtake
            "message.timeout.ms": 20_000,
            "message.max.bytes": MAX_RECORD_BYTES,
            "batch.size": 500_000,  # within a default broker's limit
            "partitioner": "murmur2_random",  # as Java clients do
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._failures.append(error),
        }
        self._producer = Producer(self._options)

    def publish(self, topic: str, encoded: Iterable[tuple[str, bytes]]) -> None:
        self._write(topic, ((key, value, -1) for key, value in encoded))

    def send_chunks(self, topic: str, chunks: Iterable[tuple[int, bytes]]) -> None:
        """Each chunk comes with its partition."""
        self._write(topic, ((None, part, n) for n, chunk in chunks for part in in_parts(chunk)))

    def _write(self, topic: str, records: Iterable[tuple[str | None, bytes, int]]) -> None:
        try:
            for key, value, partition in records:
                try:
                    self._producer.produce(topic, value, key, partition)
                except BufferError:
                    self._producer.flush()
                    self._producer.produce(topic, value, key, partition)
            self._producer.flush()
        except KafkaException as error:
            self._failures.append(error.args[0])
        if self._failures:
            why = self._failures[0].str()
            with suppress(KafkaException):  # after a fatal error, every call raises it again
                self._producer.purge()
                self._producer.poll(0)
            self._producer = Producer(self._options)
            self._failures.clear()
            raise Interrupted(f"Kafka, topic {topic}: {why}")
