from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

from streams.offline.simulator.railway import RailwaySimulator
from tests.feeds import WORKDAY
from tests.reports import untranslated
from tests.servers import assert_fits_schema, eventually, railpulse

pytestmark = pytest.mark.slow


def write_counts():
    """Five workdays by the hour from 06:00 to 22:00, the last of them only until 10:00."""
    hours = pd.date_range("2025-03-10", "2025-03-14 10:00", freq="h")
    grid = pd.MultiIndex.from_product(
        [hours[(hours.hour >= 6) & (hours.hour <= 22)], ["A", "B"]], names=["time", "station"]
    )
    counts = grid.to_frame(index=False)
    counts["entries"] = np.random.default_rng(0).poisson(100 * counts["time"].dt.hour)
    counts.to_csv("counts.csv", index=False)
    return counts


def write_daily(days, series="VNP>AOH"):
    dates = pd.date_range(end=WORKDAY - timedelta(1), periods=days)
    passengers = np.random.default_rng(0).poisson(np.where(dates.day_of_week == 4, 2000, 1000))
    daily = pd.DataFrame({"date": dates, "series": series, "passengers": passengers})
    daily.to_csv("daily.csv", index=False)
    return daily


def test_a_flow_backtest_has_a_row_for_each_actual_and_prints_the_score_that_its_file_earns(
    browser, tmp_path
):
    counts = write_counts()
    said = railpulse(
        "backtest",
        "flow",
        "counts.csv",
        "--test-from",
        "2025-03-13",
        "--out",
        "out.csv",
        "--steps",
        "1,3",
        "--lang",
        "zh",
    ).stdout

    found = pd.read_csv("out.csv", parse_dates=["time"])
    assert list(found) == ["time", "station", "measure", "steps", "p10", "p50", "p90"]
    scored = found.query("steps == 3").merge(counts)
    assert len(found) == 2 * len(scored) == 2 * len(counts.query("time >= '2025-03-13'"))
    assert f"{100 * (scored['p50'] - scored['entries']).abs().sum() / scored['entries'].sum():.2f}" in said
    page = browser.new_page()
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator(".scatterlayer .trace").count() == 10
    assert "3月13日" in page.locator(".xaxislayer-above").first.text_content()
    assert untranslated("out.html") == []


def test_the_future_of_a_counts_table_starts_where_it_ends_and_keeps_its_hours():
    write_counts()
    assert "天数太少" in railpulse("forecast", "counts.csv", "--out", "out.csv", "--lang", "zh").stdout
    assert untranslated("out.html") == []

    found = pd.read_csv("out.csv", parse_dates=["time"]).query("station == 'A'")
    assert found["time"].dt.hour.tolist() == [*range(11, 23), *range(6, 11)]
    assert found["p50"][:12].tolist() == pytest.approx(100 * np.arange(11, 23), rel=0.1)
    assert set(found["measure"]) == {"entries"}


def test_a_daily_backtest_takes_queries_and_prints_the_score_that_its_file_earns():
    daily = write_daily(100)
    pyarrow.csv.write_csv(
        RailwaySimulator(0, 20_000, bot_ratio=0).features(WORKDAY - timedelta(60), 60), "queries.csv"
    )
    options = "--test-from 2025-02-26 --out out.csv --queries queries.csv --budget 10 --country hk,cn"
    said = railpulse("backtest", "daily", "daily.csv", *options.split()).stdout

    found = pd.read_csv("out.csv", parse_dates=["date"])
    assert list(found) == ["date", "series", "steps", "p10", "p50", "p90"]
    scored = found.query("steps == 1").merge(daily)
    error = 100 * ((scored["p50"] - scored["passengers"]).abs() / scored["passengers"]).mean()
    assert len(scored) == 14 and error < 8 and f"{error:.2f}" in said


def test_the_future_of_a_short_daily_table_is_its_weekday_level_with_warnings():
    Path("daily.csv").write_text(
        "date,series,passengers\n" + "".join(f"2040-01-{day:02},G1,{day % 7}00\n" for day in range(1, 15))
    )
    said = railpulse("forecast", "daily.csv", "--out", "out.csv", "--days", "7").stdout

    assert pd.read_csv("out.csv")["p50"].tolist() == [100, 200, 300, 400, 500, 600, 0]
    assert "Too few days" in said and "2040 are not all known" in said


def test_the_service_forecasts_imported_daily_series(on_kafka):
    write_daily(80, "G87")
    on_kafka.env["RAILPULSE_FORECASTS__DAILY_BUDGET"] = "10"
    on_kafka.command("history", "import", "daily.csv")
    on_kafka.start_worker().ready()

    (forecast,) = eventually(lambda: on_kafka.records("forecasts"))
    assert_fits_schema("forecasts", forecast)
    assert (forecast["series"], forecast["first_date"], forecast["status"]) == ("G87", str(WORKDAY), "ok")
    assert forecast["passengers"]["p50"][:3] == pytest.approx([1000, 1000, 2000], rel=0.15)
