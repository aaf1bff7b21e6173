"""One self-contained HTML page of figures, tables and plots."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from streams.core.language import language_in_use, say, term

if TYPE_CHECKING:
    import pandas as pd

COLOURS = ["#1f6feb", "#d9730d", "#1a7f64", "#a04bc2", "#c9333f", "#6b7785", "#0e9fb5", "#8a6d1a"]
PLOTLY_SCRIPT = files("plotly") / "package_data" / "plotly.min.js"
_LAYOUT = {
    "height": 340,
    "margin": {"l": 60, "r": 20, "t": 30, "b": 50},
    "colorway": COLOURS,
    "font": {"family": "system-ui, sans-serif", "size": 13},
    "legend": {"orientation": "h", "y": 1.12},
}


def plot_text(text: str) -> str:
    """Plotly reads some HTML in labels; users' text must stay text there too."""
    return escape(text, quote=False)


class Change(float):
    """A relative difference: 0.05 is shown as +5.0%."""

    @classmethod
    def of(cls, value: float | None) -> "Change | None":
        return None if value is None else cls(value)


class Report:
    """Collects headings, notes, figures, tables and plots in order, and renders them as one HTML page.

    Text is shown as it is given, so pass the product's own words through `say`. Only `frame` translates.
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self.blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def note(self, text: str) -> None:
        self.blocks.append({"kind": "note", "text": text})

    def figures(self, figures: Mapping[str, object]) -> None:
        self.blocks.append({"kind": "figures", "figures": figures})

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], on_page: int | None = None
    ) -> None:
        """`on_page` limits the rows on the HTML page. A workbook has them all."""
        self.blocks.append({"kind": "table", "header": header, "rows": list(rows), "on_page": on_page})

    def frame(self, frame: "pd.DataFrame", terms: Iterable[str] = ()) -> None:
        """Headings are translated, and so are the cells of the columns named in `terms`."""
        frame = frame.assign(**{name: frame[name].map(term, "ignore") for name in terms if name in frame})
        frame = frame.convert_dtypes()  # a column of whole numbers shows no decimals
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        self.table([term(str(name)) for name in frame.columns], rows)

    def plot(self, traces: list[dict[str, Any]], x_title: str = "", y_title: str = "", **layout: Any) -> None:
        """`traces` and `layout` are Plotly's JSON, with lists for arrays."""
        for axis, title in (("xaxis", x_title), ("yaxis", y_title)):
            layout[axis] = {"title": {"text": title}, "automargin": True} | layout.get(axis, {})
        self.blocks.append({"kind": "plot", "traces": traces, "layout": _LAYOUT | layout})

    def html(self) -> str:
        loader = jinja2.PackageLoader("streams.domain.outputs", "")
        environment = jinja2.Environment(loader=loader, autoescape=True)
        environment.filters["shown"] = shown
        has_plots = any(block["kind"] == "plot" for block in self.blocks)
        return environment.get_template("report.html").render(
            title=self.title,
            subtitle=self.subtitle,
            language=language_in_use(),
            blocks=self.blocks,
            say=say,
            plotly=has_plots and PLOTLY_SCRIPT.read_text(encoding="utf-8"),
        )

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.html(), encoding="utf-8")


def shown(value: object) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, bool):
        return say("yes") if value else ""
    if isinstance(value, Change):
        return f"{value:+.1%}".replace("-", "−")
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.2f}"
    return f"{value:,}" if type(value) is int else str(value)
