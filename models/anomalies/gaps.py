"""Feed gaps: stations that are silent where people were due."""

from dataclasses import replace

import numpy as np

from models.anomalies.detection import Detection, Thresholds
from models.anomalies.recent import Recent
from models.anomalies.spread import FEW_PEOPLE
from models.anomalies.window import MIN_STATIONS
from models.feed import SILENT_PEOPLE
from models.flow.series import MEASURES, Flags, Floats, Ints, by_station

MIN_LEVEL = 0.2  # fewer are due at a station that was quiet before it fell silent, down to this share
MIN_PEOPLE_WITHOUT_BASELINE = 200  # must be due at a station that has no baseline


def find_gaps(recent: Recent, limits: Thresholds, network_limits: Thresholds) -> Detection:
    """For each station, and then the network, which stands for them all when most are silent."""
    baseline, stop = recent.baseline, recent.finished
    if (recent.reported >= stop).all():
        return Detection.empty(len(stop) + 1)
    declared = baseline.plan.affected[recent.first : recent.now, ::MEASURES][::-1]
    start = np.maximum(recent.reported, np.where(declared.any(0), recent.now - declared.argmax(0), 0))
    silent, shortest = start < stop, baseline.slots(limits.gap_minutes[::MEASURES].astype(np.int64))
    mostly_silent = silent.mean() > 0.5
    if (
        recent.expectation.is_blank
        and (_due_by_the_others(recent, start) < MIN_PEOPLE_WITHOUT_BASELINE).all()
    ):
        return replace(Detection.empty(len(stop) + 1), lingering=np.append(silent, mostly_silent))
    due, significant = _due(recent, start, limits)
    if significant.any():
        start[significant] = _first_due(recent, start[significant], significant)
    raised = significant & (stop - start >= shortest)

    lately = recent.window((stop - shortest).repeat(MEASURES), stop.repeat(MEASURES), partly=True)
    busy = (by_station(lately.expected).sum(1) >= FEW_PEOPLE) & ~declared[0]
    missed = (due >= FEW_PEOPLE) & (2 * (stop - start) >= shortest)
    # Through the night, when none is busy, a gap of the network lasts while most stations are silent.
    lingering = _most(silent & busy, busy) if busy.sum() >= MIN_STATIONS else mostly_silent
    network = replace(Detection.empty(1), lingering=np.array([lingering]))
    if _most(missed, missed | busy):
        since = int(np.median(start[missed]))
        waited = recent.now - since >= baseline.slots(int(network_limits.gap_minutes[0]))
        network.raised[0] = waited and (raised & (start >= since)).any()
        network.start[0], network.slots[0], network.expected[0] = since, recent.now - since, due[silent].sum()
        raised &= False
    elif raised.any() and (back := _network_back_at(recent)):  # stragglers are given time from then
        since_back = np.maximum(start, back)
        raised &= _due(recent, since_back, limits)[1] & (stop - since_back >= shortest)
    stations = Detection.empty(len(stop))
    return replace(
        stations, raised=raised, lingering=silent, start=start, slots=stop - start, expected=due
    ).with_network(network)


def _due(recent: Recent, start: Ints, limits: Thresholds) -> tuple[Floats, Flags]:
    """How many were due at each station since `start`, and whether chance cannot explain that none came."""
    baseline, since = recent.baseline, start.repeat(MEASURES)
    run = recent.window(since, recent.finished.repeat(MEASURES), partly=True)
    level = recent.level_before(since, MIN_LEVEL if baseline.special else 1)
    run = run.scaled(level.clip(MIN_LEVEL, 1))
    due = by_station(run.expected).sum(1)
    if (significant := due >= SILENT_PEOPLE).any():
        significant &= by_station(run.with_noise_factor(recent.noise_factor).sigmas() < -limits.sigmas).any(1)
    no_baseline = (
        (start < recent.finished) & (due == 0) & by_station(np.isnan(baseline.usual[recent.now - 1])).all(1)
    )
    if no_baseline.any():
        due = np.where(no_baseline, _due_by_the_others(recent, start), due)
    return due, significant | (no_baseline & (due >= MIN_PEOPLE_WITHOUT_BASELINE))


def _first_due(recent: Recent, start: Ints, stations: Flags) -> Ints:
    """A station that has been silent since the night is missed only from when it should have opened."""
    slots = np.arange(recent.first, recent.now)[:, None]
    due = by_station(recent.expectation.by_slot[recent.first : recent.now])[:, stations].sum(2) * (
        slots >= start
    )
    return np.maximum(start, recent.first + (due.cumsum(0) >= 1).argmax(0))


def _network_back_at(recent: Recent) -> int:
    """The slot after the last in which most busy stations were silent, or 0."""
    busy = by_station(recent.expectation.by_slot[recent.first : recent.now]).sum(2) >= FEW_PEOPLE
    down = np.flatnonzero(_most(busy & (recent.taps == 0), busy))
    return recent.first + int(down[-1]) + 1 if down.size else 0


def _most(some: Flags, of: Flags) -> Flags:
    return (some.sum(-1) >= MIN_STATIONS) & (some.sum(-1) > of.sum(-1) / 2)


def _due_by_the_others(recent: Recent, start: Ints) -> Floats:
    """Each station's share of the network before `start`, of what the network has carried since."""
    running = np.concatenate([[0], recent.taps.sum(1).cumsum()])
    before = running[start - recent.first]
    return recent.taps.sum(0) / np.maximum(before, 1) * (running[-1] - before)
