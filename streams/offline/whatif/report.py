"""A what-if day as a page: its totals, what was changed, who is stranded or left waiting, and each line."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from models.network.bridging import gap_of
from models.network.network import UNNAMED_LINE, some_of
from models.network.patterns import stopping_patterns
from models.network.service import SectionClosure
from streams.core.config.base import TimeSpan
from streams.core.language import say, sentences
from streams.domain.outputs.report import Report
from streams.offline.analysis.result import new_report
from streams.offline.whatif.line_chart import plot_line
from streams.offline.whatif.outcome import Outcome
from streams.offline.whatif.study import WhatIf

WORST_ROWS = 10


def whatif_report(study: WhatIf, outcome: Outcome) -> Report:
    estimates = say("All figures are estimates, from a model that is checked against simulation only.")
    report = new_report(
        say("What if: {day}", day=study.day), sentences(study.about, estimates), study.caveats
    )
    report.figures(figures_of(outcome))
    if changes := list(_changes(study)):
        report.heading(say("What is changed"))
        report.table([say("From"), say("Until"), say("Change")], changes)
    for heading, frame in (
        (say("Closed sections"), _gaps(study, outcome)),
        (say("Stations where people are held up"), _worst_stations(study, outcome)),
        (say("Fullest sections"), _fullest_sections(study, outcome)),
    ):
        if len(frame):
            report.heading(heading)
            report.frame(frame)
    for line, name in enumerate(study.network.lines):
        report.heading(say("Whole network") if name == UNNAMED_LINE else say("Line: {name}", name=name))
        for pattern in stopping_patterns(study.network, line):
            plot_line(report, outcome, pattern, study.time)
    return report


def figures_of(outcome: Outcome) -> dict[str, int]:
    summary = outcome.summary
    return {
        say("Trips"): summary.trips,
        say("Carried"): summary.carried,
        say("No path"): summary.no_path,
        say("Still waiting"): summary.still_waiting,
        say("Hours waited"): round(summary.waiting_hours),
        say("Most at one station"): summary.most_waiting,
    }


def _changes(study: WhatIf) -> Iterator[tuple[str, str, str]]:
    settings, rules = study.settings, study.settings.loads
    event = "Event at {station}: {entries:,.0f} more entries, {exits:,.0f} more exits"
    kinds: list[tuple[Sequence[TimeSpan], str]] = [
        (settings.events, event),
        (settings.closures, "{station} is closed"),
        ([one for one in rules.closed if not one.one_way], "No trains between {first} and {last}"),
        ([one for one in rules.closed if one.one_way], "No trains from {first} to {last}"),
        (rules.extra_trains, "Extra trains from {first} to {last}: {trains}"),
        (rules.entry_limits, "{station} lets in {people_per_5_minutes:,} people in 5 minutes"),
    ]
    for spans, text in kinds:
        for span in filter(study.falls_on_the_day, spans):
            start, end = (_clock(study, study.time.minute_of(at)) for at in (span.start, span.end))
            yield start, end, say(text, **dict(span))


def _gaps(study: WhatIf, outcome: Outcome) -> pd.DataFrame:
    rows = []
    for declared in filter(study.falls_on_the_day, study.settings.loads.closed):
        closure = study.services.resolved(declared)
        assert isinstance(closure, SectionClosure)
        gap = gap_of(outcome.loading, closure, study.settings.loads.bus_capacity)
        edges = [at for at in np.argsort(-gap.put_off) if gap.put_off[at] >= 0.5]
        rows.append(
            {
                "section": f"{declared.first} – {declared.last}",
                "no path": round(gap.put_off.sum()),
                "they get as far as": some_of(
                    (f"{study.network.stations[at]} ({gap.put_off[at]:,.0f})" for at in edges), say
                ),
                "buses an hour, each way": gap.buses_per_hour,
            }
        )
    return pd.DataFrame(rows)


def _worst_stations(study: WhatIf, outcome: Outcome) -> pd.DataFrame:
    figures = outcome.stations
    held_up = figures["left_behind"].sum(1) + figures["held_outside"].max(1) + figures["no_path"].sum(1)
    return pd.DataFrame(
        {
            "station": study.trips.stations[at],
            "left behind": round(figures["left_behind"][at].sum()),
            "most on its platforms": round(figures["waiting"][at].max()),
            "time": _clock(study, outcome.minutes[figures["waiting"][at].argmax()]),
            "most held outside": round(figures["held_outside"][at].max()),
            "no path": round(figures["no_path"][at].sum()),
        }
        for at in np.argsort(-held_up)[:WORST_ROWS]
        if held_up[at] >= 1
    )


def _fullest_sections(study: WhatIf, outcome: Outcome) -> pd.DataFrame:
    network, load = study.network, np.nan_to_num(outcome.load)
    return pd.DataFrame(
        {
            "line": network.lines[network.line[at]],
            "section": network.section_names[at],
            "time": _clock(study, outcome.minutes[step]),
            "demand in 15 minutes": round(outcome.sections["demand"][at, step]),
            "places": round(outcome.sections["capacity"][at, step]),
            "load factor": load[at, step],
        }
        for at in np.argsort(-load.max(1))[:WORST_ROWS]
        if load[at, step := load[at].argmax()]
    )


def _clock(study: WhatIf, minute: int) -> str:
    """With the date, if it is not the day's."""
    return study.time.plain(minute)[11 * (minute in study.trips.minutes) : 16]
