"""A report as an Excel workbook: a sheet for each heading, with every row of its tables."""

import io
import re
from typing import Any

from streams.domain.outputs.report import Change, Report, shown
from streams.domain.outputs.tables import WORKBOOK_OPTIONS

MAX_WIDTH_PIXELS = 480


def workbook_of(report: Report) -> bytes:
    """Numbers stay numbers, and text stays text. Plots are left out."""
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO(), WORKBOOK_OPTIONS | {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        formats = {
            Change: workbook.add_format({"num_format": "+0.0%;-0.0%;0.0%"}),
            int: workbook.add_format({"num_format": "#,##0"}),
        }
        for name, rows in _sheets(report).items():
            sheet = workbook.add_worksheet(re.sub(r"[][:*?/\\]", " ", name)[:31])
            for n, (cells, is_header) in enumerate(rows):
                for column, cell in enumerate(cells):
                    value = shown(cell) if isinstance(cell, bool) else cell
                    sheet.write(n, column, value, bold if is_header else formats.get(type(cell)))
            sheet.autofit(MAX_WIDTH_PIXELS)
            sheet.fit_to_pages(1, 0)
    return file.getvalue()


def _sheets(report: Report) -> dict[str, list[tuple[list[Any], bool]]]:
    """Each row's cells, and whether it is a header."""
    rows: list[tuple[list[Any], bool]] = [([report.title], True), ([report.subtitle], False), ([], False)]
    sheets = {report.title: rows}
    for block in report.blocks:
        match block["kind"]:
            case "heading":
                rows = sheets[block["text"]] = []
            case "note":
                rows += [([block["text"]], False), ([], False)]
            case "figures":
                rows += [*(([name, value], False) for name, value in block["figures"].items()), ([], False)]
            case "table":
                rows += [(block["header"], True), *((row, False) for row in block["rows"]), ([], False)]
    return sheets
