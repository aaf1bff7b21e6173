import json
from datetime import datetime

import msgspec
import numpy as np
import pytest

from streams.core.config import load_settings
from streams.core.config.network import ClosedSection
from streams.core.errors import UserError
from streams.engine.state_store import StateStore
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
    (finding,) = loads.findings
    assert (finding.subject, finding.detail, finding.level, finding.minutes) == ("B>C", "Red", 2, 15)
    assert (finding.observed, finding.expected) == pytest.approx((2100, 1500), rel=0.001)
    assert loads.arrays["section_people"][2, 0] < 30  # hardly anyone has reached it yet


def test_a_station_is_overloaded_by_those_who_enter_leave_and_change():
    trips = steady("B", "A", 10) | steady("A", "B", 10) | steady("E", "C", 10)
    (finding,) = loads_of(FULL | {"stations": "station,capacity\nB,1600\n"}, trips).findings
    assert (finding.subject, finding.level, finding.observed, finding.expected) == pytest.approx(
        ("B", 1, 450, 400)
    )


@pytest.mark.parametrize(("minutes", "raised"), [(range(-20, 0), True), (range(35, 55), False)])
def test_a_load_just_over_the_bar_alerts_now_but_only_lingers_when_far_ahead(minutes, raised):
    loads = loads_of(FULL, steady("A", "B", 95, minutes))
    assert (bool(loads.findings), loads.lingering) == (raised, {"A>B"})


@pytest.mark.parametrize("missing", ["timetable", "lines"])
def test_without_a_timetable_or_capacities_there_are_flows_and_no_overload(missing):
    loads = loads_of({name: text for name, text in FULL.items() if name != missing}, steady("A", "B", 900))
    first = by_id(loads)["loads:line:Red"]["sections"][0]
    assert (first["people"], first["load_factor"], loads.findings) == ([13_500] * 5, None, [])
    assert any("no overload alert" in lack for lack in by_id(loads)["loads:stations"]["lacks"])


def test_the_end_of_service_is_no_overload():
    loads = loads_of(FULL | {"timetable": "start,end,headway_s\n06:00,08:07,240\n"}, steady("A", "B", 70))
    assert not loads.findings and np.isnan(loads.arrays["section_load"][0, 1:]).all()


def test_closures_come_from_the_settings_and_from_operators_and_a_bad_one_stops_nothing():
    options = {"loads": {"closed": [{"from": "B", "to": "D", "line": "Red"} | MORNING]}}
    trips = steady("A", "D", 120) | steady("C", "A", 2)
    loads = loads_of(FULL, trips, options=options)
    assert {finding.subject for finding in loads.findings} == {"A>B", "B>F", "F>D"}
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
