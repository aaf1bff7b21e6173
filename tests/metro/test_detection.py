"""Forecasts, surges and people inside, on a simulated city with a week of history."""

from datetime import date, time, timedelta

import pandas as pd
import pytest

from streams.domain.history.daily import DailyHistory
from streams.domain.history.flow import FlowHistory
from streams.offline.simulator.feed import FeedFaults
from streams.offline.simulator.scenario import Surge
from tests import oracle
from tests.feeds import WORKDAY, as_records, simulated_taps
from tests.in_process import InProcess

pytestmark = pytest.mark.slow


TRIPS, STATIONS = 60_000, 8


def play(spine, taps, per_feed=400):
    records = as_records(taps, 200)
    for start in range(0, len(records), max(1, per_feed // 200)):
        spine.feed(records[start : start + max(1, per_feed // 200)])


def until(taps, clock):
    return taps[: (taps["time"].str[11:16] >= clock).idxmax()]


def surges_of_entries(spine):
    """The same crowd also raises surges of exits where it gets off."""
    return [one for one in spine.records("alerts") if (one["kind"], one["measure"]) == ("surge", "entries")]


@pytest.fixture(scope="module")
def history():
    spine = InProcess()
    for day in (WORKDAY - timedelta(2), WORKDAY - timedelta(1)):
        play(spine, simulated_taps(TRIPS, STATIONS, day), 20_000)
    play(spine, until(simulated_taps(TRIPS, STATIONS), "06:20"))
    return {key: dict(fields) for key, fields in spine.state.fields.items() if key.startswith("history:")}


@pytest.fixture
def spine(history):
    spine = InProcess()
    for key, fields in history.items():
        spine.state.put_fields(key, fields)
    return spine


def test_days_that_have_ended_become_history(spine):
    taps = oracle.distinct_taps(simulated_taps(TRIPS, STATIONS, WORKDAY - timedelta(1)))
    stored = FlowHistory(spine.state, spine.settings.retention).read(WORKDAY - timedelta(1), ["Stadium"])
    assert pd.Series(stored[:, 0, 0]).sum() == len(taps.query("station == 'Stadium' and direction == 'in'"))
    totals = DailyHistory(spine.state, spine.settings.retention).read()[WORKDAY - timedelta(1)]
    entries = taps.query("direction == 'in'")
    assert (totals["network"], totals["line:Line 1"]) == (len(entries), (entries["line"] == "Line 1").sum())
    assert totals["station:Stadium"] == (entries["station"] == "Stadium").sum()


def test_a_surge_opens_escalates_and_resolves_under_one_id_through_a_restart(spine):
    taps = simulated_taps(TRIPS, STATIONS, surges=[Surge("Stadium", WORKDAY, time(10), 3000)])
    during = until(taps, "10:12")
    play(spine, during)
    spine.restart()
    play(spine, until(taps, "12:30")[len(during) :])

    surge = surges_of_entries(spine)
    assert {(one["id"], one["subject"]) for one in surge} == {(surge[0]["id"], "Stadium")}
    assert "10:01" <= surge[0]["raised_at"][11:16] <= "10:04"
    assert [one["revision"] for one in surge] == list(range(1, len(surge) + 1))
    assert (surge[-1]["status"], surge[-1]["severity"]) == ("resolved", "critical")
    assert "10:25" <= surge[-1]["end"][11:16] <= "10:40"
    ods = oracle.latest([one for one in spine.records("alerts") if one["kind"] == "od_surge"])
    assert len(ods) >= 3
    assert all(one["subject"].startswith("Stadium>") and one["status"] == "resolved" for one in ods)
    assert all(one["stale"] for one in surge)  # these events are years behind the wall clock


def test_a_late_upload_is_no_surge_and_its_silence_does_not_lower_the_forecast(spine):
    taps = until(simulated_taps(TRIPS, STATIONS), "09:30")
    busiest = taps.query("direction == 'in'")["station"].mode()[0]
    held = (taps["station"] == busiest) & taps["time"].str[11:16].between("07:30", "08:14")
    before = until(taps[~held].reset_index(drop=True), "08:15")
    play(spine, before)
    forecast = [one for one in spine.records("forecasts") if one["id"] == f"next_2_hours:station:{busiest}"][
        -1
    ]
    play(spine, pd.concat([taps[held], taps[~held][len(before) :]]))

    ahead = (
        taps.query("station == @busiest and direction == 'in'")["time"].str[11:16].between("08:14", "08:43")
    )
    assert sum(forecast["entries"]["p50"][:6]) == pytest.approx(ahead.sum(), rel=0.2)
    assert {(one["kind"], one["subject"]) for one in spine.records("alerts")} <= {("feed_gap", busiest)}


def test_a_surge_at_a_station_that_runs_behind_is_still_raised(spine):
    taps = simulated_taps(TRIPS, STATIONS, surges=[Surge("Stadium", WORKDAY, time(10), 3000)])
    arrival = pd.to_datetime(taps["time"]) + pd.to_timedelta((taps["station"] == "Stadium") * 12, unit="min")
    play(spine, taps.loc[arrival[arrival < f"{WORKDAY} 10:25"].sort_values().index])

    assert [one["subject"] for one in spine.records("alerts") if one["kind"] == "surge"][:1] == ["Stadium"]


def test_a_holiday_with_no_like_day_raises_nothing(spine):
    play(spine, simulated_taps(TRIPS * 3, STATIONS, date(2025, 4, 4)), 20_000)
    assert spine.records("alerts") == []


def test_forecasts_are_warming_up_without_history_and_ok_with_it(spine):
    taps, cold = until(simulated_taps(TRIPS, STATIONS), "07:00"), InProcess()
    play(spine, taps)
    play(cold, taps)

    assert {one["status"] for one in cold.records("forecasts")} == {"warming_up"}
    assert {one["status"] for one in spine.records("forecasts")[-STATIONS - 1 :]} == {"ok"}


def test_people_inside_allows_for_exits_that_never_come(spine):
    clean = simulated_taps(TRIPS, STATIONS, faults=FeedFaults(0, 0, 0, 0))
    play(spine, until(simulated_taps(TRIPS, STATIONS, faults=FeedFaults(0, 0.03, 3, 0)), "12:00"), 2000)
    now = spine.hash("now")

    so_far = clean[clean["time"] < now["time"][:19].replace("T", " ")]["direction"].value_counts()
    assert int(now["inside"]) == pytest.approx(so_far["in"] - so_far["out"], rel=0.25)
    assert float(now["pairing_rate"]) > 0.99


def test_people_inside_is_withheld_on_an_entry_only_system(spine):
    play(spine, until(simulated_taps(TRIPS, STATIONS), "08:00").query("direction == 'in'"), 4000)
    assert "inside" not in spine.hash("now")
    assert int(spine.hash("now")["entries_today"]) > 0


@pytest.mark.parametrize("seen", [slice("21:00", "24:00"), slice("07:30", "07:30"), slice("06:00", "09:00")])
def test_the_unseen_part_of_a_day_is_missing_and_raises_nothing_the_day_after(seen):
    spine, yesterday = InProcess(), simulated_taps(TRIPS, STATIONS, WORKDAY - timedelta(1))
    play(spine, yesterday[yesterday["time"].str[11:16].between(seen.start, seen.stop)], 20_000)
    play(spine, simulated_taps(TRIPS, STATIONS), 20_000)

    assert spine.records("alerts") == []
    assert DailyHistory(spine.state, spine.settings.retention).read() == {}


def test_a_gates_late_upload_does_not_replace_a_fuller_day_in_the_history(spine):
    yesterday, history = WORKDAY - timedelta(1), FlowHistory(spine.state, spine.settings.retention)
    taps = simulated_taps(TRIPS, STATIONS, yesterday)
    before = (
        history.read(yesterday, ["Stadium"]).tobytes(),
        DailyHistory(spine.state, spine.settings.retention).read(),
    )
    play(spine, taps[taps["device"] == taps.query("station == 'Stadium'")["device"].iloc[0]], 20_000)
    play(spine, until(simulated_taps(TRIPS, STATIONS), "07:00"))

    assert (
        history.read(yesterday, ["Stadium"]).tobytes(),
        DailyHistory(spine.state, spine.settings.retention).read(),
    ) == before


def test_a_surge_outlives_its_stations_silence_by_an_hour_and_then_ends_unconfirmed(spine):
    taps = simulated_taps(TRIPS, STATIONS, surges=[Surge("Stadium", WORKDAY, time(10), 3000)])
    taps = taps[(taps["station"] != "Stadium") | (taps["time"] < f"{WORKDAY} 10:15")].reset_index(drop=True)
    play(spine, until(taps, "12:00"))

    (surge,) = oracle.latest(surges_of_entries(spine))
    assert surge["status"] == "resolved" and surge["unconfirmed"] and surge["end"][11:16] <= "10:35"
