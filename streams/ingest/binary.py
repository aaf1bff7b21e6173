"""Recognising Avro and Protobuf, which cannot be read without their schemas, to say so to the user."""

import re
from statistics import mode
from typing import Self

from streams.ingest.outcomes import Reason

REGISTRY_HEADER = re.compile(rb"\x00.{4}", re.DOTALL)  # Confluent's: a zero, then the schema's id
HEADER_BYTES = 5
_AVRO_STARTS = (b"Obj\x01", b"\xc3\x01")  # a container file, and a single object
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_MIN_FIELDS, _ENOUGH_FIELDS = 3, 50
_MAX_INDEX_BYTES = 4  # the message's place in its .proto file, after the registry's header


class Unreadable(bytes):
    """An empty value in the place of a record that could not be made into text. It is rejected for `reason`."""

    reason: Reason
    why: str  # the cause and the fix, to follow "TOPIC has records"

    def __new__(cls, reason: Reason, why: str = "") -> Self:
        self = super().__new__(cls)
        self.reason, self.why = reason, why
        return self


def schema_id_of(record: bytes) -> int | None:
    """From the registry's header, if it has one."""
    return int.from_bytes(record[1:HEADER_BYTES]) if len(record) >= HEADER_BYTES and not record[0] else None


def why_unreadable(topic: str, records: list[bytes]) -> str | None:
    """The cause and the fix, if most of the first records are Avro or Protobuf that was not read."""

    def why(record: bytes) -> str:
        if isinstance(record, Unreadable):
            return record.why
        if not (found := binary_format(record)):
            return ""
        if REGISTRY_HEADER.match(record):
            return (
                f"in {found.label.title()}. Set schema_registry.url to the registry that has their schemas."
            )
        return (
            f"in {found.label.title()}, with no Schema Registry's header. "
            "Write them through a registry's serialiser, or as JSON."
        )

    causes = list(filter(None, map(why, first := records[:1000])))
    return f"{topic} has records {mode(causes)}" if 2 * len(causes) > len(first) else None


def binary_format(record: bytes) -> Reason | None:
    """The reason to reject a record as Avro or Protobuf; None if it seems to be neither."""
    if record.startswith(_AVRO_STARTS):
        return Reason.AVRO
    if record.startswith(b"{") or not _NOT_TEXT.search(record, 0, 64):
        return None
    if (header := REGISTRY_HEADER.match(record)) and any(header[0]):
        body = record[header.end() :]
        if body.startswith((b'{"', b"[{", b"{\n", b"{ ")):
            return None
        starts = range(1, _MAX_INDEX_BYTES + 1)
        return Reason.PROTOBUF if any(_is_protobuf(body, at) for at in starts) else Reason.AVRO
    return Reason.PROTOBUF if _is_protobuf(record, 0) else None


def binary_file_format(suffix: str, content: bytes) -> Reason | None:
    if content.startswith(_AVRO_STARTS):
        return Reason.AVRO
    return Reason.PROTOBUF if suffix.lower() in (".pb", ".binpb", ".protobuf") else None


def unsupported_format(source: object, found: Reason) -> str:
    return (
        f"{source} is in {found.label.title()}, which railpulse reads only from a topic with a Schema Registry. "
        "Convert the file to JSON, CSV or Parquet."
    )


def _is_protobuf(record: bytes, at: int) -> bool:
    """Whether it is a run of tagged fields in rising order, which ends just where the record does."""
    number = fields = 0
    while at < len(record) and fields < _ENOUGH_FIELDS:
        tag, at = _varint(record, at)
        if tag >> 3 < max(number, 1):
            return False
        number, wire_type, fields = tag >> 3, tag & 7, fields + 1
        if wire_type in (0, 2):
            value, at = _varint(record, at)
            at += value if wire_type == 2 else 0
        elif wire_type in _FIXED_BYTES:
            at += _FIXED_BYTES[wire_type]
        else:
            return False
    return at <= len(record) and fields >= _MIN_FIELDS


def _varint(record: bytes, at: int) -> tuple[int, int]:
    """Its value and its end, which is past the record's if there is none."""
    if not (found := _VARINT.match(record, at)):
        return 0, len(record) + 1
    return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(found[0])), found.end()
