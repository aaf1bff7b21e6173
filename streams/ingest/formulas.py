"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

FORMULA_STARTS = "=@\t\r+-"
_FORMULA = r"([=@\t\r]|[+-].*[^0-9.])"  # a signed number is none


def escaped(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\1", max_replacements=1)


def unescaped(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any other leading apostrophe stays, as in 's-Hertogenbosch."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'{_FORMULA}", r"\1", max_replacements=1)
