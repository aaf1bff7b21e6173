"""From records behind a registry's header to JSON, which is then read like any other.

Each record is read with the schema that it was written with.

- `timestamp-millis`, `-micros`, `-nanos` and `google.protobuf.Timestamp` are instants. `local-timestamp-millis` and
  `-micros` are times in `time.zone`. A mapping can join a `date` and a `time-millis`.
- An enum gives its name. A union, or a wrapper such as `StringValue`, gives the value inside. Null is missing.
- Nested fields have paths such as `ticket.id`. Protobuf's names are those in the `.proto` file.
- `long`, `int64`, `uint64` and `decimal` keep every digit. `bytes` become Base64 text.
- A proto3 field that was not sent has its default. A message, `optional` or `oneof` field is missing instead.
- A schema that is only `string` or `bytes` gives the JSON or the log line that it holds.

Garbage may name any number of schemas. After 20 unknown ids in one fetch, higher ones are rejected without asking.
"""

import binascii
import time
from collections.abc import Callable

import msgspec
from confluent_kafka.schema_registry.avro import AvroDeserializer

from streams.adapters.schema_registry.client import RegistryClient
from streams.adapters.schema_registry.protobuf import ProtobufReader
from streams.core.config.service import SchemaRegistry
from streams.ingest.binary import HEADER_BYTES, Unreadable, schema_id_of
from streams.ingest.json_fields import MAX_RECORD_BYTES
from streams.ingest.outcomes import Reason

MAX_SCHEMA_ID = 2**31 - 1
MAX_MISSES = 20  # in one batch: garbage may name as many schemas as it has records
MISSES_KEPT_S = 1.0

Reader = Callable[[bytes], object]

_CORRUPT = Unreadable(Reason.CORRUPT_RECORD, "that do not fit their schema. Mend their producer.")


class Deserialiser:
    """Reads each record with the schema that it was written with, which it fetches once. Every method blocks."""

    def __init__(self, section: SchemaRegistry) -> None:
        self.registry = RegistryClient(section)
        self._readers: dict[int, Reader] = {}
        self._misses: dict[int, Unreadable] = {}
        self._misses_since_s = 0.0

    def as_json(self, values: list[bytes]) -> list[bytes]:
        """Each record as JSON, or as `Unreadable`. Those with no registry's header stay as they are.

        Raises `RegistryUnavailable` if a schema is needed and the registry does not say whether it has it.
        """
        ids = list(map(schema_id_of, values))
        self._fetch({one for one in set(ids) if one is not None})
        return [
            value if one is None or len(value) > MAX_RECORD_BYTES else self._read(one, value)
            for one, value in zip(ids, values, strict=True)
        ]

    def _read(self, schema_id: int, record: bytes) -> bytes:
        if not (reader := self._readers.get(schema_id)):
            return self._misses[schema_id] if schema_id in self._misses else _unknown(schema_id)
        try:
            event = reader(record)
            # A schema that is only a string or bytes carries JSON, or a line of a log.
            if isinstance(event, str | bytes):
                return event.encode() if isinstance(event, str) else event
            return msgspec.json.encode(event)
        except Exception:  # bad bytes raise all kinds of error, which may quote a card
            return _CORRUPT

    def _fetch(self, ids: set[int]) -> None:
        if time.monotonic() > self._misses_since_s + MISSES_KEPT_S:
            self._misses, self._misses_since_s = {}, time.monotonic()
        misses = 0
        for one in sorted(ids - self._readers.keys() - self._misses.keys()):  # real ids are the small ones
            if one > MAX_SCHEMA_ID or misses == MAX_MISSES:
                break
            if isinstance(found := self._reader(one), Unreadable):
                self._misses[one], misses = found, misses + 1
            else:
                self._readers[one] = found

    def _reader(self, schema_id: int) -> Reader | Unreadable:
        if not (found := self.registry.fetch(schema_id)):
            return _unknown(schema_id)
        schema, referenced, client = found
        try:
            match schema.schema_type:
                case "JSON":
                    return lambda record: record[HEADER_BYTES:]
                case "PROTOBUF":
                    return ProtobufReader(schema, referenced)
                case _:
                    return AvroDeserializer(client, schema)
        except binascii.Error:
            why = (
                "which the registry gives only as .proto text. Use a registry that offers format=serialized."
            )
        except Exception as error:
            why = (
                f"which cannot be used ({type(error).__name__}). Check it, and the schemas that it refers to."
            )
        return Unreadable(Reason.BAD_SCHEMA, f"of schema {schema_id}, {why}")


def _unknown(schema_id: int) -> Unreadable:
    return Unreadable(
        Reason.UNKNOWN_SCHEMA,
        f"of schema {schema_id}, which the registry lacks. Set schema_registry.url to their producer's.",
    )
