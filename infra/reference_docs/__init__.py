"""Writes all of docs/reference/ from the code. `python -m infra.reference_docs` runs it."""

from pathlib import Path

from infra.reference_docs import api, command_line, inputs, lists, settings, topics
from infra.reference_docs.command_line import commands

__all__ = ["REFERENCE", "commands", "generated"]

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {
    "commands": command_line.page,
    "settings": settings.page,
    "inputs": inputs.page,
    "topics": topics.page,
    "api": api.page,
    "redis": lists.redis_page,
    "metrics": lists.metrics_page,
    "alerts": lists.alerts_page,
    "delivery": lists.delivery_page,
    "doctor": lists.doctor_page,
}
NOTICE = "<!-- `make docs` writes this page from the code. Edit the code, not this file. -->"


def generated() -> dict[Path, str]:
    pages = {f"{name}.md": "\n\n".join([NOTICE, *page()]) + "\n" for name, page in PAGES.items()}
    return {REFERENCE / name: text for name, text in (pages | topics.schema_files()).items()}
