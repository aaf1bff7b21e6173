"""The station alerts that a table of counts would have raised, from the service's own detector and tracker.

A table has no events to count or merge, and its slots may be an hour long. So no `Runner` is needed here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from models.flow.history import PastDays
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES, LocalTime, minute_at
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.history.tables import DayTable
from streams.domain.outputs.records.alerts import Alert
from streams.engine.state_store import StateStore
from streams.metro.alert_kinds import ALERT_KINDS
from streams.metro.flow.past import STEP_MINUTES, flow_history
from streams.metro.flow.station_detector import DETECTORS, StationDetector, unknown_stations
from streams.offline.analysis.forecasts import check_test_from


@dataclass(frozen=True)
class AlertBacktest:
    """The alerts in their last states, and the flow behind them as [slot of the tested days, station, measure]."""

    stations: list[str]
    history: PastDays
    days: list[date]
    alerts: list[Alert]
    minutes: np.ndarray  # at which each slot starts
    observed: np.ndarray
    expected: np.ndarray


def history_of(table: DayTable, settings: Settings) -> PastDays:
    """On the table's own slots. The finest are judged in steps of about five minutes, as they are live."""
    stations = table.source.names
    if unknown := unknown_stations(settings, stations):
        raise UserError(f"The settings name {', '.join(unknown)}, which the table lacks. Mend the name.")
    steps = range(table.interval, DAY_MINUTES + 1, table.interval)
    step = next(minutes for minutes in steps if minutes >= STEP_MINUTES and DAY_MINUTES % minutes == 0)
    return flow_history(dict(table.flow_days()), stations, settings, table.interval, step)


def backtest(
    history: PastDays,
    stations: list[str],
    settings: Settings,
    test_from: date,
    on_day: Callable[[int], None] = lambda days: None,
) -> AlertBacktest:
    """Each day is judged by those before it. What is still open when the table ends is resolved there."""
    last = max(history.days)
    check_test_from(test_from, min(history.days), last)
    time, days = LocalTime(settings.time), sorted(day for day in history.days if day >= test_from)
    tracker = AlertTracker("taps", ALERT_KINDS, StateStore(), time, settings.alerts)
    changes, expected, no_delays = list[Alert](), [], np.zeros(history.stations, np.int64)
    for day in days:
        detector, counts = StationDetector(day, stations, history, settings), history.days[day]
        if day == last:
            counts = counts[: np.isfinite(counts).nonzero()[0].max(initial=-1) + 1]
        starts = time.counted_minutes(day)[:: history.slot_minutes]
        for slot in np.flatnonzero(starts[: len(counts)] >= 0).tolist():
            closed = int(starts[slot]) + history.slot_minutes
            for kind, seen in detector.detect(counts[: slot + 1], no_delays, closed).items():
                changes += tracker.update(kind, closed, *seen, closed * 60)
        baseline = detector.expectation.baseline
        expected.append((baseline.usual + baseline.plan.extra).reshape(history.days[day].shape))
        on_day(1)
    long_after = int(time.minutes_of(last)[-1]) + 1 + settings.alerts.calm_minutes
    changes += [change for kind in DETECTORS for change in tracker.update(kind, long_after, [], (), 0)]
    return AlertBacktest(
        stations,
        history,
        days,
        list({alert.id: alert for alert in changes}.values()),
        np.concatenate([time.minutes_of(day)[:: history.slot_minutes] for day in days]),
        np.concatenate([history.days[day] for day in days]),
        np.concatenate(expected),
    )


def spans_of(alerts: Sequence[Alert], kind: str) -> list[tuple[str, int, int]]:
    """Each resolved alert of that kind as its subject, its first minute, and the first after it."""
    return [
        (alert.subject, minute_at(alert.start), minute_at(alert.end))
        for alert in alerts
        if alert.kind == kind and alert.end
    ]
