"""Avro and Protobuf in a worker, where a record must read the same each time.

A rejected record goes to a shard by its offset, and a readable one by its card. If a record were read again, after a
crash, with a schema that it lacked the first time, two shards could count it, or none. So it stays rejected, and
`rejects retry` counts it.
"""

import logging
import time
from dataclasses import replace
from functools import partial

import numpy as np

from streams.adapters.redis.sources import missing_schemas, note_missing_schemas, source_states
from streams.adapters.redis.store import RedisStore
from streams.adapters.schema_registry.connect import deserialiser_of
from streams.adapters.stage import Blocked
from streams.core.config import Settings
from streams.core.errors import RegistryUnavailable
from streams.domain.stream import Stream
from streams.engine.messages import Fetch, Log
from streams.ingest.binary import Unreadable, schema_id_of, why_unreadable
from streams.ingest.outcomes import Reason

WARN_EVERY_S = 60
_NO_SCHEMA = (Reason.UNKNOWN_SCHEMA, Reason.BAD_SCHEMA)
_STILL_UNKNOWN = Unreadable(Reason.UNKNOWN_SCHEMA)

logger = logging.getLogger("railpulse")


class FetchDeserialiser:
    """Turns the Avro and Protobuf records of one input's fetches into JSON, and logs why any cannot be."""

    def __init__(self, stream: Stream, settings: Settings, store: RedisStore) -> None:
        self._name, self._topic, self._store = stream.name, stream.source(settings).topic, store
        self._deserialiser = deserialiser_of(settings)
        self._next_warning_s = 0.0

    def resume(self, log: Log) -> None:
        if self._deserialiser:
            self._sources = [log.source(n) for n in range(log.partitions)]
            states, missing = source_states(self._store, self._name), missing_schemas(self._store, self._name)
            starts = {source: state.registry_from for source, state in states.items()}
            self._registry_from = [starts.get(one) or 0 for one in self._sources]
            self._missing = [missing.get(one, {}) for one in self._sources]

    def as_json(self, fetch: Fetch) -> Fetch:
        """Raises `Blocked` while a schema cannot be fetched."""
        if not self._deserialiser:
            self._warn(fetch.values[:1])
            return fetch
        try:
            values = self._deserialiser.as_json(fetch.values)
        except RegistryUnavailable as error:
            raise Blocked(error, self._topic, partial(self._deserialiser.as_json, fetch.values)) from None
        unread = {row: value for row, value in enumerate(values) if isinstance(value, Unreadable)}
        self._warn(list(unread.values()) or values[:1])
        self._keep_rejected(fetch, values)
        self._note_missing(fetch, [row for row, value in unread.items() if value.reason in _NO_SCHEMA])
        return replace(fetch, values=values)

    def _keep_rejected(self, fetch: Fetch, values: list[bytes]) -> None:
        ends = [max([at, *ids.values()]) for at, ids in zip(self._registry_from, self._missing, strict=True)]
        for row in np.flatnonzero(fetch.offsets < np.take(ends, fetch.partitions)).tolist():
            partition, offset, record = fetch.partitions[row], fetch.offsets[row], fetch.values[row]
            if offset < self._registry_from[partition]:
                values[row] = record
            elif (one := schema_id_of(record)) is not None and offset < self._missing[partition].get(one, 0):
                values[row] = values[row] if isinstance(values[row], Unreadable) else _STILL_UNKNOWN

    def _note_missing(self, fetch: Fetch, rows: list[int]) -> None:
        """Before any chunk is sent."""
        for row in rows:
            ids, schema_id = self._missing[fetch.partitions[row]], schema_id_of(fetch.values[row]) or 0
            ids[schema_id] = max(ids.get(schema_id, 0), int(fetch.offsets[row]) + 1)
        for n in set(fetch.partitions[rows].tolist()):
            self._missing[n] = note_missing_schemas(
                self._store, self._name, self._sources[n], self._missing[n]
            )

    def _warn(self, values: list[bytes]) -> None:
        if time.monotonic() >= self._next_warning_s and (why := why_unreadable(self._topic, values)):
            logger.warning("%s They are rejected meanwhile; `railpulse rejects retry` reads them again.", why)
            self._next_warning_s = time.monotonic() + WARN_EVERY_S
