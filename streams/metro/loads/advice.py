"""Advice as alerts carry it."""

from collections.abc import Collection

import numpy as np

from models.network.advice import ROUNDS, advise, platform_excess
from models.network.loading import Loading
from models.network.spare_trains import Fleet
from streams.core.local_time import LocalTime
from streams.domain.outputs.records.alerts import Advice, AdvisedLimit, AdvisedTrains

NOTICE_MINUTES = 2  # for an operator to read it and call the stations
DUE_MINUTES = 10  # a plan that begins later can wait for a better estimate
COVERS_MINUTES = 30  # the rest of a plan is left to the next advice, for the same reason
MIN_EXCESS = 0.1  # of a platform's capacity; less is within the estimate's error
LARGE_NETWORK = 200  # stations; a larger one gets fewer rounds, so that advice still comes within seconds


def advice_by_section(
    loading: Loading, now: int, alerted: Collection[str], fleet: Fleet, time: LocalTime
) -> dict[str, Advice]:
    """One plan for the network, for each `alerted` section whose platform it relieves. This can take seconds."""
    network, start = loading.service.network, now + NOTICE_MINUTES
    excess = platform_excess(loading, start)
    overfull = np.flatnonzero(excess.max(1) > MIN_EXCESS * network.platform_places)
    sections = [
        at for at in sorted(overfull, key=lambda at: excess[at].sum()) if network.section_names[at] in alerted
    ]
    rounds = ROUNDS if len(network.stations) <= LARGE_NETWORK else ROUNDS // 2
    if not sections or not (plan := advise(loading, start, fleet, rounds)):
        return {}
    if (
        min([one.start for one in plan.entry_limits] + [one.start for one in plan.extra_trains])
        > start + DUE_MINUTES
    ):
        return {}
    until = start + COVERS_MINUTES
    limits = [
        AdvisedLimit(
            network.stations[one.station], time.iso(one.start), time.iso(min(one.end, until)), one.people
        )
        for one in plan.entry_limits
        if one.start < until
    ]
    trains = [
        AdvisedTrains(
            network.lines[network.line[one.sections[0]]],
            network.stations[network.start[one.sections[0]]],
            network.stations[network.end[one.sections[-1]]],
            time.iso(one.start),
            time.iso(one.end),
            one.trains,
        )
        for one in plan.extra_trains
        if one.start < until
    ]
    ahead = loading.service.columns(now, loading.service.minutes.stop)
    without, with_it = platform_excess(loading, now), platform_excess(plan.loading, now)
    return {
        network.section_names[at]: Advice(
            as_of=time.iso(now),
            entry_limits=limits,
            extra_trains=trains,
            platform_capacity=round(network.platform_places[at]),
            queue_without=round(loading.queue[at, ahead].max()),
            queue_with=round(plan.loading.queue[at, ahead].max()),
            overfull_minutes_without=int(np.count_nonzero(without[at])),
            overfull_minutes_with=int(np.count_nonzero(with_it[at])),
            held_outside=round(plan.loading.held_outside.sum(0).max()),
        )
        for at in sections
        if with_it[at].sum() < without[at].sum()
    }
