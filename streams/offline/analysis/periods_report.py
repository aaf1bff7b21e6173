"""The plans as a page: each day's curve by period, its headways, and the two methods side by side."""

from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from models.periods.ordered import ordered_partition
from models.periods.published import Clustering, published_partition
from streams.core.config import Settings
from streams.core.language import listed, say, sentences, term
from streams.core.local_time import DAY_MINUTES
from streams.domain.outputs.report import COLOURS, Report
from streams.metro.periods.clock import TimetableClock
from streams.metro.periods.cutting import Cut
from streams.metro.periods.planner import FittedPlan
from streams.offline.analysis.periods import FIRST_COLUMNS, PeriodStudy
from streams.offline.analysis.plots import FROM_ZERO
from streams.offline.analysis.result import StudyResult, new_report

LEVEL_COLOURS = [(176, 198, 226), (74, 139, 232), (226, 108, 58)]  # quietest, middle and busiest
_HEADINGS = {
    "start": "from",
    "end": "until",
    "headway_s": "headway, s",
    "level": "demand level",
    "entries_per_hour": "entries an hour",
    "section_flow": "its flow an hour",
}
_SHOWN = [*_HEADINGS, "peak_section", "load_factor", "trains"]


def periods_result(study: PeriodStudy, settings: Settings) -> StudyResult:
    rows, wanted = study.rows(), ["subject", *FIRST_COLUMNS, "peak_section", "load_factor", "trains"]
    table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
    summary = rows[[name for name in wanted if name in rows]].to_string(index=False, max_rows=60)
    return StudyResult(table, "periods", _report(study, settings), study.caveats, [summary, *study.caveats])


def _report(study: PeriodStudy, settings: Settings) -> Report:
    rule, clock = settings.headways, TimetableClock(settings.time)
    limits = say("Headways lie between {least} and {most} s.", least=rule.min_s, most=rule.max_s)
    report = new_report(say("Operating periods and headways"), sentences(study.about, limits), study.caveats)
    for one in study.fitted:
        plan = one.plan
        name = say("Whole network") if plan.scope == "network" else say("Line: {name}", name=plan.subject)
        report.heading(
            say(
                "{name} · {day_type} · days averaged: {n}",
                name=name,
                day_type=term(plan.day_type),
                n=plan.days,
            )
        )
        _plot_day(report, one, clock)
        periods = pd.DataFrame(map(msgspec.structs.asdict, plan.periods)).dropna(axis=1, how="all")
        shown = [column for column in periods if column in _SHOWN]
        report.frame(periods[shown].rename(columns=_HEADINGS))
        lines = [
            other
            for other in study.fitted
            if other.plan.scope == "line" and other.plan.day_type == plan.day_type
        ]
        _compare_timetables(report, lines if lines and plan.scope == "network" else [one])
        _compare_methods(report, one, settings, clock)
    return report


def _plot_day(report: Report, one: FittedPlan, clock: TimetableClock) -> None:
    (edges, levels), plan, curve = one.cut.steps, one.plan, one.by_day.mean(0)
    interval, hours = DAY_MINUTES // len(curve), (edges + clock.day_starts) / 60
    traces: list[dict] = []
    for level in range(levels.max() + 1):
        spans = [span for span, own in zip(pairwise(edges), levels, strict=True) if own == level]
        x, y = [], []
        for start, end in spans:  # as steps, and down to zero between periods
            minutes = np.unique([start, *range(start + -start % interval, end, interval), end])
            x += (np.repeat(minutes + clock.day_starts, 2) / 60).round(3).tolist()
            y += [0, *np.repeat(curve[minutes[:-1] // interval] * 60 / interval, 2).round().tolist(), 0]
        style = {"mode": "none", "fill": "toself", "fillcolor": _colour(level / max(levels.max(), 1))}
        traces.append({"name": say("Level {n}", n=level + 1), "x": x, "y": y} | style)
    headways_s = [period.headway_s for period in plan.periods]
    line = {"shape": "hv", "color": "#1c2430", "width": 1.5}
    traces.append(
        {"name": say("Headway"), "x": hours.tolist(), "y": [*headways_s, headways_s[-1]], "yaxis": "y2"}
        | {"mode": "lines", "line": line}
    )
    ticks = list(range(int(np.ceil(hours[0])), int(hours[-1]) + 1))
    report.plot(
        traces,
        y_title=say("Entries an hour"),
        xaxis={"tickvals": ticks, "ticktext": [f"{hour:02}:00" for hour in ticks]},
        yaxis=FROM_ZERO,
        yaxis2={
            "title": {"text": say("Headway, s")},
            "overlaying": "y",
            "side": "right",
            "rangemode": "tozero",
        }
        | {"showgrid": False, "tickmode": "auto", "automargin": True},
    )


def _colour(busyness: float) -> str:
    channels = (np.interp(busyness, [0, 0.5, 1], stops) for stops in zip(*LEVEL_COLOURS, strict=True))
    return "rgb({:.0f},{:.0f},{:.0f})".format(*channels)


def _compare_timetables(report: Report, parts: list[FittedPlan]) -> None:
    """The whole day of these plans together: one, or each of the network's lines."""
    periods = pd.DataFrame(msgspec.structs.asdict(period) for one in parts for period in one.plan.periods)
    periods = periods.dropna(axis=1, how="all")
    minutes = np.concatenate([np.diff(one.cut.steps[0]) for one in parts])
    if any(one.plan.baseline == "timetable" for one in parts):
        baseline = say("The operator's")
    else:
        baseline = say("Fixed, every {n} s", n=listed(map(str, periods["baseline_headway_s"].unique())))
    people = periods["entries_per_hour"] * minutes + 1e-9
    rows = []
    for prefix, name in {"": say("Recommended"), "baseline_": baseline}.items():
        row = {
            "timetable": name,
            "mean wait, s": round(np.average(periods[f"{prefix}wait_s"], weights=people)),
            "departures each way": round((60 * minutes / periods[f"{prefix}headway_s"]).sum()),
        }
        if "train_hours" in periods:
            row["train-hours"] = round(periods[f"{prefix}train_hours"].sum())
        if "load_factor" in periods:
            row["highest load factor"] = periods[f"{prefix}load_factor"].max()
        rows.append(row)
    if len(parts) > 1:
        report.note(say("The whole day, with each line on its own plan, beside the baseline:"))
    else:
        report.note(say("The whole day, beside the baseline:"))
    report.frame(pd.DataFrame(rows))


def _compare_methods(report: Report, one: FittedPlan, settings: Settings, clock: TimetableClock) -> None:
    rule, slices = settings.periods, one.cut.slices
    shortest = slices.spanning(rule.shortest_minutes)
    clustering = published_partition(slices, shortest, rule.k)
    cuts = {"ordered": ordered_partition(slices.rates, shortest, rule.k), "published": clustering.partition}
    rows = [
        {
            "method": say("{method} (in use)", method=term(name)) if name == rule.method else term(name),
            "number of periods": len(partition.levels),
            "number of levels": max(partition.levels) + 1,
            "variance explained": partition.explained(slices.rates),
            "boundaries": " ".join(map(clock.text, Cut(slices, partition).steps[0].tolist())),
        }
        for name, partition in cuts.items()
    ]
    report.note(say("The fit of both methods:"))
    report.frame(pd.DataFrame(rows))
    if clustering.ks:
        _plot_choice(report, clustering)


def _plot_choice(report: Report, clustering: Clustering) -> None:
    """The elbow on the left, and the silhouette on the right."""
    marker = {"size": [13 if k == clustering.k else 6 for k in clustering.ks], "color": COLOURS[0]}
    style = {"x": clustering.ks, "marker": marker, "line": {"color": COLOURS[0]}, "showlegend": False}
    right = {"xaxis": "x2", "yaxis": "y2"}
    traces = [
        {"name": say("Squared error"), "y": np.round(clustering.squared_errors, 3).tolist()} | style,
        {"name": say("Silhouette"), "y": np.round(clustering.silhouettes, 3).tolist()} | style | right,
    ]
    x_title = say("Clusters; the published method took {k}", k=clustering.k)
    report.plot(
        traces,
        x_title,
        say("Elbow: squared error"),
        height=240,
        xaxis={"domain": [0, 0.45], "dtick": 1},
        xaxis2={"domain": [0.55, 1], "dtick": 1, "title": {"text": x_title}},
        yaxis2={"anchor": "x2", "title": {"text": say("Silhouette")}},
    )
