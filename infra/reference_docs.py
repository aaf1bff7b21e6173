"""Writes the parts of docs/ that come from the code: JSON Schemas, and the table of settings."""

import json
import operator
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import msgspec
from pydantic import BaseModel

from streams.config import Settings
from streams.outputs.records.topics import RECORD_TYPES, TOPIC_NAMES

DOCS = Path(__file__).parents[1] / "docs"
SETTINGS_HEADING = "## All settings\n"


def generated() -> dict[Path, str]:
    pages = {}
    for name in TOPIC_NAMES:
        kinds = reduce(operator.or_, [kind for kind in RECORD_TYPES if kind.topic_name == name])
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(kinds)
        pages[DOCS / "schemas" / f"{name}.json"] = json.dumps(schema, indent=2) + "\n"
    page = DOCS / "configuration.md"
    table = "\n| Setting | Default | Meaning |\n|---|---|---|\n" + "".join(_rows(Settings(), ""))
    pages[page] = page.read_text().partition(SETTINGS_HEADING)[0] + SETTINGS_HEADING + table
    return pages


def _rows(section: BaseModel, path: str) -> Iterator[str]:
    defaults = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if isinstance(value := getattr(section, name), BaseModel):
            yield from _rows(value, f"{path}{name}.")
        else:
            default = "" if value in (None, [], {}) else f"`{json.dumps(defaults[name])}`"
            yield f"| `{path}{name}` | {default} | {field.description} |\n"


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
