"""The newest records of an input topic, read as a worker would read them. None of their content is shown."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from streams.adapters.kafka.access import client_options
from streams.adapters.kafka.offsets import ASK_TIMEOUT_S
from streams.adapters.schema_registry.connect import json_reader
from streams.core.config import Settings
from streams.domain.alerts.service_health import REJECTED_SHARE
from streams.domain.stream import Stream
from streams.ingest.binary import why_unreadable
from streams.ingest.json_events import parse_records
from streams.ingest.outcomes import FIELDS, Reason, describe, is_rejected, tally
from streams.ops.doctor.clocks import feed_clock
from streams.ops.doctor.result import CheckResult, cause_and_fix, fault, ok, span, warning

RECORDS_A_PARTITION, MAX_PARTITIONS = 20, 8
SILENT_AFTER_S = 6 * 3600  # longer than a metro's night


def check_feed(stream: Stream, settings: Settings, partitions: int) -> Iterator[CheckResult]:
    topic = stream.source(settings).topic
    if not (records := _newest(settings, topic, partitions)):
        yield warning(f"{topic} has no records to try.", "Start the feed, or try `railpulse send FILE`.")
        return
    decoder = stream.decoder(settings)
    values = json_reader(settings)([one.value() or b"" for one in records])
    written_s = np.array([one.timestamp()[1] / 1000 for one in records])
    rows = decoder.decode(parse_records(values, 0, np.arange(len(values)), decoder.layouts), time.time()).rows
    found, rejected = f"{topic}, its newest events: {describe(tally(rows))}.", is_rejected(rows)
    counted = rows["reason"] == Reason.COUNTED
    if rejected.mean() <= REJECTED_SHARE and counted.any():
        yield ok(found)
    elif why := why_unreadable("It", values):
        yield fault(*cause_and_fix(f"{found} {why}"))
    else:
        fields = ", ".join(FIELDS[field] for field in np.unique(rows["field"][rejected]) if field)
        fix = f"Check the feed's {fields or 'format'} against [{stream.name}.mapping] and docs/site/feeds.md."
        yield (fault if rejected.mean() > 0.5 else warning)(found, fix)
    timed = (counted | (rows["reason"] == Reason.FUTURE_TIME)) & (written_s[rows["offset"]] > 0)
    if timed.any():
        delays_s = written_s[rows["offset"][timed]] - rows["time"][timed]
        yield feed_clock(topic, float(np.median(delays_s)), settings.time.zone)
        if (silent_s := time.time() - written_s.max()) > SILENT_AFTER_S:
            yield warning(
                f"{topic} has had no record for {span(silent_s)}.", "See whether its producer runs."
            )


def _newest(settings: Settings, topic: str, partitions: int) -> list[Any]:
    """Without joining the group or committing anything, so running workers notice nothing."""
    options = {"group.id": settings.prefix, "enable.auto.commit": False, "enable.partition.eof": True}
    with closing(Consumer(client_options(settings) | options)) as consumer:
        starts = []
        for n in range(min(partitions, MAX_PARTITIONS)):
            first, end = consumer.get_watermark_offsets(TopicPartition(topic, n), timeout=ASK_TIMEOUT_S)
            starts.append(TopicPartition(topic, n, max(first, end - RECORDS_A_PARTITION)))
        consumer.assign(starts)
        records: list[Any] = []
        reading = {one.partition for one in starts}
        while reading and len(records) < RECORDS_A_PARTITION * len(starts):
            if (message := consumer.poll(ASK_TIMEOUT_S)) is None:
                break
            if message.error():
                reading.discard(message.partition())
            else:
                records.append(message)
        return records
