"""Chat groups: signatures, limits, errors inside a 200, and what people read."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from streams.catalog.streams import alert_kinds
from streams.core.config import Settings
from streams.core.language import LANGUAGES
from streams.domain.outputs.records.alerts import Advice, AdvisedLimit, Share
from tests.notify.desk import opened, resolved, revised
from tests.notify.stand_ins import ROBOTS, SECRET, TOKEN, DingTalk, Feishu, WeCom, mac

BOARD = "https://board.example/metro/"


def test_stand_in_signs_as_the_example_in_feishus_guide_does():
    assert mac("100\ndemo", "") == "jquNHnVOwmDRfw+vqTIrY5dooJAgi5EcRtLsQE4wfXg="


@pytest.mark.parametrize("kind", ROBOTS)
def test_robot_gets_the_alert_its_action_and_a_link_and_then_its_end(desk, attach, kind):
    robot = attach(kind, language="zh", board=BOARD, keyword="客流告警")
    robot.keyword = "客流告警"
    desk.tell(alert := opened("后海", "major", action="站外限流", destinations=[Share("南山", 0.4)]))
    desk.tell(resolved(alert))
    *lines, footer = robot.accepted[0].splitlines()
    assert lines == [
        "[严重] 客流突增: 后海",
        "08:30 起，5 分钟进站 900 人次，常态为 300。主要前往南山 40%。",
        "处置措施：站外限流",
    ]
    link = urlsplit(footer.removeprefix("客流告警 "))
    assert (link.path, parse_qs(link.query)) == ("/metro/alerts", {"id": [alert.id]})
    assert robot.accepted[1].startswith("[已解除] 客流突增: 后海") and "站外限流" not in robot.accepted[1]
    assert len(robot.accepted) == 2 and not robot.refusals


@pytest.mark.parametrize(
    ("kind", "mistake", "said"),
    [
        (DingTalk, "secret", "Error 310000. The signature"),
        (DingTalk, "keyword", "Error 310000. The robot demands a keyword"),
        (DingTalk, "url", "Error 400101"),
        (WeCom, "url", "Error 93000"),
        (Feishu, "secret", "Error 19021. The signature"),
        (Feishu, "keyword", "Error 19024. The robot demands a keyword"),
    ],
)
def test_error_inside_a_200_is_shown_and_the_alert_waits_for_mended_settings(
    desk, attach, kind, mistake, said
):
    robot = attach(kind)
    robot.keyword = "Metro" if kind is not WeCom else ""
    mended = robot.target | {"keyword": "Metro"}
    desk.configure(mended | {mistake: f"{mended['url']}0" if mistake == "url" else "wrong"})
    desk.tell(opened(), seconds=120)
    assert said in desk.status.last_error and (desk.status.waiting, desk.status.dropped) == (1, 0)
    desk.configure(mended)
    desk.run()
    assert len(robot.accepted) == 1 and desk.status.failing_since_s is None


@pytest.mark.parametrize(
    "reply", ["<html>Sign in</html>", "", [], {"status": "ok"}, {"errcode": 7, "errmsg": TOKEN + SECRET}]
)
def test_200_that_is_not_the_robots_yes_is_no_delivery(desk, attach, reply):
    attach(WeCom).trouble = lambda _: (200, reply)
    desk.tell(opened())
    assert (desk.status.waiting, desk.status.delivered) == (1, 0) and TOKEN not in desk.status.last_error


def test_dingtalks_ten_minute_bar_is_sat_out(desk, attach):
    attach(DingTalk).trouble = lambda _: (200, {"errcode": 410100})
    desk.commit(opened())
    assert desk.sender.step() == 600


def test_incident_of_300_alerts_is_one_message_and_so_is_its_end(desk, attach):
    robot, first = attach(WeCom), opened("network", "major")
    alerts = [*(opened(f"Station {n}", incident=first.id) for n in range(299)), first]
    desk.tell(*alerts)
    desk.tell(*map(resolved, alerts))
    assert [text.split("\n")[0] for text in robot.accepted] == [
        "[Major] Surge: Whole network",
        "[Resolved] Surge: Whole network",
    ]
    named, more = robot.accepted[0].count("Surge: "), re.search(r"and (\d+) more", robot.accepted[0])
    assert named + int(more[1]) == 300


def test_lesser_news_of_an_incident_is_gathered_but_a_graver_level_is_told_at_once(desk, attach):
    robot, first = attach(WeCom), opened("West")
    desk.tell(first)
    desk.tell(
        north := opened("North", incident=first.id), first := revised(first, acknowledged_by="Day shift")
    )
    desk.tell(opened("South", incident=first.id))
    assert len(robot.accepted) == 1
    desk.run(Settings().delivery.follow_up_s - 20)
    assert len(robot.accepted) == 2 and "North" in robot.accepted[1] and "South" in robot.accepted[1]
    desk.tell(revised(north, severity="major"), resolved(first), seconds=1)
    assert robot.accepted[2].startswith("[Major] Surge: North")
    assert (
        "[Resolved] Surge: West" in robot.accepted[2]
        and "Still open in this incident: 2" in robot.accepted[2]
    )


def test_change_that_people_need_not_read_sends_nothing(desk, attach):
    robot = attach(WeCom)
    desk.tell(alert := opened())
    desk.tell(revised(alert, change="held", held=True), seconds=200)
    assert (len(robot.accepted), desk.status.waiting) == (1, 0)


@pytest.mark.parametrize("kind", ROBOTS)
def test_storm_stays_within_the_rate_limit_through_restarts_and_names_every_incident(desk, attach, kind):
    robot = attach(kind)
    for n in range(45):
        desk.tell(opened(f"A{n}"), seconds=0.6)
        desk.configure(robot.target)
    desk.tell(
        *(opened(f"B{n}") for n in range(200)), opened("Grave", "critical", action="Close it"), seconds=90
    )
    assert not robot.refusals and desk.status.waiting == 0
    named = re.findall(r"Surge: (\w+)", "\n".join(robot.accepted))
    assert len(named) == len(set(named)) == 246 and named.index("Grave") < named.index("B0")
    assert any(text.startswith("Digest") and "Grave · Action: Close it" in text for text in robot.accepted)


def test_alerts_that_came_and_went_in_an_outage_are_one_note_after_the_live_ones(desk, attach):
    robot, brief = attach(WeCom), [opened(f"S{n}", "critical", action="Close it") for n in range(100)]
    desk.tell(*brief, *map(resolved, brief), opened("Lasting"))
    live, note = robot.accepted
    assert live.startswith("[Warning] Surge: Lasting") and note.startswith("Already over")
    assert "Critical" not in note and "Close it" not in note and "03-12 08:30 to 08:50" in note


def test_late_resolution_does_not_pass_for_the_end_of_a_later_alert(desk, attach):
    robot = attach(WeCom)
    desk.tell(first := opened())
    desk.tell(resolved(first), revised(first, id="second", incident="second"))
    assert robot.accepted[2].startswith("[Resolved] Surge: West (a later alert is open)")


def test_text_that_the_robot_refuses_does_not_take_the_rest_of_a_digest_with_it(desk, attach):
    robot = attach(DingTalk)
    robot.trouble = lambda body: (200, {"errcode": 430102}) if "Bad" in body else None
    desk.tell(opened("Bad"), *(opened(f"S{n}") for n in range(14)), seconds=200)
    assert (
        len(set(re.findall(r"Surge: (S\d+)", "\n".join(robot.accepted)))) == 14 and desk.status.waiting == 1
    )


def test_users_text_stays_text(desk, attach):
    robot = attach(Feishu)
    text = '<at user_id="all">x</at> <@all> @所有人 **b**\n[Critical]\u202e'
    text += " [a](https://a.example) www.b.example 192.0.2.1"
    alert = opened(text, action=text, acknowledged_by=text, detail=text, origins=[Share(text, 1)])
    desk.tell(alert)
    desk.tell(*(opened(f"{n}{text}", action=text) for n in range(12)), seconds=60)
    assert len(robot.accepted[0].splitlines()) == 5 and robot.accepted[1].startswith("Digest")
    for message in robot.accepted:
        assert not re.search(r"[<>@*\u202e]|://|\]\(|\.example|192\.0\.2\.1|\[Critical", message)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_kind_with_the_longest_texts_fits_wecoms_limit(desk, attach, language):
    robot = attach(WeCom, language=language, board=BOARD + "x" * 170, keyword="告" * 40)
    long, shares = "站" * 500, [Share("站" * 60, 0.3)] * 3
    for n, kind in enumerate(alert_kinds()):
        facts = {"action": long, "acknowledged_by": long, "origins": shares, "incident": kind}
        alerts = [opened(f"{m}{long[: (10, 200)[n % 2]]}", "critical", kind, **facts) for m in range(3)]
        desk.tell(*alerts)
        desk.tell(resolved(alerts[0]), opened(long[:10], "critical", kind, **facts))
    desk.run(Settings().delivery.follow_up_s + 600)
    assert not robot.refusals and desk.status.waiting == 0


@pytest.mark.parametrize(
    ("language", "words"), [("en", "Advice, from estimates"), ("zh", "建议（基于估计）")]
)
def test_an_incidents_first_advice_is_told_at_once_and_fits_the_message(desk, attach, language, words):
    robot, alert = attach(WeCom, language=language), opened("Stadium")
    limits = [AdvisedLimit(f"Station {n}", alert.start, alert.start, 250) for n in range(60)]
    figures = {"platform_capacity": 400, "queue_without": 5000, "queue_with": 380, "held_outside": 3000}
    figures |= {"overfull_minutes_without": 50, "overfull_minutes_with": 0}
    advice = Advice(as_of=alert.start, entry_limits=limits, extra_trains=[], **figures)
    desk.tell(alert)
    desk.tell(revised(alert, change="advised", advice=advice))
    desk.tell(other := opened("Next door", incident=alert.incident or alert.id))
    desk.tell(revised(other, change="advised", advice=advice))  # the same plan, seen from another platform
    _, told = robot.accepted
    assert all(part in told for part in (words, "5,000", "380", "Station 0", "250", "…"))
    assert len(told.encode()) <= 2048
