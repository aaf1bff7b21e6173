"""The simulator's trains, on cases that can be worked out by hand."""

from datetime import date

import numpy as np
import pytest

from streams.offline.simulator.city import City
from streams.offline.simulator.passengers import Closure, choose_routes, platforms
from streams.offline.simulator.trains import EntryLimit, ExtraTrain, ride_trains
from streams.offline.simulator.trips import SimulatedTrips, city_day

LINE = City(5)  # one line, with a train every 5 minutes at noon
A, B, C, D, E = LINE.lines[0]
NOON = 12 * 3600


def crowd(*groups, closures=()):
    """Each group is people, origin, destination and entry time."""
    rows = np.array([(0, *group[1:], 0) for group in groups]).repeat([group[0] for group in groups], 0)
    trips = SimulatedTrips(LINE.stations, LINE.line_of, LINE.journey_s, rows.T)
    return choose_routes(LINE, trips, "workday", 0, closures)


def trains(by_minute):
    return by_minute[by_minute > 0].tolist()


def test_a_crowd_leaves_a_trainload_at_a_time():
    riders = ride_trains(LINE, crowd((250, A, C, NOON + 60)), 100)
    assert trains(riders.on_section[0, A, B]) == trains(riders.on_section[0, B, C]) == [100, 100, 50]
    assert trains(riders.left_behind[0, A, B]) == [150, 50]
    assert riders.most_waiting[0, A, B].max() == riders.carried == 250
    # They reach the platform at 12:02:15 on average, and the trains leave at 12:05, 12:10 and 12:15.
    assert riders.platform_minutes() == pytest.approx(250 * 2.75 + 150 * 5 + 50 * 5, rel=0.01)


def test_those_on_board_keep_their_place_and_the_first_to_come_board_first():
    riders = ride_trains(
        LINE, crowd((80, A, E, NOON + 60), (30, B, C, NOON + 120), (30, B, D, NOON + 240)), 100
    )
    assert trains(riders.on_section[0, B, C]) == [100, 40]
    assert trains(riders.on_section[0, C, D]) == [80, 30]


def test_an_entry_limit_holds_people_outside_until_it_ends():
    limit = EntryLimit(A, NOON, NOON + 600, 50)
    riders = ride_trains(LINE, crowd((250, A, C, NOON)), 1000, [limit])
    assert riders.outside_minutes() == pytest.approx(100 * 5 + 150 * 10, rel=0.01)
    assert riders.carried == 250


def test_an_extra_train_starts_empty_where_it_is_put_in():
    people = crowd((100, A, E, NOON + 60), (100, B, E, NOON + 150))
    riders = ride_trains(LINE, people, 100, extra_trains=[ExtraTrain((0, B, C), NOON + 330)])
    assert riders.on_section[0, B, C][12 * 60 + 5] == 100
    assert not riders.left_behind[0, B, C].any()
    assert ride_trains(LINE, people, 100).left_behind[0, B, C].sum() == 100


def test_a_closure_strands_at_their_origin_those_who_expect_it_and_at_its_edge_those_delayed_into_it():
    people = crowd(
        (250, A, E, NOON + 60), (7, A, E, NOON + 1800), closures=[Closure(B, C, NOON + 840, NOON + 3600)]
    )
    riders = ride_trains(LINE, people, 100)
    assert riders.stranded.sum(1)[[A, B]].tolist() == [7, 50]
    assert riders.carried == 200


@pytest.mark.parametrize("seed", range(4))
def test_everybody_is_carried_stranded_or_still_waiting(seed):
    city, rng = City(25, seed), np.random.default_rng(seed)
    sections = rng.permutation([section for section in platforms(city) if section[2] >= 0]).tolist()
    closures = [Closure(a, b, *np.sort(rng.uniform(6, 23, 2)) * 3600) for _, a, b in sections[:3]]
    limits = [EntryLimit(a, 8 * 3600, rng.choice([10 * 3600, np.inf]), seed) for _, a, _ in sections[3:6]]
    trips = city_day(city, date(2025, 3, 12), "workday", 0, 20_000)
    riders = ride_trains(city, choose_routes(city, trips, "workday", 0, closures), 8 + 8 * seed, limits)
    assert riders.carried + riders.stranded.sum() + riders.still_waiting == trips.columns.shape[1]
    assert max(people.max() for people in riders.on_section.values()) == 8 + 8 * seed
    for closure in closures:
        minutes = slice(int(closure.start_s // 60) + 1, int(closure.end_s // 60))
        shut = [people for key, people in riders.on_section.items() if set(key[1:]) == set(closure[:2])]
        assert not np.array(shut)[:, minutes].any()
