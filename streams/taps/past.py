"""The stored days, and the operator's declarations, as the flow model takes them."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np

from models.forecast.declared import Closure, Event, Span
from models.forecast.history import History
from models.forecast.likeness import DayKind
from models.forecast.profile import LIKE_DAYS, STAND_IN_DAYS
from streams.config import Settings
from streams.config.forecasts import Declared
from streams.history.flow import FlowHistory
from streams.local_time import DAY_MINUTES, LocalTime, calendar_of
from streams.reading.stations import StationNames

STEP_MINUTES = 5


def flow_history(
    days: Mapping[date, np.ndarray],
    stations: list[str],
    settings: Settings,
    slot_minutes: int = 1,
    step_minutes: int = STEP_MINUTES,
) -> History:
    calendar, declared = calendar_of(settings.time), list(_spans(settings, stations))
    return History(days, calendar, len(stations), slot_minutes, step_minutes // slot_minutes, declared)


def past_of(day: date, stations: list[str], stored: FlowHistory, settings: Settings) -> History:
    """Only the days that can bear on that day's forecasts."""
    calendar = calendar_of(settings.time)
    kinds = {past: DayKind.of(past, calendar) for past in stored.before(day)}
    like_types = DayKind.of(day, calendar).like_types(list(kinds.values()))
    wanted = [past for past, kind in kinds.items() if kind.day_type in like_types][:LIKE_DAYS]
    for day_type in {kind.day_type for kind in kinds.values()}:
        wanted += [past for past, kind in kinds.items() if kind.day_type == day_type][:STAND_IN_DAYS]
    return flow_history({past: stored.read(past, stations) for past in set(wanted)}, stations, settings)


def undeclarable(settings: Settings, stations: list[str]) -> set[str]:
    """The stations in declarations that no data has named."""
    canonical = StationNames(settings.stations).canonical
    return {
        one.station
        for one in (*settings.events, *settings.closures)
        if canonical(one.station) not in stations
    }


def _spans(settings: Settings, stations: list[str]) -> Iterable[Span]:
    time, canonical = LocalTime(settings.time), StationNames(settings.stations).canonical

    def span(declared: Declared) -> tuple[int, date, int, int]:
        (day, start), (last_day, end) = (
            time.day_and_slot(time.minute_of(at)) for at in (declared.start, declared.end)
        )
        return (
            stations.index(canonical(declared.station)),
            day,
            start,
            max(start + 1, (last_day - day).days * DAY_MINUTES + end),
        )

    yield from (
        Event(*span(one), one.entries, one.exits)
        for one in settings.events
        if canonical(one.station) in stations
    )
    yield from (Closure(*span(one)) for one in settings.closures if canonical(one.station) in stations)
