"""Reading a report as its reader would."""

import html
import json
import re
from pathlib import Path

# Written alike in both languages: `code`, --options, file and setting names, WMAPE, dynFWA, p10 and some units.
_NEUTRAL = re.compile(
    r"`[^`]*`|--[a-z-]+|\w+(\.[a-z]\w*)+|\b([A-Z]{2,}\w*|[a-z]+[A-Z]\w*|[pP]\d\d|km|railpulse)\b|%\{.*?\}|</?\w+>",
    re.ASCII,
)
_PLOT_TEXT = {"name", "text", "title", "ticktext", "hovertext", "hovertemplate", "labels", "x", "y"}


def texts_of(path):
    """Every piece of text on the page, with those in its plots."""
    page = Path(path).read_text(encoding="utf-8").rpartition("</head>")[2]
    plots = re.findall(r'Plotly\.newPlot\("[\w-]+", (.*), \{displaylogo', page)
    pieces = re.split(r"(?s)<script>.*?</script>|<[^>]*>", page)
    pieces += [text for plot in plots for text in _plot_texts(json.loads(f"[{plot}]"))]
    return [html.unescape(piece).strip() for piece in pieces if piece.strip()]


def untranslated(path, *own):
    """The pieces of a Chinese report that hold an English word. `own` are the user's names, which stay as they are."""
    names = re.compile(
        "|".join(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])" for name in sorted(own, key=len)[::-1])
    )
    return sorted(
        {text for text in texts_of(path) if re.search("[A-Za-z]{2}", _NEUTRAL.sub("", names.sub("", text)))}
    )


def _plot_texts(value, key=None):
    if isinstance(value, dict):
        return [text for name, inner in value.items() for text in _plot_texts(inner, name)]
    if isinstance(value, list):
        return [text for inner in value for text in _plot_texts(inner, key)]
    return [value] if isinstance(value, str) and key in _PLOT_TEXT else []
