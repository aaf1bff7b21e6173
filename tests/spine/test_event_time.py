from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from streams.history.daily import DailyHistory
from streams.spine.messages import Log, Mark
from streams.spine.watermark import Watermark
from tests import oracle
from tests.feeds import as_records, tap
from tests.in_process import InProcess

EIGHT = datetime(2025, 3, 12, 8, tzinfo=ZoneInfo("Asia/Shanghai"))


def crowd(minute, people=70, station="West"):
    time = (EIGHT + timedelta(minutes=minute, seconds=30)).isoformat()
    return as_records([tap(time, f"{station}-{minute}-{n}", station) for n in range(people)])


def closed_until(spine):
    return spine.hash("taps:status").get("closed_until", "")[5:16]


def test_a_minute_closes_only_when_every_busy_partition_has_passed_it():
    spine = InProcess(partitions=2)
    spine.feed(crowd(30), 0)
    assert closed_until(spine) == ""
    spine.feed(crowd(5), 1)
    assert closed_until(spine) == "03-12T08:05"


def test_idle_partition_does_not_hold_the_minute_open():
    spine = InProcess(partitions=2)
    for minute in range(10):
        spine.feed(crowd(minute), 0, after_s=1)
    assert closed_until(spine) >= "03-12T08:06"


def test_a_partition_with_nothing_but_rejects_counts_as_idle():
    spine = InProcess(partitions=2)
    for minute in range(10):
        spine.feed(crowd(minute), 0, after_s=0.5)
        spine.feed([b"junk"], 1, after_s=0.5)
    assert closed_until(spine) >= "03-12T08:06"


def test_the_idle_claim_of_a_worker_that_has_died_lets_nothing_become_late():
    watermark, log = Watermark(shards=1, grace_s=0), Log("log", 2)
    watermark.note(0, log, {0: Mark(0, 100), 1: Mark(0, 100)})
    watermark.advance(100)
    for second in range(101, 120):
        watermark.note(0, log, {0: Mark(second * 86_400)})
        watermark.advance(second)
    assert watermark.reached_s == 0


def test_one_wrong_clock_closes_nothing_and_makes_nothing_late():
    spine = InProcess()
    wrong = ["2099-01-01 00:00:00", "2025-03-14 08:00:00", "1970-01-01 08:00:05", "174173760000"]
    spine.feed(as_records([tap(time, "wrong") for time in wrong]))
    spine.go_quiet()
    spine.feed(crowd(0) + crowd(20, 10, "Fast") + crowd(1))

    assert closed_until(spine) <= "03-12T08:01"
    assert spine.accounts()["counted"] == 151
    assert [one["reason"] for one in spine.records("rejects")] == [
        "future_time",
        "implausible_time",
        "bad_time",
    ]


def test_a_live_feed_keeps_closing_minutes_through_a_silent_night():
    spine = InProcess(now_s=EIGHT.timestamp() + 40)
    spine.feed(crowd(0))
    for _ in range(60):
        spine.feed([], after_s=1800)
    assert closed_until(spine) == "03-13T14:00"

    spine.feed(crowd(1))  # thirty hours behind the wall clock, but not behind any event
    assert spine.accounts()["rejected"] == 0


def test_a_live_feed_follows_the_wall_clock_again_after_hours_of_downtime():
    spine = InProcess(now_s=EIGHT.timestamp() + 120)
    spine.feed(crowd(1))
    spine.now_s += 3 * 3600
    spine.restart()
    spine.go_quiet()
    assert closed_until(spine) >= "03-12T11:01"


def test_late_taps_revise_their_minute_until_the_lateness_limit():
    spine = InProcess()
    spine.feed(crowd(0))
    spine.feed(crowd(23 * 60))
    spine.feed(as_records([tap("08:00:10", "late")]))
    spine.feed(crowd(25 * 60))
    spine.feed(as_records([tap("08:00:20", "too late")]))

    first_minute = [
        one for one in spine.records("counts") if one["id"] == f"station:West:{EIGHT.isoformat()}"
    ]
    assert [(one["revision"], one["entries"]) for one in first_minute] == [(1, 70), (2, 71)]
    assert [one["reason"] for one in spine.records("rejects")] == ["too_late"]


def test_a_station_that_runs_behind_is_provisional_until_its_minutes_are_finished():
    spine = InProcess()
    for minute in range(30):
        spine.feed(crowd(minute - 6, 20, "Slow")[1:] + crowd(minute, 1, "Slow") + crowd(minute))

    newest = {one["id"]: one for one in oracle.latest(spine.records("counts"))}

    def provisional(subject, minute):
        return newest[f"{subject}:{(EIGHT + timedelta(minutes=minute)).isoformat()}"]["provisional"]

    assert provisional("station:Slow", 27) and provisional("network:network", 27)
    assert not provisional("station:Slow", 20) and not provisional("station:West", 27)


def test_the_hour_that_repeats_when_clocks_go_back_stays_two_hours():
    spine = InProcess(time={"zone": "America/New_York", "country": "US"})
    times = ["2024-11-03T01:50:00-04:00", "2024-11-03T01:50:00-05:00"]
    spine.feed(as_records([tap(times[0]), tap(times[1], station="East", direction="out")]))
    spine.go_quiet()

    assert [one["time"] for one in spine.records("counts") if one["scope"] == "network"] == times
    assert spine.records("od")[0]["mean_journey_s"] == {"East": 3600}


def test_a_burst_from_one_station_with_a_wrong_clock_makes_nothing_late_on_an_old_feed():
    spine = InProcess()
    spine.feed(crowd(0) + crowd(0, station="East"))
    spine.feed(crowd(48 * 60, 200, "Wrong"))
    spine.go_quiet()
    spine.feed(crowd(1) + crowd(1, station="East"))

    assert closed_until(spine) == "03-12T08:01"
    assert spine.accounts()["rejected"] == 0


def test_a_stray_late_tap_or_a_tiny_slow_station_leaves_the_network_final():
    spine = InProcess()
    for minute in range(12):
        spine.feed(
            crowd(minute - 30, 1, "Tiny") + (crowd(-90, 1, "") if minute == 2 else []) + crowd(minute, 200)
        )
    assert not [
        one
        for one in spine.records("counts")
        if one["subject"] in ("network", "unknown") and one["provisional"]
    ]


@pytest.mark.parametrize(("first", "hours"), [("2024-11-02T03:00-04:00", 25), ("2024-03-09T03:00-05:00", 23)])
def test_a_day_on_which_the_clocks_change_has_all_its_hours_and_no_others(first, hours):
    spine, start_s = (
        InProcess(time={"zone": "America/New_York", "country": "US"}),
        datetime.fromisoformat(first).timestamp(),
    )
    spine.feed(as_records([tap("08:00", f"C{n}") | {"time": start_s + 60 * n} for n in range(28 * 60)], 100))
    spine.go_quiet()

    assert (
        DailyHistory(spine.shelf, spine.settings.retention).read()[date.fromisoformat(first[:10])]["network"]
        == hours * 60
    )


@pytest.mark.parametrize(("sound_first", "burst"), [(False, 70), (True, 1500)])
def test_a_wrong_clock_that_is_all_a_partition_has_seen_of_late_does_not_move_the_lateness_limit(
    sound_first, burst
):
    def everywhere(minute):
        return [one for station in ("West", "East", "North") for one in crowd(minute, station=station)]

    spine = InProcess()
    spine.feed(everywhere(0) if sound_first else [])
    spine.feed(crowd(48 * 60, burst, "Wrong"))
    spine.go_quiet()
    spine.feed(everywhere(1))
    assert spine.accounts()["rejected"] == 0

    spine.feed(everywhere(49 * 60))
    spine.feed(crowd(2))
    assert spine.accounts()["rejected"] == 70
