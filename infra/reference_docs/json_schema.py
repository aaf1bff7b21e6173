"""JSON Schemas, in words."""

from typing import Any

from infra.reference_docs.markdown import code, table

Schema = dict[str, Any]
TYPES = {"string": "text", "boolean": "true or false"}
FORMATS = {"date-time": "date and time", "password": "secret", "uri": "URL"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def name_of(reference: Schema) -> str:
    return reference["$ref"].rpartition("/")[2]


def type_of(schema: Schema) -> str:
    if "$ref" in schema:
        return f"[{name_of(schema)}](#{name_of(schema).lower()})"
    if "anyOf" in schema:
        return " or ".join(map(type_of, sorted(schema["anyOf"], key=lambda one: one.get("type") == "null")))
    if "enum" in schema:
        return code(*(str(one).lower() if isinstance(one, bool) else one for one in schema["enum"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(type_of, schema['prefixItems']))}]"
    if schema.get("type") == "array":
        return f"list of {type_of(schema['items'])}"
    if schema.get("type") == "object":
        return f"{type_of(schema['additionalProperties'])}, by name"
    kind = schema.get("format") or schema["type"]
    bounds = ", ".join(f"{sign} {schema[key]:,.10g}" for key, sign in BOUNDS.items() if key in schema)
    return f"{(TYPES | FORMATS).get(kind, kind)} {bounds}".strip()


def meaning_of(schema: Schema) -> str:
    return schema.get("description") or "".join(map(meaning_of, schema.get("anyOf", ())))


def fields_table(properties: dict[str, Schema], heading: str = "Field") -> str:
    rows = [(code(name), type_of(one), meaning_of(one)) for name, one in properties.items()]
    return table([heading, "Type", "Meaning"], rows)
