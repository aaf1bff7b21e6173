"""Writes all of docs/reference/ from the code. `python -m infra.reference_docs` runs it."""

from pathlib import Path

from infra.reference_docs import api, command_line, settings, topics
from infra.reference_docs.command_line import commands

__all__ = ["REFERENCE", "commands", "generated"]

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {"commands": command_line, "settings": settings, "topics": topics, "api": api}
NOTICE = "<!-- `make docs` writes this page from the code. Edit the code, not this file. -->"


def generated() -> dict[Path, str]:
    pages = {f"{name}.md": "\n\n".join([NOTICE, *module.page()]) + "\n" for name, module in PAGES.items()}
    return {REFERENCE / name: text for name, text in (pages | topics.schema_files()).items()}
