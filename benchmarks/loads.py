"""Section loads against the simulator's trains: their error, the overload alerts, and a tick's cost.

`python -m benchmarks.loads [accuracy|queues|alerts|cost|advice_cost]`. All of it is simulated.
Times are processor time.
"""

import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.tapped_days import Day, OdRig
from models.network.assignment import Assignment
from models.network.crowding import WINDOW_MINUTES
from models.network.loading import Loading, load
from models.network.network import Network
from models.network.rows import in_windows
from models.od.window import OdWindow
from streams.core.config import Settings, load_settings
from streams.core.config.network import ClosedSection
from streams.core.local_time import LocalTime
from streams.domain.outputs.records.base import encoded_by_topic
from streams.engine.state_store import StateStore
from streams.ingest.network.reading import load_network
from streams.metro.loads.declarations import Declaration
from streams.metro.loads.estimator import LoadEstimator
from streams.metro.loads.service import ServiceBuilder
from streams.metro.od.now import OdNow
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.demo import SURGE_PEOPLE, SURGE_STARTS
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.passengers import Closure, Section, choose_routes
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.offline.simulator.trains import ride_trains
from streams.offline.simulator.trips import SimulatedTrips

SETTINGS, DAY = Settings(), date(2025, 3, 12)
CITIES = (
    (40, 0, 300_000),
    (40, 1, 300_000),
    (80, 2, 1_200_000),
    (200, 3, 2_000_000),
)  # stations, seed, trips
OPEN, MORNING = range(6 * 60, 23 * 60), range(7 * 60, 10 * 60)
ALERT_DAYS = [DAY + timedelta(days) for days in (0, 1, 2, 5, 6, 7)]

# What the watch is told at each of these minutes of a day.
Windows = Callable[[MetroScenario, date, range], Iterator[OdWindow]]


def true_trips(scenario: MetroScenario, day: date, minutes: range) -> Iterator[OdWindow]:
    trips = scenario.trips(day)
    begun = replace(trips, columns=trips.columns[:, trips.columns[3] < (minutes.stop + 75) * 60])
    return (true_window(begun, now) for now in minutes)


def live_estimate(scenario: MetroScenario, day: date, minutes: range) -> Iterator[OdWindow]:
    """The service's own, from the dirty feed as it arrives, after three like days with no crowd."""
    assert isinstance(scenario.source, City)
    room = OdRig(SETTINGS, scenario.source.stations)
    for weeks in (3, 2, 1):
        room.end(Day.of(replace(scenario, surges=[]), day - timedelta(weeks=weeks)))
    today = Day.of(scenario, day)
    for now in minutes:
        room.feed(today, now)
        estimate = room.now(now)
        assert isinstance(estimate, OdNow)
        yield estimate.window


def accuracy() -> None:
    print("Error of flows (WMAPE), given the true trips")
    for stations, seed, trips in CITIES:
        _accuracy(City(stations, seed), trips)


def queues() -> None:
    print("Crowded days, given the true trips")
    for stations, seed, trips in CITIES[:3]:
        city = City(stations, seed)
        network = network_of(city, trips)
        for name, busier, crowd in (
            ("crowd", 1, trips // 40),
            ("busy day", 1.5, 0),
            ("both", 1.3, trips // 60),
        ):
            surges = [Surge(STADIUM, DAY, SURGE_STARTS, crowd)] if crowd else []
            errors = queue_errors(MetroScenario(SETTINGS, city, int(trips * busier), surges=surges), network)
            print(
                f"{stations} stations, seed {seed}, {name}:",
                {what: f"{off:.1%}" for what, off in errors.items()},
            )


def queue_errors(scenario: MetroScenario, network: Network, minutes: range = OPEN) -> dict[str, float]:
    """Against the simulator's trains. Peak queues are those of the platforms that were over-full in either."""
    city = scenario.source
    assert isinstance(city, City)
    trips, midnight = scenario.trips(DAY), scenario.midnight_s(DAY) // 60
    trips = replace(trips, columns=trips.columns[:, trips.columns[3] < (midnight + minutes.stop) * 60])
    riders = ride_trains(
        city, choose_routes(city, trips, "workday", midnight * 60), network.train_capacity.tolist()
    )
    loading = true_loading(network, trips, midnight, minutes.stop)
    carried, waited, most = (
        by_section(network, city, people)[:, minutes]
        for people in (riders.on_section, riders.waiting, riders.most_waiting)
    )
    peaks, true_peaks = loading.queue[:, minutes].max(1), most.max(1)
    over = np.maximum(peaks, true_peaks) > network.platform_places
    return {
        "longest queue": peaks.max() / true_peaks.max() - 1,
        "peak queues": _error(peaks[over], true_peaks[over]),
        "sections by 15 minutes": _error(
            *(summed(some, 15) for some in (loading.carried[:, minutes], carried))
        ),
        "minutes waited": loading.on_platform[:, minutes].sum() / waited.sum() - 1,
    }


def alerts() -> None:
    for windows in (true_trips, live_estimate):
        print(f"The demo's city on {len(ALERT_DAYS)} mornings, with {windows.__name__}")
        for people in (0, SURGE_PEOPLE):
            _alerts(windows, people)


def network_of(city: City, trips: int) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        write_network(city, trips, Path(folder))
        network = load_network(SETTINGS, Path(folder))
    assert network
    return network


def by_section(network: Network, city: City, people: dict[Section, np.ndarray]) -> np.ndarray:
    """One of the simulator's figures, as [the network's section, minute from midnight]."""
    ours = np.argsort(network.numbers_of(city.stations))
    keys = zip(network.line, ours[network.start], ours[network.end], strict=True)
    return np.array([people[key] for key in keys])


def true_loading(
    network: Network, trips: SimulatedTrips, midnight: int, until: int, declared: Sequence[Declaration] = ()
) -> Loading:
    """The true trips on the model's trains, from midnight until so many minutes later."""
    service, _ = ServiceBuilder(SETTINGS, network).service(range(midnight, midnight + until), declared)
    window = true_window(trips, midnight + until - 60, back_minutes=until - 60)
    return load(Assignment(network), window, service, trips.stations)


def closed_section(city: City, closure: Closure, midnight: int) -> ClosedSection:
    start, end = (midnight * 60 + min(at_s, 86_400) for at_s in closure[2:])
    ends = {"from": city.stations[closure.first], "to": city.stations[closure.second]}
    return ClosedSection.model_validate(ends | {"start": start, "end": end})


def true_window(day: SimulatedTrips, now: int, slot_minutes: int = 15, back_minutes: int = 180) -> OdWindow:
    """What a perfect estimate and forecast would say at this minute."""
    first = (now - back_minutes) // slot_minutes * slot_minutes
    slots, stations = (now + 60 - first) // slot_minutes + 1, len(day.stations)
    minute = day.columns[3] // 60 - first
    within = (minute >= 0) & (minute < slots * slot_minutes)
    minute, (origin, destination) = minute[within], day.columns[1:3, within]
    entries = np.zeros((slots * slot_minutes, stations), np.float32)
    trips = np.zeros((slots, stations, stations), np.float32)
    np.add.at(entries, (minute, origin), np.float32(1))
    np.add.at(trips, (minute // slot_minutes, origin, destination), np.float32(1))
    return OdWindow(first, now, slot_minutes, entries, trips)


def summed(by_step: np.ndarray, steps: int) -> np.ndarray:
    return by_step.reshape(len(by_step), -1, steps).sum(2)


def _error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return np.abs(estimate - truth).sum() / truth.sum()


def _accuracy(city: City, workday_trips: int) -> None:
    scenario, network = MetroScenario(SETTINGS, city, workday_trips), network_of(city, workday_trips)
    trips, midnight = scenario.trips(DAY), scenario.midnight_s(DAY) // 60
    riders = ride_trains(city, choose_routes(city, trips, "workday", midnight * 60))
    watch, truth = (
        LoadEstimator(SETTINGS, network, StateStore()),
        by_section(network, city, riders.on_section),
    )
    ends = range(OPEN.start + WINDOW_MINUTES, OPEN.stop + 1, WINDOW_MINUTES)
    loads = [watch.update(true_window(trips, midnight + end), city.stations).arrays for end in ends]
    flows, transfers = (
        np.array([one[name][:, 0] for one in loads]).T for name in ("section_people", "transfers")
    )

    quarters = summed(truth[:, OPEN], WINDOW_MINUTES)
    changes = summed(riders.changing[np.argsort(network.numbers_of(city.stations))][:, OPEN], 60)
    busy = summed(quarters, 4) >= np.quantile(summed(quarters, 4), 0.9)
    off = np.abs(summed(flows, 4)[busy] / summed(quarters, 4)[busy] - 1)

    busiest = truth.sum(1).argmax()
    shut = Closure(
        *(city.stations.index(network.stations[at[busiest]]) for at in (network.start, network.end))
    )
    morning = replace(trips, columns=trips.columns[:, trips.columns[3] < (midnight + MORNING.stop) * 60])
    riders = ride_trains(city, choose_routes(city, morning, "workday", midnight * 60, [shut]))
    diverted = by_section(network, city, riders.on_section)
    rerouted = true_loading(network, morning, midnight, MORNING.stop, [closed_section(city, shut, midnight)])
    print(
        f"{len(city.stations)} stations, seed {city.seed}, {workday_trips:,} trips: "
        f"day {_error(flows.sum(1), quarters.sum(1)):.1%}, hours {_error(summed(flows, 4), summed(quarters, 4)):.1%}, "
        f"quarters {_error(flows, quarters):.1%}; busiest tenth of hours within 5 %: {(off <= 0.05).mean():.0%}; "
        f"transfers by hour {_error(summed(transfers, 4), changes):.1%}; morning hours with the busiest section "
        f"closed {_error(summed(rerouted.demand[:, MORNING], 60), summed(diverted[:, MORNING], 60)):.1%}"
    )


def _alerts(windows: Windows, crowd: int) -> None:
    """An overload is a section whose true flow in any 15 minutes passes what its trains hold."""
    city, local = City(), LocalTime(SETTINGS.time)
    network, surges = (
        network_of(city, 300_000),
        [Surge(STADIUM, day, SURGE_STARTS, crowd) for day in ALERT_DAYS],
    )
    scenario, plan = (
        MetroScenario(SETTINGS, city, 300_000, surges=surges if crowd else []),
        network.timetable.plan("workday"),
    )
    assert plan
    watch, peaks, leads, alerted_peaks, errors = (
        LoadEstimator(SETTINGS, network, StateStore()),
        [],
        [],
        [],
        [],
    )
    for day in ALERT_DAYS:
        midnight = scenario.midnight_s(day) // 60
        minutes = range(midnight + MORNING.start, midnight + MORNING.stop)
        riders = ride_trains(city, choose_routes(city, scenario.trips(day), "workday", midnight * 60))
        truth = by_section(network, city, riders.on_section)
        people = in_windows(truth[:, MORNING.start - WINDOW_MINUTES : MORNING.stop + 60], WINDOW_MINUTES)
        slots = local.days_and_slots(np.arange(minutes.start - WINDOW_MINUTES, minutes.stop + 60))[1]
        places = plan.by_minute(slots).T / 60 * network.train_capacity[network.line, None]
        factor = people / in_windows(places, WINDOW_MINUTES)
        raised: dict[str, int] = {}
        for n, window in enumerate(windows(scenario, day, minutes)):
            loads = watch.update(window, city.stations)
            raised = {finding.subject: n for finding in loads.overloads} | raised
            actual = people[:, n : n + 61 : WINDOW_MINUTES]
            errors.append([np.abs(loads.arrays["section_people"] - actual).sum(0), actual.sum(0)])
        peaks.append(factor.max())
        for name in set(network.section_names):
            own = factor[np.array(network.section_names) == name].max(0)
            if own.max() > 1:
                leads.append((int((own > 1).argmax()) - raised.get(name, np.inf), round(float(own.max()), 2)))
            if name in raised:
                alerted_peaks.append(own.max())
    off, total = np.sum(errors, 0)
    print(f"A crowd of {crowd:,}: true peak load {min(peaks):.2f} to {max(peaks):.2f}")
    print(f"  Error now and by quarter ahead: {np.round(100 * off / total, 1)} %")
    print(f"  Each overload's minutes of warning (-inf: none), and its true load: {sorted(leads)}")
    mild = sorted(round(float(peak), 2) for peak in alerted_peaks if peak < SETTINGS.loads.warn_at)
    print(f"  {len(alerted_peaks)} section alerts; true loads of those that stayed under the bar: {mild}")


def cost(stations: int = 500, workday_trips: int = 1_000_000) -> None:
    city = City(stations)
    scenario, network = MetroScenario(SETTINGS, city, workday_trips), network_of(city, workday_trips)
    trips, first = scenario.trips(DAY), scenario.midnight_s(DAY) // 60 + 18 * 60
    start, end = (
        datetime(DAY.year, DAY.month, DAY.day, 17, 50),
        datetime(DAY.year, DAY.month, DAY.day, 18, 40),
    )
    middles = [next(pairwise(route[len(route) // 2 :])) for route in city.lines[:3]]
    closures = [
        ClosedSection.model_validate(
            {"from": city.stations[a], "to": city.stations[b], "start": start, "end": end}
        )
        for a, b in middles
    ]
    print(f"{stations} stations and {len(network.start)} sections, with trips for every pair")
    LoadEstimator(SETTINGS, network, StateStore()).update(
        true_window(trips, first), city.stations
    )  # loads the compiled loops
    for closed in (0, 1, 3):
        watch, ticks = LoadEstimator(SETTINGS, network, StateStore()), []
        for now in range(first, first + 16):
            window = true_window(trips, now, back_minutes=240)
            window = replace(window, trips=window.trips + np.float32(0.01))
            started_s = time.process_time()
            encoded = encoded_by_topic(watch.update(window, city.stations, closures[:closed]).records)
            ticks.append(time.process_time() - started_s)
        tracemalloc.start()
        LoadEstimator(SETTINGS, network, StateStore()).update(window, city.stations, closures[:closed])
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"{closed} closures: a tick's median {statistics.median(ticks):.2f} s, worst {max(ticks):.2f} s "
            f"(with new paths), {peak_mb:.0f} MB, {sum(len(value) for _, value in encoded['forecasts']) // 1000} kB"
        )


def advice_cost(stations: int = 500, workday_trips: int = 1_000_000) -> None:
    """At its hardest: the evening peak of a day with twice the trips that the trains were built for."""
    city = City(stations)
    scenario, network = MetroScenario(SETTINGS, city, workday_trips), network_of(city, workday_trips)
    now, settings = (
        scenario.midnight_s(DAY) // 60 + 18 * 60,
        load_settings(None, {"loads": {"spare_trains": 4}}),
    )
    window, estimator = true_window(scenario.trips(DAY), now), LoadEstimator(settings, network, StateStore())
    loads = estimator.update(replace(window, trips=window.trips * 2), city.stations)
    started_s, longest_s = time.process_time(), 0.0
    alerts = {one.subject: one.key for one in loads.overloads}
    job = ThreadPoolExecutor().submit(estimator.advice, loads.loading, alerts)
    while not job.done():
        slept_s = time.perf_counter()
        time.sleep(0.005)
        longest_s = max(longest_s, time.perf_counter() - slept_s)
    print(
        f"Advice for {len(job.result())} platforms: {time.process_time() - started_s:.1f} s. "
        f"Another thread waited {longest_s:.2f} s at most, by the wall clock"
    )


if __name__ == "__main__":
    for study in (accuracy, queues, alerts, cost, advice_cost):
        if study.__name__ in sys.argv or len(sys.argv) == 1:
            study()
