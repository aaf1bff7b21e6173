"""Live OD on a simulated city, against the simulator's truth."""

import copy
from dataclasses import replace
from datetime import time, timedelta
from pathlib import Path

import numpy as np
import pytest

from benchmarks.tapped_days import Day, OdRig
from streams.core.config import Settings
from streams.domain.history.od import MAX_STATIONS
from streams.engine.state_store import StateStore
from streams.metro.od.now import Withheld
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.feed import FeedFaults
from streams.offline.simulator.scenario import MetroScenario, Surge
from tests.feeds import WORKDAY

STATIONS, TRIPS, SETTINGS = 20, 120_000, Settings()
CITY = City(STATIONS, 2)
AT_STADIUM = CITY.stations.index(STADIUM)


def day_of(day=WORKDAY, **options):
    return Day.of(MetroScenario(SETTINGS, CITY, TRIPS, **options), day)


def at(hour, minute=0):
    return MetroScenario(SETTINGS, CITY).moment_s(WORKDAY, time(hour, minute)) // 60


def room_with(history, *families, stations=CITY.stations):
    state = StateStore()
    for key, fields in history.items():
        if not families or key.split(":")[1] in families:
            state.put_fields(key, fields)
    return OdRig(SETTINGS, stations, state)


def look(room, day, closed):
    room.feed(day, closed)
    return room.now(closed)


@pytest.fixture(scope="module")
def history():
    room = OdRig(SETTINGS, CITY.stations)
    for back in (2, 1):
        room.end(day_of(WORKDAY - timedelta(back)))
    return copy.deepcopy({key: one for key, one in room.state.fields.items() if key.startswith("history:")})


@pytest.fixture(scope="module")
def ordinary():
    return day_of()


@pytest.fixture(scope="module")
def crowded():
    return day_of(surges=[Surge(STADIUM, WORKDAY, time(10), 2000)])


@pytest.mark.parametrize("families", [(), ("od", "flow"), ("none",)], ids=["taps", "imported", "none"])
def test_the_last_half_hour_has_under_half_the_error_of_finished_trips(history, ordinary, families):
    room, ours, theirs = room_with(history, *families), [], []
    for closed in range(at(7), at(10), 23):
        now, truth = look(room, ordinary, closed), ordinary.trips(STATIONS, closed - 30, closed)
        ours.append(now.recent - truth)
        theirs.append(ordinary.trips(STATIONS, closed - 30, closed, closed) - truth)

    assert np.abs(ours).sum() < np.abs(theirs).sum() / 2
    assert np.linalg.norm(ours) < np.linalg.norm(theirs) / 2
    assert {one.status for one in now.records()} == {"warming_up" if "none" in families else "ok"}


def test_the_window_holds_everyone_inside_and_the_next_hour(history, ordinary):
    room = room_with(history)
    for closed in (at(8), at(8, 7)):
        window = look(room, ordinary, closed).window
        slots, after = len(window.trips), window.first_minute + len(window.entries)

        assert window.first_minute % 15 == 0 and len(window.entries) == 15 * slots
        assert after - 15 <= closed + 60 < after
        assert ordinary.truth[3, ordinary.truth[4] >= closed * 60].min() >= window.first_minute * 60
        by_slot = window.entries.reshape(slots, 15, -1).sum(1)
        np.testing.assert_allclose(window.trips.sum(2), by_slot, rtol=1e-3, atol=0.01)
        truth = ordinary.trips(STATIONS, window.first_minute, after)
        assert np.abs(window.trips.sum(0) - truth).sum() < 0.15 * truth.sum()


def test_entries_that_never_pair_are_trips_but_do_not_stay_inside(history):
    day = day_of(faults=FeedFaults(0, 0.1, 0, 0))
    now, (_, origin, _, entry_s, exit_s) = look(room_with(history), day, at(9, 30)), day.truth
    inside = np.bincount(origin[(entry_s < at(9, 30) * 60) & (exit_s >= at(9, 30) * 60)])

    assert np.abs(now.inside - inside).sum() < 0.1 * inside.sum()
    assert now.recent.sum() == pytest.approx(day.trips(STATIONS, at(9), at(9, 30)).sum(), rel=1e-3)


def test_a_silent_station_is_given_its_usual_trips(history, ordinary):
    busiest = int(np.bincount(ordinary.truth[1]).argmax())
    heard = (ordinary.taps["place"] != busiest) | (ordinary.taps["time"] < at(7, 50) * 60)
    day = replace(ordinary, taps=ordinary.taps[heard], arrival_s=ordinary.arrival_s[heard])
    recent, truth = look(room_with(history), day, at(8, 30)).recent, day.trips(STATIONS, at(8), at(8, 30))

    assert recent[busiest].sum() == pytest.approx(truth[busiest].sum(), rel=0.2)
    assert recent[:, busiest].sum() == pytest.approx(truth[:, busiest].sum(), rel=0.2)


def test_a_crowds_own_destinations_are_found_and_warned(history, crowded):
    room, closed = room_with(history), at(10, 25)
    now, plain = look(room, crowded, closed), room.flow(closed)[1]
    favourites = np.argsort(-crowded.trips(STATIONS, at(10), at(10, 30))[AT_STADIUM])[:3]
    _, _, destination, _, exit_s = crowded.truth
    edges = [(closed + np.arange(13) * 5) * 60 - 0.5, np.arange(STATIONS + 1)]
    exits = np.histogram2d(exit_s, destination, edges)[0][:, favourites]
    before, after = (
        np.abs(one.p50[:12, favourites, 1] - exits).sum() for one in (plain, now.sharpened(plain))
    )

    assert set(list(now.destinations(STADIUM, at(10), closed))[:3]) == {CITY.stations[n] for n in favourites}
    assert list(now.origins(CITY.stations[favourites[0]]))[:1] == [STADIUM]
    assert after < before / 2


@pytest.mark.parametrize("catching_up", [False, True])
def test_only_a_crowds_true_destinations_raise_od_surges_and_none_before_it_comes(
    history, crowded, catching_up
):
    room, found = room_with(history), {}
    for minute in range(at(9, 30), at(12), 5):
        room.feed(crowded, closed := at(16) if catching_up else minute)
        found[minute] = {finding.subject for finding in room.live.surges(minute, closed)}
    favourites = np.argsort(-crowded.trips(STATIONS, at(10), at(10, 30))[AT_STADIUM])[:3]

    assert set().union(*found.values()) == {f"{STADIUM}>{CITY.stations[n]}" for n in favourites}
    assert all(at(10) < minute < at(11, 15) for minute, subjects in found.items() if subjects)


def test_a_restart_gives_the_same_estimate(history, crowded):
    room = room_with(history)
    for closed in range(at(6, 30), at(10, 21), 10):
        before = look(room, crowded, closed).window
    room.aggregates.save()
    room.live.save()
    room.restart()
    np.testing.assert_array_equal(room.now(closed).window.trips, before.trips)


def test_records_add_up_to_the_window_and_come_every_five_minutes(history, ordinary):
    room, sent = room_with(history), {}
    for closed in range(at(8), at(8, 11)):
        now = look(room, ordinary, closed)
        if records := room.live.records(now, closed * 60):
            sent[closed] = records

    assert list(sent) == [at(8), at(8, 5), at(8, 10)]
    assert [one.origin for one in records] == CITY.stations
    assert (records[0].time[11:16], records[0].as_of[11:16]) == ("07:30", "08:10")
    totals = np.sum([*records[0].trips.values(), records[0].other_trips], 0)
    assert totals == pytest.approx(now.window.trips[-7:, 0].sum(1), abs=1)


def test_history_is_matched_by_name_when_stations_are_numbered_anew(history, ordinary):
    taps = ordinary.taps.copy()
    taps["place"] = STATIONS - taps["place"]
    room = room_with(history, stations=["New", *CITY.stations[::-1]])
    renumbered, plain = (
        look(room, replace(ordinary, taps=taps), at(8)),
        look(room_with(history), ordinary, at(8)),
    )

    assert renumbered.warming_up.tolist() == [True] + [False] * STATIONS
    assert np.abs(renumbered.recent[:0:-1, :0:-1] - plain.recent).sum() < 0.02 * plain.recent.sum()


def test_everything_is_withheld_where_few_taps_pair(history, crowded):
    taps = crowded.taps.copy()
    taps["key"][::3] = 0
    room = room_with(history)
    estimate = look(room, replace(crowded, taps=taps), at(10, 45))

    assert isinstance(estimate, Withheld) and "ended a trip" in estimate.reason
    assert room.live.surges(at(10, 45), at(10, 45)) == room.live.records(estimate, 0) == []


def test_a_network_of_too_many_stations_is_withheld_with_the_limit(ordinary):
    Path("links.csv").write_text("from,to\n" + "".join(f"S{n},S{n + 1}\n" for n in range(MAX_STATIONS)))
    room = OdRig(Settings(network={"files": "links.csv"}), [f"S{n}" for n in range(MAX_STATIONS + 1)])
    assert str(MAX_STATIONS) in look(room, ordinary, at(7)).reason
