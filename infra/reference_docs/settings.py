"""The page of settings, from their models. A link in a description is relative to docs/."""

import json
from collections.abc import Iterator

from infra.reference_docs.json_schema import Schema, meaning_of, name_of, type_of
from infra.reference_docs.markdown import about, code, table
from streams.core.config import Settings
from streams.core.config import settings as settings_module

SHARED = "Mapping"  # many sections take one, so it is described once


def page() -> Iterator[str]:
    schema = Settings.model_json_schema()
    yield "# Settings"
    yield about(settings_module)
    yield from _sections("Top level", "", schema | {"description": ""}, schema["$defs"])
    yield from _sections(SHARED, "", schema["$defs"][SHARED], schema["$defs"])


def _sections(heading: str, path: str, schema: Schema, models: dict[str, Schema]) -> Iterator[str]:
    nested = {name: found for name, one in schema["properties"].items() if (found := _nested(one, models))}
    rows = [
        (code(path + name), _default(one, name in schema.get("required", ())), _type(one), _meaning(one))
        for name, one in schema["properties"].items()
        if name not in nested
    ]
    yield f"## {heading}"
    if description := _meaning(schema):
        yield description
    yield table(["Setting", "Default", "Takes", "Meaning"], rows)
    for name, (form, model) in nested.items():
        title = form.format(path + name)
        description = f"{meaning_of(model)} {meaning_of(schema['properties'][name])}".strip()
        yield from _sections(
            code(title), f"{title.strip('[]')}.", model | {"description": description}, models
        )


def _nested(field: Schema, models: dict[str, Schema]) -> tuple[str, Schema] | None:
    """If the field holds TOML tables: the form of their heading, and their model."""
    by_name: Schema = field.get("additionalProperties") or next(
        iter(field.get("patternProperties", {}).values()), {}
    )
    for form, inner in (("[{}]", field), ("[[{}]]", field.get("items", {})), ("[{}.NAME]", by_name)):
        if "$ref" in inner:
            return form, models[name_of(inner)]
    return None


def _default(field: Schema, is_required: bool) -> str:
    default = field.get("default")
    return "required" if is_required else "" if default in (None, [], {}) else code(json.dumps(default))


def _type(field: Schema) -> str:
    return type_of(field).removesuffix(" or null")  # TOML has no null


def _meaning(field: Schema) -> str:
    return meaning_of(field).replace("](", "](../")
