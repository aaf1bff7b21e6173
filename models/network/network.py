"""Stations, the sections between them, and what is known of their trains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import scipy  # loads a subpackage when it is first used, which spares a start with no network
from scipy.sparse import coo_array

from models.calendar import DAY_TYPES, DayType
from models.network.layout import positions
from models.network.timetable import Timetable

MAX_STATIONS, MAX_SECTIONS = 1000, 6000
UNNAMED_LINE = "all"
DEFAULT_RUN_S = 120
MAX_LISTED = 5

Say = Callable[..., str]  # like `str.format`


@dataclass(frozen=True, eq=False)
class Network:
    """A metro's stations, sections and trains. NaN is not known.

    A section is one line's track, in one direction, from a station to the next.
    """

    stations: list[str]
    lines: list[str]  # just UNNAMED_LINE, if the links name none
    start: np.ndarray  # [section]: an index into `stations`
    end: np.ndarray
    line: np.ndarray  # [section]: an index into `lines`
    given_s: np.ndarray  # [section]: from leaving one station to leaving the next; see `seconds`
    km: np.ndarray  # [section]
    coordinates: np.ndarray  # [station, longitude and latitude]
    train_capacity: np.ndarray  # [line]: people
    station_capacity: np.ndarray  # [station]: people an hour who enter, leave or change
    platform_capacity: np.ndarray  # [station]: people on each of its platforms; see `platform_places`
    timetable: Timetable = field(default_factory=Timetable)
    aliases: dict[str, str] = field(default_factory=dict)  # another name = the station's
    colours: dict[str, str] = field(default_factory=dict)  # a line = #rrggbb
    walks: dict[tuple[int, int], float] = field(default_factory=dict)  # seconds, to change between stations
    no_through: frozenset[tuple[int, int]] = frozenset()  # sections of one line that no train runs in turn

    @cached_property
    def seconds(self) -> np.ndarray:
        """Run times, with the missing ones judged from the length, or else from the other sections."""
        known = self.given_s[np.isfinite(self.given_s)]
        by_length = np.nan_to_num(40 + 60 * self.km, nan=np.median(known) if len(known) else DEFAULT_RUN_S)
        return np.where(np.isfinite(self.given_s), self.given_s, by_length)

    @cached_property
    def platform_places(self) -> np.ndarray:
        """[section]: the people that the platform at its start can hold. Unless given, it is one trainload."""
        given = self.platform_capacity[self.start]
        return np.where(np.isnan(given), self.train_capacity[self.line], given)

    @cached_property
    def positions(self) -> np.ndarray:
        """[station, x and y] for a map: north is up, and the longer side runs from 0 to 1."""
        return positions(self.coordinates, *np.hstack([[self.start, self.end], self._walk_ends]))

    @cached_property
    def section_names(self) -> list[str]:
        """`from>to`. Lines that share two stations share the name."""
        return [f"{self.stations[a]}>{self.stations[b]}" for a, b in zip(self.start, self.end, strict=True)]

    def numbers_of(self, names: Sequence[str]) -> np.ndarray:
        """Each name's index into `stations`, or -1."""
        return np.array([self._numbers.get(self.aliases.get(name, name), -1) for name in names], np.int64)

    def unknown_names(self, names: Sequence[str]) -> list[str]:
        """The names that are no station of this network."""
        return sorted(name for name, number in zip(names, self.numbers_of(names), strict=True) if number < 0)

    def first_lines(self) -> dict[str, str]:
        """For each station, the first line that calls there. Empty if the lines have no names."""
        calls = sorted(zip(np.tile(self.line, 2), np.append(self.start, self.end), strict=True), reverse=True)
        return {self.stations[at]: self.lines[line] for line, at in calls if self.lines != [UNNAMED_LINE]}

    def stretch(self, first: int, last: int, line: int) -> np.ndarray:
        """The line's sections on its shortest way from one station to another; none if it has no way."""
        own = np.flatnonzero(self.line == line)
        graph = coo_array((self.seconds[own], (self.start[own], self.end[own])), (len(self.stations),) * 2)
        before = scipy.sparse.csgraph.shortest_path(graph.tocsr(), indices=first, return_predecessors=True)[1]
        sections = []
        while before[last] >= 0:
            sections.append(own[(self.start[own] == before[last]) & (self.end[own] == last)][0])
            last = before[last]
        return np.array(sections[::-1], np.int64)

    def minutes_along(self, sections: np.ndarray) -> list[int]:
        """When a train that runs these sections in turn leaves on each, counted from the first."""
        return np.round((self.seconds[sections].cumsum() - self.seconds[sections]) / 60).astype(int).tolist()

    def track(self, first: int, last: int, line: int) -> np.ndarray:
        """`stretch` in both directions, but never the long way round a one-way loop."""
        ways = [way for way in (self.stretch(first, last, line), self.stretch(last, first, line)) if len(way)]
        way = min(ways, key=lambda way: self.seconds[way].sum(), default=np.zeros(0, np.int64))
        pair = np.minimum(self.start, self.end) * len(self.stations) + np.maximum(self.start, self.end)
        return np.flatnonzero(np.isin(pair, pair[way]) & (self.line == line))

    def service_hours(self, day_type: DayType, line: int | None = None) -> tuple[int, int] | None:
        """The first and last train of a line or of the network, in minutes since the service day began."""
        plan = self.timetable.plan(day_type)
        hours = plan.hours[slice(None) if line is None else [line]] if plan else np.zeros(0)
        return (int(np.nanmin(hours)), int(np.nanmax(hours))) if np.isfinite(hours).any() else None

    def lacks(
        self, feed_stations: Sequence[str] = (), today: date | None = None, say: Say = str.format
    ) -> list[str]:
        """A sentence for each thing that is missing, with what follows from that. `say` may translate them."""
        plans = {kind: self.timetable.plan(kind) for kind in DAY_TYPES}
        planned = {kind: np.isfinite(plan.trains_per_hour).any(0) for kind, plan in plans.items() if plan}
        ever = np.any([np.zeros(len(self.line), bool), *planned.values()], 0)
        unplanned = self.line[~ever]
        other_days = [kind for kind in plans if (ever & ~planned.get(kind, np.False_)).any()]
        no_loads = "flows only, with no load factor and no overload alert"
        stations, unmapped = self.stations, np.isnan(self.coordinates).any(1)
        gaps = [
            (
                "run time",
                self.section_names,
                np.isnan(self.given_s),
                "it is estimated from the distance, or else a typical one is used",
            ),
            ("timetable", self.lines, np.isin(np.arange(len(self.lines)), unplanned), no_loads),
            ("train capacity", self.lines, np.isnan(self.train_capacity), no_loads),
            ("station capacity", stations, np.isnan(self.station_capacity), "no crowding figure or alert"),
            ("coordinates", stations, unmapped, "placed on the map by the links"),
        ]
        said = [
            say(
                "No {what}: {so}." if missing.all() else "No {what} for {names}: {so}.",
                what=say(what),
                names=some_of(np.array(names)[missing], say),
                so=say(so),
            )
            for what, names, missing, so in gaps
            if missing.any()
        ]
        if self.lines == [UNNAMED_LINE]:
            said.insert(
                0, say("No line names: the network counts as one line, on which nobody changes trains.")
            )
        if other_days:
            said.append(f"No full timetable for a {' or '.join(other_days)}: {no_loads}.")
        if today and (last := self.timetable.last_date) and last < today:
            said.append(f"The timetable ended on {last}: its usual days stand in until there is a newer one.")
        if cut_off := self._cut_off():
            said.append(
                say(
                    "No track joins {names} to the rest: trips between them have no path.",
                    names=some_of(cut_off, say),
                )
            )
        if unknown := self.unknown_names(feed_stations):
            said.append(
                say(
                    "The network does not know {names}: their trips load no section. "
                    "Add them, or give their names as aliases.",
                    names=some_of(unknown, say),
                )
            )
        return said

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.stations)}

    @property
    def _walk_ends(self) -> np.ndarray:
        return np.array(list(self.walks), np.int64).reshape(-1, 2).T

    def _cut_off(self) -> list[str]:
        ends = np.hstack([[self.start, self.end], self._walk_ends])
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(self.stations),) * 2)
        part = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
        return [self.stations[n] for n in np.flatnonzero(part != np.bincount(part).argmax())]


def some_of(names: Iterable[str], say: Say) -> str:
    names = list(names)
    first, more = say(", ").join(names[:MAX_LISTED]), len(names) - MAX_LISTED
    return say("{names} and {n:,} more", names=first, n=more) if more > 0 else first
