"""Operating plans from past days of the same type."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from models.calendar import DAY_TYPES, Calendar, DayType
from models.periods.headways import LineDay
from models.periods.shifts import Shifts
from models.periods.typical import Typical, typical_day
from streams.core.config import Settings
from streams.domain.outputs.records.periods import Basis, Plan, PlanScope, place_of
from streams.metro.periods.clock import TimetableClock
from streams.metro.periods.cutting import Cut, cut
from streams.metro.periods.headways import HeadwayPlanner, LineService
from streams.metro.periods.lines import Lines, OdDays

Days = Mapping[date, np.ndarray]  # each [slot, station, measure], NaN where missing


@dataclass(frozen=True)
class FittedPlan:
    """A plan, with the data that it was fitted to."""

    plan: Plan
    cut: Cut
    by_day: np.ndarray  # the entries that it rests on: [day, slot]
    odd_days: list[date]
    trips: Basis  # what its section flows rest on, whether or not its headways do


def like_days(days: Days, calendar: Calendar) -> dict[DayType, list[date]]:
    """By type, in order. Leaves out days with no entries, or with under half of the slots that others have."""
    heard = {day: np.isfinite(counts[..., 0]).any(1).sum() for day, counts in days.items()}
    enough = np.median(list(heard.values()) or [0]) / 2
    whole = [day for day in sorted(days) if heard[day] >= enough and (days[day][..., 0] > 0).any()]
    by_type = {kind: [day for day in whole if calendar.day_type(day) == kind] for kind in DAY_TYPES}
    return {kind: dates for kind, dates in by_type.items() if dates}


class Planner:
    """Fits an operating plan for the network and each line, on each type of day, from the `dates` of it."""

    def __init__(
        self,
        settings: Settings,
        lines: Lines,
        days: Days,
        dates: Mapping[DayType, list[date]],
        trips: Callable[[DayType], OdDays],
    ) -> None:
        self._settings, self._lines, self._dates, self._trips = settings, lines, dates, trips
        self._clock = TimetableClock(settings.time)
        kinds = dict(sorted((day, kind) for kind, like in dates.items() for day in like))
        shifts = Shifts.of([days[day][..., 0] for day in kinds], list(kinds.values()))
        self._days = dict(zip(kinds, shifts.at_present_levels([days[day] for day in kinds]), strict=True))
        # For each station that has opened, closed or stepped up or down, the first day of its present level.
        self.since = {name: list(kinds)[n] for name, n in zip(lines.stations, shifts.since, strict=True) if n}

    def fit(self, in_force: Sequence[Plan] = ()) -> list[FittedPlan]:
        """The network's plans come first, then each line's. The network's trains and waits are its lines'."""
        held = {(plan.scope, plan.subject, plan.day_type): plan for plan in in_force}
        drafts = [draft for kind, like in self._dates.items() for draft in self._drafts(kind, like, held)]
        of_lines: defaultdict[DayType, list[LineService]] = defaultdict(list)
        fitted: list[FittedPlan] = []
        for scope, subject in reversed(self._lines.subjects):
            own = [draft for draft in drafts if draft[0].plan.place == place_of(scope, subject)]
            for one, planner in own:
                day_type, busiest = one.plan.day_type, max(other.cut.level_rates[-1] for other, _ in own)
                old = held.get((scope, subject, day_type))
                headways_s = planner.headways_s(busiest, old.periods if old else ())
                services = planner.services(headways_s)
                if scope == "line":
                    of_lines[day_type] += services
                else:
                    services = of_lines[day_type] or services
                one.plan.periods = planner.periods(headways_s, services)
            fitted = [one for one, _ in own] + fitted
        return fitted

    def _typical(self, dates: list[date], measure: int = 0) -> Typical:
        return typical_day(np.stack([self._days[day][..., measure] for day in dates]), self._lines.shares)

    def _drafts(
        self, day_type: DayType, dates: list[date], held: Mapping[tuple[PlanScope, str, DayType], Plan]
    ) -> Iterator[tuple[FittedPlan, HeadwayPlanner]]:
        """Plans without their periods, whose headways depend on the other types of day too."""
        rule, typical = self._settings.periods, self._typical(dates)
        ordinary = [day for day, kept in zip(dates, typical.ordinary, strict=True) if kept]
        basis: Basis = "relative"
        lines: dict[str, LineDay] = {}
        if self._lines.has_track:
            exits = self._typical(ordinary, 1).entries
            basis, lines = self._lines.on(day_type, typical.entries, exits, self._trips(day_type), self.since)
        for group, (scope, subject) in enumerate(self._lines.subjects):
            old = held.get((scope, subject, day_type))
            in_force = self._clock.steps(old) if old else None
            hours = self._clock.span(rule.service_hours) if rule.service_hours else None
            entries = typical.entries @ self._lines.shares[group]
            found = cut(entries, hours or self._lines.hours(group, day_type), rule, in_force)
            if found:
                running = [line for name, line in lines.items() if scope == "network" or name == subject]
                headways = HeadwayPlanner(found, running, self._settings.headways, self._clock)
                by_day = typical.by_day[..., group]
                plan = Plan(
                    scope=scope,
                    subject=subject,
                    day_type=day_type,
                    method=rule.method,
                    days=len(by_day),
                    explained=round(found.partition.explained(found.slices.rates), 3),
                    basis=basis if headways.knows_loads else "relative",
                    baseline="timetable" if headways.has_timetable else "fixed",
                    periods=[],
                )
                yield FittedPlan(plan, found, by_day, sorted(set(dates) - set(ordinary)), basis), headways
