"""Ranges and reports on days that are partial, thin, or both imported and fed."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from streams.adapters.redis.store import RedisStore
from streams.cli.common import progress
from streams.core.config import Settings
from streams.core.errors import NotFound, UserError
from streams.domain.history.flow import FlowDay
from streams.domain.history.od import OdDay, cells
from streams.engine.state_store import StateStore
from streams.metro.views.count_range import counts
from streams.metro.views.lines import lines
from streams.metro.views.metro import metro, station
from streams.metro.views.od_range import od
from streams.offline.replay.importing import import_history
from streams.web.reports.daily import daily_report, summary
from streams.web.views.data import RedisViewData
from streams.web.views.review import report
from tests.feeds import as_records, tap
from tests.servers import eventually

TUESDAY = date(2025, 3, 18)


def hourly(since, until, stations="AB"):
    """100 entries an hour at each station."""
    times = pd.date_range(f"2025-03-{since}", f"2025-03-{until}", freq="h", inclusive="left")
    rows = [(time, name, 100, 100) for time in times for name in stations]
    return pd.DataFrame(rows, columns=["time", "station", "entries", "exits"])


@pytest.fixture
def imported(redis_server, tmp_path):
    def data_of(*tables):
        settings, path = Settings(), tmp_path / "table.parquet"
        store = RedisStore(redis_server.url, settings.prefix)
        pd.concat(tables).to_parquet(path)
        import_history([path], state := StateStore(store), settings, progress, lambda: store.save(state))
        return RedisViewData.of(settings, store)

    return data_of


def test_a_day_that_has_only_its_night_is_no_like_day(imported):
    review = report(imported(hourly("12 00:00", "13 03:00"), hourly("18 03:00", "19 03:00")), TUESDAY)
    assert (review.like_days, review.network.against_like_days) == ([date(2025, 3, 12)], 0)


def test_a_whole_day_is_not_compared_with_half_of_one(imported):
    review = report(imported(hourly("11 15:00", "12 03:00"), hourly("18 03:00", "19 03:00")), TUESDAY)
    assert (review.network.like_entries, review.network.against_like_days) == (None, None)
    assert [hour.like_entries for hour in review.hours] == [None] * 12 + [200] * 12
    assert review.new_stations == 0 and "lack too many counts" in daily_report(review).html()


def test_a_silent_station_is_no_drop_on_its_line_or_the_network(imported, without_broker):
    times = pd.date_range("2025-03-18 03:00", "2025-03-18 10:00", freq="36s")
    taps = [
        tap(str(time), f"{name}{n}", name, line="Red")
        for n, time in enumerate(times)
        for name in ("AB" if time.hour < 8 else "A")
    ]
    taps += taps[-1:] * 1000  # duplicates, which bring the median time up to the last tap
    without_broker.start_worker().ready()
    without_broker.produce(as_records(taps, 100))
    without_broker.settled(len(taps))
    eventually(lambda: without_broker.hash("taps:status").get("closed_until", "") > "2025-03-18T09:30")
    data = imported(hourly("11 03:00", "12 03:00"))
    asked = datetime(2025, 3, 18, 7), datetime(2025, 3, 18, 9), 60, ("network",), ("Red",)
    steps = counts(data, *asked, compare=True).counts
    assert [(step.entries, step.incomplete) for step in steps] == [(200, False)] * 2 + [(100, True)] * 2
    assert [step.like_entries for step in steps[::2]] == [200, None]
    assert report(data, TUESDAY).network.against_like_days is None


def test_todays_board_has_the_hours_that_were_imported_before_the_feed_began(imported, without_broker):
    times = pd.date_range("2025-03-18 08:00", "2025-03-18 10:00", freq="30s", inclusive="left")
    taps = [tap(str(time), f"{name}{n}", name, line=name) for n, time in enumerate(times) for name in "BC"]
    taps += taps[-1:] * 1000  # duplicates, which bring the median time up to the last tap
    without_broker.start_worker().ready()
    without_broker.produce(as_records(taps, 100))
    without_broker.settled(len(taps))
    eventually(lambda: without_broker.hash("taps:status").get("closed_until", "") > "2025-03-18T09:30")
    data = imported(hourly("18 05:00", "18 08:00", "AC"))
    board, day = metro(data), (datetime(2025, 3, 18, 3), datetime(2025, 3, 19, 3), 1440)
    by_station = {step.station: step.entries for step in counts(data, *day).counts}
    assert {row.name: row.entries_today for row in board.stations} == by_station
    assert by_station == {"A": 300, "B": 240, "C": 540}
    assert (board.entries_today, station(data, "C").entries_today) == (1080, 540)
    assert metro(data, datetime(2025, 3, 18, 7)).entries_today == 400
    assert {step.time[11:13] for step in board.flow if step.estimated} == {"05", "06", "07"}
    assert {(one.line, one.entries) for one in lines(data).lines} == {("B", 10), ("C", 10)}


def test_the_history_stays_readable_when_the_feed_has_stopped(without_broker, page):
    without_broker.env["RAILPULSE_WEB__STALE_AFTER_S"] = "2"
    url = without_broker.start_worker().ready().url
    without_broker.produce(as_records([tap(f"08:{n % 60:02}", str(n)) for n in range(2000)], 100))
    page.goto(url)
    expect(page.locator("#warning")).to_contain_text("No data has come")
    page.get_by_role("link", name="History").click()
    expect(page.locator("#totals")).to_contain_text("Whole network")
    expect(page.locator("body.stale")).to_have_count(0)


def test_a_step_of_several_days_is_compared_in_the_days_that_it_has(imported):
    data = imported(hourly("11 03:00", "13 03:00"), hourly("18 03:00", "19 03:00"))
    asked = datetime(2025, 3, 18, 3), datetime(2025, 3, 20, 3), 2 * 1440, ("A",)
    (step,) = counts(data, *asked, compare=True).counts
    assert (step.entries, step.like_entries, step.incomplete) == (2400, 2400, True)


def test_a_station_is_missing_once_it_has_opened_and_not_before(imported):
    data = imported(hourly("17 03:00", "21 03:00"), hourly("19 03:00", "20 03:00", "C"))
    assert report(data, TUESDAY).gaps == [] and "too low" not in str(summary(report(data, TUESDAY)))
    assert [(gap.station, gap.minutes) for gap in report(data, date(2025, 3, 20)).gaps] == [("C", 1440)]


def test_a_station_with_no_counts_at_that_time_is_still_a_station(imported):
    data = imported(hourly("18 03:00", "19 03:00"))
    assert station(data, "A").entries_today is None
    with pytest.raises(NotFound):
        station(data, "Z")


def test_trips_are_unknown_in_the_hours_before_their_table_begins(imported):
    trips = hourly("18 15:00", "20 03:00").set_axis(["time", "origin", "trips", "destination"], axis=1)
    data = imported(trips.assign(destination="B"))
    found = od(data, datetime(2025, 3, 18, 14), datetime(2025, 3, 18, 16), 60, "A", "B")
    assert [step.trips for step in found.od] == [None, 100]


@pytest.mark.parametrize("day", [date.min, date.max])
def test_a_report_on_an_absurd_date_is_refused(imported, day):
    with pytest.raises(UserError, match="Check the date"):
        report(imported(hourly("18 03:00", "19 03:00")), day)


@pytest.mark.parametrize(
    ("prefer", "hours"), [("larger", [60, 120, 120]), ("old", [60, 60, 120]), ("new", [np.nan, 120, 120])]
)
def test_an_hour_that_was_imported_is_never_mixed_with_a_feed_that_begins_in_it(prefer, hours):
    table, fed = np.full((2, 180, 1, 2), np.nan, np.float32)
    table[:120], fed[30:] = 1, 2
    merged = FlowDay.of(["A"], table, 60).merged(FlowDay.of(["A"], fed), prefer)
    np.testing.assert_equal(merged.counts[:, 0, 0].reshape(3, 60).sum(1), hours)


def test_a_trip_that_was_imported_by_the_hour_and_then_fed_counts_once():
    spread = OdDay(["A", "B"], cells(np.arange(4), np.array(0), np.array(1)), np.full(4, 0.25), 60)
    fed = OdDay(["A", "B"], spread.cells[2:3], np.ones(1))
    assert spread.merged(fed, "larger").trips.sum() == 1
