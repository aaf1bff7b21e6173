"""Cutting a day into periods."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from benchmarks.periods import (
    FUZHOU_EDGES,
    fuzhou_day,
    has_peak_boundaries,
    has_six_periods,
    moved_minutes,
    read_city,
    weekly_cuts,
)
from models.periods.balancing import balanced_trips
from models.periods.ordered import fisher
from models.periods.partition import Partition
from models.periods.published import absorbed, chosen_k, features
from models.periods.shifts import Shifts
from models.periods.typical import typical_day
from streams.core.config.periods import Periods
from streams.metro.periods.cutting import cut

ORDERED, PUBLISHED = Periods(), Periods(method="published", k=3)


def plateaus(heights=(40, 100, 40, 100, 40, 10), edges=FUZHOU_EDGES):
    return np.pad(np.repeat(np.array(heights, float), np.diff(edges)), (edges[0], 1440 - edges[-1]))


def test_fishers_cuts_are_the_best_of_all_cuts():
    rng = np.random.default_rng(0)
    values, weights = rng.random(12), rng.integers(1, 5, 12)

    def error(edges):
        runs = [(values[a:b], weights[a:b]) for a, b in pairwise(edges)]
        return sum(w @ (v - np.average(v, weights=w)) ** 2 for v, w in runs)

    found = list(fisher(values, weights, 2, 9))
    assert len(found) == 6
    for cuts, edges in enumerate(found):
        every = ([0, *inner, 12] for inner in combinations(range(1, 12), cuts))
        assert edges.tolist() == min((one for one in every if np.diff(one).min() >= 2), key=error)


def test_the_default_finds_fuzhous_six_periods_on_95_of_100_noisy_days():
    assert sum(has_six_periods(cut(fuzhou_day(seed), None, ORDERED)) for seed in range(100)) >= 95


def test_the_published_method_finds_fuzhous_four_peak_boundaries():
    assert all(has_peak_boundaries(cut(fuzhou_day(seed), None, PUBLISHED)) for seed in range(8))


def test_a_slice_has_six_features_from_0_to_1():
    found = features(np.array([[0.0, 2, 4], [8, 8, 8], [4, 0, 2]]))
    assert np.allclose(found, [[0, 0, 0, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 0.5, 1]])


def test_the_elbow_stands_unless_a_neighbours_silhouette_is_clearly_higher():
    ks, errors = [2, 3, 4, 5, 6], [20, 9.5, 8, 7, 6]
    assert chosen_k(ks, errors, [0.52, 0.49, 0.4, 0.3, 0.9]) == 3
    assert chosen_k(ks, errors, [0.75, 0.49, 0.4, 0.3, 0.3]) == 2


def test_fragments_join_the_period_that_they_resemble():
    labels = np.array([1, 1, 1, 0, 1, 2, 2, 2])
    rates = np.array([4.0, 4, 4, 3, 4, 9, 9, 9])
    assert absorbed(Partition.of(labels, rates), rates, 3) == Partition((0, 5, 8), (0, 1))


@pytest.mark.parametrize("rule", [ORDERED, PUBLISHED])
@pytest.mark.parametrize("interval", [1, 5, 10, 15, 30, 60])
def test_a_table_of_any_interval_gives_boundaries_on_its_own_slots(rule, interval):
    edges = [180, 240, 360, 840, 960, 1140, 1200]
    found = cut(plateaus(edges=edges).reshape(-1, interval).sum(1), None, rule)
    assert set(edges[:5]) <= set(found.steps[0]) <= set(edges)


@pytest.mark.parametrize("rule", [ORDERED, PUBLISHED])
def test_no_period_is_shorter_than_the_minimum_even_when_clipped_to_service_hours(rule):
    rule = rule.model_copy(update={"shortest_minutes": 45})
    edges = cut(fuzhou_day(1), (215, 1175), rule).steps[0]
    assert (edges[0], edges[-1]) == (215, 1175)
    assert np.diff(edges).min() >= 45


@pytest.mark.parametrize("rule", [ORDERED, Periods(method="published")])
def test_a_level_day_that_never_closes_is_one_period(rule):
    assert [part.tolist() for part in cut(np.full(24, 50.0), None, rule).steps] == [[0, 1440], [0]]


def test_levels_are_as_many_as_the_day_has_or_as_are_asked_for():
    assert cut(plateaus([40, 100, 40, 100, 40, 40]), None, ORDERED).partition.levels == (0, 1, 0, 1, 0)
    assert cut(plateaus([30, 200, 30, 90, 30, 5]), None, ORDERED).partition.levels == (1, 3, 1, 2, 1, 0)
    assert max(cut(plateaus(), None, Periods(k=2)).partition.levels) == 1
    assert cut(np.full(24, 50.0), None, Periods(k=5)).partition.levels == (0,)


def test_periods_in_force_outlast_noise_but_not_a_real_shift():
    in_force = cut(plateaus(), None, ORDERED).steps
    nudged, shifted = plateaus(), plateaus(edges=FUZHOU_EDGES - [0, 0, 40, 0, 0, 0, 0])
    nudged[370:380] = 67
    assert cut(nudged, None, ORDERED).steps[0][2] == 380
    assert cut(nudged, None, ORDERED, in_force).steps[0][2] == 370
    assert cut(shifted, None, ORDERED, in_force).steps[0][2] == 330


def test_an_odd_day_and_missing_minutes_leave_the_typical_day_as_it_is():
    day = plateaus()[:, None] * [1, 3]
    days = np.stack([day] * 4 + [np.roll(day, 150, 0)])
    days[0, 300:400], days[:, 500:520], days[:, 250:370, 0] = np.nan, np.nan, np.nan
    typical = typical_day(days, np.ones((1, 2)))
    assert typical.ordinary.tolist() == [True] * 4 + [False]
    assert np.allclose(typical.entries, day, rtol=0.2)


def test_a_renamed_station_counts_once_and_a_stray_row_only_where_it_is():
    days = np.full((6, 1440, 3), np.nan)
    days[:3, :, 0] = days[3:, :, 1] = plateaus()
    days[5, 600, 2] = 30
    total = typical_day(np.stack(at_present_levels(days, "wwwwww")), np.ones((1, 3))).entries.sum(1)
    assert np.flatnonzero(~np.isclose(total, plateaus())).tolist() == [600]


def at_present_levels(days, kinds):
    return [day[..., 0] for day in Shifts.of(days, list(kinds)).at_present_levels(days[..., None])]


WEEKS = "wwwwwoo" * 2 + "wwww"  # workdays and days off, which have half the people


@pytest.mark.parametrize(
    ("scale", "since"),
    [
        ([0.001] * 9 + [1] * 9, 9),  # opens, after a trickle of staff
        ([np.nan] * 15 + [1] * 3, 15),  # opens, with no day off since
        ([0] * 17 + [1], 17),
        ([1] * 15 + [1.5] * 3, 15),
        ([1] * 8 + [0] * 10, 8),
        ([1] * 15 + [np.nan] * 3, 15),
        ([1] * 4 + [0] * 7 + [1] * 7, 11),  # closes for a week
        ([0] * 4 + [1] * 7 + [2] * 7, 11),
    ],
)
def test_a_station_that_opens_closes_or_steps_up_counts_at_its_present_level_on_every_type_of_day(
    scale, since
):
    usual = np.array([plateaus() / (1 + (kind == "o")) for kind in WEEKS])
    days = np.random.default_rng(0).poisson(usual[..., None], (*usual.shape, 3)).astype(float)
    days[..., 2] *= np.array(scale)[:, None]
    assert Shifts.of(days, list(WEEKS)).since.tolist() == [0, 0, since]
    present = np.stack(at_present_levels(days, WEEKS))
    for kind in "wo":
        like = np.array(list(WEEKS)) == kind
        totals = typical_day(present[like], np.eye(3)).entries.sum(0)
        assert totals[2] == pytest.approx(np.nan_to_num(scale[-1]) * totals[0], rel=0.03)


@pytest.mark.parametrize(
    "scale",
    [
        [1] * 17 + [4],
        [1] * 16 + [0] * 2,
        [1] * 8 + [3] + [1] * 9,
        [np.nan if kind == "w" else 1 for kind in WEEKS],
    ],
)
def test_an_event_a_short_closure_or_a_station_for_days_off_is_no_shift(scale):
    days = np.array([plateaus()[:, None] * [1, factor] for factor in scale])
    assert not Shifts.of(days, list(WEEKS)).since.any()


def test_people_find_a_destination_although_only_their_own_station_is_counted():
    entries = np.tile([100.0, 0, 0], (24, 1))
    assert np.allclose(balanced_trips(entries, None, np.full((3, 3), 300.0))[:, 0], [0, 50, 50])


def test_balanced_trips_add_up_to_the_entries_and_the_exits():
    rng = np.random.default_rng(0)
    entries = np.tile(rng.uniform(50, 100, 6), (24, 1))
    trips = balanced_trips(entries, entries[:, ::-1], rng.uniform(100, 2000, (6, 6)))
    assert np.allclose(trips.sum(2), entries)
    assert np.allclose(trips.sum(1), entries[:, ::-1], rtol=1e-3)
    assert not trips.diagonal(0, 1, 2).any()


@pytest.mark.parametrize("city", ["hangzhou", "beijing"])
def test_real_weeks_fitted_alone_agree_on_both_peaks_within_20_minutes(data, city):
    cuts = weekly_cuts(*read_city(data, city), "ordered")
    for edges, levels in (one.steps for one in cuts):
        at_8_13_and_18 = levels[edges.searchsorted([300, 600, 900], "right") - 1]
        assert at_8_13_and_18.tolist() == [2, 1, 2]
        assert np.diff(edges).min() >= 30
    assert len(cuts) >= 4
    assert max(moved_minutes(*two) for two in combinations(cuts, 2)) <= 20
