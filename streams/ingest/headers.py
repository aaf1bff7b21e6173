"""Which row of a table names its columns, and in which layout."""

import re
from collections.abc import Sequence
from pathlib import Path

from streams.core.errors import MissingColumns, UserError
from streams.ingest.layouts import Layout


def simplified(name: str) -> str:
    return re.sub(r'[\s_"-]', "", name).casefold()


def matching_layout(header: Sequence[str], layouts: Sequence[Layout]) -> Layout | None:
    """The first layout whose required columns are all in the header."""
    present = set(map(simplified, header))
    return next((layout for layout in layouts if present >= set(map(simplified, layout.required))), None)


def find_header(
    path: Path, rows: Sequence[Sequence[str]], layouts: Sequence[Layout]
) -> tuple[int, Layout, dict[str, int]]:
    """The first row that names a layout's columns, that layout, and where each wanted column is."""
    for number, row in enumerate(rows):
        if layout := matching_layout(row, layouts):
            header = list(map(simplified, row))
            wanted = [name for name in layout.wanted if simplified(name) in header]
            if layout.schema.free_columns:
                wanted = [name for name in row if simplified(name)]
            if twice := [name for name in wanted if header.count(simplified(name)) > 1]:
                raise UserError(f"{path} has two columns called {twice[0]}. Rename or remove one.")
            return number, layout, {name: header.index(simplified(name)) for name in wanted}

    if not any(map(any, rows)):
        raise UserError(f"{path} is empty. Export it again.")

    def lacking(layout: Layout, row: Sequence[str]) -> list[str]:
        return [name for name in layout.required if simplified(name) not in map(simplified, row)]

    pairs = [(layout, row) for layout in layouts for row in rows]
    layout, row = max(pairs, key=lambda pair: len(pair[0].required) - len(lacking(*pair)))
    fix = f"Name the columns so, or give their names under [{layout.schema.name}.mapping.columns] in railpulse.toml."
    if layout.schema.name in ("taps", "queries"):
        fix = "Name the columns so, or let `railpulse init FILE` write a mapping for theirs. "
        fix += "A table of counts is for `forecast`, `periods` or `history import`."
    if not layout.schema.has_mapping:
        fix = "Check the spelling, or add it."
    raise MissingColumns(f"{path} has no column called {', '.join(lacking(layout, row))}. {fix}")
