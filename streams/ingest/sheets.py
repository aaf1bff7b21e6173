"""CSV, Parquet and Excel, each read into a table of the columns that a layout wants."""

import csv
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineWorkbook

from streams.core.errors import UserError
from streams.ingest.columns import as_text, column_of
from streams.ingest.formulas import unescaped
from streams.ingest.headers import find_header, matching_layout
from streams.ingest.layouts import Layout

HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
PARQUETS = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}

# A table of the wanted columns, its layout, its rows' numbers, and those of rows that could not be split.
Sheet = tuple[pa.Table, Layout, np.ndarray, list[int]]


def read_parquet(path: Path, layouts: Sequence[Layout]) -> Sheet:
    with pyarrow.parquet.ParquetFile(path) as file:
        header = flattened(file.schema_arrow.empty_table()).column_names
        _, layout, positions = find_header(path, [header], layouts)
        names = [header[at] for at in positions.values()]
        table = flattened(file.read(names)).select(names)
    return table.rename_columns(list(positions)), layout, 1 + np.arange(len(table)), []


def flattened(table: pa.Table) -> pa.Table:
    """Nested fields become columns with dots in their names."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def workbook_rows(path: Path, *, unmerged: bool = False) -> dict[str, list[list[Any]]]:
    """If `unmerged`, a name or date that is merged down several rows is in each. A number is not: it would add up."""
    unmerged, sheets = unmerged and path.suffix.lower() != ".ods", {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=unmerged)
            sheets[name] = rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if unmerged else ():
                for row in rows[top + 1 : bottom + 1]:
                    if left < len(row) and not isinstance(rows[top][left], int | float):
                        row[left] = rows[top][left]
    return sheets


def top_rows(rows: list[list[Any]]) -> list[list[str]]:
    return [as_text(column_of(list(map(_cell, row)))).to_pylist() for row in rows[:HEADER_WITHIN_ROWS]]


def read_workbook(path: Path, layouts: Sequence[Layout]) -> Sheet:
    book = workbook_rows(path)
    tops = {name: top_rows(rows) for name, rows in book.items()}
    fitting = [name for name, top in tops.items() if any(matching_layout(row, layouts) for row in top)]
    refuse_several(path, fitting)
    name = (fitting or list(book))[0]
    above, layout, positions = find_header(path, tops[name], layouts)
    table = sheet_columns(book[name][above + 1 :], positions.values())
    return table.rename_columns(list(positions)), layout, above + 2 + np.arange(len(table)), []


def refuse_several(path: Path, sheets: list[str]) -> None:
    if len(sheets) > 1:
        raise UserError(
            f"{path} has data on several sheets ({', '.join(sheets)}). Save each as a file of its own."
        )


def sheet_columns(rows: list[list[Any]], positions: Iterable[int]) -> pa.Table:
    return pa.table({str(at): column_of([_cell(row[at]) for row in rows]) for at in positions})


def _cell(value: object) -> object:
    """Excel keeps times as fractions of a day, so 08:00:00 may come back as 07:59:59.999."""
    if isinstance(value, datetime):
        return datetime.fromtimestamp(value.replace(tzinfo=UTC).timestamp() + 0.002, UTC).strftime("%F %T")
    if isinstance(value, float) and value >= 1e15:
        return f"{value:.14E}"  # its further digits are lost, and this shows it
    if isinstance(value, time | timedelta):
        since = value if isinstance(value, timedelta) else datetime.combine(date.min, value) - datetime.min
        minutes, seconds = divmod(int(since.total_seconds() + 0.002), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return value


def top_splits(text: bytes) -> dict[str, list[list[str]]]:
    """The row that starts on each of the first lines, and may run over several, split at each separator in turn."""
    top = [line.decode(errors="replace") for line in text[: 1 << 17].splitlines(True)[:HEADER_WITHIN_ROWS]]
    return {one: [next(csv.reader(top[n:], delimiter=one)) for n in range(len(top))] for one in SEPARATORS}


def read_csv(path: Path, text: bytes, layouts: Sequence[Layout], ragged: bool = False) -> Sheet:
    splits = [row for rows in zip(*top_splits(text).values(), strict=True) for row in rows]
    found, layout, positions = find_header(path, splits, layouts)
    above, separator = divmod(found, len(SEPARATORS))
    table, numbers, unsplit = csv_columns(
        path, text, SEPARATORS[separator], above, len(splits[found]), list(positions.values()), ragged
    )
    return table.rename_columns(list(positions)), layout, numbers, unsplit


def csv_columns(
    path: Path, text: bytes, separator: str, above: int, width: int, positions: Sequence[int], ragged: bool
) -> tuple[pa.Table, np.ndarray, list[int]]:
    """The columns below a header of `width` fields, their rows' numbers, and those of rows of another width.

    If the file may be `ragged`, a row that only lacks its last fields, or has more empty ones, is read too.
    The fields that it lacks are null.
    """
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "skip"

    columns = list(map(str, positions))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text if text.endswith(b"\n") else text + b"\n"),
        pyarrow.csv.ReadOptions(
            use_threads=False, skip_rows=above, column_names=list(map(str, range(width)))
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(include_columns=columns, column_types=dict.fromkeys(columns, pa.string())),
    ).slice(1)
    rows = len(table) + len(odd)
    if b'"' in text and text.count(b'"') % 2 and above + 1 + rows < text.count(b"\n"):
        raise UserError(f'{path} has a " that is never closed, which hides the rows after it. Remove it.')
    numbers = np.setdiff1d(above + 2 + np.arange(rows), list(odd), True)
    odd = {number: line for number, line in odd.items() if line.strip(f' "{SEPARATORS}')}
    split = zip(odd, csv.reader(odd.values(), delimiter=separator), strict=False) if ragged else ()
    mended = {number: [*fields, *[None] * width] for number, fields in split if not any(fields[width:])}
    if mended:
        added = pa.table({str(at): column_of([fields[at] for fields in mended.values()]) for at in positions})
        order = (numbers := np.concatenate([numbers, list(mended)])).argsort()
        table, numbers = pa.concat_tables([table, added]).take(order), numbers[order]
    if b"'" in text:
        table = pa.table(list(map(unescaped, table.columns)), columns)
    return table, numbers, [number for number in odd if number not in mended]
