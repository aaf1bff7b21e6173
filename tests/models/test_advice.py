"""A train has 400 places and comes every 4 minutes: 100 places a minute. A platform holds one trainload."""

import numpy as np
import pytest

from models.network.advice import advise, platform_excess
from models.network.service import EntryLimit, ExtraTrains
from models.network.spare_trains import Fleet
from tests.models.random_loadings import random_loading
from tests.small_network import EIGHT, EVERY_4_MINUTES, LINKS, closing, loading_of, named, network_of, steady

HOUR, LINES = range(60), "line,capacity\nRed,400\nBlue,400\n"


def network_with(**tables):
    return network_of(**{"links": LINKS, "timetable": EVERY_4_MINUTES, "lines": LINES} | tables)


def advice_for(loading, spare=0, min_headway_s=120):
    advice = advise(loading, EIGHT, Fleet(np.full(2, spare), min_headway_s, 180))
    assert platform_excess(advice.loading, EIGHT).sum() < 0.01 * platform_excess(loading, EIGHT).sum()
    assert advice.loading.leaving.sum() == pytest.approx(loading.leaving.sum())
    return advice


def held_at(advice):
    return named(advice.loading.service.network.stations, advice.loading.held_outside)


def test_platforms_within_capacity_need_no_advice():
    loading = loading_of(network_with(), steady("A", "C", 95, HOUR))
    assert advise(loading, EIGHT, Fleet(np.full(2, 5), 120, 180)) is None


def test_a_crowd_is_let_in_as_fast_as_the_trains_take_it():
    """Letting in 100 a minute is the least: 3,000 outside at the end of the hour, and none 30 minutes later."""
    advice = advice_for(loading_of(network_with(), steady("A", "C", 150, HOUR) | steady("E", "F", 50, HOUR)))
    assert len(advice.entry_limits) <= 2 and advice.entry_limits[0].start == EIGHT
    assert all(limit.people == pytest.approx(500, rel=0.1) for limit in advice.entry_limits)
    assert held_at(advice) == pytest.approx({"A": 3000 * 90 / 2}, rel=0.2)


def test_a_larger_platform_needs_less_holding():
    trips = steady("A", "C", 150, HOUR)
    large = network_with(stations="station,platform_capacity\nA,2500\n")
    assert held_at(advice_for(loading_of(large, trips)))["A"] < 0.4 * 3000 * 90 / 2


def test_the_waiting_is_shared_by_the_stations_that_fill_the_section():
    advice = advice_for(loading_of(network_with(), steady("A", "C", 70, HOUR) | steady("B", "C", 70, HOUR)))
    held = held_at(advice)
    assert held["A"] == pytest.approx(held["B"], rel=0.35)


def test_those_who_change_are_held_where_they_enter():
    trips = steady("A", "C", 80, HOUR) | steady("E", "C", 80, HOUR) | steady("B", "A", 50, HOUR)
    assert held_at(advice_for(loading_of(network_with(), trips))).keys() == {"A", "E"}


def test_a_closure_that_sends_people_round_gets_advice_for_the_way_round():
    network = network_with()
    trips = steady("A", "D", 70, HOUR) | steady("E", "D", 70, HOUR)
    assert held_at(advice_for(loading_of(network, trips, closures=[closing(network, "B", "C")])))


@pytest.mark.parametrize(("spare", "min_headway_s"), [(1, 120), (3, 120), (20, 120), (20, 180), (20, 240)])
def test_extra_trains_keep_to_the_spare_trains_and_the_minimum_headway(spare, min_headway_s):
    network = network_with()
    own = ExtraTrains(network.stretch(*network.numbers_of(["D", "A"]), 0), EIGHT, EIGHT + 10, 1)
    loading = loading_of(network, steady("A", "C", 180, HOUR), extra_trains=[own] * (spare == 3))
    advice = advice_for(loading, spare, min_headway_s)
    assert advice.loading.service.trains_per_hour[:, 130:].max() <= 3600 / min_headway_s
    assert bool(advice.extra_trains) == (min_headway_s < 240)
    # A round trip takes 22 minutes.
    leaving = [
        at
        for one in advice.loading.service.extra_trains
        for at in np.linspace(one.start, one.end, one.trains, endpoint=False)
    ]
    assert all(sum(at <= other < at + 22 for other in leaving) <= spare for at in leaving)
    for one in advice.extra_trains:
        assert [network.section_names[at] for at in one.sections] == ["A>B", "B>C", "C>D"]
    if (spare, min_headway_s) == (20, 120):
        assert sum(held_at(advice).values()) < 0.25 * sum(held_at(advice_for(loading)).values())


def test_a_limit_that_ends_too_soon_is_carried_on():
    network = network_with()
    limit = EntryLimit(network.stations.index("A"), EIGHT - 30, EIGHT + 30, 450)
    advice = advice_for(loading_of(network, steady("A", "C", 150, range(-30, 30)), entry_limits=[limit]))
    assert max(one.end for one in advice.entry_limits) >= EIGHT + 65


@pytest.mark.parametrize("seed", range(8))
def test_advice_on_any_network_only_helps_and_keeps_to_the_minimum_headway(seed):
    loading, _ = random_loading(seed, minutes=90)
    advice = advise(loading, 30, Fleet(np.full(len(loading.service.network.lines), 4), 100, 180))
    if advice:
        assert platform_excess(advice.loading, 30).sum() < platform_excess(loading, 30).sum()
        assert all(30 <= one.start < one.end for one in (*advice.entry_limits, *advice.extra_trains))
        assert (advice.loading.service.trains_per_hour <= loading.service.trains_per_hour.clip(36.001)).all()


def test_extra_trains_on_a_loop_run_between_two_stations_that_name_their_way():
    stops = "line,station\n" + "".join(f"Red,{name}\n" for name in "ABCDEFGHA")
    network = network_of(stops=stops, timetable=EVERY_4_MINUTES, lines="line,capacity\nRed,400\n")
    trains = advice_for(loading_of(network, steady("A", "B", 180, HOUR)), spare=9).extra_trains
    assert trains
    for one in trains:
        way = network.stretch(network.start[one.sections[0]], network.end[one.sections[-1]], 0)
        assert way.tolist() == one.sections.tolist()
