"""Advice on simulated crowds and closures, against doing nothing and against the usual rule.

`python -m benchmarks.advice [FIRST_SEED [CITIES]]`. The leader gets each minute's taps from the simulator's trains.
Nobody announces a crowd, and a closure is declared as it begins. An operator records the advice on any alert, at
most every five minutes, and the simulator then runs on under it. The advice was tuned on the seeds from 100.
"""

import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import cache, cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.loads import DAY, SETTINGS, by_section, closed_section, true_loading
from benchmarks.tapped_days import Day, OdRig
from models.network.advice import platform_excess
from streams.core.config import load_settings
from streams.core.local_time import minute_at
from streams.domain.alerts.acts import ACTS_KEY, COUNT_KEY, Act
from streams.domain.outputs.records.alerts import Advice
from streams.domain.runner import Runner
from streams.engine import codec
from streams.engine.index import hashed
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.network.reading import load_network
from streams.metro.stream import TAPS
from streams.metro.taps.decoder import TapDecoder
from streams.metro.taps.places import MAX_PLACES, place_name
from streams.offline.simulator.city import City
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.passengers import Closure, Passengers, choose_routes
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.offline.simulator.trains import EntryLimit, ExtraTrain, Riders, ride_trains

TRIPS, CROWDS, CLOSURES, SPARE_TRAINS = 300_000, 3, 2, 4  # in each city, and on each line
WATCHED, LAST_ENTRY = range(7 * 60, 12 * 60), 13 * 60  # minutes from midnight
MIN_TROUBLE = 3000  # person-minutes beyond platforms' capacity; a milder morning is drawn again
ACTS_EVERY_MINUTES = 5


class Metro:
    """A city, its network, and three like days of history."""

    def __init__(self, seed: int, folder: Path) -> None:
        self.city, self.folder = City(40, seed), folder
        write_network(self.city, TRIPS, folder)
        network = load_network(SETTINGS, folder)
        assert network
        self.network, self.usual = network, MetroScenario(SETTINGS, self.city, TRIPS, seed)
        self.midnight = self.usual.midnight_s(DAY) // 60
        rig = OdRig(SETTINGS, self.city.stations)
        for weeks in (3, 2, 1):
            rig.end(Day.clean(self.usual, DAY - timedelta(weeks=weeks)))
        self.history = rig.state

    def hard_mornings(self) -> Iterator["Morning"]:
        rng, pairs = (
            np.random.default_rng(self.city.seed),
            [p for line in self.city.lines for p in pairwise(line)],
        )
        for wanted, is_crowd in ((CROWDS, True), (CLOSURES, False)):
            drawn = (self._draw(rng, is_crowd, pairs) for _ in range(300))
            yield from islice(filter(Morning.is_hard, drawn), wanted)

    def _draw(self, rng: np.random.Generator, is_crowd: bool, pairs: list[tuple[int, int]]) -> "Morning":
        start = int(rng.integers(7 * 60 + 30, 8 * 60 + 45))
        if is_crowd:
            station, people = str(rng.choice(self.city.stations)), int(rng.integers(2500, 8000))
            return Morning(self, [Surge(station, DAY, time(*divmod(start, 60)), people)], [])
        end = start + int(rng.integers(40, 90))
        return Morning(self, [], [Closure(*pairs[rng.integers(len(pairs))], start * 60, end * 60)])


@dataclass
class Morning:
    """One morning's passengers, who can be run again under any limits and extra trains."""

    metro: Metro
    crowds: list[Surge]
    closures: list[Closure]

    def __post_init__(self) -> None:
        trips = replace(self.metro.usual, surges=self.crowds).trips(DAY)
        is_early = trips.columns[3] < (self.metro.midnight + LAST_ENTRY) * 60
        self._trips = replace(trips, columns=trips.columns[:, is_early])

    def is_hard(self) -> bool:
        metro = self.metro
        closed = [closed_section(metro.city, one, metro.midnight) for one in self.closures]
        loading = true_loading(metro.network, self._trips, metro.midnight, LAST_ENTRY, closed)
        return platform_excess(loading, 0).sum() > MIN_TROUBLE

    @cached_property
    def _passengers(self) -> Passengers:
        return choose_routes(self.metro.city, self._trips, "workday", self.metro.midnight * 60, self.closures)

    def run(self, limits: list[EntryLimit], trains: list[ExtraTrain]) -> Riders:
        capacity = self.metro.network.train_capacity.tolist()
        return ride_trains(self.metro.city, self._passengers, capacity, limits, trains)

    def overfull(self, riders: Riders) -> np.ndarray:
        """[section, minute]: everyone on its platform, if that is more than it holds."""
        waiting = by_section(self.metro.network, self.metro.city, riders.waiting)
        return waiting * (waiting > self.metro.network.platform_places[:, None])

    def advised(self, spare_trains: int) -> tuple[Riders, list[Act]]:
        metro, registry, state = self.metro, NameRegistry(MAX_PLACES), StateStore(self.metro.history)
        options = {"network": {"files": [metro.folder]}, "loads": {"spare_trains": spare_trains}}
        registry.numbers([place_name(station, "") for station in metro.city.stations])
        runner, acts = Runner(TAPS, load_settings(None, options), state, registry), list[Act]()
        limits, trains = list[EntryLimit](), list[ExtraTrain]()
        riders, fed, acted = self.run([], []), 0, 0

        def record(minute: int, **fields: Any) -> None:
            now = datetime.fromtimestamp((metro.midnight + minute) * 60).astimezone()
            acts.append(Act(id=len(acts) + 1, operator="desk", at=now, time=now, **fields))
            state.put(ACTS_KEY, codec.encode(acts))
            state.put(COUNT_KEY, b"%d" % len(acts))

        for minute in WATCHED:
            if self.is_quiet(minute, riders, limits):
                continue
            for one in self.closures:
                if one.start_s == minute * 60:
                    shut = closed_section(metro.city, one, metro.midnight)
                    record(
                        minute,
                        kind="closure",
                        station=shut.first,
                        to=shut.last,
                        start=shut.start,
                        end=shut.end,
                    )
            runner.merge([runner.engine.count(self._taps(riders, fed, minute))])
            fed, is_due = minute, minute - acted >= ACTS_EVERY_MINUTES
            if is_due and (advice := _advice_at(runner, metro.midnight + minute)):
                for fields in self._follow(advice, limits, trains):
                    record(minute, **fields)
                riders, acted = self.run(limits, trains), minute
        return riders, acts

    def is_quiet(self, minute: int, riders: Riders, limits: list[EntryLimit]) -> bool:
        """To save time, a hard morning is watched only from when it begins until ten minutes after its trouble."""
        starts = [one.start_s / 60 for one in self.closures]
        starts += [one.start.hour * 60 + one.start.minute for one in self.crowds]
        is_limited = any(one.end_s > (minute - 10) * 60 for one in limits)
        return bool(starts) and (
            minute < starts[0] or not (is_limited or self.overfull(riders)[:, minute - 10 :].any())
        )

    def usual_rule(self, start_s: float, most_overfull: float) -> tuple[float, float]:
        """Person-minutes over-full and outside, under one flat limit at the most crowded station and those upstream.

        Its level and its end are chosen with hindsight: as safe, or as near as it can come, with the least holding.
        """
        metro, network = self.metro, self.metro.network
        worst = self.overfull(self.run([], [])).sum(1).argmax()
        here, after = (
            metro.city.stations.index(network.stations[at[worst]]) for at in (network.start, network.end)
        )
        route = metro.city.lines[network.line[worst]]
        route = route if route.index(here) < route.index(after) else route[::-1]

        @cache
        def under(people: float, end_s: float) -> tuple[float, float]:
            riders = self.run(
                [EntryLimit(at, start_s, end_s, people) for at in route[: route.index(here) + 1]], []
            )
            return self.overfull(riders).sum(), riders.outside_minutes()

        limits, ends_s = np.geomspace(1500, 40, 32), [*(start_s + 900 * np.arange(1, 16)), np.inf]
        if not any(under(people, np.inf)[0] <= most_overfull for people in limits):
            most_overfull = 1.1 * min(under(people, np.inf)[0] for people in limits)
        safe = (people for people in limits if under(people, np.inf)[0] <= most_overfull)
        lifted = (
            under(
                people,
                ends_s[bisect_left(ends_s, True, key=lambda end_s: under(people, end_s)[0] <= most_overfull)],
            )
            for people in islice(safe, 3)
        )
        return min(lifted, key=lambda figures: figures[1])

    def _taps(self, riders: Riders, since: int, until: int) -> np.ndarray:
        parts = []
        for direction, (time_s, station) in enumerate(
            ((riders.in_s, self._passengers.origin), (riders.out_s, self._passengers.destination))
        ):
            who = np.flatnonzero((time_s >= since * 60) & (time_s < until * 60))
            parts.append(taps := np.zeros(len(who), TapDecoder.dtype))
            taps["key"], taps["place"], taps["direction"] = hashed(who), station[who], direction
            taps["time"] = time_s[who] + self.metro.midnight * 60
        taps = np.concatenate(parts)
        return taps[taps["time"].argsort()]

    def _follow(
        self, advice: Advice, limits: list[EntryLimit], trains: list[ExtraTrain]
    ) -> Iterator[dict[str, Any]]:
        """Adds the advice to what the simulator runs, and gives the fields of its acts."""
        city = self.metro.city

        def span(*times: str) -> tuple[dict[str, datetime], list[int]]:
            start, end = map(datetime.fromisoformat, times)
            return {"start": start, "end": end}, [(minute_at(at) - self.metro.midnight) * 60 for at in times]

        for limit in advice.entry_limits:
            fields, (start_s, end_s) = span(limit.start, limit.end)
            limits.append(
                EntryLimit(city.stations.index(limit.station), start_s, end_s, limit.people_per_5_minutes)
            )
            yield fields | {
                "kind": "limit",
                "station": limit.station,
                "people_per_5_minutes": limit.people_per_5_minutes,
            }
        for one in advice.extra_trains:
            fields, (start_s, end_s) = span(one.start, one.end)
            line = self.metro.network.lines.index(one.line)
            route, first, last = city.lines[line], *map(city.stations.index, (one.first, one.last))
            second = route[route.index(first) + (1 if route.index(first) < route.index(last) else -1)]
            leaving_s = start_s + (np.arange(one.trains) + 0.5) / one.trains * (end_s - start_s)
            trains += [ExtraTrain((line, first, second), at_s) for at_s in leaving_s]
            yield fields | {
                "kind": "trains",
                "station": one.first,
                "to": one.last,
                "line": one.line,
                "trains": one.trains,
            }


def _advice_at(runner: Runner, minute: int) -> Advice | None:
    runner.close_minutes(minute, minute * 60)
    runner.prepare_commit(minute, True, minute * 60)
    if job := runner.alerts.adviser.running:
        job.result()
        runner.prepare_commit(minute, True, minute * 60)
    return next((one.advice for one in runner.alerts.alerts if one.advice), None)


def main(folder: Path, first_seed: int = 200, cities: int = 4) -> None:
    metros = [Metro(seed, folder / str(seed)) for seed in range(first_seed, first_seed + cities)]
    mornings = [morning for metro in metros for morning in metro.hard_mornings()]
    _report(mornings, SPARE_TRAINS)
    acts = [len(Morning(metro, [], []).advised(SPARE_TRAINS)[1]) for metro in metros]
    print("Acts on each city's ordinary morning:", acts, flush=True)
    _report(mornings, 0)


def _report(mornings: list[Morning], spare_trains: int) -> None:
    print(
        "Person-minutes over-full with nothing, the advice and the rule; outside with the last two; and acts"
    )
    rows = []
    for morning in mornings:
        rows.append(_compared(morning, spare_trains))
        print("  crowd" if morning.crowds else "  closure", *(f"{one:,.0f}" for one in rows[-1]), flush=True)
    nothing, advice, rule, outside, rule_outside, _ = np.sum(rows, 0)
    ratio, acts = np.median([(row[3] / max(row[4], 1), row[5]) for row in rows], 0)
    print(
        f"{len(rows)} mornings, {spare_trains} spare trains a line: over-full {1 - advice / nothing:.0%} less "
        f"(the rule {1 - rule / nothing:.0%}); outside {outside / rule_outside:.0%} of the rule's. "
        f"The median morning: {ratio:.0%}, and {acts:.0f} acts"
    )


def _compared(morning: Morning, spare_trains: int) -> list[float]:
    nothing, (advised, acts) = morning.run([], []), morning.advised(spare_trains)
    starts = [
        act.time.timestamp() - morning.metro.midnight * 60 + 120 for act in acts if act.kind != "closure"
    ]
    unhelped, overfull = (morning.overfull(riders).sum() for riders in (nothing, advised))
    rule, rule_outside = morning.usual_rule(min(starts), overfull) if starts else (unhelped, 0)
    return [unhelped, overfull, rule, advised.outside_minutes(), rule_outside, len(starts)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *map(int, sys.argv[1:]))
