"""Tables for people to open, in the format that the file's name asks for."""

import codecs
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from streams.core.errors import UserError
from streams.ingest.formulas import FORMULA_STARTS, escaped
from streams.ingest.json_lines import json_lines

SUFFIXES = (".csv", ".jsonl", ".parquet", ".xlsx")
EXCEL_ROWS = 1_048_575
CSV_BATCH_ROWS = 16_384  # a third faster than Arrow's default
WORKBOOK_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "default_date_format": "yyyy-mm-dd",
}


def check_writable(path: Path) -> None:
    """Refuse a name with an unknown format, and make its folder. Call it before the work starts."""
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot tell a format from the name {path}. End it with {', '.join(SUFFIXES)}.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_table(path: Path, table: pa.Table, notes: Sequence[str] = ()) -> None:
    """Only a workbook gets the `notes`, on a second sheet, since it is often passed on by itself."""
    check_writable(path)
    plain = [
        field.with_type(pa.string()) if field.type == pa.large_string() else field for field in table.schema
    ]
    table = table.cast(pa.schema(plain))
    match path.suffix.lower():
        case ".csv":
            with path.open("wb") as file:
                write_csv(file, [table])
        case ".jsonl":
            with path.open("wb") as file:
                file.writelines(line + b"\n" for line in json_lines(table))
        case ".parquet":
            pyarrow.parquet.write_table(table, path)
        case _:
            _write_excel(path, table, notes)


def labelled(numbers: np.ndarray, label: Callable[[int], str]) -> pa.Array:
    """A text column, with `label` called once for each distinct number."""
    encoded = pa.array(numbers).dictionary_encode()
    labels = pa.array(map(label, encoded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(encoded.indices, labels)


def quantile_columns(bands: np.ndarray) -> dict[str, np.ndarray]:
    """From [row, quantile]."""
    columns = bands.T.astype(float, order="C")
    return dict(zip(("p10", "p50", "p90"), columns.round(2, out=columns), strict=True))


def write_csv(file: BinaryIO, parts: Iterable[pa.Table]) -> None:
    """The parts of one table, in UTF-8 with a byte-order mark, without which Excel garbles Chinese."""
    file.write(codecs.BOM_UTF8)
    for number, part in enumerate(parts):
        columns = [_escape_formulas(column.combine_chunks()) for column in part.columns]
        header = _escape_formulas(pa.array(part.column_names, pa.string()))
        options = pyarrow.csv.WriteOptions(
            include_header=number == 0,
            batch_size=CSV_BATCH_ROWS,
            quoting_style=_quoting(columns),
            quoting_header=_quoting([header]),
        )
        pyarrow.csv.write_csv(pa.table(columns, header.to_pylist()), file, options)


def _quoting(columns: list[pa.Array]) -> str:
    """To Arrow, "needed" means all text, so it is asked for only if some text needs it."""
    texts = (getattr(column, "dictionary", column) for column in columns)
    needed = any(_contains_any(text, '",\r\n') for text in texts if text.type == pa.string())
    return "needed" if needed else "none"


def _contains_any(texts: pa.Array, characters: str) -> bool:
    """Searching the bytes is ten times faster than a pattern, but they may hold more than these texts."""
    raw = bytes(texts.buffers()[2] or b"")
    return any(byte in raw for byte in characters.encode()) and bool(
        pc.any(pc.match_substring_regex(texts, f"[{characters}]")).as_py()
    )


def _escape_formulas(column: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _escape_formulas(column.dictionary))
    if column.type == pa.string() and _contains_any(pc.utf8_slice_codeunits(column, 0, 1), FORMULA_STARTS):
        return escaped(column)
    return column


def _write_excel(path: Path, table: pa.Table, notes: Sequence[str]) -> None:
    import xlsxwriter

    if len(table) > EXCEL_ROWS:
        raise UserError(f"{len(table):,} rows are more than Excel holds. Write a .csv or .parquet file.")
    with path.open("wb") as file, xlsxwriter.Workbook(file, WORKBOOK_OPTIONS) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, table.column_names, workbook.add_format({"bold": True}))
        for number, column in enumerate(table.columns):
            sheet.write_column(1, number, [value if value == value else None for value in column.to_pylist()])
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.num_columns - 1)
        sheet.autofit()
        if notes:
            workbook.add_worksheet("Notes").write_column(0, 0, notes)
