from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.notify.summaries import day_to_report
from tests.notify.desk import opened
from tests.notify.stand_ins import WeCom


def at(day, hour, minute=0):
    return datetime(2025, 3, day, hour, minute, tzinfo=ZoneInfo("Asia/Shanghai")).timestamp()


@pytest.mark.parametrize(
    ("report_at", "now_s", "day"),
    [
        (time(7, 30), at(12, 7, 29), None),
        (time(7, 30), at(12, 7, 30), 11),
        (time(7, 30), at(12, 20), None),
        (time(2), at(12, 2), 10),
        (time(23), at(13, 1), 11),
    ],
)
def test_the_summary_is_of_the_last_service_day_that_had_ended(report_at, now_s, day):
    assert day_to_report(report_at, now_s, LocalTime(Settings().time)) == (day and date(2025, 3, day))


def test_the_summary_is_sent_once_a_day_also_across_restarts(desk, attach):
    desk.now_s = at(12, 7, 29)
    robot = attach(WeCom, report_at="07:30", language="zh", board="https://board.example")
    target = desk.settings.delivery.targets["ops"]
    desk.run(50)
    assert robot.accepted == []
    for _ in range(3):
        desk.run(100)
        desk.configure(target)
    desk.now_s = at(13, 9)  # it was down at half past seven
    desk.run(200)
    assert robot.accepted == [
        f"2025-03-{day} in zh\n＠all\nrailpulse https://board.example/history?to=2025-03-{day}"
        for day in (11, 12)
    ]


def test_a_summary_that_fails_is_sent_later_and_holds_up_no_alert(desk, attach):
    desk.now_s = at(12, 7, 30)
    robot = attach(WeCom, report_at="07:30")
    target = desk.settings.delivery.targets["ops"]
    desk.configure(robot.target | {"url": f"{robot.target['url']}-wrong", "report_at": "07:30"})
    desk.run(100)
    assert desk.status.failing_since_s and robot.accepted == []
    desk.configure(target)
    desk.tell(opened(), seconds=100)
    assert [text[:10] for text in robot.accepted] == [
        "[Warning] ",
        "2025-03-11",
    ] and not desk.status.failing_since_s


def test_a_summary_that_cannot_be_written_holds_up_no_alert(desk, attach):
    desk.now_s, desk.summarise = at(12, 7, 30), lambda day, language: 1 / 0
    robot = attach(WeCom, report_at="07:30")
    desk.run(10)
    desk.tell(opened(), seconds=1)
    assert [text[:10] for text in robot.accepted] == ["[Warning] "]
