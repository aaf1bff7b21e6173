"""The simulated records beside a release's stored data, and how they reach a service."""

import gzip
import json
from contextlib import closing

from kafka import KafkaProducer

HASH_KEY = "the-key-of-the-stored-samples"
PARTITIONS = 2


def read_parts(folder):
    """{part: {stream: records}}"""
    return json.loads(gzip.decompress((folder / "input.json.gz").read_bytes()))


def send(service, part, timestamp_ms=None):
    """On Kafka, the same parts in the same order always get the same partitions and offsets."""
    for stream, records in part.items():
        topic, values = getattr(service, f"{stream}_topic"), [record.encode() for record in records]
        if not service.broker:
            service.produce(values, topic)
            continue
        with closing(KafkaProducer(bootstrap_servers=service.broker)) as producer:
            sent = [
                producer.send(topic, value, partition=n % PARTITIONS, timestamp_ms=timestamp_ms)
                for n, value in enumerate(values)
            ]
            producer.flush()
            assert all(one.succeeded() for one in sent)


def rows(parts, stream):
    return [line for part in parts for record in part[stream] for line in record.splitlines()]
