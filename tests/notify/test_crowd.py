"""The demo's crowd, played in real time, as a chat group and the alert log get it."""

from collections import Counter
from datetime import date, time

import numpy as np
import pytest

from streams.ingest.json_lines import json_lines
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.demo import STARTS, Demo, demo_settings
from tests.in_process import InProcess
from tests.notify.stand_ins import WeCom

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("crowd")]


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """The changes to alerts in each minute, and the day's true trips."""
    settings = demo_settings(tmp_path_factory.mktemp("demo"), city := City(40), None)
    service, demo = (
        InProcess(network=settings.network, alerts=settings.alerts),
        Demo(settings, city, date(2026, 9, 16), 1),
    )
    demo.taps(service.state)
    feed, trips, _ = demo.scenario.feed_and_truth(demo.day)
    start_s, fed, minutes = demo.scenario.moment_s(demo.day, STARTS), 0, []
    for now_s in range(start_s + 30, demo.scenario.moment_s(demo.day, time(9, 25)), 60):
        until, service.now_s = int(feed.arrival_s.searchsorted(now_s)), now_s
        service.feed(list(json_lines(feed.events[fed : until - 100])))
        service.feed(list(json_lines(feed.events[until - 100 : until])))
        minutes.append([one for one in service.published if one.topic_name == "alerts"])
        fed, service.published = until, []
    return minutes, trips


def test_a_group_is_told_of_the_opening_the_escalations_and_the_end(crowd, desk, attach):
    robot, minutes = attach(WeCom), crowd[0]
    sent_by_minute = []
    for changes in minutes:
        desk.tell(*changes, seconds=60)
        sent_by_minute.append(len(robot.accepted))

    assert sent_by_minute.index(1) == next(n for n, changes in enumerate(minutes) if changes)
    assert 3 <= len(robot.accepted) <= 5 and desk.status.waiting == 0
    assert STADIUM in robot.accepted[0] and robot.accepted[-1].startswith(f"[Resolved] Surge: {STADIUM}")
    assert any("Advice, from estimates" in text for text in robot.accepted)
    assert any(text.startswith("[Critical]") for text in robot.accepted)


def test_a_resolved_surge_names_the_destinations_of_its_worst_window(crowd):
    minutes, trips = crowd
    *_, surge = (one for changes in minutes for one in changes if one.id.startswith(f"surge:{STADIUM}"))
    _, origin, destination, entry_s, _ = trips.columns
    after_s = entry_s - np.datetime64(surge.window_start[:16], "s").astype(int) + 8 * 3600
    within = (
        (origin == trips.stations.index(STADIUM)) & (after_s >= 0) & (after_s < surge.window_minutes * 60)
    )
    true = {
        trips.stations[n]: people / within.sum() for n, people in Counter(destination[within]).most_common(3)
    }

    assert surge.status == "resolved" and surge.observed == pytest.approx(within.sum(), rel=0.05)
    assert {one.station: one.share for one in surge.destinations} == pytest.approx(true, abs=0.04)
