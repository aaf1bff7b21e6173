"""The timetable in force, from a table of headways and each line's first and last train.

A row gives the headway in each direction, by the clock along the whole line. A line runs no trains outside its rows.
An `end` may be past midnight. `day_type` is `workday`, `weekend` or `holiday`. Holidays run the weekend's rows unless
they have their own. A blank `line` or `day_type` means all. `from` and `to` limit a row to a stretch, such as a branch.
Where rows overlap, a stretch overrides a line, and a line overrides a day type.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.calendar import DAY_TYPES
from models.network.network import Network
from models.network.timetable import STEP_MINUTES, STEPS, DayTimetable, Timetable
from streams.core.local_time import DAY_MINUTES
from streams.ingest.network.rows import TextTable
from streams.ingest.network.tables import CanonicalName, line_names
from streams.ingest.stations import tidy


def timetable_from_headways(
    network: Network,
    timetables: Sequence[TextTable],
    lines: Sequence[TextTable],
    canonical: CanonicalName,
    day_starts: int,
) -> Timetable:
    """What the tables say, laid over the network's own timetable. `day_starts` is in minutes after midnight."""
    per_hour = np.full((len(DAY_TYPES), DAY_MINUTES, len(network.start)), np.nan, np.float32)
    for rows in timetables:
        _add_headways(per_hour, network, _by_line(rows), canonical, day_starts)
    hours = np.full((len(network.lines), 2), np.nan)
    for rows in lines:
        first, last = rows.minutes("first_train"), rows.minutes("last_train")
        rows.refuse(np.isnan(first) != np.isnan(last), "has only one of first_train and last_train")
        numbers = [network.lines.index(name) for name in line_names(rows, network.lines, required=True)]
        hours[numbers] = np.column_stack(_service_minutes(first, last, day_starts)).clip(0, DAY_MINUTES)
    if np.isnan(per_hour).all() and np.isnan(hours).all():
        return network.timetable

    by_type = dict(zip(DAY_TYPES, per_hour, strict=True))
    plans = {kind: _plan(network, by_type[kind], hours, network.timetable.plan(kind)) for kind in DAY_TYPES}
    plans = {kind: plan for kind, plan in plans.items() if np.isfinite(plan.hours).any()}
    return Timetable(plans) if timetables else replace(network.timetable, by_day_type=plans)


def _by_line(rows: TextTable) -> TextTable:
    """Of a plan that `periods` wrote for several lines, the lines' own rows. Any other table as it is."""
    if not (is_line := rows["scope"] == "line").any():
        return rows
    return replace(rows, cells=rows.cells.assign(line=rows["subject"])).only(is_line)


def _add_headways(
    per_hour: np.ndarray, network: Network, rows: TextTable, canonical: CanonicalName, day_starts: int
) -> None:
    """A row that names a stretch, a line or a day type overrides one that does not."""
    kinds = rows.each("day_type", lambda text: tidy(text).casefold().replace("weekday", "workday"))
    problem = f"has day_type {{}}, which is not one of {', '.join(DAY_TYPES)}"
    rows.refuse(~np.isin(kinds, [*DAY_TYPES, ""]), problem, "day_type")
    lines = line_names(rows, network.lines, required=False)
    ends = np.array(
        [network.numbers_of(rows.names(end, canonical, False).tolist()) for end in ("from", "to")]
    ).T
    is_stretch = (rows["from"] != "") | (rows["to"] != "")
    headway_s = rows.numbers("headway_s", 30, 6 * 3600)
    rows.refuse(np.isnan(headway_s), "has nothing under headway_s")
    start, end = _service_minutes(rows.minutes("start", True), rows.minutes("end", True), day_starts)
    detail = is_stretch * 4 + (lines != "") * 2 + (kinds != "") + (kinds == "holiday") / 2
    taken: dict[tuple, np.ndarray] = {}
    for row in detail.argsort(kind="stable"):
        numbers = [network.lines.index(lines[row])] if lines[row] else range(len(network.lines))
        sections = np.flatnonzero(np.isin(network.line, numbers))
        if is_stretch[row]:
            joining = numbers if ends[row].min() >= 0 else []
            sections = np.array(
                [at for line in joining for at in network.track(ends[row, 0], ends[row, 1], line)], np.int64
            )
            if not len(sections):
                raise rows.error(rows.cells.index[row], "has a from and a to that its line does not join")
        minutes = np.arange(round(start[row]), round(end[row])) % DAY_MINUTES
        before = taken.setdefault((kinds[row], lines[row], *ends[row]), np.zeros(DAY_MINUTES, bool))
        if before[minutes].any():
            raise rows.error(rows.cells.index[row], "overlaps another row for the same line and day type")
        before[minutes] = True
        has_holidays = np.isin(lines[kinds == "holiday"], ["", lines[row]]).any()
        runs_as = ("workday", "weekend", "holiday" if has_holidays else "weekend")
        days = [n for n, kind in enumerate(DAY_TYPES) if kinds[row] in ("", kind, runs_as[n])]
        per_hour[np.ix_(np.array(days), minutes, sections)] = 3600 / headway_s[row]


def _service_minutes(start: np.ndarray, end: np.ndarray, day_starts: int) -> tuple[np.ndarray, np.ndarray]:
    """In minutes of the service day. An end that is not after its start is on the next date."""
    first = (start - day_starts) % DAY_MINUTES
    return first, first + DAY_MINUTES - (start - end) % DAY_MINUTES


def _plan(
    network: Network, per_hour: np.ndarray, hours: np.ndarray, existing: DayTimetable | None
) -> DayTimetable:
    trains = np.nan_to_num(per_hour).reshape(STEPS, STEP_MINUTES, -1).mean(1)
    unknown = np.isnan(per_hour).all(0)
    trains[:, unknown] = existing.trains_per_hour[:, unknown] if existing else np.nan
    running = existing.hours.copy() if existing else np.full(hours.shape, np.nan)
    for line in np.unique(network.line[~unknown]):
        minutes = np.flatnonzero((per_hour[:, network.line == line] > 0).any(1))
        running[line] = minutes[0], minutes[-1] + 1
    return DayTimetable(trains, np.where(np.isnan(hours), running, hours))
