"""Which of an od table's rows stand for a date: its own, or those of the usual day of its type."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from models.periods.shifts import OPENING_FACTOR, Shifts
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import listed, say, term
from streams.core.local_time import DAY_MINUTES, LocalTime, calendar_of
from streams.domain.history.tables import DayTable
from streams.ingest.count_tables import CountTable
from streams.offline.analysis.caveats import shift_caveats

PEAK_MINUTES, MAX_PEAKS = 60, 2


@dataclass(frozen=True)
class DayRows:
    """Rows of an od table that add up to one day."""

    rows: np.ndarray
    trips: np.ndarray  # [row]: what each brings to that day
    about: str
    caveats: list[str]


def table_by_day(od: CountTable, settings: Settings) -> tuple[DayTable, list[str]]:
    """The table by service day, and a caveat if it has only peak hours, whose length its times cannot show.

    A row at the start of the service day may hold a whole day's trips, so it is no peak hour.
    """
    time = LocalTime(settings.time)
    table = DayTable.of(od, time, 1)
    starts, first_rows = np.unique(table.slots, return_index=True)
    are_apart = (np.diff(starts, append=DAY_MINUTES) > PEAK_MINUTES).all()
    are_peaks = 0 < len(starts) <= MAX_PEAKS and are_apart and starts[0] > 0
    if not are_peaks or settings.od.time_of == "exit":  # moving trips to their entry needs a known interval
        return DayTable.of(od, time), []
    clocks = [time.plain(minute)[11:16] for minute in od.minutes[first_rows].tolist()]
    caveat = say(
        "The table has trips only at {times}. Each time is taken to start an hour.", times=listed(clocks)
    )
    return replace(table, interval=PEAK_MINUTES), [caveat]


def rows_for(table: DayTable, day: date, settings: Settings) -> DayRows:
    trips = np.nan_to_num(table.source.values[:, 0])
    days = {
        one: rows[trips[rows] > 0] for one, rows in sorted(table.rows_by_day.items()) if trips[rows].any()
    }
    if not days:
        raise UserError("The od table has no trips. Check its column trips.")
    spans = {one: np.ptp(table.slots[rows]) + table.interval for one, rows in days.items()}
    half_a_day = np.median(list(spans.values())) / 2
    whole = {one: rows for one, rows in days.items() if spans[one] >= half_a_day}
    if day not in days:
        return _usual(table, trips, whole, day, settings)
    caveats = [] if day in whole else [say("The table has only a part of this day.")]
    return DayRows(days[day], trips[days[day]], say("The table's trips on {day}.", day=day), caveats)


def _usual(
    table: DayTable, trips: np.ndarray, days: dict[date, np.ndarray], day: date, settings: Settings
) -> DayRows:
    """The mean of the newest like days. A pair counts from the day on which its stations reached their level.

    A station that has opened or closed since the last like day takes after the days since, whatever their type.
    """
    calendar, dates, (origin, destination) = calendar_of(settings.time), list(days), table.source.keys.T
    kinds, wanted = [calendar.day_type(one) for one in dates], calendar.day_type(day)
    kind = "weekend" if wanted == "holiday" and wanted not in kinds else wanted
    like = np.flatnonzero(np.array(kinds) == kind)[-settings.periods.like_days :]
    if not len(like):
        raise UserError(
            f"{day} is a {wanted}, and the od table has none. Add one, or choose a date from {dates[0]} to {dates[-1]}."
        )
    entries = np.array([np.bincount(origin[at], trips[at], len(table.source.names)) for at in days.values()])
    shifts = Shifts.of(list(entries[:, None]), kinds)
    since = shifts.since.copy()
    for station in np.flatnonzero(since > like[-1]).tolist():
        since[station] *= not 1 / OPENING_FACTOR < shifts.factor(station) < OPENING_FACTOR

    weights = np.zeros((len(dates), len(dates)))  # [day, the first day that counts for a pair]
    older = entries[:, since <= like[-1]].sum(1)
    for first in np.unique(since):
        if first <= like[-1]:
            weights[like[like >= first], first] = 1 / np.count_nonzero(like >= first)
        else:
            weights[first:, first] = older[like].mean() / max(older[first:].sum(), 1)
    used = {n: days[dates[n]] for n in np.flatnonzero(weights.any(1))}
    shares = [weights[n, np.maximum(since[origin[at]], since[destination[at]])] for n, at in used.items()]
    rows = np.concatenate(list(used.values()))
    about = say(
        "The table lacks {day}, so its trips are the mean of like days ({day_type}: {n}, from {first} to {last}).",
        day=day,
        day_type=term(kind),
        n=len(like),
        first=dates[like[0]],
        last=dates[like[-1]],
    )
    shifted = {name: dates[n] for name, n in zip(table.source.names, since, strict=True) if n > like[0]}
    return DayRows(rows, trips[rows] * np.concatenate(shares), about, shift_caveats(shifted))
