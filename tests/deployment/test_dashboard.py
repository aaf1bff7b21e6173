"""The passenger panels, asked of a real Prometheus. test_stack.py asks the service panels."""

import json
import re
import signal
import subprocess
from collections import Counter
from datetime import datetime
from itertools import product

import pytest

from infra.local_kafka import free_port
from tests.control_room import READER, control_room
from tests.deployment.dashboard import PANELS, PASSENGER_PANELS, samples
from tests.feeds import as_records, tap
from tests.servers import eventually, fetch

LEVELS = ("warning", "major", "critical")
ON_PASSENGERS = re.compile(r"^railpulse_(?:network|line|today|estimated|\w+_incidents).*", re.MULTILINE)


@pytest.fixture
def room(prometheus, tmp_path):
    with control_room(tmp_path) as room:
        yield room


@pytest.fixture
def address(room, tmp_path):
    """Of a Prometheus that scrapes the worker under two names, as it would two workers."""
    job = {
        "job_name": "railpulse",
        "scrape_interval": "2s",
        "authorization": {"credentials": READER},
        "static_configs": [
            {"targets": [f"127.0.0.1:{room.worker.port}"], "labels": {"instance": name}} for name in "ab"
        ],
    }
    (config := tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    options = [f"--config.file={config}", f"--web.listen-address={address}", "--storage.tsdb.path=samples"]
    with subprocess.Popen(["prometheus", *options], cwd=tmp_path) as server:
        yield address
        server.kill()


def shown(address):
    """Each panel's figures, by their names in its legend."""
    return {
        panel["title"]: {
            target.get("legendFormat", "").format().format_map(labels): value
            for target in panel["targets"]
            for labels, value in samples(address, target["expr"])
        }
        for panel in PASSENGER_PANELS
    }


def given_by_the_api(room):
    metro, lines = room.get("/api/metro"), room.get("/api/lines")["lines"]
    incidents = room.get("/api/incidents")["incidents"]
    step = [step for step in metro["flow"] if step["entries"] is not None][-1]
    by_level = {level: Counter(one["severity"] for one in incidents)[level] for level in LEVELS}

    def highest(field):
        top = sorted(metro["sections"], key=lambda one: -one[field])[:10]
        return {"{origin} → {destination}, {line}".format_map(one): one[field] for one in top}

    def by_line(field):
        return {one["line"]: one[field] for one in lines}

    return {
        "Entries today": {"": metro["entries_today"]},
        "Today against usual": {"": metro["against_usual"]},
        "Inside (estimate)": {"": metro["inside"]},
        "Flow counted up to": {"": datetime.fromisoformat(metro["time"]).timestamp() * 1000},
        "Open incidents": by_level,
        "Network entries in 5 minutes": {"entries": step["entries"], "usual": step["usual_entries"]},
        "Network exits in 5 minutes": {"exits": step["exits"], "usual": step["usual_exits"]},
        "Entries in 5 minutes, by line": by_line("entries"),
        "Entries against usual, by line": by_line("against_usual"),
        "Fullest sections now (estimate)": highest("load"),
        "Fullest in the next hour (estimate)": highest("load_ahead"),
        "Busiest sections, people an hour (estimate)": highest("flow"),
        "Load of the fullest section (estimate)": {
            "now": max(highest("load").values()),
            "highest in the next hour": max(highest("load_ahead").values()),
        },
        "Open incidents over time": by_level
        | {"unanswered": sum(bool(one["unanswered"]) for one in incidents)},
    }


def agreed(room, address):
    def figures():
        assert samples(address, "count(railpulse_today_entries)") == [({}, 2)]
        found = shown(address)
        assert found == given_by_the_api(room)
        return found

    return eventually(figures)


def series_of(room):
    return ON_PASSENGERS.findall(room.call("/metrics")[1])


@pytest.mark.server
def test_panels_equal_the_api_through_a_crowd_stay_bounded_under_junk_and_empty_when_counting_stops(
    room, address
):
    for minute in (8, 16):
        room.feed_until(8, minute)
    figures = agreed(room, address)
    assert figures["Open incidents"]["critical"] and figures["Open incidents over time"]["unanswered"]
    assert max(figures["Entries against usual, by line"].values()) > 1.3
    lines = figures["Entries in 5 minutes, by line"]
    assert len(lines) > 1 and sum(lines.values()) == figures["Network entries in 5 minutes"]["entries"]

    for incident in room.get("/api/incidents")["incidents"]:
        room.act(kind="acknowledge", alerts=[alert["id"] for alert in incident["alerts"]])
    assert agreed(room, address)["Open incidents over time"]["unanswered"] == 0

    junk = [
        tap("08:16", f"card {n} {station}", station, line=f'junk "{n}\\')
        for n in range(80)  # a larger flood would be refused before it reached the metrics
        for station in (room.stations[0], f"junk {n}")
    ]
    room.service.produce(as_records(junk, 50))
    eventually(lambda: len(room.get("/api/lines")["lines"]) > 40)
    by_line = eventually(
        lambda: len(found := shown(address)["Entries in 5 minutes, by line"]) == 40 and found
    )
    assert lines.keys() < by_line.keys()
    assert len(series_of(room)) <= 245

    for leader in room.worker.leaders():
        leader.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: not any(one for title, one in shown(address).items() if "incidents" not in title))
        assert series_of(room)
    finally:
        room.worker.signal_all(signal.SIGCONT)

    room.service.redis_server.kill()
    eventually(lambda: not series_of(room))
    assert "railpulse_ready 0.0" in room.call("/metrics")[1]


def test_before_the_first_tap_no_figure_on_passengers_is_given_as_zero(without_broker):
    metrics = fetch(f"{without_broker.start_worker().ready().url}/metrics")[1]
    assert ON_PASSENGERS.findall(metrics) == [
        f'railpulse_{state}_incidents{{severity="{level}"}} 0.0'
        for state, level in product(("open", "unanswered"), LEVELS)
    ]


def test_panels_fill_the_grid_without_overlap_and_those_of_estimates_say_so():
    cells = [
        cell
        for x, y, w, h in (map(panel["gridPos"].get, "xywh") for panel in PANELS)
        for cell in product(range(x, x + w), range(y, y + h))
    ]
    assert sorted(cells) == list(product(range(24), range(len(cells) // 24)))
    assert len({panel["id"] for panel in PANELS}) == len(PANELS)
    for panel in PASSENGER_PANELS:
        assert ("(estimate)" in panel["title"]) == ("railpulse_estimated_" in str(panel["targets"]))
