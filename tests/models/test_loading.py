"""Queues and closures, worked by hand. A train has 400 places and comes every 4 minutes: 100 places a minute."""

from dataclasses import replace
from datetime import time

import numpy as np
import pytest

from benchmarks import loads
from models.network.bridging import stranded_by
from models.network.service import EntryLimit, ExtraTrains
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.scenario import MetroScenario, Surge
from tests.models.random_loadings import random_loading
from tests.small_network import EIGHT, EVERY_4_MINUTES, LINKS, closing, loading_of, named, network_of, steady

HOUR = range(60)


@pytest.fixture
def network():
    return network_of(links=LINKS, timetable=EVERY_4_MINUTES, lines="line,capacity\nRed,400\nBlue,400\n")


def on(network, section, by_section):
    """From 08:00."""
    return by_section[network.section_names.index(section), 120:]


def near(expected):
    return pytest.approx(expected, rel=0.05)


def test_a_queue_grows_by_what_the_trains_cannot_take_and_then_drains(network):
    """150 a minute for an hour leave 3,000 behind the last of its trains, which 30 more minutes clear."""
    loading = loading_of(network, steady("A", "C", 150, HOUR))
    assert loading.waiting.max() == on(network, "A>B", loading.queue).max() == near(3000 + 400)
    assert on(network, "A>B", loading.refused).sum() == near(3000 * 90 / 2)
    assert loading.on_platform.sum() == near(3000 * 90 / 2 + 9000 * 2)  # and half a headway each
    assert np.count_nonzero(on(network, "A>B", loading.carried) > 50) == near(90)
    assert loading.carried.max() == pytest.approx(100)
    assert on(network, "B>C", loading.demand).max() == pytest.approx(150)
    # The first train takes its 300. The next two have room for 400 and 200 newcomers, and the rest for none.
    assert loading.left_behind.sum() == near(9000 - 900)
    assert loading.wait_minutes(np.array([120 + 62])).max() == near(20 + 2)  # the 6,000th came at minute 40


def test_below_capacity_people_wait_half_a_headway_and_nobody_is_left(network):
    loading = loading_of(network, steady("A", "C", 90, HOUR))
    assert (loading.waiting.max(), loading.on_platform.sum()) == pytest.approx((90 * 4, 90 * 60 * 2))
    assert not loading.left_behind.any()
    assert np.array_equal(loading.demand, loading.carried)


def test_those_on_board_keep_their_place(network):
    """B has 20 of each minute's places for its 50 people."""
    loading = loading_of(network, steady("A", "C", 80, HOUR) | steady("B", "C", 50, range(2, 62)))
    assert list(named(network.section_names, loading.left_behind)) == ["B>C"]
    assert on(network, "B>C", loading.queue).max() == near(30 * 60)


def test_places_are_freed_by_those_who_get_off(network):
    loading = loading_of(network, steady("A", "B", 100, HOUR) | steady("B", "C", 100, HOUR))
    assert loading.left_behind.sum() < 0.01


def test_those_who_change_queue_with_those_who_enter_first_come_first_served(network):
    """Blue's 1,200 reach the platform behind 3,000 who entered, so they board when those have gone."""
    loading = loading_of(network, steady("B", "A", 200, range(15)) | steady("E", "A", 80, range(15, 30)))
    assert np.count_nonzero(on(network, "B>A", loading.carried) > 50) == near(42)
    # The 3,100th boards at minute 33. Those who change reach the platform from minute 21, and she is their 100th.
    assert loading.wait_minutes(np.array([120 + 32])).max() == near(33 - 22.25)


def test_a_long_queue_keeps_its_order(network):
    """9,000 for B take 90 minutes to board, and only then does anyone ride on to C."""
    loading = loading_of(network, steady("A", "B", 300, range(30)) | steady("A", "C", 300, range(30, 60)))
    onward = on(network, "B>C", loading.carried)
    assert onward[:90].sum() == 0 and onward[100:180] == pytest.approx(100)


def test_a_bottleneck_shields_the_platforms_beyond_it(network):
    """Red brings only 100 a minute to B, so Blue has room for all who change."""
    loading = loading_of(network, steady("A", "E", 150, HOUR))
    assert named(network.section_names, loading.left_behind.round(2)).keys() == {"A>B"}
    assert on(network, "B>E", loading.demand).max() == pytest.approx(150)


def test_an_entry_limit_moves_the_queue_outside(network):
    limit = EntryLimit(network.stations.index("A"), EIGHT, EIGHT + 120, 450)
    loading = loading_of(network, steady("A", "C", 150, HOUR), entry_limits=[limit])
    assert (loading.held_outside.max(), loading.held_outside.sum()) == near((60 * 60, 3600 * 100 / 2))
    assert not loading.left_behind.any() and loading.leaving.sum() == pytest.approx(9000)


def test_extra_trains_take_their_places_down_the_line(network):
    a, d = network.numbers_of(["A", "D"])
    extra = ExtraTrains(network.stretch(a, d, 0), EIGHT, EIGHT + 64, 8)
    loading = loading_of(network, steady("A", "D", 150, HOUR), extra_trains=[extra])
    assert loading.left_behind.sum() < 1
    assert np.flatnonzero(on(network, "C>D", loading.capacity) > 101).tolist() == list(range(4, 68))


def test_where_trains_turn_short_people_wait_for_one_that_goes_on():
    timetable = "start,end,headway_s,line,from,to\n06:00,23:00,240,,,\n06:00,23:00,480,Red,B,D\n"
    network = network_of(links=LINKS, timetable=timetable, lines="line,capacity\nRed,400\n")
    loading = loading_of(network, steady("A", "C", 80, HOUR))
    assert on(network, "B>C", loading.carried).max() == pytest.approx(50)
    assert on(network, "B>C", loading.refused).max() == near(30 * 57)


def test_the_last_train_finishes_its_run_and_whoever_misses_it_still_waits():
    network = network_of(links=LINKS, timetable="start,end,headway_s\n06:00,08:30,240\n")
    loading = loading_of(network, steady("A", "D", 10, HOUR))
    assert named(network.section_names, loading.on_platform[:, -1]) == {"A>B": 330}
    assert loading.leaving.sum() == pytest.approx(270) and not loading.left_behind.any()


def test_those_who_can_go_round_a_closure_do(network):
    loading = loading_of(network, steady("A", "D", 10, HOUR), closures=[closing(network, "B", "C", 15, 25)])
    assert not on(network, "B>C", loading.carried)[15:25].any()
    assert on(network, "B>F", loading.carried).sum() == near(120)
    assert loading.leaving.sum() == pytest.approx(600) and not loading.no_path.any()


def test_whoever_is_caught_beyond_the_junction_turns_back(network):
    loading = loading_of(network, steady("A", "D", 10, HOUR), closures=[closing(network, "C", "D", 15)])
    assert on(network, "C>B", loading.carried).sum() == near(40)
    assert loading.leaving.sum() == pytest.approx(600)


def test_a_closure_changes_nothing_before_it_begins_and_its_people_ride_as_far_as_they_can(network):
    trips = steady("D", "A", 30) | steady("C", "A", 10) | steady("A", "C", 20)
    closure = closing(network, "A", "B", 0, 30)
    usual, loading = loading_of(network, trips), loading_of(network, trips, closures=[closure])
    assert np.array_equal(loading.carried[:, :120], usual.carried[:, :120])
    assert np.array_equal(on(network, "C>B", loading.carried), on(network, "C>B", usual.carried))
    assert not loading.no_path[:, :120].any() and not loading.no_path[:, 150:].any()
    assert named(network.stations, loading.no_path) == near({"D": 900, "C": 300, "A": 600 + 40})
    stopped = stranded_by(loading, closure, bus_capacity=80)
    assert named(network.stations, stopped.put_off) == near({"B": 1200, "A": 640})
    assert stopped.buses_per_hour == 30


def test_a_bus_takes_on_people_at_each_closed_station():
    network = network_of(stops="line,station\n" + "".join(f"L,{name}\n" for name in "ABCDE"))
    closure = closing(network, "B", "D")
    loading = loading_of(network, steady("A", "E", 10) | steady("C", "E", 10), closures=[closure])
    assert stranded_by(loading, closure, bus_capacity=100).buses_per_hour == 12


def test_trips_with_no_track_or_no_station_are_reported():
    network = network_of(links=LINKS + "X,Y,Green,60\n")
    names = ["Elsewhere", *reversed(network.stations)]
    trips = {("A", "X", 0): 9, ("C", "D", 0): 5, ("Elsewhere", "A", 0): 3, ("E", "Elsewhere", 0): 2}
    loading = loading_of(network, trips, stations=names)
    assert named(network.section_names, loading.carried) == {"C>D": 5}
    assert named(network.stations, loading.no_path) == {"A": 9}
    assert loading.off_network.sum() == 5


@pytest.mark.parametrize("seed", range(60))
def test_people_are_conserved(seed):
    loading, trips = random_loading(seed)
    service, network = loading.service, loading.service.network
    gone = loading.leaving.sum() + loading.no_path.sum() + loading.off_network.sum()
    waiting = loading.on_platform[:, -1].sum() + loading.held_outside[:, -1].sum()
    assert gone + waiting == pytest.approx(trips.sum(dtype=float), rel=1e-5)
    assert (loading.no_path.sum(1) <= trips.sum((0, 2))[:-1] * 1.001).all() and loading.no_path.min() > -1e-6
    assert not loading.carried[service.closed].any()
    # Nobody is refused by a train that has room.
    refusing = loading.refused > 1e-3
    assert (loading.carried[refusing] >= service.places[refusing] - 1e-3).all()
    roomy = loading.under(
        replace(service, network=replace(network, train_capacity=network.train_capacity * 1e6))
    )
    assert roomy.carried == pytest.approx(loading.demand, abs=1e-2)


def test_a_crowded_morning_agrees_with_the_simulators_passengers():
    city, crowd = City(), Surge(STADIUM, loads.DAY, time(8), 7500)
    scenario = MetroScenario(loads.SETTINGS, city, 300_000, surges=[crowd])
    errors = loads.queue_errors(scenario, loads.network_of(city, 300_000), loads.MORNING)
    assert abs(errors["longest queue"]) < 0.15 and errors["peak queues"] < 0.15
    assert errors["sections by 15 minutes"] < 0.06
