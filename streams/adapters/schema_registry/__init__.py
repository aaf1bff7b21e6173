"""Avro and Protobuf records, read with their schemas from a Schema Registry. It needs the extra `registry`."""
