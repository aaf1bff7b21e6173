from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from benchmarks.loads import true_flows, true_window
from models.network.assignment import Assignment, SectionClosure
from models.network.paths import RouteChoice
from streams.core.config import Settings
from streams.ingest.network.reading import load_network
from streams.offline.simulator.city import City
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.passengers import choose_routes
from streams.offline.simulator.scenario import MetroScenario
from streams.offline.simulator.trains import ride_trains
from tests.small_network import EIGHT, EVERY_4_MINUTES, LINKS, named, network_of, window_of

HOUR = range(EIGHT, EIGHT + 60)


def flows_of(network, trips, closures=(), habits=None):
    return Assignment(network, habits).by_minute(window_of(network.stations, trips), HOUR, None, closures)


def timed(names, rows):
    return {(names[row], int(minute)): float(rows[row, minute]) for row, minute in np.argwhere(rows)}


def closing(network, first, last, start=-120, end=120):
    ends = network.numbers_of([first, last])
    tracks = [network.track(*ends, line) for line in range(len(network.lines))]
    return SectionClosure(min(filter(len, tracks), key=len), EIGHT + start, EIGHT + end)


def test_a_network_worked_by_hand_agrees_exactly():
    """Boarding takes 1 + 2 minutes, a change 2 + 2, and the way out 1."""
    network = network_of(links=LINKS, timetable=EVERY_4_MINUTES)
    flows = flows_of(network, {("A", "D", 0): 100, ("E", "C", 1): 40, ("B", "D", 2): 60, ("C", "C", 0): 7})
    assert timed(network.section_names, flows.riding) == {
        ("A>B", 3): 100,  # they stay on Red, as Blue would cost them a change
        ("B>C", 5): 100 + 30,  # half of B's people, for whom the lines are equal
        ("C>D", 7): 100 + 30,
        ("B>F", 5): 30,
        ("F>D", 8): 30,
        ("E>B", 4): 40,
        ("B>C", 9): 40,
    }
    assert timed(network.stations, flows.changing) == {("B", 9): 40}
    assert timed(network.stations, flows.leaving) == {("D", 12): 160, ("C", 12): 40, ("C", 1): 7}
    assert not flows.stranded.any() and not flows.unplaced.any()


def test_shares_are_the_logit_of_every_path_listed_one_by_one():
    """On a one-way grid, where listing is easy and all paths are near-equal."""
    rng, links = np.random.default_rng(0), {}
    for x, y in np.ndindex(3, 3):
        links[f"{x}{y}", f"{x + 1}{y}"] = (f"row {y}", rng.integers(100, 130)) if x < 2 else None
        links[f"{x}{y}", f"{x}{y + 1}"] = (f"column {x}", rng.integers(100, 130)) if y < 2 else None
    links = {ends: link for ends, link in links.items() if link}
    rows = "".join(f"{a},{b},{line},{seconds},yes\n" for (a, b), (line, seconds) in links.items())
    network = network_of(links="from,to,line,seconds,one_way\n" + rows)

    def paths(here):
        return [[(a, b), *rest] for a, b in links if a == here for rest in paths(b)] or [[]]

    def appeal(path):
        changes = sum(links[a][0] != links[b][0] for a, b in pairwise(path))
        return np.exp(-(sum(links[link][1] for link in path) + changes * (20 + 120 + 30)) / 300)

    total = sum(map(appeal, paths("00")))
    expected = {f"{a}>{b}": sum(appeal(p) for p in paths("00") if (a, b) in p) / total for a, b in links}
    flows = flows_of(network, {("00", "22", 0): 1}, habits=RouteChoice(60, 20, 30, 900))
    assert named(network.section_names, flows.riding) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("penalty_s", "changing"), [(0, {"B": 10}), (600, {})])
def test_people_change_trains_only_when_it_saves_more_than_the_penalty(penalty_s, changing):
    network = network_of(links=LINKS.replace("B,C,Red,120", "B,C,Red,600"))
    flows = flows_of(
        network, {("A", "D", 0): 10}, habits=RouteChoice(transfer_penalty_s=penalty_s, near_equal_s=0)
    )
    assert named(network.stations, flows.changing) == changing


def test_loops_go_the_short_way_and_branches_and_walks_need_a_change():
    stops = "line,branch,station\n" + "".join(
        f"{line},{branch},{station}\n"
        for line, branch, stations in (("Ring", "", "PQRSTUVP"), ("Fork", "", "ABC"), ("Fork", "west", "BD"))
        for station in stations
    )
    network = network_of(stops=stops)
    flows = flows_of(
        network, {("Q", "V", 0): 5, ("A", "D", 0): 3, ("C", "D", 0): 2}, (), RouteChoice(near_equal_s=0)
    )
    assert named(network.section_names, flows.riding) == {"Q>P": 5, "P>V": 5, "A>B": 3, "C>B": 2, "B>D": 5}
    assert named(network.stations, flows.changing) == {"B": 2}

    Path("network/stops.csv").unlink()
    network = network_of(links="from,to,line,seconds\nA,B,1,60\nC,D,2,60\nB,C,walk,300\n")
    assert timed(network.section_names, flows_of(network, {("A", "D", 0): 4}).riding) == {
        ("A>B", 3): 4,
        ("C>D", 11): 4,
    }


def test_a_closure_reroutes_just_those_who_would_meet_it():
    network = network_of(links=LINKS)
    trips = {("A", "D", minute): 1 for minute in range(40)}
    flows = flows_of(network, trips, [closing(network, "B", "C", 15, 25)])
    by_name = dict(zip(network.section_names, flows.riding, strict=True))
    assert np.flatnonzero(by_name["B>C"]).tolist() == [*range(5, 15), *range(25, 45)]
    assert by_name["B>F"].sum() == flows.changing.sum() == pytest.approx(10)
    assert flows.leaving.sum() == pytest.approx(40)


def test_trips_with_no_path_or_no_station_are_reported():
    network = network_of(links=LINKS)
    names = ["Elsewhere", *reversed(network.stations)]
    trips = {("A", "D", 0): 9, ("C", "D", 0): 5, ("Elsewhere", "A", 0): 3, ("E", "Elsewhere", 0): 2}
    closures = [closing(network, "B", "C"), closing(network, "B", "F")]
    flows = Assignment(network).by_minute(window_of(names, trips), HOUR, names, closures)
    assert named(network.section_names, flows.riding) == {"C>D": 5}
    assert named(network.stations, flows.stranded) == {"A": 9}
    assert flows.unplaced.sum() == 5


def test_a_days_flows_move_on_through_its_slots_and_lose_nobody():
    network = network_of(links=LINKS)
    trips = np.zeros((2, 6, 6))
    trips[:, *network.numbers_of(["A", "C"])] = 100, 10
    by_name = dict(zip(network.section_names, Assignment(network).by_slot(trips, 10).riding, strict=True))
    assert by_name["A>B"] == pytest.approx([70, 40])
    assert by_name["B>C"] == pytest.approx([50, 60])


def test_everyone_who_enters_a_real_network_leaves_it(data):
    network = load_network(Settings(), data / "beijing" / "links.csv")
    trips = np.random.default_rng(0).random((1, 276, 276))
    flows = Assignment(network).by_slot(trips, 60)
    arriving, departing = (np.bincount(at, flows.riding[:, 0]) for at in (network.end, network.start))
    assert arriving - departing == pytest.approx(trips[0].sum(0) - trips[0].sum(1), abs=0.05)


def test_flows_are_within_5_percent_of_the_simulators_trains():
    city, day, settings = City(), date(2025, 3, 12), Settings()
    write_network(city, 300_000, Path("city"))
    network, scenario = load_network(settings, Path("city")), MetroScenario(settings, city, 300_000)
    trips, midnight = scenario.trips(day), scenario.midnight_s(day) // 60
    truth = true_flows(
        network, city, ride_trains(city, choose_routes(city, trips, "workday", midnight * 60))
    )[:, 420:600]
    flows = Assignment(network).by_minute(
        true_window(trips, midnight + 540), range(midnight + 420, midnight + 600), city.stations
    )
    estimate, truth = (some.reshape(len(some), -1, 15).sum(2) for some in (flows.riding, truth))
    assert np.abs(estimate - truth).sum() < 0.05 * truth.sum()
    assert network.lacks(city.stations) == []
