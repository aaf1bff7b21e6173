from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.main import app
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.network.reading import load_network
from tests.metro.periods_line import STATIONS, entries, write_network
from tests.reports import texts_of, untranslated

STARTS = ["06:00", "07:00", "09:00", "17:00", "19:00", "22:00"]


@pytest.fixture(autouse=True)
def counts():
    """A Friday and a Saturday with half its people, by the half hour. All ride to C, and C's to B."""
    friday = entries().reshape(48, 30, 3).sum(1)
    times = pd.date_range("2025-03-14 03:00", periods=96, freq="30min", name="time")
    table = pd.DataFrame(np.vstack([friday, friday / 2]), times, pd.Index(STATIONS, name="station"))
    counts = table.stack().rename("entries").reset_index()
    counts.to_csv("counts.csv", index=False)
    od = counts.rename(columns={"station": "origin", "entries": "trips"})
    od.assign(destination=np.where(od["origin"] == "C", "B", "C")).to_csv("od.csv", index=False)
    return counts


def periods(*options, table="counts.csv"):
    done = CliRunner().invoke(
        app, ["periods", str(table), "--out", "out.csv", *options], catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return pd.read_csv("out.csv"), done.output


def test_counts_alone_give_one_plan_a_day_type_with_relative_headways():
    found, said = periods()
    assert list(found) == ["day_type", "start", "end", "level", "headway_s"]
    assert found["day_type"].tolist() == ["workday"] * 6 + ["weekend"] * 6
    assert found["start"].tolist() == STARTS * 2
    assert found["end"].tolist() == [*STARTS[1:], "23:00"] * 2
    assert found["level"].tolist() == [2, 3, 2, 3, 2, 1] * 2
    assert found["headway_s"].tolist() == [300, 120, 300, 120, 300, 600, 600, 240, 600, 240, 600, 600]
    assert "relative" in said
    assert "--network" in said


def test_headways_trains_and_waits_agree_with_a_line_worked_by_hand():
    write_network(capacity=550, headway_s=200)
    found = periods("--network", "network", "--od", "od.csv")[0].query(
        "subject == 'Red' and day_type == 'workday'"
    )
    # B>C carries A's and B's people: 6,600 an hour at the peak, or 15 trains at 80 % of 550.
    assert set(found["peak_section"]) == {"B>C"}
    assert found["section_flow"].tolist() == [2640, 6600, 2640, 6600, 2640, 660]
    assert found["headway_s"].tolist() == [600, 240, 600, 240, 600, 600]
    assert found["load_factor"].tolist() == [0.8] * 5 + [0.2]
    # A round trip is 4 runs of 300 s and 2 turnarounds of 180 s.
    assert found["trains"].tolist() == [3, 7, 3, 7, 3, 3]
    assert (found["train_hours"].sum(), found["baseline_train_hours"].sum()) == (3 * 13 + 7 * 4, 8 * 17)
    assert (found["wait_s"].min(), set(found["baseline_wait_s"])) == (120, {100})


def test_the_operators_timetable_is_judged_in_its_thinnest_half_hour():
    write_network(capacity=550)
    Path("network/timetable.csv").write_text("start,end,headway_s\n06:00,08:00,120\n08:00,23:00,300\n")
    found = periods("--network", "network", "--od", "od.csv")[0].query("start == '07:00'").iloc[0]
    assert (found["baseline_load_factor"], found["baseline_wait_s"]) == (6600 / 12 / 550, (60 + 150) / 2)


def two_lines():
    """Red runs from A to B until 22:00, and the emptier Blue from B to C all day."""
    Path("network").mkdir()
    Path("network/links.csv").write_text("from,to,line,seconds\nA,B,Red,900\nB,C,Blue,600\n")
    Path("network/lines.csv").write_text(
        "line,capacity,first_train,last_train\nRed,400,06:00,22:00\nBlue,1500,05:30,23:00\n"
    )
    return "--network", "network", "--od", "od.csv"


def test_the_networks_train_hours_are_the_sum_of_its_lines():
    found = periods(*two_lines())[0].query("day_type == 'workday'")
    hours = found.groupby("subject")[["train_hours", "baseline_train_hours"]].sum()
    assert hours.loc["network"].tolist() == pytest.approx(hours.loc[["Red", "Blue"]].sum().tolist(), abs=0.2)
    peak = found.query("start == '07:00'").set_index("subject")
    assert peak["trains"].to_dict() == {"network": 12 + 3, "Red": 12, "Blue": 3}
    assert peak.at["Red", "wait_s"] < peak.at["network", "wait_s"] < peak.at["Blue", "wait_s"]
    assert {f"{total:.0f}" for total in hours.loc[["Red", "Blue"]].sum()} <= set(texts_of("out.html"))


@pytest.mark.parametrize("has_lines", [True, False])
def test_a_plan_is_a_timetable_that_it_cannot_better(has_lines):
    options = two_lines()
    if not has_lines:
        Path("network/links.csv").write_text("from,to\nA,B\nB,C\n")
        Path("network/lines.csv").unlink()
    periods(*options, "--capacity", "500")
    Path("out.csv").rename("network/timetable.csv")
    found = periods(*options, "--capacity", "500")[0]
    assert found["train_hours"].tolist() == found["baseline_train_hours"].tolist()
    assert found["wait_s"].tolist() == pytest.approx(found["baseline_wait_s"].tolist(), abs=0.11)


def test_the_gtfs_feed_runs_each_lines_plan_and_replaces_only_an_earlier_plan():
    options = *two_lines(), "--gtfs", "feed"
    periods(*options)
    red = periods(*options)[0].query("subject == 'Red' and day_type == 'workday'")
    frequencies = pd.read_csv("feed/frequencies.txt").query("trip_id == 'Red-workday-1-0'")
    assert frequencies["headway_secs"].tolist() == red["headway_s"].tolist()
    assert frequencies["start_time"].tolist() == (red["start"] + ":00").tolist()
    network = load_network(Settings(), Path("feed"))
    at_eight = 3600 / network.timetable.plan("workday").by_minute(np.array(300))
    found = pd.DataFrame({"run_s": network.seconds, "headway_s": at_eight.round()}, network.section_names)
    assert found.loc[["A>B", "B>A"]].to_numpy().tolist() == [[900, red["headway_s"].min()]] * 2
    assert found.loc[["B>C", "C>B"]].to_numpy().tolist() == [[600, 600]] * 2
    with pytest.raises(UserError, match="holds other files"):
        periods("--network", "network", "--gtfs", "network")


def test_the_report_can_be_in_chinese():
    periods(*two_lines()[:2], "--lang", "zh")
    assert untranslated("out.html", "Red", "Blue") == []


def test_bengalurus_new_line_is_planned_from_the_days_since_it_opened(data):
    counts, stops = pd.read_parquet(data / "bengaluru/counts.parquet"), data / "bengaluru/stops.csv"
    counts.query("time < '2025-08-19'").to_parquet("august.parquet")
    found, said = periods("--network", str(stops), "--country", "IN", table="august.parquet")
    yellow = pd.read_csv(stops).query("line == 'Yellow'")["station"]
    real = counts[counts["station"].isin(yellow)].groupby("time")["entries"].sum()["2025-09"]
    peak = found.query("subject == 'Yellow' and day_type == 'weekend' and level == 3").iloc[0]
    real = real[real.index.day_of_week >= 5].between_time(peak["start"], peak["end"], "left").mean()
    assert peak["entries_per_hour"] == pytest.approx(real, rel=0.25)  # it had not yet run an ordinary weekend
    assert "on 2025-08-11" in said


def test_it_says_what_it_lacks_and_when_the_minimum_headway_is_not_enough():
    write_network(capacity="")
    found, said = periods("--network", "network")
    assert ("load_factor" in found, "trains" in found, set(found["basis"])) == (False, True, {"relative"})
    assert "--capacity" in said
    found, said = periods("--network", "network", "--capacity", "100")
    assert (found["headway_s"].min(), set(found["basis"])) == (120, {"balanced"})
    assert "balanced to the counts" in said
    assert "fuller than the target" in said


def test_service_hours_may_run_past_midnight():
    found = periods("--hours", "05:45-00:15")[0].query("day_type == 'workday'")
    assert (found["start"].iloc[0], found["end"].iloc[-1]) == ("05:45", "24:15")


def test_a_scrap_of_a_day_makes_no_plan(counts):
    counts[counts["time"] < "2025-03-15 07:00"].to_csv("counts.csv", index=False)
    found, said = periods()
    assert set(found["day_type"]) == {"workday"}
    assert "2025-03-15" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--od", "od.csv"], "needs a network"),
        (["--gtfs", "feed"], "Add --network"),
        (["--network", "other.csv"], "none of the counts"),
        (["--hours", "23:30-02:00"], "no entries"),
        (["--hours", "23:00-06:00"], "day_starts"),
        (["--hours", "morning"], "06:30-23:00"),
        (["--min-headway", "900"], "min_s"),
        (["--method", "best"], "published"),
    ],
)
def test_a_mistake_is_named(options, message):
    Path("other.csv").write_text("from,to\nX,Y\n")
    with pytest.raises(UserError, match=message):
        periods(*options)


def test_the_report_draws_each_levels_curve_the_headways_the_elbow_and_the_silhouette(browser, tmp_path):
    periods()
    page = browser.new_page()
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator(".scatterlayer .trace").count() == 2 * (3 + 1 + 2)


def test_hangzhous_weekend_has_a_plan_of_its_own(data):
    found = periods(table=data / "hangzhou" / "counts.parquet")[0]
    peaks = found.query("level == 3").groupby("day_type").size()
    assert (peaks["workday"], peaks["weekend"]) == (2, 1)
