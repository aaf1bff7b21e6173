import json
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pytest

from benchmarks.railway_truth import hot_dates
from streams.offline.simulator.railway import Burst, RailwaySimulator
from streams.offline.simulator.railway_feed import query_feed
from tests import oracle
from tests.feeds import WORKDAY
from tests.reports import untranslated
from tests.servers import railpulse

pytestmark = pytest.mark.slow


RAILWAY = {"seed": 3, "daily_queries": 200_000}


def write_history(days):
    pyarrow.csv.write_csv(
        RailwaySimulator(**RAILWAY).features(WORKDAY - timedelta(days), days), "history.csv"
    )


def test_flight_searches_agree_with_pandas(data):
    Path("railpulse.toml").write_text(oracle.FLIGHTS_CONFIG)
    railpulse("replay", data / "searches" / "flights.csv", "--out", "out")

    searches, summary = oracle.flight_searches(data), json.loads(Path("out/summary.json").read_text())
    expected = oracle.features(searches)
    assert oracle.features_in_csv("out/queries.csv") == expected
    assert (summary["read"], summary["counted"]) == (47_007, len(searches))
    assert summary["reasons"] == {"filtered": 1809, "missing_field": 21, "past_date": 5}
    assert pd.read_csv("out/alerts.csv").query("observed < 20").empty  # a few clicks are never hot
    assert summary["beyond_presale"] == sum(found[0] for cell, found in expected.items() if cell[3] >= 15)


def test_a_flood_of_bots_is_a_storm_and_no_surge_while_a_rush_of_people_is_a_surge():
    flood = Burst(datetime.combine(WORKDAY, time(21, 58)), 60, minutes=70)
    rush = Burst(datetime.combine(WORKDAY, time(15, 10)), 3000, origin="VNP", destination="QAK", lead_days=3)
    write_history(28)
    pyarrow.csv.write_csv(
        query_feed(RailwaySimulator(**RAILWAY, flood=flood, surge=rush), WORKDAY).events, "queries.csv"
    )
    railpulse("replay", "queries.csv", "--history", "history.csv", "--out", "out", "--lang", "zh")
    assert untranslated("out/report.html") == []

    alerts = pd.read_csv("out/alerts.csv")
    assert alerts.query("subject == 'EWH>EXH' and travel_date == '2025-03-17'")["kind"].tolist() == [
        "bot_storm"
    ]
    surges = alerts.query("kind == 'od_surge'")
    assert surges[["subject", "travel_date", "days_left"]].to_numpy().tolist() == [
        ["VNP>QAK", "2025-03-15", 3]
    ]
    assert "15:05" <= surges["start"].item()[11:16] <= "15:15"
    assert len(alerts.query("kind == 'bot_storm'")) == 1
    assert len(alerts.query("kind == 'od_hot'")) > 5


@pytest.mark.parametrize(("days", "of_ten"), [(12, 7), (42, 8)])
def test_hot_ranks_planted_dates_first_and_says_when_history_is_short(days, of_ten):
    write_history(days)
    travel = WORKDAY + timedelta(2)
    Path("seats.csv").write_text(
        f"travel_date,origin,destination,train,seats\n{travel},VNP,AOH,G1,500\n{travel},VNP,AOH,G3,700\n"
    )
    said = railpulse(
        "hot", "history.csv", "--out", "hot.xlsx", "--seats", "seats.csv", "--report", "hot.html"
    ).stdout

    sheets = pd.read_excel("hot.xlsx", sheet_name=None, engine="calamine")
    ranked, planted = (
        sheets["Sheet1"],
        hot_dates(RailwaySimulator(**RAILWAY), WORKDAY, 15).to_pandas(date_as_object=False),
    )
    assert len(ranked.head(10).merge(planted, on=["origin", "destination", "travel_date"])) >= of_ten
    assert ranked["rank"].tolist() == list(range(1, len(ranked) + 1)) and ranked["days_left"].min() == 1
    assert ranked.eval("(seen <= p10) & (p10 <= p50) & (p50 <= p90)").all()
    assert ranked["seats"].dropna().tolist() == [1200]
    assert ("Little history" in said) == ("Little history" in sheets["Notes"].to_csv()) == (days == 12)


def test_a_holidays_totals_add_up_each_ods_dates_from_its_eve_to_the_last_on_sale():
    Path("logs").mkdir()
    pyarrow.csv.write_csv(RailwaySimulator(**RAILWAY).features(date(2025, 9, 8), 14), "logs/queries.csv")
    railpulse("hot", "logs", "--out", "hot.csv", "--holiday-totals", "totals.csv")

    ranked, totals, od = pd.read_csv("hot.csv"), pd.read_csv("totals.csv"), ["origin", "destination"]
    holiday = ranked.query("travel_date >= '2025-09-30'")
    assert set(holiday["holiday"]) == {"National Day, eve", "National Day"}
    assert ranked["holiday"].count() == len(holiday)
    assert totals[["from", "to"]].drop_duplicates().to_numpy().tolist() == [["2025-09-30", "2025-10-05"]]
    assert totals.set_index(od)["p50"].to_dict() == holiday.groupby(od)["p50"].sum().to_dict()
    assert totals.set_index(od)["peak"].to_dict() == holiday.groupby(od)["p50"].max().to_dict()
    assert (
        totals["p50"].is_monotonic_decreasing and "National Day: the busiest" in Path("hot.html").read_text()
    )


def test_clusters_rise_from_cold_to_hot_and_come_with_a_report(browser, tmp_path):
    write_history(35)
    railpulse("clusters", "history.csv", "--out", "clusters.csv", "--lang", "zh")
    assert untranslated("clusters.html") == []

    found, cell = pd.read_csv("clusters.csv"), ["origin", "destination", "travel_date"]
    assert list(found) == [*cell, "day_class", "cluster", "hot"]
    whole = (
        pd.read_csv("history.csv")
        .groupby(cell, as_index=False)["clicks"]
        .sum()
        .query("'2025-02-22' < travel_date < '2025-03-11'")
    )
    ordinary = found.merge(whole).query("day_class == 'ordinary'")
    assert ordinary.groupby("cluster")["clicks"].mean().is_monotonic_increasing
    assert (ordinary["hot"] == (ordinary["cluster"] == ordinary["cluster"].max())).all()
    page = browser.new_page()
    page.goto((tmp_path / "clusters.html").as_uri())
    assert page.locator(".scatterlayer .trace").count() >= 2 * ordinary["cluster"].nunique()
