"""Where and when spare trains could run, within the minimum headway and the number that there are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from models.network.network import Network
from models.network.paths import Graph
from models.network.service import ExtraTrains, Service

BLOCK_MINUTES = 15  # extra trains are advised for so long at a time
NOTICE_MINUTES = 5  # to bring one out


@dataclass(frozen=True, eq=False)
class Fleet:
    """What limits the extra trains."""

    spare: np.ndarray  # [line]
    min_headway_s: float
    turnaround_s: float


class TrainChoices:
    """One train that leaves the start of a line within a block of time, for each direction and block that could help.

    `rules @ trains <= most` says how many of each can run, beside the service's own extra trains.
    """

    def __init__(
        self, service: Service, graph: Graph, sections: Iterable[int], start: int, fleet: Fleet
    ) -> None:
        network, self._service, minutes = service.network, service, range(start, service.minutes.stop)
        usable = service.closed[:, service.columns(minutes.start, minutes.stop)].sum(1) == 0
        runs = {
            tuple(_run_through(network, graph, section, usable))
            for section in sections
            if fleet.spare[network.line[section]]
            and np.isfinite(network.train_capacity[network.line[section]])
        }
        starts = range(minutes.start + NOTICE_MINUTES, minutes.stop - BLOCK_MINUTES + 1, BLOCK_MINUTES)
        self.choices = [
            ExtraTrains(np.array(run), at, at + BLOCK_MINUTES, 1) for at in starts for run in sorted(runs)
        ]
        self.sizes = network.train_capacity[network.line[[one.sections[0] for one in self.choices]]]
        self.rules, self.most = self._rules(fleet)

    def passing(self, section: int) -> np.ndarray:
        """[choice, the service's minute]: the share of its train that leaves on the section then."""
        passing = np.zeros((len(self.choices), len(self._service.minutes)))
        for row, one in zip(passing, self.choices, strict=True):
            for at in np.flatnonzero(one.sections == section):
                lag = self._service.network.minutes_along(one.sections)[at]
                row[self._service.columns(one.start + lag, one.end + lag)] = 1 / BLOCK_MINUTES
        return passing

    def whole_trains(self, wanted: np.ndarray) -> list[ExtraTrains]:
        """As near to `wanted[choice]` as the rules allow. Like blocks that follow each other are joined."""
        chosen, owed = np.zeros(len(wanted)), dict[bytes, float]()
        groups: list[ExtraTrains] = []
        for at, one in enumerate(self.choices):
            run, bound = one.sections.tobytes(), self.rules[:, at] > 0
            owed[run] = owed.get(run, 0) + wanted[at]
            room = ((self.most - self.rules @ chosen)[bound] / self.rules[bound, at]).min()
            chosen[at] = trains = max(min(round(owed[run]), int(room + 1e-6)), 0)
            owed[run] = min(owed[run] - trains, 0.5)
            if trains:
                groups = _joined(groups, ExtraTrains(one.sections, one.start, one.end, trains))
        return groups

    def _rules(self, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
        service, network = self._service, self._service.network
        # The most trains in a block that keep the minimum headway. None run where the timetable has none.
        timetabled = np.nan_to_num(service.trains_per_hour)
        room = np.where(timetabled > 0, 3600 / fleet.min_headway_s - timetabled, 0) * BLOCK_MINUTES / 60
        rules, most = [], []
        for one in self.choices:
            lags = zip(one.sections, network.minutes_along(one.sections), strict=True)
            free = [room[section, service.columns(one.start + lag, one.end + lag)] for section, lag in lags]
            shares_track = [
                other.start == one.start and np.isin(other.sections, one.sections).any()
                for other in self.choices
            ]
            earlier = [
                self._trains_in_use(other, one, fleet) * (other.start <= one.start) for other in self.choices
            ]
            spare = fleet.spare[network.line[one.sections[0]]]
            spare -= sum(self._trains_in_use(other, one, fleet) for other in service.extra_trains)
            rules += [shares_track, earlier]
            most += [np.floor(np.concatenate(free).min() + 1e-6), spare]
        return np.array(rules, float).reshape(len(most), len(self.choices)), np.array(most).clip(0)

    def _trains_in_use(self, other: ExtraTrains, one: ExtraTrains, fleet: Fleet) -> int:
        """How many trains `other` keeps from `one`. Each is away for a round trip."""
        network = self._service.network
        away = 2 * (network.seconds[other.sections].sum() + fleet.turnaround_s) / 60
        overlap = min(other.end, one.end + away) - max(other.start, one.start - away)
        if overlap <= 0 or network.line[other.sections[0]] != network.line[one.sections[0]]:
            return 0
        return int(np.ceil(other.trains * min(overlap, away + BLOCK_MINUTES) / (other.end - other.start)))


def _joined(groups: list[ExtraTrains], new: ExtraTrains) -> list[ExtraTrains]:
    for old in groups:
        as_often = old.trains * (new.end - new.start) == new.trains * (old.end - old.start)
        if old.end == new.start and as_often and np.array_equal(old.sections, new.sections):
            longer = ExtraTrains(old.sections, old.start, new.end, old.trains + new.trains)
            return [longer if one is old else one for one in groups]
    return [*groups, new]


def _run_through(network: Network, graph: Graph, section: int, usable: np.ndarray) -> list[int]:
    """From one end of the usable line to the other. On a loop, as far as its two ends still name that way."""
    through = ~graph.is_change & usable[graph.source] & usable[graph.target]
    source, target = graph.source[through].tolist(), graph.target[through].tolist()
    after, before = dict(zip(source, target, strict=True)), dict(zip(target, source, strict=True))
    run = [section]
    while run[-1] in after and after[run[-1]] not in run:
        run.append(after[run[-1]])
    while run[0] in before and before[run[0]] not in run:
        run.insert(0, before[run[0]])
    while (
        len(run) > 1
        and network.stretch(network.start[run[0]], network.end[run[-1]], network.line[section]).tolist()
        != run
    ):
        run = run[1:] if 2 * run.index(section) >= len(run) else run[:-1]
    return run
