"""Protobuf records of one schema. Their message classes are made from the registry's descriptors."""

from base64 import b64decode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from confluent_kafka.schema_registry import Schema, prefix_schema_id_deserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

_OWN_NAME = "record.proto"


class ProtobufReader:
    """Gives each record's fields as Protobuf's own JSON mapping does, under their names in the .proto file."""

    def __init__(self, schema: Schema, referenced: dict[str, Schema]) -> None:
        self._pool, self._schemas = descriptor_pool.DescriptorPool(), referenced | {_OWN_NAME: schema}
        self._added: set[str] = set()
        self._file = self._add(_OWN_NAME)
        self._deserialiser_at = lru_cache(256)(self._deserialiser)

    def __call__(self, record: bytes) -> object:
        header = SchemaId("PROTOBUF")
        prefix_schema_id_deserializer(record, None, header)
        message = self._deserialiser_at(tuple(header.message_indexes or ()))(record)
        # A zero is not sent, and is often the first value of an enum, such as IN.
        return MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=self._pool,
        )

    def _add(self, name: str) -> FileDescriptorProto:
        """Adds a file to the pool, after those that it imports."""
        if name in self._schemas:
            encoded = b64decode(str(self._schemas[name].schema_str), validate=True)
        else:  # such as google/protobuf/timestamp.proto, which registries do not list
            encoded = descriptor_pool.Default().FindFileByName(name).serialized_pb
        file = FileDescriptorProto.FromString(encoded)
        file.name = name
        self._added.add(name)
        for imported in file.dependency:
            if imported not in self._added:
                self._add(imported)
        self._pool.Add(file)
        return file

    def _deserialiser(self, indexes: Sequence[int]) -> Any:
        """For the message at that place in the file, which may be nested in others."""
        names, messages = [self._file.package], self._file.message_type
        for index in indexes:
            names.append(messages[index].name)
            messages = messages[index].nested_type
        descriptor = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
        return ProtobufDeserializer(GetMessageClass(descriptor))
