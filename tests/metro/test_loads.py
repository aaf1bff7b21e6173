import json
import threading
from datetime import datetime

import msgspec
import numpy as np
import pytest

from streams.core.config import load_settings
from streams.core.config.network import ClosedSection, GateLimit
from streams.core.errors import UserError
from streams.core.local_time import LocalTime
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.alerts.wording import advice_lines, explanation
from streams.engine.state_store import StateStore
from streams.metro.alert_kinds import ALERT_KINDS, OVERLOAD, STRANDED
from streams.metro.loads.estimator import LoadEstimator
from streams.metro.loads.service import ServiceBuilder
from tests.small_network import EIGHT, EVERY_4_MINUTES, LINKS, network_of, steady, window_of

LINES = "line,capacity\nRed,400\nBlue,400\n"  # 100 places a minute
FULL = {"links": LINKS, "timetable": EVERY_4_MINUTES, "lines": LINES}
MORNING = {"start": datetime(2025, 3, 12, 6), "end": datetime(2025, 3, 12, 10)}


def loads_of(tables, trips, closed=(), options=None, state=None):
    network = network_of(**tables)
    watch = LoadEstimator(load_settings(None, options or {}), network, state or StateStore())
    return watch.update(window_of(network.stations, trips), network.stations, closed)


def by_id(loads):
    return {record.id: msgspec.to_builtins(record) for record in loads.records}


def closed(first, last, **more):
    return ClosedSection.model_validate({"from": first, "to": last} | MORNING | more)


def test_records_give_flows_load_factors_transfers_and_the_busiest_section():
    state, tables = StateStore(), FULL | {"stations": "station,capacity\nB,4800\n"}
    records = by_id(loads_of(tables, steady("A", "C", 30) | steady("E", "C", 20), state=state))
    red, stations = records["loads:line:Red"], records["loads:stations"]["stations"]
    assert red["sections"][2] == {"from": "B", "to": "C", "closed": False} | {
        name: [value] * 5
        for name, value in {
            "people": 750,
            "load_factor": 0.5,
            "carried": 750,
            "waiting": 80,
            "left_behind": 0,
            "wait_minutes": 2,
        }.items()
    }
    assert (red["busiest"], red["estimate"], red["time"]) == (["B>C"] * 5, True, "2025-03-12T08:00:00+08:00")
    assert {name: set(steps) for name, steps in stations["B"].items()} == {
        "people": {300},
        "transfers": {300},
        "crowding": {0.25},
        "waiting": {80},
        "left_behind": {0},
        "held_outside": {0},
    }
    assert stations["A"]["crowding"] is None
    assert json.loads(state.get_field("loads", "loads:line:Red")) == red


def test_overload_comes_while_the_crowd_is_still_short_of_the_section():
    loads = loads_of(FULL, steady("E", "C", 70, range(-7, 30)) | steady("A", "C", 70, range(-3, 30)))
    (finding,) = loads.overloads
    assert (finding.subject, finding.detail, finding.level, finding.minutes) == ("B>C", "Red", 2, 15)
    assert (finding.observed, finding.expected) == pytest.approx((2100, 1500), rel=0.001)
    assert loads.arrays["section_people"][2, 0] < 30  # hardly anyone has reached it yet


def test_a_station_is_overloaded_by_those_who_enter_leave_and_change():
    trips = steady("B", "A", 10) | steady("A", "B", 10) | steady("E", "C", 10)
    (finding,) = loads_of(FULL | {"stations": "station,capacity\nB,1600\n"}, trips).overloads
    assert (finding.subject, finding.level, finding.observed, finding.expected) == pytest.approx(
        ("B", 1, 450, 400)
    )


@pytest.mark.parametrize(("minutes", "raised"), [(range(-20, 0), True), (range(35, 55), False)])
def test_a_load_just_over_the_bar_alerts_now_but_only_lingers_when_far_ahead(minutes, raised):
    loads = loads_of(FULL, steady("A", "B", 95, minutes))
    assert (bool(loads.overloads), loads.lingering) == (raised, {"A>B"})


@pytest.mark.parametrize("missing", ["timetable", "lines"])
def test_without_a_timetable_or_capacities_there_are_flows_and_no_overload(missing):
    loads = loads_of({name: text for name, text in FULL.items() if name != missing}, steady("A", "B", 900))
    first = by_id(loads)["loads:line:Red"]["sections"][0]
    assert (first["people"], first["load_factor"], loads.overloads) == ([13_500] * 5, None, [])
    assert any("no overload alert" in lack for lack in by_id(loads)["loads:stations"]["lacks"])


def test_the_end_of_service_is_no_overload():
    loads = loads_of(FULL | {"timetable": "start,end,headway_s\n06:00,08:07,240\n"}, steady("A", "B", 70))
    assert not loads.overloads and np.isnan(loads.arrays["section_load"][0, 1:]).all()


def test_closures_come_from_the_settings_and_from_operators_and_a_bad_one_stops_nothing():
    options = {"loads": {"closed": [{"from": "B", "to": "D", "line": "Red"} | MORNING]}}
    trips = steady("A", "D", 120) | steady("C", "A", 2)
    loads = loads_of(FULL, trips, options=options)
    assert {finding.subject for finding in loads.overloads} == {"A>B", "B>F", "F>D"}
    assert by_id(loads)["loads:stations"]["no_path"] == {"C": [30] * 5}
    assert loads.arrays["closed"].sum() == 4

    stations = by_id(loads_of(FULL, trips, [closed("B", "F"), closed("B", "Z")], options))["loads:stations"]
    assert stations["no_path"]["A"] == stations["put_off"]["B"] == [1500] * 5  # the trains from A are full
    assert "no station called Z" in stations["lacks"][-1]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (closed("B", "D"), "go different ways"),
        (closed("A", "F"), "does not run between"),
        (closed("A", "A"), "does not run between"),
        (closed("A", "B", line="Green"), "no line is called Green"),
    ],
)
def test_a_closure_of_unclear_track_is_refused(declared, message):
    with pytest.raises(UserError, match=message):
        ServiceBuilder(load_settings(), network_of(links=LINKS)).resolved(declared)


def test_a_closure_may_be_one_way():
    network = network_of(links=LINKS)
    closure = ServiceBuilder(load_settings(), network).resolved(closed("C", "A", one_way=True))
    assert [network.section_names[at] for at in closure.sections] == ["C>B", "B>A"]
    assert (closure.start, closure.end) == (EIGHT - 120, EIGHT + 120)


def tracker_with(kind, findings):
    tracker = AlertTracker("taps", ALERT_KINDS, StateStore(), LocalTime(load_settings().time))
    tracker.update(kind, EIGHT, findings, (), EIGHT * 60)
    return tracker


def test_an_overloads_sentence_gives_the_count_and_the_start_of_one_window():
    """It passes the threshold from about 08:00, and is twice as bad from 08:30."""
    loads = loads_of(FULL, steady("A", "B", 110, range(-3, 27)) | steady("A", "B", 220, range(27, 42)))
    (alert,) = tracker_with(OVERLOAD, loads.overloads).alerts
    assert alert.start[11:16] == "07:58"
    assert explanation(alert, OVERLOAD, "en").startswith("An estimated 3,1")
    assert "in 15 minutes from 08:29," in explanation(alert, OVERLOAD, "en")


def test_an_overload_names_its_line_in_a_sentence():
    loads = loads_of(FULL, steady("A", "B", 220, range(-3, 27)))
    (alert,) = tracker_with(OVERLOAD, loads.overloads).alerts
    assert explanation(alert, OVERLOAD, "en").endswith(". Line: Red.")
    assert explanation(alert, OVERLOAD, "zh").endswith("。线路：Red。")


def test_an_overload_lingers_until_those_left_behind_have_boarded():
    loads = loads_of(FULL, steady("A", "B", 300, range(-60, -30)))
    assert (loads.overloads, loads.lingering) == ([], {"A>B"})
    first = by_id(loads)["loads:line:Red"]["sections"][0]
    assert first["people"][0] == 0 and first["carried"][0] == 1500 and first["wait_minutes"][0] > 35


def test_a_closure_that_strands_people_is_an_incident_and_changes_nothing_before_it_begins():
    trips, soon = steady("D", "A", 30) | steady("C", "A", 10), {"start": datetime(2025, 3, 12, 8, 30)}
    usual, loads = loads_of(FULL, trips), loads_of(FULL, trips, [closed("A", "B", **soon)])
    assert np.array_equal(loads.arrays["section_people"][:, :3], usual.arrays["section_people"][:, :3])
    (alert,) = tracker_with(STRANDED, loads.stranded).alerts
    assert (alert.severity, alert.ends) == ("major", ["A", "B"])
    assert explanation(alert, STRANDED, "en") == (
        "The closure leaves an estimated 1,200 people with no path in 30 minutes from 08:30. "
        "Main origins: D 75%, C 25%. They get no further than B 1,200. Buses an hour each way to bridge the gap: 30."
    )
    assert explanation(alert, STRANDED, "zh").endswith("受阻于B 1,200。公交接驳每小时单向需 30 车次。")
    assert not loads_of(FULL, steady("A", "D", 30), [closed("B", "C")]).stranded


def limit(people, start, end):
    start, end = ((EIGHT + minute) * 60 for minute in (start, end))
    return GateLimit(station="A", people_per_5_minutes=people, start=start, end=end)


def test_a_limit_holds_back_the_forecast_but_not_those_who_have_tapped_in():
    loads = loads_of(FULL, steady("A", "B", 95), [limit(250, -30, 60)])
    assert loads.arrays["section_people"][0, [0, 2]].tolist() == [95 * 15, 50 * 15]


@pytest.mark.parametrize(("tapping", "outside"), [(80, 20 * (200 - 80)), (60, 0)])
def test_a_queue_is_taken_to_wait_outside_only_while_gates_run_at_their_limit(tapping, outside):
    trips = steady("A", "B", 200, range(-25, -20)) | steady("A", "B", tapping, range(-20, 60))
    loads = loads_of(FULL, trips, [limit(400, -20, 10)])
    assert loads.arrays["held_outside"][0, 0] == outside
    assert bool(loads.overloads and loads.overloads[-1].window_start > EIGHT) == bool(outside)
    assert any("run at their limit" in lack for lack in by_id(loads)["loads:stations"]["lacks"]) == bool(
        outside
    )


def advised(trips):
    network = network_of(**FULL)
    estimator = LoadEstimator(
        load_settings(None, {"loads": {"spare_trains": {"Red": 2}}}), network, StateStore()
    )
    loads = estimator.update(window_of(network.stations, trips), network.stations)
    tracker = tracker_with(OVERLOAD, loads.overloads)
    return tracker, lambda: estimator.advice(loads.loading, {one.subject: one.id for one in tracker.alerts})


def test_advice_joins_its_alert_when_it_is_ready_and_no_commit_waits_for_it():
    (tracker, job), go_on = advised(steady("A", "C", 200, range(3, 60))), threading.Event()
    tracker.adviser.ask(lambda: go_on.wait(60) and job())
    assert tracker.review(EIGHT, EIGHT * 60) == tracker.review(EIGHT, EIGHT * 60) == []
    go_on.set()
    tracker.adviser.running.result()
    (alert,) = tracker.review(EIGHT, EIGHT * 60)
    assert (alert.change, alert.subject, alert.advice.platform_capacity) == ("advised", "A>B", 400)
    assert alert.advice.queue_with < 500 and alert.advice.queue_without > 5000
    effect, limits, trains = advice_lines(alert, "en")
    assert effect.startswith(
        "Advice, from estimates, for a platform at A that holds 400. Without it: a queue of"
    )
    assert limits.startswith("Limit entries at A, in people per 5 minutes: ") and limits.endswith("08:32.")
    assert trains.startswith("Extra trains on Red, A → D: 2, leaving 08:")
    assert advice_lines(alert, "zh")[2].startswith("Red A → D 加开 2 列")


def test_advice_that_can_wait_is_not_given_yet():
    tracker, job = advised(steady("A", "C", 200, range(35, 60)))
    assert tracker.alerts and job() == {}


def test_a_fault_in_the_advice_is_logged_and_stops_nothing(caplog):
    tracker, _ = advised(steady("A", "C", 200, range(3, 60)))
    tracker.adviser.ask(lambda: 1 / 0)
    tracker.review(EIGHT, EIGHT * 60)
    tracker.adviser.running.exception()
    assert tracker.review(EIGHT, EIGHT * 60) == [] and "No advice could be worked out" in caplog.text
