"""A typical day's entries, carried onto the network's sections."""

import numpy as np
import scipy  # loads a subpackage when it is first used, which spares a start with no network
from scipy.sparse import coo_array

from models.calendar import DayType
from models.flow.series import DAY_MINUTES
from models.network.assignment import Assignment
from models.network.network import Network
from models.periods.balancing import balanced_trips, destination_shares
from models.periods.headways import LineDay

HOURS, STEP_MINUTES = 24, 5


def typical_flows(
    network: Network,
    assignment: Assignment,
    entries: np.ndarray,
    exits: np.ndarray | None,
    trips: np.ndarray | None,
) -> np.ndarray:
    """[step, section], from `[slot, station]` counts and, if they are known, `trips[hour, origin, destination]`.

    The counts say how many set out, and the trips only where to, so unpaired taps ride too. A pair whose trips are
    NaN is balanced from the counts. People count at the time they entered, like the periods: the trains that a
    period sends out go on carrying its people.
    """
    shares = balanced_trips(
        _in_steps(entries, HOURS), None if exits is None else _in_steps(exits, HOURS), _journeys_s(network)
    )
    if trips is not None:
        trips = np.where(np.isnan(trips), shares, trips)
        shares = destination_shares(trips.sum(0, keepdims=True), shares)
    shares = destination_shares(shares if trips is None else trips, shares)
    steps = _in_steps(entries, DAY_MINUTES // STEP_MINUTES).astype(np.float32)
    by_hour = zip(np.split(steps, HOURS), shares, strict=True)
    return np.vstack([assignment.riders(some[..., None] * bound) for some, bound in by_hour])


def line_day(network: Network, line: int, day_type: DayType, flows: np.ndarray, turnaround_s: int) -> LineDay:
    """Every train is taken to run the whole line, and the timetable's headway is that of its trunk."""
    own, plan = np.flatnonzero(network.line == line), network.timetable.plan(day_type)
    track = np.unique(np.sort([network.start[own], network.end[own]], axis=0), axis=1)
    termini = np.count_nonzero(np.bincount(track.ravel()) == 1)
    trains = np.zeros(DAY_MINUTES)
    if plan:
        trains = np.nan_to_num(plan.by_minute(np.arange(DAY_MINUTES))[:, own]).max(1).astype(float).round(4)
    capacity = network.train_capacity[line]
    return LineDay(
        [network.section_names[section] for section in own],
        flows[:, own],
        float(capacity) if np.isfinite(capacity) else None,
        float(network.seconds[own].sum() + termini * turnaround_s),
        3600 / np.where(trains > 0, trains, np.nan),
    )


def _in_steps(counts: np.ndarray, steps: int) -> np.ndarray:
    interval = DAY_MINUTES // len(counts)
    return np.repeat(counts / interval, interval, 0).reshape(steps, -1, counts.shape[1]).sum(1)


def _journeys_s(network: Network) -> np.ndarray:
    """On the quickest track, with no waits: enough to tell near from far."""
    seconds = np.full((len(network.stations),) * 2, np.inf)
    np.minimum.at(seconds, (network.start, network.end), network.seconds)
    for ends, walk_s in network.walks.items():
        seconds[ends] = min(seconds[ends], max(walk_s, 1))
    return scipy.sparse.csgraph.shortest_path(coo_array(np.nan_to_num(seconds, posinf=0)).tocsr())
