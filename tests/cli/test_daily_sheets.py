from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from models.calendar import Calendar
from models.daily.history import DailySeries
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import LocalTime
from streams.daily.series import totals_of
from streams.ingest.count_tables import COUNTS, DAILY, read_count_table
from streams.offline.analysis.daily_forecast import DailyForecastReport
from tests.reports import texts_of, untranslated
from tests.servers import railpulse


def read(text):
    Path("days.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
    counted = read_count_table(Path("days.csv"), [COUNTS, DAILY], Settings())
    return {day.day: series for day, series in totals_of(counted, LocalTime(Settings().time)).items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("日期,星期,甲,乙 / 2025-03-01,六,1,2 / 2025-03-02,日,3,", {1: {"甲": 1, "乙": 2}, 2: {"甲": 3}}),
        ("Riders / Date;A / 12/03/2025;1 / 13/03/2025;2", {12: {"A": 1}, 13: {"A": 2}}),
        ("date,weekday,train,sold / 2025-03-01,Sat,G1,1 / 2025-03-01,Sat,G3,2", {1: {"G1": 1, "G3": 2}}),
        ("date,Times Square,Penn / 2025-03-01,1,2", {1: {"Times Square": 1, "Penn": 2}}),
        ("date,station_id,riders / 2025-03-01,101,5 / 2025-03-01,102.0,6", {1: {"101": 5, "102": 6}}),
        ("日期,出发站,到达站,人数 / 2025-03-01,甲,乙,7", {1: {"甲>乙": 7}}),
        (
            "date,stop,on,off / 2025-03-01,A,1,2 / 2025-03-01,B,3,4",
            {1: {"A on": 1, "A off": 2, "B on": 3, "B off": 4}},
        ),
    ],
)
def test_a_daily_table_is_read_under_its_own_headings(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,A / 2025-03-01,1 / 2025-03-02,l2 / 2025-03-03,3", "row 3, has passengers that is not a count"),
        ("date,A / 2025-03-01,1 / 2025-03-01,2", "row 3, has the time and place of row 2"),
        ("date,A / 2025-03-01,1 / 2025-13-02,1", "row 3, has no date"),
        ("date,A / 01/03/2025,1 / 02/03/2025,2", "--date-order"),
        ("date,user,n / 2025-03-01,u1,1 / 2025-03-01,u2,2", "a row for each tap or query"),
        ("when,A / Monday,1", "no column of dates"),
    ],
)
def test_a_doubtful_daily_table_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_holidays_total_joins_its_actual_days_to_its_forecast_ones_beside_last_years():
    days = pd.date_range("2024-09-01", "2025-10-02")
    history = DailySeries(np.arange(len(days), dtype=float)[None], ["G1"], date(2024, 9, 1), Calendar())
    actual = pd.Series(history.values[0], days)
    quantiles = np.full((1, 10, 3), [900.0, 1000, 1100])
    quantiles[0, 3] += 500

    (row,) = DailyForecastReport(history, quantiles, []).holiday_totals().to_dict("records")
    assert (row["holiday"], row["from"], row["to"]) == ("National Day", date(2025, 9, 30), date(2025, 10, 9))
    assert row["total"] == actual["2025-09-30":].sum() + 7500
    # Seven days are forecast, each give or take 100: errors in step would make 700, and unrelated ones 265.
    assert 265 < row["total"] - row["total_p10"] == row["total_p90"] - row["total"] < 700
    assert row["a_day_last_year"] == actual["2024-09-30":"2024-10-08"].mean()
    assert (row["peak_date"], row["peak"]) == (date(2025, 10, 6), 1500)

    short = DailyForecastReport(history, quantiles[:, :5], [])
    assert short.holiday_totals().empty and "National Day runs past" in short.caveats[0]


def test_a_workbook_with_a_column_for_each_series_gives_whole_passengers_and_named_holidays(
    browser, tmp_path
):
    sheet = pd.DataFrame({"日期": pd.date_range(end="2025-09-25", periods=14), "到达": 101, "出发": 200})
    sheet.to_excel("days.xlsx", index=False, startrow=2)
    said = railpulse("forecast", "days.xlsx", "--out", "out.csv", "--holiday-totals", "totals.csv").stdout

    found = pd.read_csv("out.csv", index_col="date").query("series == '到达'")
    assert "passengers from 到达, 出发" in said and found["p10"].dtype == int
    assert found["holiday"].dropna().tolist() == [
        "National Day, eve",
        *["National Day"] * 8,
        "National Day, day after",
    ]
    assert pd.read_csv("totals.csv")[["series", "total"]].to_numpy().tolist() == [
        ["出发", 2000],
        ["到达", 1010],
    ]
    page = browser.new_page()
    page.goto((tmp_path / "out.html").as_uri())
    assert page.locator(".scatterlayer .trace").count() == 6


@pytest.mark.parametrize("command", ["forecast", "backtest daily --test-from 2025-01-15"])
def test_a_published_report_in_chinese_shows_the_hyper_parameters_chosen(command):
    days = pd.date_range("2023-12-01", "2025-02-20")
    sheet = pd.DataFrame({"日期": days, "到达": 100 + days.day_of_week, "出发": 200, "新线": 50})
    sheet.assign(新线=sheet["新线"].where(days > "2025-02-10")).to_csv("days.csv", index=False)
    options = "days.csv --out out.csv --published --budget 10 --lang zh"
    said = railpulse(*command.split(), *options.split()).stdout

    assert "look_back" in said and {"超参数", "回看天数"} <= set(texts_of("out.html"))
    assert untranslated("out.html") == []
    assert {"forecast": "清明节", "backtest": "同比推算 WMAPE"}[command.split()[0]] in texts_of("out.html")
