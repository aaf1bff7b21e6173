"""What an alert backtest found, in tables and plots."""

from collections import Counter

import numpy as np
import pandas as pd

from streams.core.config import Settings
from streams.core.language import say, term
from streams.core.local_time import DAY_MINUTES, LocalTime, calendar_warnings, minute_at
from streams.domain.alerts.wording import place_name
from streams.domain.outputs.alerts_table import alerts_table
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.outputs.report import COLOURS, Report
from streams.metro.flow.station_detector import DETECTORS
from streams.metro.flow.tables import MEASURES
from streams.offline.alert_listing import kind_title, list_alerts
from streams.offline.analysis.alerts import AlertBacktest
from streams.offline.analysis.plots import ACTUAL, BASELINE, FROM_ZERO, axis_times, line, shaded_span
from streams.offline.analysis.result import StudyResult, new_report

MAX_STATIONS, MAX_PLOTS, MAX_LISTED = 15, 4, 50
PLOTTED_SLOTS, PLOTTED_DAYS = 3000, 14
KINDS = [kind.name for kind in DETECTORS]
COLOUR_OF = dict(zip(KINDS, (COLOURS[1], COLOURS[3], COLOURS[5]), strict=True))


def alerts_result(run: AlertBacktest, settings: Settings, scores: pd.DataFrame | None) -> StudyResult:
    """`scores` are against known events, if there are any."""
    rule, time, a_day = settings.surges, LocalTime(settings.time), len(run.alerts) / len(run.days)
    caveats = _blind_spots(run) + calendar_warnings(settings.time, run.days[-1])
    report = new_report(
        say("Alert backtest"),
        say(
            "From {first} to {last}, on slots of {minutes} minutes. A surge is over {rule.ratio:g} times expected, "
            "{rule.people_per_hour:g} people an hour more, and {rule.sigmas:g} standard deviations. "
            "Stations with thresholds of their own: {own}.",
            first=run.days[0],
            last=run.days[-1],
            minutes=run.history.slot_minutes,
            rule=rule,
            own=len(rule.stations),
        ),
        caveats,
    )
    report.figures(
        {
            say("Days"): len(run.days),
            say("Stations"): len(run.stations),
            say("Alerts"): len(run.alerts),
            say("Alerts a day"): a_day,
            say("Incidents"): len({alert.incident for alert in run.alerts}),
        }
    )
    if scores is not None:
        report.heading(say("Surges against the known events"))
        report.note(
            say("The baseline is 1.5 times the median of that time of the week, and 600 people an hour more.")
        )
        report.frame(scores.rename(columns={"events": "known events"}).replace({"baseline": say("Baseline")}))
    report.heading(say("By kind"))
    kinds = _by_kind(run)
    report.frame(kinds.assign(kind=list(map(kind_title, KINDS))))
    if len(stations := _by_station(run)):
        _add_details(report, run, stations, time)
    printed = [
        frame.to_string(index=False, float_format="{:.2f}".format) + "\n"
        for frame in (kinds, stations, scores)
        if frame is not None and len(frame)
    ]
    table = alerts_table(run.alerts, time)
    return StudyResult(table, f"alerts, {a_day:.1f} a day,", report, caveats, printed + caveats)


def _by_kind(run: AlertBacktest) -> pd.DataFrame:
    counts = Counter((alert.kind, alert.severity) for alert in run.alerts)
    frame = pd.DataFrame({level: [counts[kind, level] for kind in KINDS] for level in SEVERITIES})
    return _with_totals(run, "kind", KINDS, frame)


def _by_station(run: AlertBacktest) -> pd.DataFrame:
    """Those with the most alerts."""
    counts = Counter((alert.subject, alert.kind) for alert in run.alerts)
    names = [name for name, _ in Counter(alert.subject for alert in run.alerts).most_common(MAX_STATIONS)]
    frame = pd.DataFrame({kind: [counts[name, kind] for name in names] for kind in KINDS})
    return _with_totals(run, "station", names, frame)


def _blind_spots(run: AlertBacktest) -> list[str]:
    """So that no alerts is not mistaken for nothing to report."""
    blind = int(np.isnan(run.expected).reshape(len(run.days), -1).all(1).sum())
    caveat = say(
        "{n} of the {days} days had no earlier day of their type, so could raise no surge or drop.",
        n=blind,
        days=len(run.days),
    )
    return [caveat] if blind else []


def _add_details(report: Report, run: AlertBacktest, stations: pd.DataFrame, time: LocalTime) -> None:
    daily = Counter((alert.kind, time.day_of(minute_at(alert.raised_at) - 1)) for alert in run.alerts)
    dates = list(map(str, run.days))
    bars = [
        {"name": kind_title(kind), "type": "bar", "x": dates, "y": [daily[kind, day] for day in run.days]}
        | {"marker": {"color": colour}}
        for kind, colour in COLOUR_OF.items()
    ]
    report.plot(bars, y_title=say("Alerts a day"), barmode="stack")
    report.heading(say("Stations with the most alerts"))
    titled = stations.rename(columns={kind: kind_title(kind) for kind in KINDS})
    report.frame(titled.assign(station=stations["station"].map(place_name)))
    for name in [name for name in stations["station"] if name in run.stations][:MAX_PLOTS]:
        _plot_station(report, run, name, time)
    report.heading(say("The largest alerts"))
    largest = sorted(run.alerts, key=lambda one: (-one.level, -abs(one.observed - one.expected)))[:MAX_LISTED]
    listed = alerts_table(largest, time).to_pandas()
    listed["minutes_counted"] = [one.window_minutes for one in largest]
    listed["measure"] = [one.measure for one in largest]
    list_alerts(report, listed)


def _plot_station(report: Report, run: AlertBacktest, name: str, time: LocalTime) -> None:
    """The days up to its last alert, in the measure that raised the most."""
    alerts = [alert for alert in run.alerts if alert.subject == name]
    measure = Counter(alert.measure or MEASURES[0] for alert in alerts).most_common(1)[0][0]
    a_day = DAY_MINUTES // run.history.slot_minutes
    length = min(PLOTTED_SLOTS, PLOTTED_DAYS * a_day)
    last = int(run.minutes.searchsorted(max(minute_at(alert.start) for alert in alerts)))
    stop = max((last // a_day + 1) * a_day, length)
    shown = slice(stop - length, stop)
    times = axis_times(time, run.minutes[shown])
    series = shown, run.stations.index(name), MEASURES.index(measure)
    spans = [
        shaded_span(
            axis_times(time, map(minute_at, (alert.start, alert.end))), COLOUR_OF[alert.kind], opacity=0.25
        )
        for alert in alerts
        if alert.end and minute_at(alert.end) > run.minutes[shown][0]
    ]
    report.heading(say("{station}, with its alerts shaded", station=name))
    report.plot(
        [
            line(say("Expected"), times, run.expected[series], BASELINE),
            line(say("Observed"), times, run.observed[series], ACTUAL),
        ],
        y_title=say("{measure} per {n} minutes", measure=term(measure), n=run.history.slot_minutes),
        yaxis=FROM_ZERO,
        shapes=spans,
    )


def _with_totals(run: AlertBacktest, title: str, names: list[str], counts: pd.DataFrame) -> pd.DataFrame:
    total = counts.sum(axis=1)
    return pd.DataFrame({title: names, "alerts": total, "a_day": total / len(run.days)}).join(counts)
