"""A duty manager's shift, told in order: the tests share a service, and each leaves it further on."""

import html
import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from streams.catalog.streams import alert_kinds, all_trainers
from streams.core.language import board_words, retold, speaking
from streams.ingest.outcomes import Reason
from streams.notify import robots
from streams.notify.posting import Reply, Undelivered, _cause
from tests.control_room import HTML_NAME, OPERATOR, SECOND_OPERATOR, control_room
from tests.feeds import WORKDAY
from tests.reports import texts_of
from tests.security.certificates import Issuer
from tests.servers import eventually
from tests.web.pages import download, english_in, english_on, figure, rows
from tests.web.tls_proxy import tls_proxy

pytestmark = pytest.mark.xdist_group("shift")
STATION = f"/station?name={quote(HTML_NAME)}"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with control_room(tmp_path_factory.mktemp("shift")) as room:
        yield room


@pytest.fixture
def desk(room, page):
    page.goto(f"{room.worker.url}/?token={OPERATOR}")
    expect(page.locator("#map svg a")).to_have_count(12)
    return page


def confirm(page):
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("dialog")).to_be_hidden()


def acts(room, kind):
    return [act for act in room.get("/api/shift")["acts"] if act["kind"] == kind]


def test_estimates_are_marked_and_counts_are_not(room, desk):
    for title in ("People inside", "Fullest section"):
        expect(figure(desk, title)).to_contain_text("≈")
    expect(figure(desk, "Entries today")).not_to_contain_text("≈")
    assert all(trips.startswith("≈") for _, trips in rows(desk, "ods"))
    assert not any("≈" in "".join(row) for row in rows(desk, "stations"))
    assert all("≈" in title for title in desk.locator("#map line title").all_text_contents())
    assert len(download(desk, "ods")) > len(room.get("/api/metro")["ods"]) == 50
    assert download(desk, "flow")["entries_p50"].count() == 24
    desk.goto(room.worker.url + STATION)
    expect(figure(desk, "Crowding")).to_contain_text("≈")
    assert all(
        "≈" in row[-1] for panel in ("origins", "destinations", "sections") for row in rows(desk, panel)
    )


def test_an_incident_that_grows_keeps_who_acknowledged_it_and_shows_what_is_new(room, desk):
    room.feed_until(8, 8)
    card = desk.locator(".incident", has=desk.locator("h3", has_text=HTML_NAME))
    card.get_by_role("button", name="Acknowledge").click()
    expect(card).to_contain_text("Acknowledged by desk 1 at 08:08")
    expect(card.locator(".news")).to_have_count(0)
    room.feed_until(8, 16)
    expect(card.locator(".news")).to_contain_text("Overload")
    expect(card).to_contain_text("Acknowledged by desk 1 at 08:08")
    expect(card.get_by_role("button", name="Acknowledge")).to_be_visible()


def test_a_redraw_keeps_scroll_zoom_focus_and_what_is_unfolded(room, desk):
    desk.locator(".incident summary").first.click()
    desk.locator("#map svg").hover()
    desk.mouse.wheel(0, -100)
    expect(desk.locator("#map svg.zoomed")).to_have_count(1)
    place = (stop := desk.get_by_label(room.stations[0], exact=True).locator(".stop")).get_attribute("cx")
    desk.locator("#ods .body").evaluate("(body) => (body.scrollTop = 120)")
    link = desk.locator("#stations").get_by_role("link", name=room.stations[1], exact=True)
    link.focus()

    room.feed_until(8, 24)
    expect(desk.locator("#clock")).to_contain_text("08:25")
    expect(link).to_be_focused()
    expect(desk.locator(".incident details").first).to_have_attribute("open", "")
    expect(desk.locator("#ods .body")).to_have_js_property("scrollTop", 120)
    emptied_and_filled = """async (body) => {
        const { put } = await import(new URL("dom.js", document.querySelector("script[type=module]").src));
        const table = body.firstChild;
        return [[], table].map((children) => (put(body, children), body.scrollTop));
    }"""
    assert desk.locator("#ods .body").evaluate(emptied_and_filled) == [0, 120]
    desk.get_by_role("button", name="Look back").click()
    expect(desk.locator("#banner")).to_contain_text("08:10")
    expect(desk.locator("#map svg.zoomed")).to_have_count(1)
    assert stop.get_attribute("cy") and abs(float(stop.get_attribute("cx")) - float(place)) < 20


def test_the_past_is_never_called_live_and_a_time_applies_only_once_it_is_typed(room, desk):
    desk.goto(f"{room.worker.url}/?at={WORKDAY}T08:10")
    expect(desk.locator("#banner")).to_contain_text(f"looking at the past: {WORKDAY} 08:10")
    expect(desk.locator("#state")).to_have_text("◀ Looking back")
    desk.get_by_role("link", name="Alerts", exact=True).click()
    expect(since := desk.get_by_label("From")).not_to_have_value("")
    since.press_sequentially("0312")
    desk.wait_for_timeout(2500)
    assert desk.url.endswith("/alerts")
    since.fill(f"{WORKDAY}T23:00")
    since.press("Enter")
    expect(desk.locator("#problem")).to_contain_text("start must be before the end")
    since.fill(f"{WORKDAY}T08:00")
    since.press("Enter")
    expect(desk.locator("#problem")).to_be_hidden()
    expect(desk.locator("#log")).to_contain_text("Surge")


def test_the_dialog_keeps_what_was_typed_and_a_lost_reply_records_the_act_once(room, desk):
    desk.expects_outage = True
    desk.get_by_role("button", name="Declare…").click()
    desk.get_by_label("Station", exact=True).fill("hh")
    desk.locator("dialog").get_by_role("button", name=HTML_NAME).click()
    desk.get_by_label("Start").fill(f"{WORKDAY}T19:00")
    desk.get_by_label("Note").fill("concert")
    desk.locator("dialog").get_by_role("button", name="Event").click()
    desk.get_by_label("Extra entries").fill("6000")
    for kind in ("Closure", "Event"):
        desk.locator("dialog").get_by_role("button", name=kind).click()
    desk.route("**/api/acts*", lambda route: (route.fetch(), route.abort()), times=1)
    desk.get_by_role("button", name="Confirm").click()
    expect(desk.locator("dialog")).to_contain_text("did not answer")
    confirm(desk)

    (event,) = acts(room, "event")
    assert (event["station"], event["start"][11:16], event["entries"], event["note"]) == (
        HTML_NAME,
        "19:00",
        6000,
        "concert",
    )
    event = {
        "kind": "event",
        "station": HTML_NAME,
        "start": f"{WORKDAY} 21:00",
        "end": f"{WORKDAY}T22:00+08:00",
    }
    assert room.act(**event, request_id="a") == room.act(**event, request_id="a") != room.act(**event)


def test_a_closure_takes_any_stretch_of_a_line(room):
    sections = room.get("/api/metro")["sections"]
    first, second = next(
        (one, other)
        for one in sections
        for other in sections
        if (one["line"], one["destination"]) == (other["line"], other["origin"])
        and one["origin"] != other["destination"]
    )
    closure = room.act(
        kind="closure", station=first["origin"], to=second["destination"], line=first["line"], minutes=60
    )
    room.feed_until(8, 25)
    closed = {
        (one["origin"], one["destination"]) for one in room.get("/api/metro")["sections"] if one["closed"]
    }
    room.act(kind="end", ends=closure["id"])
    ends = [(one["origin"], one["destination"]) for one in (first, second)]
    assert closed == {*ends, *(pair[::-1] for pair in ends)}


def test_the_card_says_silenced_only_when_none_of_its_alerts_notifies(room, desk):
    card = desk.locator(".incident", has=desk.locator("h3", has_text=HTML_NAME))

    def on_the_topic():
        latest = {one["id"]: one for one in room.service.records("alerts")}.values()
        return [one for one in latest if one["status"] == "open" and one["incident_station"] == HTML_NAME]

    card.get_by_role("button", name="Silence…").click()
    desk.get_by_label("Alerts to silence").select_option(label="OD surge")
    confirm(desk)
    expect(card).to_contain_text("alerts still notify")
    eventually(lambda: all(one["silenced"] == (one["kind"] == "od_surge") for one in on_the_topic()))
    card.get_by_role("button", name="Silence…").click()
    confirm(desk)
    expect(card).to_contain_text("⊘ Silenced")
    eventually(lambda: all(one["silenced"] for one in on_the_topic()))
    assert any(HTML_NAME not in one["ends"] for one in on_the_topic())


def test_a_second_tabs_sign_in_shows_in_the_first(room, desk):
    expect(desk.locator("#operator")).to_contain_text("desk 1")
    with desk.expect_popup() as opened:
        desk.evaluate("(address) => void open(address)", f"/?token={SECOND_OPERATOR}")
    expect(desk.locator("#operator")).to_contain_text(
        "desk 2", timeout=10_000
    )  # before it would ask unprompted
    opened.value.close()
    desk.locator(".declared", has_text="Covers only").get_by_role("button", name="End").click()
    confirm(desk)
    assert acts(room, "end")[0]["operator"] == "desk 2"


def test_the_shift_report_and_the_board_say_what_happened(room, desk):
    for minute in (40, 55):
        room.feed_until(8, minute)
    desk.get_by_role("link", name="Alerts", exact=True).click()
    expect(
        desk.locator("#log tr", has_text="Acknowledged by").filter(has_not_text="Open").first
    ).to_be_visible()
    with desk.expect_download() as started:
        desk.get_by_role("link", name="Shift report").click()
    report = html.unescape(re.sub(r"\s*(<[^>]*>\s*)+", "|", started.value.path().read_text()))
    board = "|".join("|".join(row) for panel in ("log", "acts") for row in rows(desk, panel)).replace(
        "03-12 ", ""
    )
    for text in (report.replace(f"{WORKDAY} ", "").replace("03-12 ", ""), board):
        assert (
            f"desk 1|Silence|{HTML_NAME}|08:25|08:25|Covers only: OD surge. Ended early by desk 2, not at 08:55."
            in text
        )
        assert "6,000 extra entries" in text
        assert re.search(r"Acknowledged by desk 1 at 08:08 \(\w+\)\. Silenced by desk 1\.", text)

    surge = next(
        one for one in room.get("/api/shift")["alerts"] if one["id"].startswith(f"surge:{HTML_NAME}")
    )
    assert surge["status"] == "resolved"
    expect(desk.locator("#log")).to_contain_text(surge["text_en"])
    assert {one["station"] for one in surge["destinations"]} == room.crowds_destinations


def test_no_chinese_view_dialog_error_or_report_has_english(room, desk):
    names = [*room.stations, HTML_NAME[:24], "desk 1", "desk 2", "concert", "Hold at the entrances", "Line "]
    desk.expects_outage = True
    for path in (
        f"/?at={WORKDAY}T08:24",
        STATION,
        "/railway",
        "/alerts",
        "/health",
        "/station?name=无",
        "/?at=无",
        "/",
    ):
        desk.goto(f"{room.worker.url}{path}{'&' if '?' in path else '?'}lang=zh")
        expect(desk.locator("#view")).not_to_have_attribute("data-state", "loading")
        assert english_on(desk, names) == [], path
    desk.get_by_role("button", name="登记…").click()
    desk.get_by_label("车站", exact=True).fill("无")
    for kind in desk.locator("dialog .choices button").all():
        kind.click()
        for field in desk.locator("dialog input[required]").all():
            field.fill(field.input_value() or "1")
        desk.get_by_role("button", name="确定").click()
        expect(desk.locator("dialog .error")).to_contain_text("无")
        assert english_on(desk, names) == []
    Path("report.html").write_text(room.call("/api/shift.html?lang=zh")[1])
    assert english_in(texts_of("report.html"), names) == []
    wrong = [
        {"kind": "hold"},
        {"kind": "nothing"},
        {"kind": "end", "ends": 99},
        {"kind": "hold", "start": "明天"},
    ]
    errors = [json.loads(room.call("/api/acts?lang=zh", one)[1])["error"] for one in wrong]
    assert english_in(errors) == []


def test_whatever_the_health_view_or_an_alert_can_say_has_its_chinese():
    stored = [reason.label for reason in Reason] + list(all_trainers())
    stored += [_cause(error, 10) for error in (TimeoutError(), ValueError(), OSError())]
    for status in (301, 400, 401, 404, 500):
        with pytest.raises(Undelivered) as failure:
            Reply(status, b"", 0).raise_for_status()
        stored.append(str(failure.value))
    for robot in (robots.DingTalk, robots.WeCom, robots.Feishu):
        meanings = [*robot.meanings.values(), *(meaning for some in robot.clues.values() for meaning in some)]
        stored += [f"Error -1. {meaning}" for meaning in meanings]
    with speaking("zh"):
        texts = [*map(retold, stored), *board_words("zh").values()]
    texts += [text for kind in alert_kinds().values() for text in kind.zh]
    assert english_in(re.sub(r"\{\w+\}(:lost)?", "", text) for text in texts) == []
    assert board_words("zh").keys() == board_words("en").keys()


def test_on_a_phone_alerts_come_first_the_banner_fits_and_the_map_pinches(room, browser):
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as phone:
        (page := phone.new_page()).goto(f"{room.worker.url}/?token={OPERATOR}&at={WORKDAY}T08:16")
        expect(page.locator(".incident").first).to_be_in_viewport()
        assert page.locator("#alerts").bounding_box()["y"] < page.locator("#figures").bounding_box()["y"]
        for control in page.locator("#banner :is(button, input, a)").all():
            expect(control).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        page.locator("#map svg").scroll_into_view_if_needed()
        box, fingers = page.locator("#map svg").bounding_box(), phone.new_cdp_session(page)
        for kind, apart in (("touchStart", 20), ("touchMove", 40), ("touchMove", 80)):
            points = [{"x": 195 + side * apart, "y": box["y"] + box["height"] / 2} for side in (-1, 1)]
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        expect(page.locator("#map svg.zoomed")).to_have_count(1)


def test_behind_a_tls_proxy_one_can_sign_in_watch_and_act(room, browser, tmp_path):
    with (
        tls_proxy(room.worker.url, Issuer(tmp_path).server) as address,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        (page := context.new_page()).goto(address + STATION)
        page.get_by_label("Token").fill(OPERATOR)
        page.get_by_role("button").click()
        expect(figure(page, "Station")).to_have_text(HTML_NAME)
        assert page.url.startswith(address) and [cookie["secure"] for cookie in context.cookies()] == [True]
        page.locator("#figures").get_by_role("button", name="Gate hold").click()
        confirm(page)
        room.feed_until(8, 57)
        expect(page.locator("#clock")).to_contain_text("08:58")
        expect(page.locator("#alerts")).to_contain_text("Gate hold")
