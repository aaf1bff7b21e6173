"""Avro and Protobuf as a site's producers write them, with confluent-kafka's serialisers."""

import json
from collections.abc import Callable
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

Writer = Callable[[dict[str, Any]], Any]
Fields = dict[str, Any]  # each name with its type

_BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}
AVRO_TAP: Fields = {
    "time": {"type": "long", "logicalType": "timestamp-millis"},
    "card": ["null", "string"],
    "station": "string",
    "direction": {"type": "enum", "name": "Direction", "symbols": ["IN", "OUT"]},
    "device": "string",
    "line": "string",
}
PROTOBUF_TAP: Fields = dict.fromkeys(AVRO_TAP, "string") | {
    "time": ".google.protobuf.Timestamp",
    "direction": ".afc.Direction",
}


def avro_record(name: str, fields: Fields) -> dict[str, Any]:
    """A field that may be null is null by default, so adding one is a compatible change."""
    listed = [
        {"name": name, "type": kind} | ({"default": None} if isinstance(kind, list) else {})
        for name, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": listed}


def avro_writer(url: str, topic: str, fields: Fields) -> Writer:
    schema = json.dumps(avro_record("Event", fields))
    serialiser = AvroSerializer(SchemaRegistryClient({"url": url}), schema, conf=_BY_TOPIC)
    context = SerializationContext(topic, MessageField.VALUE)
    return lambda event: serialiser(event, context)


def protobuf_message(name: str, fields: Fields, **more: object) -> dict[str, Any]:
    """A type that starts with a dot is a message or an enum."""
    listed = [
        {"name": name, "number": number, "label": "LABEL_OPTIONAL"}
        | ({"type_name": kind} if kind.startswith(".") else {"type": f"TYPE_{kind.upper()}"})
        for number, (name, kind) in enumerate(fields.items(), 1)
    ]
    return {"name": name, "field": listed, **more}


def protobuf_writer(url: str, topic: str, *messages: dict[str, Any], written: str = "Event") -> Writer:
    """The messages are in one file, which imports `Direction` from another. Events are in Protobuf's JSON form."""
    pool, imports = descriptor_pool.DescriptorPool(), [timestamp_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR]
    for one in imports:
        pool.AddSerializedFile(one.serialized_pb)
    direction = {"name": "Direction", "value": [{"name": "IN", "number": 0}, {"name": "OUT", "number": 1}]}
    imported = ["direction.proto", *(one.name for one in imports)]
    for file in (
        {"name": "direction.proto", "enum_type": [direction]},
        {"name": "event.proto", "dependency": imported, "message_type": list(messages)},
    ):
        pool.Add(ParseDict(file | {"package": "afc", "syntax": "proto3"}, FileDescriptorProto()))
    message = GetMessageClass(pool.FindMessageTypeByName(f"afc.{written}"))
    conf = _BY_TOPIC | {"skip.known.types": True}
    serialiser = ProtobufSerializer(message, SchemaRegistryClient({"url": url}), conf)
    context = SerializationContext(topic, MessageField.VALUE)
    return lambda event: serialiser(ParseDict(event, message()), context)
