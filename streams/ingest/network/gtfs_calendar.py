"""Which of a GTFS feed's trains run on which service day."""

from contextlib import suppress
from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from models.calendar import Calendar, DayType
from models.network.network import Network
from models.network.timetable import STEPS, DayTimetable, Timetable, trains_per_hour
from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES
from streams.ingest.network.gtfs_files import WEEKDAYS, GtfsFeed, read_gtfs_table
from streams.ingest.network.rows import TextTable

DAYS_AROUND = 400
MAX_PLANS = 40  # the dates furthest off, once there are more kinds of day than this, run their day type's


def gtfs_timetable(
    network: Network, feed: GtfsFeed, runs: pd.DataFrame, calendar: Calendar, day_starts: int, today: date
) -> Timetable:
    """Each date has its own plan. A day type's is its commonest from `today` on."""
    sections = pd.MultiIndex.from_arrays([network.line, network.start, network.end])
    lines, stations = pd.Index(network.lines), pd.Index(network.stations)
    ends = (stations.get_indexer(runs[end]) for end in ("start", "end"))
    section = sections.get_indexer(pd.MultiIndex.from_arrays([lines.get_indexer(runs["line"]), *ends]))
    # A train at 00:30 belongs to the service day before its date, and one at 28:00 to the day after.
    days_later, minute = np.divmod(runs["minute"].to_numpy() - day_starts, DAY_MINUTES)
    service, services = pd.factorize(runs["service"])
    groups, group = np.unique(days_later.astype(int) * len(services) + service, return_inverse=True)
    days, active = _active(feed, pd.Index(services), today)
    shift, of_service = np.divmod(groups, len(services))
    running = active[(np.arange(len(days))[:, None] - shift).clip(0, len(days) - 1), of_service]
    patterns, pattern = np.unique(running, axis=0, return_inverse=True)
    in_order = np.lexsort((minute, section))

    @cache
    def plan(number: int) -> DayTimetable:
        rows = in_order[patterns[number][group[in_order]]]
        return _plan(network, section[rows], minute[rows])

    served = [(date.fromordinal(days[n]), pattern[n]) for n in np.flatnonzero(active.any(1))]
    served.sort(key=lambda one: (one[0] < today, abs(one[0] - today)))
    of_type: dict[DayType, list[tuple[date, int]]] = {}
    for day, number in served:
        of_type.setdefault(calendar.day_type(day), []).append((day, number))
    usual = {
        kind: [n for day, n in some if day >= today] or [n for _, n in some] for kind, some in of_type.items()
    }
    kept = list(dict.fromkeys(number for _, number in served))[:MAX_PLANS]
    return Timetable(
        {kind: plan(max(numbers, key=numbers.count)) for kind, numbers in usual.items()},
        {day: plan(number) for day, number in served if number in kept},
        max(served)[0] if served else None,
    )


def _active(feed: GtfsFeed, services: pd.Index, today: date) -> tuple[np.ndarray, np.ndarray]:
    """The feed's dates nearest to today, as ordinals, and [date, service]: whether it runs."""
    weekly, dated = (read_gtfs_table(feed, name) for name in ("calendar", "calendar_dates"))
    weekly, dated = (rows.only(services.get_indexer(rows["service_id"]) >= 0) for rows in (weekly, dated))
    first, last, on = _days(weekly, "start_date"), _days(weekly, "end_date"), _days(dated, "date")
    if not len(named := np.concatenate([first, last, on])):
        raise UserError(f"{feed} gives its trains no dates. Add calendar.txt or calendar_dates.txt.")
    centre = np.clip(today.toordinal(), named.min(), named.max())
    days = np.arange(max(named.min(), centre - DAYS_AROUND), min(named.max(), centre + DAYS_AROUND) + 1)

    active = np.zeros((len(days), len(services)), bool)
    weekdays = np.array([weekly.numbers(name, 0, 1, whole=True) == 1 for name in WEEKDAYS])
    in_force = (first <= days[:, None]) & (days[:, None] <= last)
    active[:, services.get_indexer(weekly["service_id"])] = in_force & weekdays[(days - 1) % 7]
    added, near = dated.numbers("exception_type", 1, 2, whole=True) == 1, np.isin(on, days)
    active[on[near] - days[0], services.get_indexer(dated["service_id"])[near]] = added[near]
    return days, active


def _days(rows: TextTable, column: str) -> np.ndarray:
    def ordinal(text: str) -> int:
        with suppress(ValueError):
            return date.fromisoformat(text).toordinal()
        return 0

    days = rows.each(column, ordinal, int)
    rows.refuse(days == 0, f"has no {column} like 20270131")
    return days


def _plan(network: Network, section: np.ndarray, minute: np.ndarray) -> DayTimetable:
    """From departures in order of section and time."""
    trains = np.zeros((STEPS, len(network.start)), np.float32)
    hours = np.full((len(network.lines), 2), np.nan)
    for number, departures in pd.Series(minute).groupby(section):
        trains[:, number] = trains_per_hour(departures.to_numpy())
    np.fmin.at(hours[:, 0], network.line[section], minute)
    np.fmax.at(hours[:, 1], network.line[section], minute)
    return DayTimetable(trains, hours)
