"""The service that runs: the timetable, and the closures, extra trains and entry limits that operators name."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from models.network.network import Network
from models.network.service import EntryLimit, ExtraTrains, SectionClosure, Service
from models.network.spare_trains import Fleet
from streams.core.config import Settings
from streams.core.config.network import ClosedSection, ExtraService, GateLimit
from streams.core.errors import UserError
from streams.core.language import listed, say
from streams.core.local_time import LocalTime, calendar_of
from streams.ingest.network.reading import load_network
from streams.ingest.stations import StationNames, tidy
from streams.metro.loads.declarations import Declaration

MAX_CLOSURES = 20  # in one loading


def checked_network(settings: Settings) -> Network | None:
    """Raises a UserError for whatever would stop the leader."""
    if network := load_network(settings):
        ServiceBuilder(settings, network)
    for name in () if network else ("closed", "extra_trains", "entry_limits"):
        if getattr(settings.loads, name):
            raise UserError(f"loads.{name} needs a network. Set network.files.")
    return network


class ServiceBuilder:
    """Makes the `Service` of any minutes. Raises a UserError if the settings name what the network lacks."""

    def __init__(self, settings: Settings, network: Network) -> None:
        self._network, self._time, rules = network, LocalTime(settings.time), settings.loads
        self._canonical = StationNames(settings.stations).canonical
        self._day_type = lru_cache(4)(calendar_of(settings.time).day_type)
        self.resolved = lru_cache(1024)(self._resolved)
        self._configured: list[Declaration] = [*rules.closed, *rules.extra_trains, *rules.entry_limits]
        for declared in self._configured:
            self.resolved(declared)
        headways = settings.headways
        self.fleet = Fleet(self._spare_trains(rules.spare_trains), headways.min_s, headways.turnaround_s)

    def service(self, minutes: range, more: Sequence[Declaration] = ()) -> tuple[Service, list[str]]:
        """Under the settings and `more`. Also says why any of those were left out: a bad one stops nothing."""
        changes, problems = [], []
        for declared in (*self._configured, *more):
            try:
                changes.append(self.resolved(declared))
            except UserError as error:
                problems.append(str(error))
        closures = [one for one in changes if isinstance(one, SectionClosure)]
        closures = [one for one in closures if one.start < minutes.stop and one.end > minutes.start]
        if len(closures) > MAX_CLOSURES:
            closures = sorted(closures, key=lambda one: -one.end)[:MAX_CLOSURES]
            problems.append(
                f"Only the {MAX_CLOSURES} closures that end last apply. Join them into longer ones."
            )
        extra = [one for one in changes if isinstance(one, ExtraTrains)]
        limits = [one for one in changes if isinstance(one, EntryLimit)]
        return Service(self._network, minutes, self.timetabled(minutes), closures, extra, limits), problems

    def timetabled(self, minutes: range) -> np.ndarray:
        """Trains an hour, as [section, minute]; NaN where it is not known."""
        trains = np.full((len(minutes), len(self._network.start)), np.nan, np.float32)
        for row, (day, slot) in enumerate(map(self._time.day_and_slot, minutes)):
            if plan := self._network.timetable.plan(self._day_type(day), day):
                trains[row] = plan.by_minute(np.array(slot))
        return trains.T

    def declared(self, change: ExtraTrains | EntryLimit) -> ExtraService | GateLimit:
        """As an operator would name it: the inverse of `resolved`."""
        network, span = (
            self._network,
            {"start": self._time.iso(change.start), "end": self._time.iso(change.end)},
        )
        if isinstance(change, EntryLimit):
            limit = {"station": network.stations[change.station], "people_per_5_minutes": change.people}
            return GateLimit.model_validate(span | limit)
        first, last = change.sections[[0, -1]]
        ends = {"from": network.stations[network.start[first]], "to": network.stations[network.end[last]]}
        return ExtraService.model_validate(
            span | ends | {"line": network.lines[network.line[first]], "trains": change.trains}
        )

    def _resolved(self, declared: Declaration) -> SectionClosure | ExtraTrains | EntryLimit:
        """In the network's numbers. Raises a UserError for a station, line or track that it does not have."""
        start, end = map(self._time.minute_of, (declared.start, declared.end))
        end = max(end, start + 1)
        if isinstance(declared, GateLimit):
            (station,) = self.stations(
                say("Cannot limit entries at {name}", name=declared.station), declared.station
            )
            return EntryLimit(station, start, end, declared.people_per_5_minutes)
        if isinstance(declared, ClosedSection):
            what = say("Cannot close {first} to {last}", first=declared.first, last=declared.last)
            tracks = self._tracks(what, declared, declared.one_way)
            ends = tuple(self.stations(what, declared.first, declared.last))
            return SectionClosure(np.concatenate(list(tracks.values())), start, end, ends)
        what = say("Cannot add trains from {first} to {last}", first=declared.first, last=declared.last)
        if len(tracks := self._tracks(what, declared, one_way=True)) > 1:
            raise UserError(
                say(
                    "{what}: {lines} run between them. Name the line.",
                    what=what,
                    lines=say(" and ").join(tracks),
                )
            )
        return ExtraTrains(tracks.popitem()[1], start, end, declared.trains)

    def stations(self, what: str, *names: str) -> list[int]:
        known = list(map(self._canonical, names))
        if unknown := self._network.unknown_names(known):
            raise UserError(
                say(
                    "{what}: the network has no station called {name}. Check its spelling.",
                    what=what,
                    name=unknown[0],
                )
            )
        return self._network.numbers_of(known).tolist()

    def _line(self, what: str, name: str) -> int:
        lines = self._network.lines
        if tidy(name) not in lines:
            raise UserError(
                say(
                    "{what}: no line is called {name}. Try {lines}.",
                    what=what,
                    name=name,
                    lines=listed(lines[:8]),
                )
            )
        return lines.index(tidy(name))

    def _tracks(
        self, what: str, declared: ClosedSection | ExtraService, one_way: bool
    ) -> dict[str, np.ndarray]:
        """The sections between its two stations, for each line that it can mean. They all go the same way."""
        network, ends = self._network, self.stations(what, declared.first, declared.last)
        calling = np.intersect1d(*(network.line[(network.start == at) | (network.end == at)] for at in ends))
        way = network.stretch if one_way else network.track
        tracks = {
            network.lines[line]: track
            for line in ([self._line(what, declared.line)] if declared.line else calling)
            if len(track := way(ends[0], ends[1], line))
        }
        if not tracks:
            line = declared.line or say("a single line")
            raise UserError(
                say(
                    "{what}: {line} does not run between them. Name two of its stations.",
                    what=what,
                    line=line,
                )
            )
        passed = {line: frozenset({*network.start[at], *network.end[at]}) for line, at in tracks.items()}
        # Two neighbouring stations mean the track between them, not a longer way round.
        meant = [line for line in tracks if len(passed[line]) == 2] or list(tracks)
        if len({passed[line] for line in meant}) > 1:
            lines = say(" and ").join(meant)
            raise UserError(
                say("{what}: {lines} go different ways between them. Name the line.", what=what, lines=lines)
            )
        return {line: tracks[line] for line in meant}

    def _spare_trains(self, given: int | dict[str, int]) -> np.ndarray:
        spare = np.full(len(self._network.lines), 0 if isinstance(given, dict) else given)
        for name, trains in given.items() if isinstance(given, dict) else ():
            spare[self._line("Cannot use loads.spare_trains", name)] = trains
        return spare
