from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.stats import norm

from benchmarks.seat_sales import Demand, Sales, requests_of, tickets_of, timetable
from models.seats.allocation import allocate
from models.seats.demand import outcomes_of, unserved
from models.seats.extra_trains import best_extra_trains
from models.seats.tickets import Tickets, Train


def train(stops, km, seats):
    return Train(np.array(stops), np.array(km, float), np.broadcast_to(seats, len(km)))


def random_case(seed, stations=7, trains=5, most_seats=40, most_wanted=30):
    """Trains both ways that skip stops, on routes of different lengths, with seats that change on the way."""
    rng, found = np.random.default_rng(seed), []
    posts = rng.integers(20, 200, stations).cumsum()
    for _ in range(trains):
        stops = np.sort(rng.choice(stations, rng.integers(2, stations + 1), False))[:: rng.choice([1, 1, -1])]
        km = np.abs(np.diff(posts[stops])) + rng.choice([0, 0, 15], len(stops) - 1)
        found.append(train(stops, km, rng.integers(0, most_seats, len(km))))
    ods = np.argwhere(~np.eye(stations, dtype=bool))
    return found, ods, rng.integers(0, most_wanted, len(ods))


def tight_case(seed, stations=16, trains=20):
    """Few seats on one route, where the linear programme's optimum often has fractions."""
    rng, found = np.random.default_rng(seed), []
    posts = rng.integers(20, 200, stations).cumsum()
    for _ in range(trains):
        stops = np.flatnonzero(np.r_[True, rng.random(stations - 2) < 0.5, True])
        found.append(train(stops, np.diff(posts[stops]), rng.integers(1, 4)))
    ods = np.argwhere(np.triu(np.ones((stations, stations)), 1))
    return found, ods, rng.integers(0, 3, len(ods))


def written_out(trains, ods):
    """Each trip that a train offers: its km, its OD and its sections, with none of the model's code."""
    sections = [(t, s) for t, one in enumerate(trains) for s in range(len(one.km))]
    trips = [(t, a, b) for t, one in enumerate(trains) for a, b in combinations(range(len(one.stops)), 2)]
    km = np.array([trains[t].km[a:b].sum() for t, a, b in trips])
    rides = np.array([[u == t and a <= s < b for t, a, b in trips] for u, s in sections], int)
    of_od = np.array(
        [[trains[t].stops[[a, b]].tolist() == od for t, a, b in trips] for od in ods.tolist()], int
    )
    return km, rides, of_od, np.array([trains[t].seats[s] for t, s in sections])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("case", [random_case, tight_case])
def test_known_demand_gets_the_best_plan_in_whole_seats_and_no_section_is_oversold(case, seed):
    trains, ods, wanted = case(seed)
    km, rides, of_od, seats = written_out(trains, ods)
    limits = [LinearConstraint(rides, ub=seats), LinearConstraint(of_od, ub=wanted)]

    found = allocate(Tickets(trains, ods), outcomes_of(np.repeat(wanted[:, None], 3, 1)))

    assert (
        (found.seats >= 0).all()
        and (rides @ found.seats <= seats).all()
        and (of_od @ found.seats <= wanted).all()
    )
    assert km @ found.seats == pytest.approx(
        -milp(-km, constraints=limits, integrality=1, options={"mip_rel_gap": 0}).fun
    )
    assert km @ found.seats == pytest.approx(-milp(-km, constraints=limits).fun * found.of_optimum)


def test_a_search_that_gives_up_leaves_the_rounded_plan(monkeypatch):
    monkeypatch.setattr("models.seats.programme._MAX_NODES", 0)
    cases = map(tight_case, range(4))
    shares = [allocate(Tickets(trains, ods), wanted[:, None]).of_optimum for trains, ods, wanted in cases]
    assert 0.95 < min(shares) < 1


def test_a_large_plan_is_rounded_to_the_optimum_without_overselling():
    rng = np.random.default_rng(0)
    tickets = tickets_of(timetable(rng, 60))
    wanted = Demand.of(tickets, 1.2, 0, rng).draw(rng, 1).T
    found = allocate(tickets, wanted)
    assert (tickets.sections @ found.seats <= tickets.section_seats).all()
    assert (tickets.by_od(found.seats) <= wanted[:, 0]).all()
    assert found.of_optimum == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_uncertain_demand_gets_the_best_of_all_possible_plans(seed):
    trains, ods = (
        [train([0, 1, 2], [100, 60], 4), train([0, 2], [160], 2)],
        np.array([[0, 1], [0, 2], [1, 2]]),
    )
    outcomes = outcomes_of(np.sort(np.random.default_rng(seed).integers(0, 9, (3, 3))))
    _, rides, of_od, seats = written_out(trains, ods)

    def expected(plan):
        return [100, 160, 60] @ np.minimum(outcomes, (of_od @ plan)[:, None]).mean(1)

    best = max(expected(plan) for plan in product(range(5), repeat=4) if (rides @ plan <= seats).all())
    assert expected(allocate(Tickets(trains, ods), outcomes).seats) == pytest.approx(best)


def test_one_section_is_shared_by_littlewoods_rule():
    """A long trip keeps seats while its chance of selling one more is above the ratio of the two lengths."""
    tickets = Tickets([train([0, 1, 2], [100, 300], 1000)], np.array([[0, 1], [0, 2]]))
    bands = np.array([[5000] * 3, norm(400, 100).ppf([0.1, 0.5, 0.9])])
    assert allocate(tickets, outcomes_of(bands)).seats[1] == pytest.approx(norm(400, 100).isf(1 / 4), abs=5)


def test_outcomes_keep_a_skewed_band_and_are_never_negative():
    skewed, low = outcomes_of(np.array([[800, 1000, 1600], [0, 2, 9]]))
    assert np.quantile(skewed, [0.1, 0.5, 0.9], method="hazen") == pytest.approx([800, 1000, 1600], rel=0.01)
    assert low.min() == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_extra_trains_are_the_copies_that_carry_most(seed):
    trains, ods, wanted = random_case(seed, trains=8, most_wanted=60)
    tickets = Tickets(trains, ods)
    left = unserved(wanted[:, None], tickets.by_od(allocate(tickets, wanted[:, None]).seats))
    gains = []
    for one in trains:
        km, rides, of_od, seats = written_out([one], ods)
        gains.append(
            -milp(-km, constraints=LinearConstraint(np.r_[rides, of_od], ub=np.r_[seats, left[:, 0]])).fun
        )

    found = best_extra_trains(tickets, left, 3)

    assert [passengers @ tickets.km for passengers in found.values()] == pytest.approx(sorted(gains)[:-4:-1])
    assert [gains[number] for number in found] == pytest.approx(sorted(gains)[:-4:-1])


@pytest.mark.slow
def test_simulated_sales_of_fixed_seats_agree_with_the_plans_own_figure():
    rng = np.random.default_rng(0)
    tickets = tickets_of(timetable(rng, 10))
    demand = Demand.of(tickets, 1.3, 0.2, rng)
    outcomes = outcomes_of(demand.bands(rng))
    seats = allocate(tickets, outcomes).seats
    sold = [
        Sales(tickets, requests_of(day, "random", rng)).until(1, seats).sold for day in demand.draw(rng, 30)
    ]
    assert np.mean(sold, 0) @ tickets.km == pytest.approx(
        tickets.passengers(seats, outcomes) @ tickets.km, rel=0.01
    )
