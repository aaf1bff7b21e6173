"""Advice for a coming overload: the least entry limits and extra trains that keep platforms within capacity.

A linear programme proposes a plan, and the plan is loaded in full. What the programme misjudged, and any platform
that the plan overfills in turn, go into the next round.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy  # loads a subpackage when it is first used
from scipy.sparse import coo_array, csr_array

from models.network.loading import Loading
from models.network.programme import OVERFULL_COST, Programme, Solution, solve
from models.network.rows import later
from models.network.service import LIMIT_MINUTES, EntryLimit, ExtraTrains
from models.network.spare_trains import Fleet, TrainChoices

ROUNDS = 4
AIM = 0.95  # of a platform's capacity
MAX_PLATFORMS, STATIONS_FOR_EACH = 40, 12
MIN_SHARE = 0.1  # of a station's people who must be bound for the section, for a limit there to be worth it
MIN_HELD = 10  # people; a limit that holds fewer is left out
STEADINESS = 0.15  # of a platform's capacity: how far a steady limit may stray from the programme's
MIN_TIGHTENING = 0.9  # a new limit must be below this share of one that is in force
MIN_GAIN = 0.1  # of the person-minutes on over-full platforms
BEFORE_MINUTES = 60  # how long before a platform is over-full a plan may begin

Combine = Callable[..., np.ndarray]  # such as `np.sum`


@dataclass(frozen=True, eq=False)
class AdvisedPlan:
    """What to add to the service, and the loading that then follows."""

    entry_limits: list[EntryLimit]
    extra_trains: list[ExtraTrains]
    loading: Loading


def advise(loading: Loading, start: int, fleet: Fleet, rounds: int = ROUNDS) -> AdvisedPlan | None:
    """From the minute `start` to the loading's end. None if no platform will be over-full, or nothing would help."""
    if not (overfull := overfull_person_minutes(loading, start)):
        return None
    first = int(platform_excess(loading, start).any(0).argmax())
    start += max(first - BEFORE_MINUTES, 0) // LIMIT_MINUTES * LIMIT_MINUTES
    planner, plans = _Planner(loading, start, fleet), list[AdvisedPlan]()
    for _ in range(rounds):
        plans.append(planner.next_plan(plans[-1].loading if plans else loading))
        if not overfull_person_minutes(plans[-1].loading, start):
            break
    # A plan that is hardly safer is not worth much more waiting outside.
    best = min(
        plans,
        key=lambda plan: (
            OVERFULL_COST * overfull_person_minutes(plan.loading, start) + plan.loading.held_outside.sum()
        ),
    )
    return best if overfull_person_minutes(best.loading, start) < (1 - MIN_GAIN) * overfull else None


def platform_excess(loading: Loading, start: int) -> np.ndarray:
    """[section, minute from `start`]: the people beyond its platform's capacity, while trains run."""
    service = loading.service
    columns = service.columns(start, service.minutes.stop)
    excess = loading.queue[:, columns] - service.network.platform_places[:, None]
    return np.where((excess >= 1) & (service.places[:, columns] > 0), excess, 0)


def overfull_person_minutes(loading: Loading, start: int) -> float:
    """The time that people spend beyond platforms' capacity, from the minute `start`."""
    return float(platform_excess(loading, start).sum())


class _Planner:
    """Sets up each round's programme from the last round's loading."""

    def __init__(self, loading: Loading, start: int, fleet: Fleet) -> None:
        self._base, self._start, self._fleet, service = loading, start, fleet, loading.service
        self._steps = -(-(service.minutes.stop - start) // LIMIT_MINUTES)
        self._first = start - service.minutes.start  # the column
        self._watched: list[_Platform] = []

    def next_plan(self, last: Loading) -> AdvisedPlan:
        self._learn_from(last)
        base, service, graph = self._base, self._base.service, self._base.assignment.graph
        stations = np.unique(np.concatenate([one.stations for one in self._watched]))
        choices, settled = (
            TrainChoices(service, graph, sections, self._start, self._fleet)
            for sections in ([one.section for one in self._watched], [])
        )
        # Trains come whole, so they are settled first, and the limits then fitted to them.
        trains = []
        if choices.choices:
            trains = choices.whole_trains(solve(self._programme(stations, last, choices, [])).trains)
        solution = solve(self._programme(stations, last, settled, trains))
        for one, waiting in zip(self._watched, solution.waiting, strict=True):
            one.predicted = waiting
        limits = list(self._limits(stations, solution))
        advised = replace(
            service,
            entry_limits=[*service.entry_limits, *limits],
            extra_trains=[*service.extra_trains, *trains],
        )
        return AdvisedPlan(limits, trains, base.under(advised))

    def _learn_from(self, last: Loading) -> None:
        """Keeps more room on the platforms whose queues were longer than predicted, and watches any new ones."""
        for one in self._watched:
            queue = self._steps_at(one, last.queue[one.section], np.max)
            one.most_waiting -= (queue - np.maximum(one.predicted, one.aim)).clip(0, one.aim / 2)
        excess, known = platform_excess(last, self._start), {one.section for one in self._watched}
        worst_first = np.argsort(-excess.sum(1), kind="stable")[: np.count_nonzero(excess.any(1))].tolist()
        for section in [at for at in worst_first if at not in known][: MAX_PLATFORMS - len(known)]:
            worst = self._first + int(excess[section].argmax())
            self._watched.append(_Platform(self._base, section, worst, self._steps))

    def _programme(
        self, stations: np.ndarray, last: Loading, choices: TrainChoices, trains: list[ExtraTrains]
    ) -> Programme:
        """With these extra `trains` settled, and `choices` of more."""
        base, watched, network = self._base, self._watched, self._base.service.network
        service = replace(base.service, extra_trains=[*base.service.extra_trains, *trains])

        def at_platforms(by_section: np.ndarray, combine: Combine) -> np.ndarray:
            return np.array([self._steps_at(one, by_section[one.section], combine) for one in watched])

        # Limits do not mend a stop in the service, so a section counts only while it has trains.
        runs = service.places > 0
        places = at_platforms(np.where(runs, service.places, base.demand.max(1, keepdims=True) * 10), np.sum)
        headway = at_platforms(base.under(service).headway * runs, np.max) / LIMIT_MINUTES
        passing = np.array([self._steps_at(one, choices.passing(one.section), np.sum).T for one in watched])
        size = network.train_capacity[network.line[[one.section for one in watched]]]
        a_train_takes = np.minimum([one.aim for one in watched], size)
        refused = np.pad(base.refused, ((0, 0), (1, LIMIT_MINUTES)))
        return Programme(
            coming=self._steps_from(self._first, base.let_in[stations], np.sum),
            gate_capacity=self._steps_from(self._first, service.gate_capacity[stations], np.sum),
            riding=self._flows(stations, last, joining=False),
            joining=self._flows(stations, last, joining=True),
            places=places,
            headway=headway,
            refused_before=np.array([refused[one.section, self._first + one.phase] for one in watched]),
            most_waiting=np.array([one.most_waiting for one in watched]),
            train_places=csr_array(np.vstack(list(passing * size[:, None, None]))),
            train_relief=csr_array(np.vstack(list(passing * (headway * a_train_takes[:, None])[..., None]))),
            train_size=choices.sizes,
            train_rules=(csr_array(choices.rules), choices.most),
        )

    def _flows(self, stations: np.ndarray, last: Loading, joining: bool) -> tuple[csr_array, np.ndarray]:
        """See `Programme.riding`."""
        base, step, cells, others = self._base, np.arange(self._steps), [], []
        for row, one in enumerate(self._watched):
            by_slot = one.joining if joining else one.riding
            theirs = base.let_in[one.stations] * base.by_minute_let_in(by_slot, one.stations)
            theirs[:, : self._first] = 0
            everyone = (base.wanting_to_board if joining else base.demand)[one.section]
            # The wait for a train spreads them over a headway, in the loading as here.
            theirs = scipy.ndimage.uniform_filter1d(later(theirs, one.minutes).sum(0), one.headway + 1)
            others.append(self._steps_at(one, everyone - theirs, np.sum).clip(0))
            shares = self._steps_from(self._first, last.by_minute_let_in(by_slot, one.stations), np.mean)
            arrive = step + np.round((one.minutes[:, None] - one.phase) / LIMIT_MINUTES).clip(0)
            source = stations.searchsorted(one.stations)[:, None] * len(step) + step
            cells.append(np.array([shares, row * len(step) + arrive, source])[:, arrive < len(step)])
        share, target, source = np.hstack(cells)
        shape = len(others) * len(step), len(stations) * len(step)
        return coo_array((share, (target.astype(int), source.astype(int))), shape).tocsr(), np.array(others)

    def _limits(self, stations: np.ndarray, solution: Solution) -> Iterator[EntryLimit]:
        """From when a station first holds people until they are all in, in as few steady limits as will do."""
        service, gates = self._base.service, self._base.service.gate_capacity
        leeway = STEADINESS * min(one.aim for one in self._watched)
        for station, held, let_in in zip(stations.tolist(), solution.held, solution.let_in, strict=True):
            holds = np.flatnonzero(np.diff(held > 0.5, prepend=False, append=False)).reshape(-1, 2)
            for first, last in holds.tolist():
                if held[first:last].max() < MIN_HELD:
                    continue
                # The last of them go in during one more step, which needs no lower limit than the one before.
                rates = np.append(let_in[first:last], np.maximum(let_in[last : last + 1], let_in[last - 1]))
                for begins, ends in _steady_spans(rates, leeway):
                    start, end = (self._start + (first + at) * LIMIT_MINUTES for at in (begins, ends))
                    people = round(rates[begins:ends].mean())
                    if (
                        people
                        < MIN_TIGHTENING * LIMIT_MINUTES * gates[station, service.columns(start, end)].max()
                    ):
                        yield EntryLimit(station, start, end, people)

    def _steps_at(self, platform: "_Platform", by_minute: np.ndarray, combine: Combine) -> np.ndarray:
        return self._steps_from(self._first + platform.phase, by_minute, combine)

    def _steps_from(self, column: int, by_minute: np.ndarray, combine: Combine) -> np.ndarray:
        """The last minute stands in for any beyond it."""
        minutes = column + np.arange(self._steps * LIMIT_MINUTES).reshape(self._steps, -1)
        return combine(by_minute[..., minutes.clip(max=by_minute.shape[-1] - 1)], axis=-1)


class _Platform:
    """A platform that the programme watches, and the stations that send most people to its section."""

    def __init__(self, loading: Loading, section: int, worst: int, steps: int) -> None:
        """The paths and the stations are those that matter around the column `worst`."""
        self.section, self.aim = section, AIM * loading.service.network.platform_places[section]
        self.most_waiting, self.predicted = np.full(steps, self.aim), np.full(steps, np.inf)
        self.headway = round(loading.headway[section, worst])
        assignment, closed = loading.assignment, loading.service.closed[:, worst]
        riding, joining = (
            loading.trips.share_of(assignment.chance_of_reaching(section, closed, on_foot))
            for on_foot in (False, True)
        )
        minutes, everywhere = assignment.minutes_to(section), np.arange(len(riding))
        lately = slice(max(worst - BEFORE_MINUTES, 0), worst + 1)
        sent, everyone = (
            later(some, minutes)[:, lately].sum(1)
            for some in (loading.let_in * loading.by_minute_let_in(riding, everywhere), loading.let_in)
        )
        sent *= sent >= MIN_SHARE * everyone
        self.stations = np.argsort(-sent, kind="stable")[: min(STATIONS_FOR_EACH, np.count_nonzero(sent))]
        # The share of each one's people who ride the section, and who board here, as [station, slot].
        self.riding, self.joining = riding[self.stations], joining[self.stations]
        self.minutes = minutes[self.stations]
        # Its steps begin this much later than the gates', so that those of its main station fall whole into them.
        self.phase = int(self.minutes[:1].sum()) % LIMIT_MINUTES


def _steady_spans(let_in: np.ndarray, leeway: float) -> Iterator[tuple[int, int]]:
    """The longest spans in turn whose mean never gets more than `leeway` people ahead or behind."""
    first = 0
    while first < len(let_in):
        spans = (let_in[first:after] for after in range(len(let_in), first, -1))
        length = next(len(span) for span in spans if np.abs((span - span.mean()).cumsum()).max() <= leeway)
        yield first, first + length
        first += length
