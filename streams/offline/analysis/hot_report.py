"""The table, notes and report that `hot` writes."""

import numpy as np
import pandas as pd
import pyarrow as pa

from streams.core.language import say, sentences
from streams.domain.outputs.report import COLOURS, Report, plot_text
from streams.offline.analysis.holidays import holiday_shading
from streams.offline.analysis.hot import HotList
from streams.offline.analysis.passengers import BAND, CELL, PASSENGER_BAND
from streams.offline.analysis.result import StudyResult

SHOWN, PLOTTED = 20, 5
_WATCHED = [*CELL, "days_left", "p_hot", "seen", *BAND, "usual", "times_usual"]
_SHORT = [*CELL, "shortfall", "seats", *PASSENGER_BAND]


def hot_result(found: HotList, top: int) -> StudyResult:
    """The table has the first `top` rows. The holiday totals have a row for each holiday and OD."""
    about = say("From the queries of {first} to {last}.", first=found.first_day, last=found.today)
    summary, totals = [about, *found.caveats], list(map(found.holiday_totals, found.holidays))
    notes = [*summary, *demand_notes(), *hot_notes(found.hot_ratio)]
    notes.append(
        say(
            "bot_share is the part of all clicks that bots made. cluster is the class of the curve; 0 is the coldest."
        )
    )
    return StudyResult(
        pa.Table.from_pandas(found.ranked.head(top).drop(columns="od"), preserve_index=False),
        "ODs and dates",
        _report(found, about, totals),
        notes + (_passenger_notes() if "conversion" in found.ranked else []),
        found.caveats,
        f"; {found.ranked['hot'].sum():,} are hot as of {found.today}",
        (pd.concat(totals) if totals else pd.DataFrame(), [*summary, _totals_note()]),
    )


def demand_notes() -> list[str]:
    return [
        say("Demand is people's clicks over the whole presale, not passengers."),
        say("seen is the clicks so far, and p50 the final clicks projected."),
        say("Eight times in ten, the final clicks are meant to fall between p10 and p90."),
    ]


def hot_notes(hot_ratio: float) -> list[str]:
    return [
        say(
            "usual is that OD's final clicks on such a date, so a holiday that is busy everywhere is not hot."
        ),
        say(
            "A date ends hot if it gets {ratio} times its usual clicks, and more than chance explains. "
            "p_hot is the chance of that, from 0 to 1.",
            ratio=f"{hot_ratio:g}",
        ),
    ]


def _passenger_notes() -> list[str]:
    return [
        say(
            "Passengers are estimates: clicks times the OD's conversion, learnt from dates that did not sell out."
        ),
        say("The shortfall is the p50 of passengers less the seats."),
    ]


def _totals_note() -> str:
    return say(
        "A holiday is taken with its eve and the day after, as far as they are on sale. p50 adds up those dates' "
        "projected final clicks by people; usual is what such a holiday would bring that OD."
    )


def _report(found: HotList, about: str, holiday_totals: list[pd.DataFrame]) -> Report:
    ranked, report = found.ranked, Report(say("Hot ODs"), sentences(about, *demand_notes()))
    hot, short = int(ranked["hot"].sum()), ranked.query("shortfall > 0") if "shortfall" in ranked else None
    figures = {say("ODs and dates on sale"): len(ranked), say("Hot dates"): hot}
    report.figures(figures if short is None else figures | {say("Shortfall"): int(short["shortfall"].sum())})
    for caveat in found.caveats:
        report.note(caveat)
    if short is not None and len(short):
        report.heading(say("Short of seats"))
        report.note(sentences(*_passenger_notes()))
        shown = short.head(SHOWN)[_SHORT]
        report.frame(shown.assign(clicks=short["p50"], conversion=short["conversion"].map("{:.2%}".format)))
    if len(found.unserved):
        report.heading(say("Past dates that sold out: passengers who found no seat, estimated"))
        report.frame(found.unserved.head(SHOWN))

    report.heading(say("Watch list"))
    report.note(sentences(*hot_notes(found.hot_ratio)))
    watched = ranked.sort_values(["p_hot", "p50"], ascending=False).head(int(np.clip(hot, SHOWN, 5 * SHOWN)))
    report.frame(watched[_WATCHED].rename(columns={"p_hot": "chance_hot"}))
    report.heading(say("All ODs, by travel date"))
    _plot_dates(report, found)
    for totals in filter(len, holiday_totals):
        name, first, last = totals.iloc[0][["holiday", "from", "to"]]
        report.heading(
            say("{name}: the busiest ODs, {first} to {last}", name=say(name), first=first, last=last)
        )
        report.note(_totals_note())
        report.frame(totals.head(SHOWN).drop(columns=["holiday", "from", "to"]))
    report.heading(say("The busiest ODs and dates"))
    busiest = ranked.sort_values("p50", ascending=False, kind="stable").head(SHOWN)
    report.frame(
        busiest.filter([*CELL, "seen", *BAND, "usual", "bot_share", "cluster", "seats", "clicks_per_seat"])
    )
    _plot_curves(report, found)
    return report


def _plot_dates(report: Report, found: HotList) -> None:
    by_date = found.ranked.groupby("travel_date")[["seen", "p50"]].sum()
    bars = {say("Seen"): by_date["seen"], say("Still to come"): by_date["p50"] - by_date["seen"]}
    dates = list(map(str, by_date.index))
    traces = [
        {"type": "bar", "name": name, "x": dates, "y": clicks.tolist()} for name, clicks in bars.items()
    ]
    title = say("Travel date; holidays are shaded") if found.holidays else say("Travel date")
    report.plot(traces, title, say("Clicks"), barmode="stack", shapes=holiday_shading(found.holidays))


def _plot_curves(report: Report, found: HotList) -> None:
    traces = []
    for row, colour in zip(found.ranked.head(PLOTTED).itertuples(), COLOURS, strict=False):
        curve = found.projections[row.travel_date].projection.curves[row.od].round().tolist()
        leads, now = list(range(len(curve))), row.days_left
        name = plot_text(f"{row.origin}>{row.destination}, {row.travel_date}")
        style = {"mode": "lines", "legendgroup": str(row.rank), "name": name}
        seen = {"x": leads[now:], "y": curve[now:], "line": {"color": colour}}
        to_come = {"x": leads[: now + 1], "y": curve[: now + 1], "line": {"color": colour, "dash": "dot"}}
        traces += [style | seen, style | to_come | {"showlegend": False}]
    report.heading(say("Presale curves of the first few"))
    report.note(say("Solid where seen, dotted where projected."))
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}  # it may take two rows
    layout = {"xaxis": {"autorange": "reversed"}, "legend": legend, "height": 400}
    report.plot(traces, say("Days before travel"), say("Clicks a day"), **layout)
