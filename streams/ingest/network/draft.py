"""A network while its files are being read: by name, before stations and lines are numbered."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import permutations
from math import isnan, nan

import numpy as np

from models.network.network import MAX_SECTIONS, MAX_STATIONS, Network
from streams.core.config.network import NetworkFiles
from streams.core.errors import UserError

SectionKey = tuple[str, str, str]  # line, from, to


@dataclass
class NetworkDraft:
    """Collects what each file says about the network. `network` then builds the numbered `Network`."""

    sections: dict[SectionKey, tuple[float, float]] = field(default_factory=dict)  # seconds and km
    # Line, and three stations that a train calls at in turn. A line with none is taken to run every way.
    runs_through: set[tuple[str, str, str, str]] = field(default_factory=set)
    walks: dict[tuple[str, str], float] = field(default_factory=dict)
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    station_capacity: dict[str, float] = field(default_factory=dict)
    platform_capacity: dict[str, float] = field(default_factory=dict)
    train_capacity: dict[str, float] = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)

    @property
    def stations(self) -> list[str]:
        return list(dict.fromkeys(station for key in self.sections for station in key[1:]))

    @property
    def lines(self) -> list[str]:
        return list(dict.fromkeys(key[0] for key in self.sections))

    def link(self, line: str, first: str, second: str, seconds: float, km: float, one_way: bool) -> None:
        """The way back is the same, unless it has figures of its own."""
        known = self.sections.get((line, first, second), (nan, nan))
        figures = (known[0] if isnan(seconds) else seconds, known[1] if isnan(km) else km)
        self.sections[line, first, second] = figures
        if not one_way:
            back = self.sections.get((line, second, first), (nan, nan))
            self.sections[line, second, first] = (
                seconds if isnan(back[0]) else back[0],
                km if isnan(back[1]) else back[1],
            )

    def network(self, defaults: NetworkFiles) -> Network:
        stations, lines = self.stations, self.lines
        if len(stations) > MAX_STATIONS or len(self.sections) > MAX_SECTIONS:
            raise UserError(
                f"The network has {len(stations):,} stations and {len(self.sections):,} sections; the limits are "
                f"{MAX_STATIONS:,} and {MAX_SECTIONS:,}. Leave out lines, or narrow network.route_types."
            )
        number = {name: n for n, name in enumerate(stations)}
        line, start, end = np.array(
            [(lines.index(at), number[a], number[b]) for at, a, b in self.sections]
        ).T.copy()
        seconds, km = np.array(list(self.sections.values())).T.copy()
        return Network(
            stations,
            lines,
            start,
            end,
            line,
            seconds,
            km,
            coordinates=np.array([self.coordinates.get(name, (nan, nan)) for name in stations]),
            train_capacity=np.array(
                [self.train_capacity.get(n, defaults.train_capacity) for n in lines], float
            ),
            station_capacity=np.array(
                [self.station_capacity.get(name, defaults.station_capacity) for name in stations], float
            ),
            platform_capacity=np.array(
                [self.platform_capacity.get(name, defaults.platform_capacity) for name in stations], float
            ),
            aliases={
                alias: name for alias, name in self.aliases.items() if name in number and alias not in number
            },
            colours={name: colour for name, colour in self.colours.items() if name in lines},
            walks={
                (number[a], number[b]): seconds
                for (a, b), seconds in self.walks.items()
                if {a, b} <= number.keys()
            },
            no_through=self._no_through(),
        )

    def _no_through(self) -> frozenset[tuple[int, int]]:
        """At a fork, the moves from one branch to another."""
        number = {key: n for n, key in enumerate(self.sections)}
        described = {run[0] for run in self.runs_through}
        neighbours = defaultdict(set)
        for line, first, second in self.sections:
            neighbours[line, first].add(second)
            neighbours[line, second].add(first)
        return frozenset(
            (number[line, before, fork], number[line, fork, after])
            for (line, fork), around in neighbours.items()
            if line in described and len(around) > 2
            for before, after in permutations(around, 2)
            if (line, before, fork, after) not in self.runs_through
            and {(line, before, fork), (line, fork, after)} <= number.keys()
        )
