"""The seat plans as a page: the totals of each date, and the details of the tightest."""

from collections.abc import Sequence

import pandas as pd

from models.network.network import some_of
from streams.core.language import say, sentences
from streams.domain.outputs.report import Report, plot_text
from streams.offline.analysis.result import new_report
from streams.offline.seats.plan import SeatPlan
from streams.offline.seats.timetable import Timetable

DETAILED_DATES, LISTED_ODS, LISTED_SECTIONS = 3, 20, 10
LOAD_COLOURS = [[0, "#eef3fa"], [0.6, "#8db4ee"], [0.85, "#f0b46a"], [1, "#c9333f"]]


def station_caveats(demand: pd.DataFrame, timetable: Timetable) -> list[str]:
    caveats = []
    if unknown := sorted({*demand["origin"], *demand["destination"]} - {*timetable.stations}):
        names = some_of(unknown, say)
        caveats.append(
            say(
                "No train calls at {stations}. If one does, spell the name alike in both files.",
                stations=names,
            )
        )
    return caveats


def figures_of(totals: pd.Series) -> dict[str, object]:
    return {
        say("Passengers"): round(totals["passengers"]),
        say("Without a seat"): round(totals["no_seat"]),
        say("Without a direct train"): round(totals["no_direct_train"]),
        say("Passenger-km"): round(totals["passenger_km"]),
        say("Seat-km filled"): f"{totals['passenger_km'] / max(totals['seat_km'], 1):.1%}",
    }


def totals_of(plans: Sequence[SeatPlan]) -> pd.DataFrame:
    return pd.DataFrame([plan.totals for plan in plans], [plan.day for plan in plans])


def seats_report(plans: Sequence[SeatPlan], timetable: Timetable, caveats: Sequence[str]) -> Report:
    about = sentences(
        say("Each train's seats are shared among ODs for the most expected passenger-km."),
        say(
            "Figures are expected values, if each OD sells only its own seats and people take any direct train."
        ),
        say(
            "Whole seats reach {share:.4%} of the linear programme's optimum.",
            share=min(plan.of_optimum for plan in plans),
        ),
    )
    report, totals = new_report(say("Seat plan"), about, caveats), totals_of(plans)
    report.figures(figures_of(totals.sum()))
    report.note(
        say(
            "Where demand is uncertain, fixed seats leave some empty while other ODs are sold out. "
            "Plan again during the presale with --sold, or open all unsold seats to every OD near its end."
        )
    )
    if len(plans) > 1:
        report.heading(say("By travel date"))
        rows = [[day, *figures_of(one).values()] for day, one in totals.iterrows()]
        report.table([say("Travel date"), *figures_of(totals.sum())], rows)
    if len(plans) > DETAILED_DATES:
        report.note(
            say("The {n} dates that are shortest of seats follow. The tables have all.", n=DETAILED_DATES)
        )
    for plan in sorted(plans, key=lambda plan: -plan.totals["no_seat"])[:DETAILED_DATES]:
        _add_shortage(report, plan)
        report.heading(say("{day}: each section's load", day=plan.day))
        _plot_loads(report, plan.sections, timetable)
        _list_fullest(report, plan.sections)
    return report


def _add_shortage(report: Report, plan: SeatPlan) -> None:
    if len(plan.extra_trains):
        report.heading(say("{day}: where one more train would carry most", day=plan.day))
        report.note(
            say(
                "Each row is one more train with the stops and seats of the train named. It takes only unserved "
                "demand. The rows are alternatives, so do not add them up."
            )
        )
        names = {
            "from": "first_stop",
            "to": "last_stop",
            "passenger_km": "passenger-km",
            "load_factor": "seat-km filled",
        }
        filled = plan.extra_trains["load_factor"].map("{:.0%}".format)
        report.frame(plan.extra_trains.assign(load_factor=filled).rename(columns=names))
    if len(plan.unserved):
        report.heading(say("{day}: unserved demand", day=plan.day))
        shut_out = plan.unserved.query("seats == 0")["reason"]
        if len(shut_out):
            report.note(
                say(
                    "ODs that get no seat at all: {n:,}. Of those, with no direct train: {no_train:,}.",
                    n=len(shut_out),
                    no_train=(shut_out == "no_direct_train").sum(),
                )
            )
        report.note(
            say(
                "Wanted is the mean over the OD's band, not its p50. Demand may come out above that mean, so an OD "
                "with as many seats can still expect some unserved."
            )
        )
        names = {"demand": "wanted", "unserved_km": "unserved passenger-km"}
        report.frame(plan.unserved.head(LISTED_ODS).round().rename(columns=names), terms=["reason"])


def _list_fullest(report: Report, sections: pd.DataFrame) -> None:
    fullest = sections.nlargest(LISTED_SECTIONS, "load_factor")
    columns = {
        "train_number": fullest["train"],
        "section": fullest["from"] + " → " + fullest["to"],
        "seats": fullest["seats"],
        "passengers": fullest["passengers"].round(),
        "seats_filled": fullest["load_factor"].map("{:.0%}".format),
    }
    report.note(say("Fullest sections"))
    report.frame(pd.DataFrame(columns))


def _plot_loads(report: Report, sections: pd.DataFrame, timetable: Timetable) -> None:
    """A strip for each train, in the colours of its sections' loads."""
    text = say("{train}: {from} → {to}, {passengers:,.0f} passengers in {seats:,} seats")
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": sections["train"].map(plot_text).tolist(),
        "base": timetable.sections["km_post"].tolist(),
        "x": sections["km"].tolist(),
        "hovertext": [plot_text(text.format(**row)) for row in sections.to_dict("records")],
        "hoverinfo": "text",
        "marker": {
            "color": sections["load_factor"].tolist(),
            "colorscale": LOAD_COLOURS,
            "cmin": 0,
            "cmax": 1,
            "colorbar": {
                "title": {"text": say("Seats filled")},
                "tickformat": ".0%",
                "lenmode": "pixels",
                "len": 200,
            }
            | {"y": 1, "yanchor": "top"},
            "line": {"color": "white", "width": 0.5},
        },
    }
    height = 260 + min(16 * len(timetable.trains), 1400)
    report.plot([bars], "km", yaxis={"type": "category", "autorange": "reversed"}, height=height, bargap=0.1)
