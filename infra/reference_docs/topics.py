"""The page of output topics, and their JSON Schemas, from the records' types."""

import json
import operator
from collections.abc import Iterator
from functools import reduce

import msgspec

from infra.reference_docs.json_schema import fields_table
from infra.reference_docs.markdown import about, code, table
from streams.domain.outputs.records import topics
from streams.domain.outputs.records.topics import RECORD_TYPES, TOPICS


def schema_files() -> dict[str, str]:
    files = {}
    for name in TOPICS:
        kinds = reduce(operator.or_, [kind for kind in RECORD_TYPES if kind.topic_name == name])
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(kinds)
        files[f"schemas/{name}.json"] = json.dumps(schema, indent=2) + "\n"
    return files


def page() -> Iterator[str]:
    yield "# Topics"
    yield about(topics)
    yield table(
        ["Topic", "Records", "Kafka key", "Sent", "JSON Schema"],
        [
            (code(f"railpulse.{name}"), _links(name), one.key, one.sent, f"[{name}](schemas/{name}.json)")
            for name, one in TOPICS.items()
        ],
    )
    records = [kind.__name__ for kind in RECORD_TYPES]
    schemas = msgspec.json.schema_components(RECORD_TYPES)[1]
    for heading, names in (("Records", records), ("Parts of records", sorted(schemas.keys() - records))):
        yield f"## {heading}"
        for name in names:
            yield from (
                f"### {name}",
                schemas[name]["description"],
                fields_table(schemas[name]["properties"]),
            )


def _links(topic: str) -> str:
    names = [kind.__name__ for kind in RECORD_TYPES if kind.topic_name == topic]
    return ", ".join(f"[{name}](#{name.lower()})" for name in names)
