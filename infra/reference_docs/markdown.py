"""The pieces of Markdown that the pages are made of."""

import inspect
from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join([_row(headings), "|---" * len(headings) + "|", *map(_row, rows)])


def code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def about(described: object) -> str:
    """Its own docstring, never an inherited one."""
    return inspect.cleandoc(described.__doc__ or "")


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
