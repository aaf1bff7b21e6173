"""Counts as people type them."""

import re

import numpy as np

BLANKS = {"", "-", "--", "–", "—", "..", "…", "/", "na", "n/a", "#n/a", "nan", "null", "none"}
_GROUPED = re.compile(r"\d{1,3}(([, '\xa0\u202f])\d{3})(\2\d{3})*(\.\d+)?")


def read_count(text: str) -> float:
    """NaN for a blank, and -1 for nonsense."""
    if text.lower() in BLANKS:
        return np.nan
    try:
        value = float(re.sub(r"[^\d.]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", "."))
    except ValueError:
        return -1
    return value if value < 1e12 else -1
