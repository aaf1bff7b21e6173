"""Loads one day's trips on its trains."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from models.network.advice import advise
from models.network.assignment import Assignment
from models.network.loading import load
from models.network.network import Network, some_of
from models.network.service import Service
from streams.core.config import Settings
from streams.core.config.base import TimeSpan
from streams.core.config.network import ExtraService, GateLimit
from streams.core.language import say
from streams.core.local_time import LocalTime, calendar_warnings
from streams.ingest.count_tables import CountTable
from streams.metro.loads.live import route_choice_of
from streams.metro.loads.service import ServiceBuilder
from streams.offline.analysis.caveats import check_stations, network_caveats
from streams.offline.whatif.days import rows_for, table_by_day
from streams.offline.whatif.outcome import Outcome
from streams.offline.whatif.trips import DayTrips

HOMEWARD_MINUTES = 240  # for those who are still on their way when the service day turns


@dataclass(frozen=True)
class DayAdvice:
    """What to add to the settings, in time order, and how the day then goes."""

    changes: list[ExtraService | GateLimit]
    outcome: Outcome


class WhatIf:
    """A date's trips, from an od table, loaded on the trains that the network and the settings give."""

    def __init__(self, od: CountTable, day: date, network: Network, settings: Settings) -> None:
        check_stations(network, od)
        self.day, self.network, self.settings, self.time = day, network, settings, LocalTime(settings.time)
        self.services = ServiceBuilder(settings, network)
        table, assumed = table_by_day(od, settings)
        chosen = rows_for(table, day, settings)
        self.trips = DayTrips(table, chosen, day, network, settings, self.services)
        service, problems = self._service()
        assignment = Assignment(network, route_choice_of(settings), service.timetabled.T)
        self.outcome = Outcome(load(assignment, self.trips.window, service), self.trips)

        rules = settings.loads
        named = [
            *settings.events,
            *settings.closures,
            *rules.closed,
            *rules.extra_trains,
            *rules.entry_limits,
        ]
        self.changes: list[TimeSpan] = list(filter(self._falls_on_the_day, named))
        self.about = chosen.about
        self.caveats = [
            *assumed,
            *chosen.caveats,
            *problems,
            *network_caveats(network, od.names),
            *self._caveats(service, len(named) - len(self.changes)),
            *calendar_warnings(settings.time, day),
        ]

    def advice(self) -> DayAdvice:
        """Entry limits and extra trains for the whole day, given that all its trips are known."""
        if not (found := advise(self.outcome.loading, self.trips.minutes.start, self.services.fleet)):
            return DayAdvice([], self.outcome)
        declared = self.services.declared
        changes = [*map(declared, found.extra_trains), *map(declared, found.entry_limits)]
        changes.sort(key=lambda change: change.start)
        return DayAdvice(changes, Outcome(found.loading, self.trips))

    def _falls_on_the_day(self, span: TimeSpan) -> bool:
        minutes = self.trips.minutes
        return (
            self.time.minute_of(span.start) < minutes.stop and self.time.minute_of(span.end) > minutes.start
        )

    def _service(self) -> tuple[Service, list[str]]:
        """Trains that run when the day turns go on. The next morning's do not come."""
        day = self.trips.minutes
        service, problems = self.services.service(range(day.start, day.stop + HOMEWARD_MINUTES))
        timetabled = service.timetabled.copy()
        timetabled[:, len(day) :] = timetabled[:, [len(day) - 1]]
        return replace(service, timetabled=timetabled), problems

    def _caveats(self, service: Service, on_other_days: int) -> Iterator[str]:
        network = self.network
        if len(unknown := np.unique(network.line[np.isnan(service.places).all(1)])):
            yield say(
                "Trains have room for everyone where the timetable or the train capacity is not known: {lines}. "
                "To see full trains, add a timetable to the network and give --capacity.",
                lines=some_of((network.lines[line] for line in unknown), say),
            )
        if on_other_days:
            yield say("Events and changes in the settings that fall on other days: {n}.", n=on_other_days)
