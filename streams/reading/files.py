"""Tables on disk: CSV, JSON Lines, Parquet and Excel, as people really save them."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from streams.errors import UserError
from streams.outputs.tables import json_lines
from streams.reading.columns import as_text, column_of, distinct
from streams.reading.json_events import parse_records, recognised
from streams.reading.layouts import Layout, Part, Schema
from streams.reading.parsed import ORIGIN, Parsed
from streams.reading.times import possible_date_orders, year_first
from streams.reading.verdicts import Reason

BLOCK_ROWS = 250_000
HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


@dataclass(frozen=True)
class File:
    path: Path
    schema: Schema
    blocks: Iterator[Parsed]


def read_file(path: Path, layouts: Sequence[Layout]) -> File:
    """In the first of `layouts` that fits its columns. They may be of several schemas."""
    suffix = path.suffix.lower()
    path.open("rb").close()  # for an error that names the file
    try:
        if suffix in (".parquet", ".pq"):
            sheet = _read_parquet(path, layouts)
        elif suffix in WORKBOOKS:
            sheet = _read_workbook(path, layouts)
        elif by_line := _layouts_of_lines(text := read_text(path), layouts):
            return File(path, by_line[0].schema, _line_blocks(text, by_line))
        else:
            sheet = _read_csv(path, text, layouts)
        return File(path, sheet[1].schema, _blocks(path, *sheet))
    except (pa.ArrowException, CalamineError, csv.Error):
        # A parser's own message may quote a row, and with it a card number.
        raise UserError(f"{path} is damaged, or not what its name says. Export it again.") from None


def read_csv_text(path: Path, text: bytes, layouts: Sequence[Layout]) -> File:
    """For CSV that is no file of its own, such as a member of an archive. `path` names it in messages."""
    sheet = _read_csv(path, text, layouts)
    return File(path, sheet[1].schema, _blocks(path, *sheet))


def read_text(path: Path) -> bytes:
    with pa.input_stream(path) as stream:  # unpacks .gz and the like
        return as_utf8(path, stream.read())


def as_utf8(path: Path, content: bytes) -> bytes:
    with suppress(UnicodeDecodeError):  # guessing takes a short Chinese table in UTF-8 for cp1252
        if "\0" not in content.decode():
            return content.removeprefix(codecs.BOM_UTF8)
    match = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise UserError(f"{path} is not text in one encoding. Save it as UTF-8.")
    return str(match).encode().removeprefix(codecs.BOM_UTF8)


def _layouts_of_lines(text: bytes, layouts: Sequence[Layout]) -> list[Layout]:
    """Those of the schema that most of the first lines fit, if the text is JSON Lines or a log."""
    top = text[: 1 << 18].splitlines()[:1000]
    by_schema = [list(same) for _, same in groupby(layouts, lambda layout: layout.schema)]
    fitting = [recognised(top, same) for same in by_schema]
    return by_schema[int(np.argmax(fitting))] if any(fitting) or re.match(rb"\s*\{", text) else []


def _line_blocks(text: bytes, layouts: Sequence[Layout]) -> Iterator[Parsed]:
    lines = ((number, line.rstrip()) for number, line in enumerate(io.BytesIO(text), 1) if line.strip())
    while block := list(islice(lines, BLOCK_ROWS)):
        numbers, values = zip(*block, strict=True)
        yield parse_records(list(values), 0, np.array(numbers), layouts)


# A table of the wanted columns, its layout, the number of its first row, and those of rows left out of it.
Sheet = tuple[pa.Table, Layout, int, list[int]]


def _read_parquet(path: Path, layouts: Sequence[Layout]) -> Sheet:
    with pyarrow.parquet.ParquetFile(path) as file:
        header = file.schema_arrow.names
        _, layout, positions = _find_header(path, [header], layouts)
        table = file.read([header[at] for at in positions.values()])
    return table.rename_columns(list(positions)), layout, 1, []


def _read_workbook(path: Path, layouts: Sequence[Layout]) -> Sheet:
    book = CalamineWorkbook.from_path(path)
    sheets = [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in book.sheet_names
    ]
    tops = [[list(map(str, row)) for row in rows[:HEADER_WITHIN_ROWS]] for rows in sheets]
    fitting = [n for n, top in enumerate(tops) if any(_fit(row, layouts) for row in top)] or [0]
    if len(fitting) > 1:
        names = ", ".join(book.sheet_names[n] for n in fitting)
        raise UserError(f"{path} has data on several sheets ({names}). Save each as a file of its own.")
    above, layout, positions = _find_header(path, tops[fitting[0]], layouts)
    rows = sheets[fitting[0]][above + 1 :]
    columns = {name: column_of([_cell(row[at]) for row in rows]) for name, at in positions.items()}
    return pa.table(columns), layout, above + 2, []


def _cell(value: object) -> object:
    """Excel keeps times as fractions of a day, so 08:00:00 may come back as 07:59:59.999."""
    if isinstance(value, datetime):
        return datetime.fromtimestamp(value.replace(tzinfo=UTC).timestamp() + 0.002, UTC).strftime("%F %T")
    return value


def _read_csv(path: Path, text: bytes, layouts: Sequence[Layout]) -> Sheet:
    top = [line.decode(errors="replace") for line in text[: 1 << 16].splitlines()[:HEADER_WITHIN_ROWS]]
    splits = [next(csv.reader([line], delimiter=separator), []) for line in top for separator in SEPARATORS]
    found, layout, positions = _find_header(path, splits, layouts)
    above, separator = divmod(found, len(SEPARATORS))
    malformed: list[int] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        malformed.append(row.number if row.text.strip(f' "{SEPARATORS}') else -row.number)
        return "skip"

    columns = [str(at) for at in positions.values()]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text if text.endswith(b"\n") else text + b"\n"),
        pyarrow.csv.ReadOptions(
            use_threads=False, skip_rows=above, column_names=[str(at) for at in range(len(splits[found]))]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=SEPARATORS[separator],
            ignore_empty_lines=False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(include_columns=columns, column_types=dict.fromkeys(columns, pa.string())),
    )
    if b'"' in text and text.count(b'"') % 2 and above + len(table) + len(malformed) < text.count(b"\n"):
        raise UserError(f'{path} has a " that is never closed, which hides the rows after it. Remove it.')
    return table.slice(1).rename_columns(list(positions)), layout, above + 2, malformed


def _simplified(name: str) -> str:
    return re.sub(r'[\s_"-]', "", name).casefold()


def _fit(header: Sequence[str], layouts: Sequence[Layout]) -> Layout | None:
    present = set(map(_simplified, header))
    return next((layout for layout in layouts if present >= set(map(_simplified, layout.required))), None)


def _find_header(
    path: Path, rows: Sequence[Sequence[str]], layouts: Sequence[Layout]
) -> tuple[int, Layout, dict[str, int]]:
    """The first row that names a layout's columns, that layout, and where each wanted column is."""
    for number, row in enumerate(rows):
        if layout := _fit(row, layouts):
            header = list(map(_simplified, row))
            wanted = [name for name in layout.wanted if _simplified(name) in header]
            if twice := [name for name in wanted if header.count(_simplified(name)) > 1]:
                raise UserError(f"{path} has two columns called {twice[0]}. Rename or remove one.")
            return number, layout, {name: header.index(_simplified(name)) for name in wanted}

    if not any(map(any, rows)):
        raise UserError(f"{path} is empty. Export it again.")

    def lacking(layout: Layout, row: Sequence[str]) -> list[str]:
        return [name for name in layout.required if _simplified(name) not in map(_simplified, row)]

    pairs = [(layout, row) for layout in layouts for row in rows]
    layout, row = max(pairs, key=lambda pair: len(pair[0].required) - len(lacking(*pair)))
    raise UserError(
        f"{path} has no column called {', '.join(lacking(layout, row))}. Name the columns so, or give "
        f"their names under [{layout.schema.name}.mapping.columns] in railpulse.toml."
    )


def _blocks(path: Path, table: pa.Table, layout: Layout, first: int, left_out: list[int]) -> Iterator[Parsed]:
    numbers = np.setdiff1d(np.arange(first, first + len(table) + len(left_out)), np.abs(left_out), True)
    filled = np.zeros(len(table), bool)
    for column in table.columns:
        if not filled.all():
            texts = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
            has_value = pc.not_equal(pc.utf8_trim_whitespace(column), "") if texts else column.is_valid()
            filled |= has_value.fill_null(False).to_numpy()
    if not filled.all():
        table, numbers = table.filter(filled), numbers[filled]
    table = _with_plain_dates(path, table, layout)

    if malformed := [number for number in left_out if number > 0]:  # the negative ones were only blank
        origins = np.zeros(len(malformed), ORIGIN)
        origins["offset"], origins["reason"] = malformed, Reason.BAD_ROW
        yield Parsed(origins, [], lambda rows: [b"malformed row"] * len(rows))
    for start in range(0, len(table), BLOCK_ROWS):
        yield _block(table.slice(start, BLOCK_ROWS), layout, numbers[start : start + BLOCK_ROWS])


def _block(table: pa.Table, layout: Layout, numbers: np.ndarray) -> Parsed:
    def documents(rows: np.ndarray) -> Iterable[bytes]:
        columns = [as_text(column.combine_chunks()) for column in table.take(rows).columns]
        return json_lines(pa.table(columns, table.column_names))

    origins = np.zeros(len(table), ORIGIN)
    origins["offset"] = numbers
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return Parsed(origins, [(slice(None), Part(layout, len(table), columns))], documents)


def _with_plain_dates(path: Path, table: pa.Table, layout: Layout) -> pa.Table:
    """Rewrite dates such as 01/02/2027, whose order only the whole column can tell."""
    for name in {"time", "date", "travel_date"} & set(layout.schema.required):
        source = layout.source_of(name)
        if layout.mapping.date_order or not pa.types.is_string(table[source].type):
            continue
        index, texts = distinct(table[source].combine_chunks())
        orders = possible_date_orders(texts)
        if orders is None:
            continue
        if len(orders) != 1:
            raise UserError(
                f"{path}: the dates in column {source} could be day first or month first. Write them as "
                f'2027-01-31, or set date_order = "dmy" or "mdy" under [{layout.schema.name}.mapping].'
            )
        order = orders.pop()
        rewritten = pa.array([year_first(text, order) for text in texts])
        table = table.set_column(table.column_names.index(source), source, rewritten.take(index))
    return table
