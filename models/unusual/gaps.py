"""Feed gaps: stations that are silent where people were due."""

import numpy as np

from models.feed import SILENT_PEOPLE
from models.forecast.series import MEASURES, Flags, Floats, Ints
from models.unusual.norm import FEW_PEOPLE
from models.unusual.verdict import Bars, Verdict
from models.unusual.windows import FEWEST_STATIONS, Recent, by_station

LOWEST_LEVEL = 0.2  # fewer are due at a station that was quiet before it fell silent, down to this share
UNTAUGHT_PEOPLE = 200  # must be due at a station that has no norm


def find_gaps(recent: Recent, bars: Bars, network_bars: Bars) -> Verdict:
    """For each station, and then the network, which stands for them all when most are silent."""
    norm, stop = recent.norm, recent.finished
    declared = norm.plan.affected[recent.first : recent.now, ::MEASURES][::-1]
    start = np.maximum(recent.reported, np.where(declared.any(0), recent.now - declared.argmax(0), 0))
    silent = start < stop
    shortest = norm.slots(bars.gap_minutes[::MEASURES].astype(np.int64))

    run = recent.window(start.repeat(MEASURES), stop.repeat(MEASURES))
    level = recent.level_before(start.repeat(MEASURES), LOWEST_LEVEL if norm.special else 1)
    run = run.scaled(np.maximum(np.fmin(level, 1), LOWEST_LEVEL))
    due = np.nansum(by_station(run.expected), 1)
    telling = (due >= SILENT_PEOPLE) & (by_station(run.sigmas() < -bars.sigmas)).any(1)
    if (untaught := silent & by_station(np.isnan(run.expected)).all(1)).any():
        due = np.where(untaught, _due_by_the_others(recent, start), due)
        telling |= untaught & (due >= UNTAUGHT_PEOPLE)
    raised = telling & (stop - start >= shortest)

    lately = recent.window((stop - shortest).repeat(MEASURES), stop.repeat(MEASURES))
    busy = (np.nansum(by_station(lately.expected), 1) >= FEW_PEOPLE) & ~declared[0]
    most = _most(busy & (stop - start >= (shortest + 1) // 2), busy)
    none = np.zeros(len(stop), np.int64)
    stations = Verdict(raised & ~most, silent, none, start, stop - start, none.astype(float), due)

    since = int(np.median(start[raised])) if raised.any() else recent.now
    lingering = _most(silent & busy, busy) if busy.sum() >= FEWEST_STATIONS else silent.mean() > 0.5
    about = (
        most and recent.now - since >= norm.slots(int(network_bars.gap_minutes[0])),
        lingering,
        0,
        since,
        recent.now - since,
        0.0,
        due[silent].sum(),
    )
    return stations.then(Verdict(*map(np.atleast_1d, about)))


def _most(some: Flags, of: Flags) -> np.bool_:
    return (some.sum() >= FEWEST_STATIONS) & (some.sum() > of.sum() / 2)


def _due_by_the_others(recent: Recent, start: Ints) -> Floats:
    """Each station's share of the network before `start`, of what the network has carried since."""
    running = np.concatenate([[0], recent.taps.sum(1).cumsum()])
    before = running[start - recent.first]
    return recent.taps.sum(0) / np.maximum(before, 1) * (running[-1] - before)
