from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from models.network.assignment import Assignment
from models.network.paths import RouteChoice
from streams.core.config import Settings
from streams.ingest.network.reading import load_network
from tests.small_network import EVERY_4_MINUTES, LINKS, loading_of, named, network_of


def timed(names, rows):
    """Each row's people, and their mean minute after 08:00."""
    return {
        name: (round(row.sum(), 3), round(row @ np.arange(len(row)) / row.sum() - 120, 3))
        for name, row in zip(names, rows, strict=True)
        if row.any()
    }


def test_a_network_worked_by_hand_agrees_exactly():
    """Boarding takes 1 + 2 minutes, a change 2 + 2, and the way out 1."""
    network = network_of(links=LINKS, timetable=EVERY_4_MINUTES)
    loading = loading_of(network, {("A", "D", 0): 100, ("B", "D", 2): 60, ("C", "C", 0): 7})
    assert timed(network.section_names, loading.carried) == {
        "A>B": (100, 3),  # they stay on Red, as Blue would cost them a change
        "B>C": (100 + 30, 5),  # half of B's people, for whom the lines are equal
        "C>D": (100 + 30, 7),
        "B>F": (30, 5),
        "F>D": (30, 8),
    }
    assert timed(network.stations, loading.leaving) == {"D": (160, 12), "C": (7, 1)}

    loading = loading_of(network, {("E", "C", 1): 40})
    assert timed(network.section_names, loading.carried) == {"E>B": (40, 4), "B>C": (40, 9)}
    assert timed(network.stations, loading.changing) == {"B": (40, 7)}
    assert not loading.no_path.any() and not loading.off_network.any()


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
    loading = loading_of(network, {("00", "22", 0): 1}, choice=RouteChoice(60, 20, 30, 900))
    assert named(network.section_names, loading.carried) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("penalty_s", "changing"), [(0, {"B": 10}), (600, {})])
def test_people_change_trains_only_when_it_saves_more_than_the_penalty(penalty_s, changing):
    network = network_of(links=LINKS.replace("B,C,Red,120", "B,C,Red,600"))
    loading = loading_of(
        network, {("A", "D", 0): 10}, choice=RouteChoice(transfer_penalty_s=penalty_s, near_equal_s=0)
    )
    assert named(network.stations, loading.changing) == changing


def test_loops_go_the_short_way_and_branches_and_walks_need_a_change():
    stops = "line,branch,station\n" + "".join(
        f"{line},{branch},{station}\n"
        for line, branch, stations in (("Ring", "", "PQRSTUVP"), ("Fork", "", "ABC"), ("Fork", "west", "BD"))
        for station in stations
    )
    network = network_of(stops=stops)
    loading = loading_of(
        network, {("Q", "V", 0): 5, ("A", "D", 0): 3, ("C", "D", 0): 2}, RouteChoice(near_equal_s=0)
    )
    assert named(network.section_names, loading.carried) == {"Q>P": 5, "P>V": 5, "A>B": 3, "C>B": 2, "B>D": 5}
    assert named(network.stations, loading.changing) == {"B": 2}

    Path("network/stops.csv").unlink()
    network = network_of(links="from,to,line,seconds\nA,B,1,60\nC,D,2,60\nB,C,walk,300\n")
    assert timed(network.section_names, loading_of(network, {("A", "D", 0): 4}).carried) == {
        "A>B": (4, 3),
        "C>D": (4, 11),
    }


def test_everyone_who_enters_a_real_network_leaves_it(data):
    network = load_network(Settings(), data / "beijing" / "links.csv")
    trips = np.random.default_rng(0).random((1, 276, 276))
    (riders,) = Assignment(network).riders(trips)
    arriving, departing = (np.bincount(at, riders) for at in (network.end, network.start))
    assert arriving - departing == pytest.approx(trips[0].sum(0) - trips[0].sum(1), abs=0.05)
