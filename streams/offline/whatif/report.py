"""A what-if day as a page: its totals, what was changed, who is stranded or left waiting, and each line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from models.network.bridging import stranded_by
from models.network.network import UNNAMED_LINE, some_of
from models.network.patterns import stopping_patterns
from models.network.service import SectionClosure
from streams.core.config.base import TimeSpan
from streams.core.config.forecasts import DeclaredEvent
from streams.core.config.network import ClosedSection, ExtraService, GateLimit
from streams.core.language import say, sentences
from streams.domain.outputs.report import Report
from streams.offline.analysis.result import new_report
from streams.offline.whatif.line_chart import plot_line
from streams.offline.whatif.outcome import Outcome
from streams.offline.whatif.study import DayAdvice, WhatIf

WORST_ROWS = 10


def whatif_report(study: WhatIf, advice: DayAdvice | None) -> Report:
    report = _opening(say("What if: {day}", day=study.day), study, study.outcome, study.changes)
    if advice:
        report.heading(say("Advice"))
        report.note(verdict_on(study, advice))
        if advice.changes:
            report.frame(_with_and_without(study, advice))
            report.note(say("What to do:"))
            _list_changes(report, study, advice.changes)
    _add_details(report, study, study.outcome)
    return report


def advised_report(study: WhatIf, advice: DayAdvice) -> Report:
    title = say("What if: {day}, with the advice", day=study.day)
    report = _opening(title, study, advice.outcome, [*study.changes, *advice.changes])
    _add_details(report, study, advice.outcome)
    return report


def verdict_on(study: WhatIf, advice: DayAdvice) -> str:
    before, after = (round(one.overfull_person_minutes) for one in (study.outcome, advice.outcome))
    if not advice.changes:
        if not np.isfinite(study.outcome.load).any():
            return say("There is no advice without a timetable and a train capacity.")
        if not before:
            return say("No platform is over its capacity, so there is no advice.")
        return say(
            "Some platforms are over their capacity, but no entry limit or extra train was found that helps."
        )
    limited = {one.station for one in advice.changes if isinstance(one, GateLimit)}
    measures = say(
        "Stations to limit: {stations}. Trains to add: {trains}. By estimate, the person-minutes beyond platforms' "
        "capacity then fall from {before:,} to {after:,}.",
        stations=len(limited),
        trains=sum(one.trains for one in advice.changes if isinstance(one, ExtraService)),
        before=before,
        after=after,
    )
    if not (left := advice.outcome.summary.still_waiting):
        return measures
    return sentences(
        measures, say("Advice adds no later trains, so {n:,} people still miss the last train.", n=left)
    )


def after_the_last_train(study: WhatIf, outcome: Outcome) -> list[str]:
    """A sentence on where people are still waiting at the end of the day, if anyone is."""
    if not (stations := _by_station(study, outcome.still_waiting)):
        return []
    return [
        say(
            "Still waiting after the last train: {stations}. Try a later timetable, or [[loads.extra_trains]].",
            stations=stations,
        )
    ]


def _by_station(study: WhatIf, people: np.ndarray) -> str:
    """The stations with the most people, each with its number."""
    most_first = [at for at in np.argsort(-people) if people[at] > 0.5]
    return some_of((f"{study.network.stations[at]} ({people[at]:,.0f})" for at in most_first), say)


def _opening(title: str, study: WhatIf, outcome: Outcome, changes: Sequence[TimeSpan]) -> Report:
    estimates = say("All figures are estimates, from a model that is checked against simulation only.")
    report = new_report(title, sentences(study.about, estimates), study.caveats)
    report.figures(figures_of(outcome))
    for sentence in after_the_last_train(study, outcome):
        report.note(sentence)
    if changes:
        report.heading(say("What is changed"))
        _list_changes(report, study, changes)
    return report


def _add_details(report: Report, study: WhatIf, outcome: Outcome) -> None:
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


def _list_changes(report: Report, study: WhatIf, changes: Sequence[TimeSpan]) -> None:
    rows = [
        [
            *(_clock(study, study.time.minute_of(at)) for at in (one.start, one.end)),
            say(_wording(one), **dict(one)),
        ]
        for one in changes
    ]
    report.table([say("From"), say("Until"), say("Change")], rows)


def _wording(change: TimeSpan) -> str:
    match change:
        case DeclaredEvent(exits=0):
            return "Event at {station}: {entries:,.0f} more entries"
        case DeclaredEvent(entries=0):
            return "Event at {station}: {exits:,.0f} more exits"
        case DeclaredEvent():
            return "Event at {station}: {entries:,.0f} more entries, {exits:,.0f} more exits"
        case ClosedSection(one_way=True):
            return "No trains from {first} to {last}"
        case ClosedSection():
            return "No trains between {first} and {last}"
        case ExtraService():
            return "Extra trains from {first} to {last}: {trains}"
        case GateLimit():
            return "{station} lets in {people_per_5_minutes:,} people in 5 minutes"
    return "{station} is closed"


def _with_and_without(study: WhatIf, advice: DayAdvice) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "plan": name,
            "most at one station": outcome.summary.most_waiting,
            "most held outside": round(outcome.stations["held_outside"].max()),
            "hours waited": round(outcome.summary.waiting_hours),
            "still waiting": outcome.summary.still_waiting,
        }
        for name, outcome in (
            (say("Without the advice"), study.outcome),
            (say("With the advice"), advice.outcome),
        )
    )


def _gaps(study: WhatIf, outcome: Outcome) -> pd.DataFrame:
    rows = []
    for declared in (one for one in study.changes if isinstance(one, ClosedSection)):
        closure = study.services.resolved(declared)
        assert isinstance(closure, SectionClosure)
        stopped = stranded_by(outcome.loading, closure, study.settings.loads.bus_capacity)
        rows.append(
            {
                "section": f"{declared.first} – {declared.last}",
                "no path": round(stopped.put_off.sum()),
                "they get as far as": _by_station(study, stopped.put_off),
                "buses an hour, each way": stopped.buses_per_hour,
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
            "section": f"{network.stations[network.start[at]]} → {network.stations[network.end[at]]}",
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
