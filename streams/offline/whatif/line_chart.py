"""One line by time and station: how full its trains are in each direction, and where people wait."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from models.network.patterns import Pattern
from streams.core.language import say
from streams.core.local_time import LocalTime
from streams.domain.outputs.report import Report, plot_text
from streams.offline.analysis.plots import axis_times
from streams.offline.whatif.outcome import STEP_MINUTES, Outcome

# Blue while there is room, and from amber to red once trains are full.
LOAD_COLOURS = [[0, "#f7f9fc"], [0.53, "#8db4ea"], [0.6, "#f6d365"], [0.67, "#ee8a3a"], [1, "#a3121f"]]
FLOW_COLOURS = [[0, "#f7f9fc"], [1, "#1f6feb"]]
MAX_LOAD_PERCENT = 150
CLOSED_COLOUR, ROW_PX = "#59626e", 17
MAX_LABEL = 26  # characters
MIN_MARKED = 20  # people
_TIME_AXIS = {"side": "top", "tickformat": "%H:%M", "nticks": 9, "tickangle": 0, "showgrid": False}
_STATION_AXIS = {"tickfont": {"size": 11}, "ticks": "outside", "showgrid": False, "zeroline": False}
_COLOUR_BAR = {"thickness": 12, "lenmode": "pixels", "len": 200, "y": 1, "yanchor": "top"}


def plot_line(report: Report, outcome: Outcome, pattern: Pattern, time: LocalTime) -> None:
    """Stations run down the side, with a section between each two. Each direction has a panel."""
    network = outcome.loading.service.network
    names = [plot_text(_shortened(network.stations[at])) for at in pattern.stations(network)]
    times = axis_times(time, outcome.minutes + STEP_MINUTES // 2)
    day = axis_times(time, [outcome.minutes[0], outcome.minutes[-1] + STEP_MINUTES])
    has_loads, is_two_way = np.isfinite(outcome.load[pattern.out]).any(), len(pattern.back) > 0
    traces = [*_sections(outcome, pattern.out, times, has_loads), *_people(outcome, pattern.out, 0, times)]
    down = {"title": {"text": f"↓ {names[-1]}"}, "domain": [0, 0.475 if is_two_way else 1]}
    layout: dict[str, Any] = {"xaxis": _TIME_AXIS | down | {"range": day}}
    if is_two_way:
        back, in_legend = pattern.back[::-1], {trace["name"] for trace in traces}
        for trace in (*_sections(outcome, back, times, has_loads), *_people(outcome, back, 1, times)):
            traces.append(
                trace | {"xaxis": "x2"} | ({"showlegend": False} if trace["name"] in in_legend else {})
            )
        up = {"title": {"text": f"↑ {names[0]}"}, "domain": [0.525, 1], "matches": "x"}
        layout["xaxis2"] = _TIME_AXIS | up | {"range": day}
    rows = {"tickvals": list(range(len(names))), "ticktext": names, "range": [len(names) - 0.4, -0.6]}
    report.plot(
        traces,
        height=max(ROW_PX * len(names), 200) + 110,
        margin={"l": 60, "r": 20, "t": 60, "b": 40},
        legend={"orientation": "h", "y": 0, "yanchor": "top", "itemsizing": "constant"},
        showlegend=True,
        coloraxis=_colours(has_loads),
        yaxis=_STATION_AXIS | rows,
        **layout,
    )


def _colours(has_loads: bool) -> dict[str, Any]:
    title = say("Load, % of places") if has_loads else say("People in 15 minutes")
    scale = (
        {"colorscale": LOAD_COLOURS, "cmax": MAX_LOAD_PERCENT} if has_loads else {"colorscale": FLOW_COLOURS}
    )
    return scale | {"cmin": 0, "colorbar": _COLOUR_BAR | {"title": {"text": title, "side": "right"}}}


def _sections(
    outcome: Outcome, sections: np.ndarray, times: list[str], has_loads: bool
) -> list[dict[str, Any]]:
    network = outcome.loading.service.network
    demand, carried, capacity = (figure[sections] for figure in outcome.sections.values())
    # Trains stay full for as long as a queue lasts, though its people were wanted earlier.
    values = (
        100 * np.maximum(outcome.load[sections], carried / np.maximum(capacity, 1e-9))
        if has_loads
        else demand
    )
    names = [plot_text(network.section_names[at]) for at in sections]
    cells = {"type": "heatmap", "x": times, "y": list(range(len(sections) + 1)), "hoverongaps": False}
    hover = {
        "text": [[name] * len(times) for name in names],
        "hovertemplate": "%{text}<br>%{x}: %{z:,}" + " %" * int(has_loads) + "<extra></extra>",
    }
    closed = np.where(outcome.closed[sections], 1, np.nan)
    shut = {"colorscale": [[0, CLOSED_COLOUR], [1, CLOSED_COLOUR]], "showscale": False, "hoverinfo": "name"}
    return [
        cells | hover | {"name": say("Flow"), "z": _whole(values), "coloraxis": "coloraxis"},
        *([cells | shut | {"name": say("Closed"), "z": _whole(closed)}] if (closed == 1).any() else []),
    ]


def _people(
    outcome: Outcome, sections: np.ndarray, first_row: int, times: list[str]
) -> Iterator[dict[str, Any]]:
    """Marks at the stations from which these sections leave. Their area grows with the people."""
    loading, stations = outcome.loading, outcome.loading.service.network.start[sections]
    for name, people, style in (
        (
            say("Waiting after a full train"),
            outcome.most(loading.refused[sections]),
            {"symbol": "circle", "color": "#1c2430"},
        ),
        (
            say("Held outside"),
            outcome.stations["held_outside"][stations],
            {"symbol": "square-open", "color": "#7a2fa3"},
        ),
        (say("Stranded here"), outcome.sum(loading.put_off[sections]), {"symbol": "x", "color": "#c9333f"}),
    ):
        row, step = np.nonzero(people >= MIN_MARKED)
        if len(row):
            size = np.clip(np.sqrt(people[row, step]) / 4, 3, ROW_PX).round(1).tolist()
            yield {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "legendgroup": name,
                "x": [times[at] for at in step],
                "y": (row + first_row).tolist(),
                "customdata": people[row, step].round().tolist(),
                "hovertemplate": f"%{{y}}<br>%{{x}}<br>{name}: %{{customdata:,}}<extra></extra>",
                "marker": style | {"size": size, "opacity": 0.8},
            }


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL - 1]}…"


def _whole(values: np.ndarray) -> list[list[int | None]]:
    return [[round(value) if value == value else None for value in row] for row in values.tolist()]
