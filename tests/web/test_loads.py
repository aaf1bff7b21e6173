"""A crowd and a closure, told in order: the tests share a service, and each leaves it further on."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.control_room import HTML_NAME, OPERATOR, READER, control_room
from tests.servers import eventually
from tests.web.pages import english_on, rows

pytestmark = pytest.mark.xdist_group("loads")
LANGUAGES = pytest.mark.parametrize("language", ["en", "zh"])


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with control_room(tmp_path_factory.mktemp("loads")) as room:
        yield room


def open_board(room, page, language="en"):
    page.goto(f"{room.worker.url}/?token={OPERATOR}")
    if language == "zh":
        page.get_by_role("button", name="中文").click()
    expect(page.locator("#map svg a")).to_have_count(12)


def assert_translated(room, page, language):
    names = [*room.stations, "Line 1", "Line 2", "desk 1", "Hold at the entrances"]
    assert language == "en" or english_on(page, [*names, *(name[:24] for name in names)]) == []


def busiest_section(room):
    return max(room.get("/api/metro")["sections"], key=lambda section: section["flow"])


def preview(room, **act_request):
    status, text = room.call("/api/preview", act_request)
    assert status == 200, text
    return json.loads(text)


def test_an_ordinary_morning_shows_no_queues_and_no_advice(room, page):
    open_board(room, page)
    expect(page.locator("#queues")).to_be_hidden()
    expect(page.locator(".advice")).to_have_count(0)


@LANGUAGES
def test_the_dialog_previews_a_closure_and_records_nothing(room, page, language):
    open_board(room, page, language)
    section = busiest_section(room)
    page.locator("#alerts header button").click()
    page.locator("dialog .choices button").nth(2).click()
    page.locator("dialog [name=station]").fill(section["origin"])
    page.locator("dialog [name=to]").fill(section["destination"])
    page.locator("dialog [name=minutes]").fill("40")
    effect = preview(room, kind="closure", station=section["origin"], to=section["destination"], minutes=40)
    assert effect["without_it"]["no_path"] == 0 < effect["with_it"]["no_path"] and effect["buses_per_hour"]
    expect(page.locator(".preview [data-key=no_path]")).to_contain_text(f"≈{effect['with_it']['no_path']:,}")
    assert_translated(room, page, language)
    assert room.get("/api/incidents")["acts"] == []


def test_events_and_closed_stations_are_previewed_now_and_on_a_like_day(room):
    station = busiest_section(room)["origin"]
    for start, like_day in ((None, False), (f"{room.get('/api/metro')['time'][:10]}T17:30", True)):
        crowd = preview(room, kind="event", station=station, start=start, minutes=30, entries=4000)
        assert bool(crowd["like_day"]) == like_day
        assert crowd["with_it"]["left_behind"] > 2000 > 100 > crowd["without_it"]["left_behind"]
        assert crowd["with_it"]["waiting_at"] == station
    arriving = preview(room, kind="event", station=station, minutes=40, exits=4000)
    assert arriving["with_it"]["load"] > arriving["without_it"]["load"] + 0.1
    assert preview(room, kind="closure", station=station, minutes=30)["with_it"]["no_path"] > 100
    assert room.call("/api/preview", {"kind": "hold", "station": station, "minutes": 5})[0] == 400
    assert room.call("/api/preview", {"kind": "event", "station": station, "minutes": 5}, READER)[0] == 403


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"kind": "limit"}, "people_per_5_minutes"),
        ({"kind": "limit", "people_per_5_minutes": 9, "station": "Nowhere"}, "no station called Nowhere"),
        ({"kind": "trains", "trains": 2}, "last station"),
        ({"kind": "trains", "trains": 2, "to": HTML_NAME}, "does not run between"),
    ],
)
def test_a_limit_or_trains_that_the_loads_could_not_follow_are_refused(room, wrong, said):
    status, text = room.call("/api/acts", {"station": HTML_NAME, "minutes": 10} | wrong)
    assert status == 400 and said in text


@LANGUAGES
def test_a_crowd_shows_its_queues_as_estimates_and_its_advice_on_the_card(room, page, language):
    if language == "en":
        room.feed_until(8, 10)
    open_board(room, page, language)
    expect(page.locator(".advice")).to_have_count(1)
    alerts = [alert for incident in room.get("/api/incidents")["incidents"] for alert in incident["alerts"]]
    advice = max((one["advice"] for one in alerts if one["advice"]), key=lambda one: one["queue_without"])
    assert advice["overfull_minutes_with"] < advice["overfull_minutes_without"]
    for figure in ("queue_without", "queue_with"):
        expect(page.locator(".advice")).to_contain_text(f"{advice[figure]:,}")
    expect(page.locator(".advice")).to_contain_text(HTML_NAME)
    longest = rows(page, "queues")[0]
    assert longest[0].startswith(HTML_NAME) and longest[2] == f"▲ ≈{advice['queue_without']:,}"
    assert_translated(room, page, language)


def test_recorded_advice_becomes_acts_that_the_loads_follow(room, page):
    def queue_ahead():
        return max(section["waiting_ahead"] for section in room.get("/api/metro")["sections"])

    before = queue_ahead()
    open_board(room, page)
    page.get_by_role("button", name="Record this advice").click()
    expect(page.locator("dialog li").first).to_contain_text("Limit entries at")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".advice")).to_have_count(0)
    expect(page.locator(".declared", has_text=HTML_NAME).first).to_contain_text(
        re.compile(r"\d people per 5 minutes")
    )
    room.feed_until(8, 11)
    expect(page.locator("#queues")).to_contain_text("Held outside")
    assert max(row["held_outside_ahead"] for row in room.get("/api/metro")["stations"]) > 100
    for act in room.get("/api/incidents")["acts"]:
        room.act(kind="end", ends=act["id"])
    limited = queue_ahead()
    room.feed_until(8, 12)
    assert limited < queue_ahead() >= before * 0.8


@LANGUAGES
def test_a_closure_that_strands_people_is_an_incident_and_they_are_on_the_board(room, page, language):
    def stranded():
        incidents = room.get("/api/incidents")["incidents"]
        return [alert for one in incidents for alert in one["alerts"] if alert["kind"] == "stranded"]

    if language == "en":
        section = busiest_section(room)
        room.act(kind="closure", station=section["origin"], to=section["destination"], minutes=90)
        room.feed_until(8, 14)
    eventually(stranded)
    (alert,) = stranded()
    open_board(room, page, language)
    expect(page.locator(".incident", has_text=alert[f"text_{language}"])).to_have_count(1)
    assert f"{alert['observed']:,.0f}" in alert[f"text_{language}"] and alert["bridging"]["buses_per_hour"]
    station = next(iter(alert["bridging"]["put_off"]))
    expect(page.locator("#queues table").last.locator("tr", has_text=station)).to_contain_text("≈")
    assert_translated(room, page, language)
