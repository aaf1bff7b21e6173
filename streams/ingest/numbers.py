"""Counts as people type them."""

import re

import numpy as np

BLANKS = {"", "-", "--", "–", "—", "..", "…", "/", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = re.compile(r"\d{1,3}(([, '\xa0\u202f])\d{3})(\2\d{3})*(\.\d+)?|\d\d?(,\d\d)+,\d{3}")
_GROUPED_BY_DOTS = re.compile(r"\d{1,3}(\.\d{3}){2,}")


def read_count(text: str) -> float:
    """NaN for a blank, and -1 for nonsense."""
    if text.lower() in BLANKS:
        return np.nan
    text = text.replace(".", "") if _GROUPED_BY_DOTS.fullmatch(text) else text
    try:
        value = float(re.sub(r"[^\d.]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", "."))
    except ValueError:
        return -1
    return value if value < 1e12 else -1
