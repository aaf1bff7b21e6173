"""What an act would do to the trains, before it is recorded."""

from datetime import date
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from models.network.assignment import Assignment
from models.network.bridging import stranded_by
from models.network.crowding import AHEAD_MINUTES, WINDOW_MINUTES, Crowding
from models.network.demand import crowd_shares
from models.network.loading import Loading
from models.network.rows import later
from models.network.service import SectionClosure
from models.od.usual import like_days
from models.od.window import OdWindow
from streams.core.errors import UserError
from streams.core.language import say
from streams.core.local_time import calendar_of
from streams.domain.alerts.acts import Act
from streams.domain.history.od import SLOT_MINUTES, OdHistory
from streams.domain.outputs.records.base import Time
from streams.domain.views.data import ViewData
from streams.ingest.network.reading import load_network
from streams.metro.loads.declarations import declaration_of, declarations
from streams.metro.loads.last_window import read_window
from streams.metro.loads.live import LiveLoader

LIVE_MINUTES = 30  # an act that begins this soon is previewed on the live estimate
LEAD_MINUTES = 120  # on a like day, people who enter this long before the act are loaded too
MAX_MINUTES = 180


class Effect(msgspec.Struct):
    """The whole network's figures over the preview's time."""

    load: Annotated[float | None, Meta(description="The highest load factor in any 15 minutes.")]
    most_waiting: Annotated[int, Meta(description="On one platform at once.")]
    waiting_at: Annotated[str | None, Meta(description="That platform's station.")]
    left_behind: int
    held_outside: Annotated[int, Meta(description="The most at once.")]
    no_path: Annotated[int, Meta(description="Also those whom a closed station turns away.")]


class Preview(msgspec.Struct):
    """Estimates with an act and without it."""

    start: Time
    end: Time
    like_day: Annotated[date | None, Meta(description="Whose trips were used; null for the live estimate.")]
    without_it: Effect
    with_it: Effect
    put_off: Annotated[
        dict[str, int], Meta(description="Where closed track would stop people, most first.")
    ] = {}
    buses_per_hour: int = 0


def preview(data: ViewData, act: Act) -> Preview:
    """For an event, a closure, an entry limit or extra trains. It runs the model, which can take a second or two."""
    if act.kind not in ("event", "closure", "limit", "trains") or not (act.start and act.end):
        raise UserError(say("This kind of act does not change the loads."))
    if not (network := load_network(data.settings)):
        raise UserError(say("A preview needs a network. Set network.files."))
    start, end = map(data.time.minute_of, (act.start, act.end))
    window, stations, like_day = _trips_around(data, start)
    ahead = min(max(end - window.now, 0) + AHEAD_MINUTES, MAX_MINUTES) if like_day else AHEAD_MINUTES
    loader, declared = LiveLoader(data.settings, network), declarations(data.acts.spans, window.now)
    without = loader.load(window, stations, declared, ahead)[0]
    if change := declaration_of(act):
        declared.append(change)
    elif act.station in stations:
        window = _at_station(window, stations, act, without.service.columns(start, end), without.assignment)
    with_it = loader.load(window, stations, declared, ahead)[0]

    shown = without.service.columns(window.now, window.now + ahead)
    effects = _effect(without, shown), _effect(with_it, shown)
    result = Preview(data.time.iso(window.now), data.time.iso(window.now + ahead), like_day, *effects)
    if act.kind == "closure" and not act.to:
        result.with_it.no_path += round((without.trips.coming - with_it.trips.coming).sum())
    elif act.kind == "closure" and change:
        closure = loader.services.resolved(change)
        assert isinstance(closure, SectionClosure)
        stopped = stranded_by(with_it, closure, data.settings.loads.bus_capacity, window.now)
        result.put_off, result.buses_per_hour = stopped.main_stations(network), stopped.buses_per_hour
    return result


def _trips_around(data: ViewData, start: int) -> tuple[OdWindow, list[str], date | None]:
    """The live estimate, or else the last like day's trips, in a window whose `now` is the minute `start`."""
    live = read_window(data.store)
    if live and data.now - WINDOW_MINUTES <= live[0].now and start <= live[0].now + LIVE_MINUTES:
        return *live, None
    history = OdHistory(data.state, data.settings.retention)
    first = start - LEAD_MINUTES - start % SLOT_MINUTES
    alike = like_days(data.time.day_of(start), history.dates(), calendar_of(data.settings.time))
    if not alike or not (day := history.read(alike[0])):
        raise UserError(say("There is no live estimate for that time, and no past day's trips to go by."))
    minutes = np.arange(first, start + MAX_MINUTES, SLOT_MINUTES)
    slots, size = data.time.days_and_slots(minutes)[1] // SLOT_MINUTES, len(day.stations)
    trips = day.matrix(day.stations)[slots].toarray().reshape(len(slots), size, size)
    entries = trips.sum(2).repeat(SLOT_MINUTES, 0) / SLOT_MINUTES
    return OdWindow(first, start, SLOT_MINUTES, entries, trips), day.stations, alike[0]


def _at_station(
    window: OdWindow, stations: list[str], act: Act, span: slice, assignment: Assignment
) -> OdWindow:
    """With an event's people, who travel like the station's others; or without those of a closed station."""
    assert act.station and act.start and act.end
    row, entering = stations.index(act.station), np.zeros((len(window.entries), 1))
    entering[span] = 1
    # Those who are to leave there during the act set out a journey earlier, unless that is past.
    station_of = assignment.network.numbers_of(stations)
    arriving = np.flatnonzero(assignment.network.end == station_of[row]).tolist()
    journeys = np.min([assignment.minutes_to(at)[station_of] for at in arriving] or [0], 0)
    bound_there = later(entering[::-1].T.repeat(len(stations), 0), journeys).T[::-1]
    bound_there[: window.now - window.first_minute] = 0
    if act.kind == "closure":
        from_there, to_there = (
            -trips.repeat(window.slot_minutes, 0) / window.slot_minutes
            for trips in (window.trips[:, row], window.trips[:, :, row])
        )
    else:
        bound, coming = crowd_shares(window.trips.sum(0), row)
        minutes = (act.end - act.start).total_seconds() / 60
        from_there, to_there = bound * act.entries / minutes, coming * act.exits / minutes
    return window.with_trips(row, entering * from_there, bound_there * to_there)


def _effect(loading: Loading, shown: slice) -> Effect:
    network, queues = loading.service.network, loading.queue[:, shown].max(1)
    load = np.fmax.reduce(Crowding.of_sections(loading, shown).load, axis=None)
    return Effect(
        None if np.isnan(load) else round(float(load), 2),
        round(queues.max()),
        network.stations[network.start[queues.argmax()]] if queues.max() >= 1 else None,
        round(loading.left_behind[:, shown].sum()),
        round(loading.held_outside[:, shown].sum(0).max()),
        round(loading.no_path[:, shown].sum()),
    )
