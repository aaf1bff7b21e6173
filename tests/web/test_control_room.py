"""One morning, told in order: the tests share a service, and each leaves it further on."""

import csv
import io
import json
import signal
import socket
from urllib.parse import quote

import jsonschema
import pandas as pd
import pytest
from openapi_spec_validator import validate
from playwright.sync_api import expect

from tests.control_room import HTML_NAME, OPERATOR, READER, control_room
from tests.feeds import WORKDAY
from tests.servers import assert_fits_schema, eventually

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("control room")]
STATION = f"name={quote(HTML_NAME)}"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with control_room(tmp_path_factory.mktemp("room")) as room:
        yield room


def query_for(path):
    return STATION if path.startswith("/api/station") else ""


def crowd_incident(room):
    return next(
        one for one in room.get("/api/incidents")["incidents"] if one["alerts"][0]["subject"] == HTML_NAME
    )


def test_the_board_follows_the_morning_live_and_drills_down(room, page):
    page.goto(f"{room.worker.url}/?token={OPERATOR}")
    assert OPERATOR not in page.url
    expect(page.locator("#clock")).to_contain_text("08:01")
    expect(page.locator("#alerts")).to_contain_text("No open alerts")
    expect(page.locator("#map svg a")).to_have_count(12)
    expect(page.locator("#flow .scatterlayer .trace")).to_have_count(5)

    for minute in (8, 16):
        room.feed_until(8, minute)
    expect(page.locator("#clock")).to_contain_text("08:17")
    incident = page.locator(".incident", has=page.locator("h3", has_text=HTML_NAME))
    expect(incident).to_contain_text("Critical")
    expect(incident).to_contain_text("Main destinations")
    expect(incident.locator(".action")).to_contain_text("Hold at the entrances")
    expect(page.locator("#map text.urgent", has_text="<img src=x")).to_contain_text("▲▲▲")

    incident.locator("h3 a").click()
    expect(page.locator("#figures .value").first).to_have_text(HTML_NAME)
    expect(page.locator("#destinations tbody tr")).to_have_count(10)
    expect(page.locator("#history")).to_contain_text("Surge")
    page.reload()
    expect(page.locator("#figures .value").first).to_have_text(HTML_NAME)
    page.go_back()
    expect(page.locator("#map svg a")).to_have_count(12)


def test_the_crowd_is_one_incident_that_warns_of_overload_and_of_where_it_is_going(room):
    room.feed_until(8, 24)
    eventually(
        lambda: (
            {"surge", "od_surge", "predicted_surge", "overload"}
            <= {one["kind"] for one in crowd_incident(room)["alerts"]}
        )
    )
    assert len(room.get("/api/incidents")["incidents"]) == 1


def test_what_the_api_says_equals_an_independent_count_now_and_in_the_past(room):
    entries = room.taps.query("direction == 'in'")
    eventually(lambda: "T08:25" in room.get(f"/api/station?{STATION}")["time"])  # a reply may be seconds old
    for query, until in (("", "08:25"), (f"at={WORKDAY}T08:02", "08:02")):
        metro, station = room.get(f"/api/metro?{query}"), room.get(f"/api/station?{STATION}&{query}")
        before = entries[entries.time < f"{WORKDAY} {until}"]
        recent = before[
            pd.to_datetime(before.time) >= pd.Timestamp(f"{WORKDAY} {until}") - pd.Timedelta("15min")
        ]
        assert metro["entries_today"] == len(before) == sum(step["entries"] or 0 for step in metro["flow"])
        assert {
            row["name"]: row["entries"] for row in metro["stations"]
        } == recent.station.value_counts().to_dict()
        assert station["entries_today"] == (before.station == HTML_NAME).sum()
        assert metro["estimated_at"][11:16] <= until and len(metro["forecast"]) == 24
    assert room.get(f"/api/incidents?at={WORKDAY}T08:02")["incidents"] == []


def test_every_reply_and_record_fits_its_published_schema(room):
    eventually(lambda: room.get("/api/health")["periods"], 120)
    description = room.get("/api/openapi.json")
    validate(description)
    for path, operations in description["paths"].items():
        if (
            reply := operations.get("get", {})
            .get("responses", {})
            .get("200", {})
            .get("content", {})
            .get("application/json")
        ):
            jsonschema.validate(
                room.get(f"{path}?{query_for(path)}"),
                reply["schema"] | {"components": description["components"]},
            )
    kinds = {}
    for topic in ("forecasts", "periods", "alerts"):
        for record in room.service.records(topic):
            kinds[record["kind"]] = topic, record
    assert {
        "flow",
        "od",
        "line_loads",
        "station_loads",
        "plan",
        "period",
        "surge",
        "overload",
    } <= kinds.keys()
    for topic, record in kinds.values():
        assert_fits_schema(topic, record)


def test_every_table_downloads_with_names_whole(room):
    status, text = room.call("/api/metro/stations.csv")
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert status == 200 and text[0] == "\ufeff"
    assert {row["name"] for row in rows} == set(room.stations)
    for path, operations in room.get("/api/openapi.json")["paths"].items():
        for table in operations["get"]["parameters"][0]["schema"]["enum"] if "{table}" in path else []:
            assert room.call(f"{path.replace('{table}', table)}?{query_for(path)}")[0] == 200


def test_only_an_operators_token_may_act_and_never_from_another_site(room, page):
    hold = {"kind": "hold", "station": HTML_NAME, "minutes": 10}
    assert [
        room.call(path, token="not-a-known-token")[0] for path in ("/api/metro", "/metrics", "/healthz")
    ] == [401, 401, 200]
    assert room.call("/api/acts", hold, token=READER)[0] == 403
    assert room.call("/api/acts", hold, **{"Sec-Fetch-Site": "same-site"})[0] == 403
    assert room.call("/api/acts", hold, Origin="http://elsewhere.example")[0] == 403
    assert room.call("/api/acts", hold, **{"Content-Type": "text/plain"})[0] == 415
    assert room.get("/api/shift")["acts"] == []

    page.goto(f"{room.worker.url}/health")
    for token in ("not-a-known-token", READER):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button").click()
    expect(page.locator("#events")).to_contain_text("Counted")
    expect(page.locator(".incident")).to_have_count(1)
    expect(page.locator("#alerts button")).to_have_count(0)
    assert READER not in room.worker.log


@pytest.mark.parametrize(
    ("act_request", "complaint"),
    [
        ({"kind": "hold", "station": "Nowhere", "minutes": 5}, "No station is called 'Nowhere'"),
        ({"kind": "hold", "station": HTML_NAME}, "either `end` or `minutes`"),
        ({"kind": "silence", "station": "network", "minutes": 100_000}, "168 hours at most"),
        (
            {"kind": "closure", "station": HTML_NAME, "to": HTML_NAME, "minutes": 5},
            "does not run between them",
        ),
        (
            {"kind": "event", "station": HTML_NAME, "start": "9999-12-31T23:59:00", "minutes": 5},
            "more than a year",
        ),
        ({"kind": "acknowledge", "alerts": ["surge:none"]}, "None of those alerts is open"),
        ({"kind": "end", "ends": 7}, "No act 7"),
        ({"kind": "hold", "minute": 5}, "unknown field `minute`"),
    ],
)
def test_a_wrong_act_is_refused_with_its_cause(room, act_request, complaint):
    status, text = room.call("/api/acts", act_request)
    assert status == 400 and complaint in json.loads(text)["error"]


def test_a_critical_alert_sounds_until_it_is_acknowledged_and_the_act_reaches_the_topic(room, page):
    page.add_init_script(
        "window.tones = 0; OscillatorNode.prototype.start = OscillatorNode.prototype.stop = () => window.tones++"
    )
    page.goto(f"{room.worker.url}/?token={OPERATOR}&sound=on")
    page.locator("#clock").click()
    page.wait_for_function("() => window.tones > 0")

    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator(".incident")).to_contain_text("Acknowledged by desk 1")
    tones = page.evaluate("window.tones")
    eventually(lambda: any(one["acknowledged_by"] == "desk 1" for one in room.service.records("alerts")))
    page.wait_for_timeout(3500)
    assert page.evaluate("window.tones") == tones


def test_a_hold_a_closure_and_an_event_declared_on_the_board_take_effect(room, page):
    page.goto(f"{room.worker.url}/?token={OPERATOR}")
    page.get_by_role("button", name="Hold…").click()
    page.get_by_label("Minutes").fill("90")
    page.get_by_label("Note").fill("=<b>exit B</b>")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".declared")).to_contain_text("desk 1 =<b>exit B</b>")
    section = max(room.get("/api/metro")["sections"], key=lambda one: one["flow"])
    room.act(kind="closure", station=section["origin"], to=section["destination"], minutes=120)
    venue = next(name for name in room.stations if name != HTML_NAME)
    room.act(kind="event", station=venue, start=f"{WORKDAY}T10:00:00", minutes=30, entries=6000)

    for minute in (40, 55):
        room.feed_until(8, minute)
    surge = next(
        one
        for one in crowd_incident(room)["alerts"]
        if one["subject"] == HTML_NAME and one["kind"] == "surge"
    )
    closed = [one for one in room.get("/api/metro")["sections"] if one["closed"]]
    forecast = {
        step["time"][11:16]: step["entries_p50"]
        for step in room.get(f"/api/station?name={quote(venue)}")["forecast"]
    }
    assert surge["held"] and [one["flow_ahead"] for one in closed] == [0, 0]
    assert forecast["09:55"] < 200 and 1000 <= forecast["10:00"] < 1200

    page.locator(".declared", has_text="Gate hold").get_by_role("button", name="End").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".declared")).to_have_count(2)
    room.feed_until(9, 5)
    eventually(
        lambda: next(one for one in room.get("/api/shift")["alerts"] if one["id"] == surge["id"])["end"]
    )
    report = room.call("/api/shift.html?lang=zh")[1]
    assert "&lt;b&gt;exit B" in report and "<img" not in report and "限流" in report
    assert "'=<b>exit B" in room.call("/api/shift/acts.csv")[1]


def test_every_view_reads_in_chinese_and_in_the_light_theme_and_the_past_is_marked(room, page):
    page.goto(f"{room.worker.url}/?token={READER}")
    page.get_by_role("button", name="中文").click()
    page.get_by_role("button", name="浅色").click()
    for path, words in (
        ("/", "在网人数"),
        (f"/station?{STATION}", "主要去向"),
        ("/railway", "等待余票查询数据"),
        ("/alerts", "客流突增"),
        ("/health", "工作日"),
    ):
        page.goto(room.worker.url + path)
        expect(page.locator("#view")).to_contain_text(words)
    expect(page.locator("html")).to_have_attribute("data-theme", "light")

    page.goto(f"{room.worker.url}/?at={WORKDAY}T08:16&lang=en")
    expect(page.locator("#banner")).to_contain_text("looking at the past")
    expect(page.locator(".incident h3")).to_have_text(HTML_NAME)
    expect(page.locator("#alerts")).not_to_contain_text("Acknowledged")
    page.get_by_role("link", name="Alerts", exact=True).click()
    expect(page).to_have_url(f"{room.worker.url}/alerts")
    page.go_back()
    page.get_by_role("link", name="Back to now").click()
    expect(page.locator("#banner")).to_contain_text("These figures are from")  # the feed is of an old date


def test_a_client_that_never_reads_holds_up_nobody(room):
    with socket.create_connection(("127.0.0.1", room.worker.port)) as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.sendall(
            b"GET /api/events?views=metro,shift,health HTTP/1.1\r\nHost: localhost\r\n"
            + f"Authorization: Bearer {READER}\r\n\r\n".encode()
        )
        room.feed_until(9, 10)
        assert room.get("/api/metro")["time"][11:16] == "09:11"


def test_the_board_turns_stale_when_the_service_or_the_feed_stops_and_comes_back_by_itself(room, page):
    page.goto(f"{room.worker.url}/?token={READER}")
    expect(page.locator("#state")).to_contain_text("last data")
    expect(page.locator("body.stale")).to_have_count(0)
    page.expects_outage = True
    room.worker.stop(signal.SIGKILL)
    expect(page.locator("body.stale #banner")).to_contain_text("No connection")

    room.service.env["RAILPULSE_WEB__STALE_AFTER_S"] = "8"
    room.worker = room.service.start_worker(port=room.worker.port).ready()
    expect(page.locator("body.stale #banner")).to_contain_text("No data has come")
    room.feed_until(9, 12)
    expect(page.locator("#clock")).to_contain_text("09:13")
    assert [act["kind"] for act in room.get("/api/incidents")["acts"]] == ["closure", "event"]
