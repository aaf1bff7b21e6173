"""Tables on disk: CSV, JSON, JSON Lines, Parquet and Excel, as people really save them.

Text may be gzipped, and separated by commas, semicolons, tabs or bars. The header may be in any letter case, and may
have a title above it. Blank rows are skipped, and ids keep their leading zeros. A file whose cards a spreadsheet has
rounded (`6.84E+15`) is refused.

UTF-8 and UTF-16 are always read as such. GBK and Windows-1252 are read with a note, if charset-normalizer finds them
likelier than Korean, Big5 and Japanese. With five names or fewer, it sometimes cannot tell. Any other text is refused
until `--encoding` or `files.encoding` names its encoding.
"""

import codecs
import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby, islice
from pathlib import Path

import charset_normalizer
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from streams.core.errors import MissingColumns, UserError
from streams.ingest.binary import binary_file_format, unsupported_format
from streams.ingest.columns import as_text, distinct
from streams.ingest.envelopes import is_json, one_line, unwrapped
from streams.ingest.headers import find_header
from streams.ingest.json_events import count_recognised, parse_records
from streams.ingest.json_lines import json_lines
from streams.ingest.layouts import Layout, MappedRows, Schema
from streams.ingest.outcomes import Reason
from streams.ingest.parsed import ORIGIN, ParsedRows
from streams.ingest.sheets import PARQUETS, WORKBOOKS, read_csv, read_parquet, read_workbook
from streams.ingest.times import TIME_COLUMNS, possible_date_orders, year_first

BLOCK_ROWS = 250_000
# Read unasked, with a note that names those that could be mistaken. The others are only told apart from them.
ENCODINGS = {"utf_8": "", "utf_16": "", "gb18030": "GBK", "cp1252": "Windows-1252"}
OTHER_ENCODINGS = {"cp949": "Korean", "big5": "Traditional Chinese", "cp932": "Japanese"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputFile:
    """An input file with its schema. `blocks` yields its rows once, a block at a time."""

    path: Path
    schema: Schema
    blocks: Iterator[ParsedRows]
    is_recognised: bool = True  # JSON that fits no layout is taken to be in the first


def read_file(path: Path, layouts: Sequence[Layout], encoding: str | None = None) -> InputFile:
    """In the first of `layouts` that fits its columns. They may be of several schemas."""
    suffix = path.suffix.lower()
    with reporting_damage(path):
        if suffix in PARQUETS:
            sheet = read_parquet(path, layouts)
        elif suffix in WORKBOOKS:
            sheet = read_workbook(path, layouts)
        else:
            text = as_lines(path, read_text(path, encoding))
            return _read_lines(path, text, layouts) or read_csv_text(path, text, layouts)
        return InputFile(path, sheet[1].schema, _blocks(path, *sheet))


def read_file_if_it_fits(path: Path, layouts: Sequence[Layout], encoding: str | None) -> InputFile | None:
    with suppress(MissingColumns):
        return file if (file := read_file(path, layouts, encoding)).is_recognised else None
    return None


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """A parser's own message may quote a row, and with it a card number, so it is replaced."""
    path.open("rb").close()  # for an error that names the file
    try:
        yield
    except (pa.ArrowException, CalamineError, csv.Error, OSError):
        raise UserError(f"{path} is damaged, or not what its name says. Export it again.") from None


def read_csv_text(path: Path, text: bytes, layouts: Sequence[Layout], ragged: bool = False) -> InputFile:
    """For CSV in memory, such as a member of an archive. `path` names it in messages."""
    sheet = read_csv(path, text, layouts, ragged)
    return InputFile(path, sheet[1].schema, _blocks(path, *sheet))


def read_text(path: Path, encoding: str | None = None) -> bytes:
    with pa.input_stream(path) as stream:  # unpacks .gz and the like
        content = stream.read()
    if found := binary_file_format(path.suffix, content):
        raise UserError(unsupported_format(path, found))
    return as_utf8(path, content, encoding)


def as_lines(path: Path, text: bytes) -> bytes:
    """A file that is one JSON document becomes JSON Lines. Other text keeps its lines."""
    if b"\n" not in text:
        text = text.replace(b"\r", b"\n")
    if re.match(rb"\s*[\[{]", text) and is_json(text):
        events = unwrapped(text, lists_only=True)
        if not events and (events is not None or text.lstrip().startswith(b"[")):
            raise UserError(f"{path} holds no events. Give a list of objects, or one object on each line.")
        return b"\n".join(events or [one_line(text)])
    if re.match(rb"\s*(\[\s*\{|\{\s*\n)", text) and not is_json(text.lstrip().partition(b"\n")[0]):
        raise UserError(f"{path} is not one whole JSON document, nor one to a line. Export it again.")
    return text


def as_utf8(path: Path, content: bytes, encoding: str | None) -> bytes:
    """UTF-8 is read as such whatever `encoding` says, so that one setting serves a mixture of files."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in content and (content.isascii() or content.decode()):
            return content.removeprefix(codecs.BOM_UTF8)
    encoding = encoding or _likeliest_encoding(path, content)
    try:
        return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise UserError(
            f"{path} is not text in {encoding}. Give another --encoding, or save it as UTF-8."
        ) from None


def _likeliest_encoding(path: Path, content: bytes) -> str:
    match = charset_normalizer.from_bytes(
        content, cp_isolation=[*ENCODINGS, *OTHER_ENCODINGS], threshold=1.0
    ).best()
    if not match or match.encoding not in ENCODINGS:
        names = ", ".join(f"--encoding {name} for {language}" for name, language in OTHER_ENCODINGS.items())
        raise UserError(
            f"{path} is not UTF-8, and its names could come out garbled. Save it as UTF-8, or name its encoding: "
            f"--encoding gbk for Simplified Chinese, {names}, or another, such as cp1252."
        )
    if name := ENCODINGS[match.encoding]:
        _warn_once(f"{path} is not UTF-8, and is read as {name}. If its names look wrong, give --encoding.")
    return match.encoding


_warn_once = cache(logger.warning)


def _read_lines(path: Path, text: bytes, layouts: Sequence[Layout]) -> InputFile | None:
    """If the text is JSON Lines or a log: in the schema that most of its first lines fit."""
    top = text[: 1 << 18].splitlines()[:1000]
    by_schema = [list(same) for _, same in groupby(layouts, lambda layout: layout.schema)]
    fitting = [count_recognised(top, same) for same in by_schema]
    if not any(fitting):
        refuse_unknown_log(path, top)
        if not re.match(rb"\s*\{", text):
            return None
    best = by_schema[int(np.argmax(fitting))]
    best = [_layout_of_all_fields(path, text, best)] if best[0].schema.free_columns else best
    return InputFile(path, best[0].schema, _line_blocks(text, best), any(fitting))


def refuse_unknown_log(source: object, lines: Sequence[bytes]) -> None:
    """For lines that fit no layout."""
    if lines and re.search(rb"\b(GET|POST)\b.* HTTP/\d|leftTicketDTO\.\w+=", lines[0]):
        raise UserError(
            f"{source} is an access log, in a layout that is not known here. For ticket queries, "
            "give --log-format with the server's own log_format or LogFormat line."
        )


def _layout_of_all_fields(path: Path, text: bytes, layouts: Sequence[Layout]) -> Layout:
    try:
        events = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines(text)
    except msgspec.DecodeError:
        raise UserError(f"{path} has a line that is not one JSON object. Mend or remove it.") from None
    _, layout, fields = find_header(path, [list(dict.fromkeys(chain.from_iterable(events)))], layouts)
    return Layout(replace(layout.schema, required=(), optional=tuple(fields)))


def _line_blocks(text: bytes, layouts: Sequence[Layout]) -> Iterator[ParsedRows]:
    lines, first = map(bytes.rstrip, io.BytesIO(text)), 1
    while block := list(islice(lines, BLOCK_ROWS)):
        if values := list(filter(None, block)):
            numbers = first + np.flatnonzero(np.fromiter(map(len, block), np.int64, len(block)))
            yield parse_records(values, 0, numbers, layouts)
        first += len(block)


def _blocks(
    path: Path, table: pa.Table, layout: Layout, numbers: np.ndarray, malformed: list[int]
) -> Iterator[ParsedRows]:
    filled = np.zeros(len(table), bool)
    for column in table.columns:
        if not filled.all():
            texts = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
            has_value = pc.not_equal(pc.utf8_trim_whitespace(column), "") if texts else column.is_valid()
            filled |= has_value.fill_null(False).to_numpy()
    if not filled.all():
        table, numbers = table.filter(filled), numbers[filled]
    _refuse_rounded_cards(path, table, layout, numbers)
    table = _with_plain_dates(path, table, layout)

    if malformed:
        origins = np.zeros(len(malformed), ORIGIN)
        origins["offset"], origins["reason"] = malformed, Reason.BAD_ROW
        yield ParsedRows(origins, [], lambda rows: [b"malformed row"] * len(rows))
    for start in range(0, len(table), BLOCK_ROWS):
        yield _block(table.slice(start, BLOCK_ROWS), layout, numbers[start : start + BLOCK_ROWS])


def _block(table: pa.Table, layout: Layout, numbers: np.ndarray) -> ParsedRows:
    def documents(rows: np.ndarray) -> Iterable[bytes]:
        columns = [as_text(column.combine_chunks()) for column in table.take(rows).columns]
        return json_lines(pa.table(columns, table.column_names))

    origins = np.zeros(len(table), ORIGIN)
    origins["offset"] = numbers
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return ParsedRows(origins, [(slice(None), MappedRows(layout, len(table), columns))], documents)


def _refuse_rounded_cards(path: Path, table: pa.Table, layout: Layout, numbers: np.ndarray) -> None:
    """A spreadsheet keeps 15 digits of a number at most, which makes different cards the same."""
    for source in layout.sources_of("card") if layout.schema.name == "taps" else ():
        if source in table.column_names and pa.types.is_string(table[source].type):
            rounded = pc.match_substring_regex(table[source], r"^\s*\d([.,]\d+)?[Ee]\+\d+\s*$")
            if (at := pc.index(rounded, True).as_py()) >= 0:
                raise UserError(
                    f"{path}, row {numbers[at]}, has a {source} that a spreadsheet has rounded to a number like "
                    "6.84E+15. Export the file again, with that column as text."
                )


def _with_plain_dates(path: Path, table: pa.Table, layout: Layout) -> pa.Table:
    """Rewrite dates such as 01/02/2027, whose order only the whole column can tell."""
    for source in {layout.sources_of(name)[0] for name in TIME_COLUMNS if name in layout.form.required}:
        if layout.schema.free_columns or layout.mapping.date_order:
            break
        if not pa.types.is_string(table[source].type):
            continue
        index, texts = distinct(table[source].combine_chunks())
        orders = possible_date_orders(texts)
        if orders is None:
            continue
        if len(orders) != 1:
            setting = f', or set date_order = "dmy" or "mdy" under [{layout.schema.name}.mapping]'
            raise UserError(
                f"{path}: the dates in column {source} could be day first or month first. Write them as "
                f"2027-01-31{setting if layout.schema.has_mapping else ''}."
            )
        order = orders.pop()
        rewritten = pa.array([year_first(text, order) for text in texts])
        table = table.set_column(table.column_names.index(source), source, rewritten.take(index))
    return table
