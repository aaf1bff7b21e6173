"""How the operating plans are fitted and scored."""

import hashlib
import math
from datetime import date

import numpy as np

from models.calendar import DAY_TYPES, DayType
from models.feed import DAYTIME
from models.periods.off_plan import MIN_DAYS, ceilings, window_sums
from models.periods.partition import complexity, misfit
from models.periods.slices import SLICE_MINUTES
from models.periods.typical import typical_day
from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, calendar_of
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdHistory
from streams.domain.refit.trainer import Trainer, TrainingTask
from streams.engine.state_store import StateStore
from streams.ingest.network.reading import load_network
from streams.metro.periods.clock import PeriodSteps, TimetableClock
from streams.metro.periods.lines import Lines, OdDays, feed_lines
from streams.metro.periods.model import Plans, PlanSummary
from streams.metro.periods.planner import Planner, like_days

MIN_PAIRED = 0.8  # of a day's entries; with fewer, its trips say too little of where people go


def _task(settings: Settings, state: StateStore) -> TrainingTask[Plans] | None:
    stored, calendar = FlowHistory(state, settings.retention), calendar_of(settings.time)
    newest: dict[DayType, list[date]] = {}
    for day in stored.dates():
        newest.setdefault(calendar.day_type(day), []).append(day)
    wanted = [day for dates in newest.values() for day in dates[-settings.periods.like_days - 1 :]]
    days, stations = stored.read_days(wanted)
    by_type = like_days(days, calendar)
    dates = {kind: like for kind, like in by_type.items() if _span_a_day([days[day] for day in like])}
    if not dates:
        return None
    lines = Lines(settings, stations, load_network(settings), feed_lines(state, stations))

    def trips(day_type: DayType) -> OdDays:
        for day in dates[day_type]:
            od = OdHistory(state, settings.retention).read(day)
            if od and od.trips.sum() >= MIN_PAIRED * np.nansum(days[day][..., 0]):
                yield day, od

    # The newest day of each type is held out, once the others are enough to check a day against.
    held_out = {kind: like[-1] for kind, like in dates.items() if len(like) > MIN_DAYS}
    learned = {kind: [day for day in like if day != held_out.get(kind)] for kind, like in dates.items()}
    terms, clock = _terms(settings, lines), TimetableClock(settings.time)

    def fit(earlier: Plans | None, holds_out: bool) -> Plans | None:
        standing = earlier.about.plans if earlier and earlier.about.terms == terms else ()
        fitted = Planner(settings, lines, days, learned if holds_out else dates, trips).fit(standing)
        if not fitted:
            return None
        return Plans(
            PlanSummary(terms, stations, [one.plan for one in fitted]),
            lines.shares[[lines.subjects.index((one.plan.scope, one.plan.subject)) for one in fitted]],
            np.array([window_sums(one.by_day.mean(0)) for one in fitted], np.float32),
            np.array([ceilings(one.by_day, *one.cut.steps) for one in fitted], np.float32),
        )

    def error(model: Plans) -> float:
        """Of the periods alone, so that a refit that keeps them is always accepted, with its new headways."""
        judged = [plan for plan in model.about.plans if plan.day_type in held_out]
        day_types = {plan.day_type for plan in model.about.plans}
        if model.about.terms != terms or not judged or day_types != set(dates):
            return math.nan
        entries = {
            kind: typical_day(days[day][None, ..., 0], lines.shares).by_day[0].T
            for kind, day in held_out.items()
        }
        curves = (entries[plan.day_type][lines.subjects.index((plan.scope, plan.subject))] for plan in judged)
        return float(np.mean(list(map(_cost, curves, map(clock.steps, judged)))))

    held_out_from = min(held_out.values(), default=date.max)
    return TrainingTask(fit, error if held_out else None, max(wanted), held_out_from)


def _span_a_day(days: list[np.ndarray]) -> bool:
    """A feed that began at noon must not yield a plan whose first train is at noon."""
    ends = np.array([day[[DAYTIME.start, DAYTIME.stop - 1], :, 0] for day in days])
    return bool(np.isfinite(ends).any((0, 2)).all())


def _terms(settings: Settings, lines: Lines) -> str:
    """A hash of the settings and lines. Plans made under another are neither kept nor compared with."""
    hours = [lines.hours(n, kind) for n in range(len(lines.subjects)) for kind in DAY_TYPES]
    terms = (settings.periods, settings.headways, lines.subjects, hours)
    return hashlib.sha256(repr(terms).encode()).hexdigest()


def _cost(entries: np.ndarray, steps: PeriodSteps) -> float:
    """Over the whole day, with the night as one more level, so that service hours are judged too."""
    edges, levels = steps
    periods = edges.searchsorted(range(0, DAY_MINUTES, SLICE_MINUTES), "right")
    labels = np.array([0, *(levels + 1), 0])[periods]
    return misfit(entries.reshape(-1, SLICE_MINUTES).mean(1), labels) * complexity(levels.tolist())


PERIODS = Trainer("periods", "flow", _task, Plans.from_arrays, other_histories=("od",))
