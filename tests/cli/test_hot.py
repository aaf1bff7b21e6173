"""`backtest hot`, and `hot` with seats and sales, on a small line whose truth is known."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.reports import texts_of, untranslated
from tests.servers import railpulse

pytestmark = pytest.mark.slow

CELL = ["origin", "destination", "travel_date"]
SIZES, CONVERSION = {"A": 400, "B": 40, "C": 4}, {"A": 0.02, "B": 0.5, "C": 0.5}
TODAY = pd.Timestamp(2025, 8, 20)


def write_queries(sizes=SIZES):
    """Those made up to today, without the zeros. Returns the whole presales."""
    cells = [sizes, ["Z"], pd.date_range("2025-06-10", "2025-09-03"), range(15)]
    rows = pd.MultiIndex.from_product(cells, names=[*CELL, "lead_days"]).to_frame(index=False)
    rows["clicks"] = np.random.default_rng(0).poisson(rows["origin"].map(sizes))
    made = rows["travel_date"] - pd.to_timedelta(rows["lead_days"], "D") <= TODAY
    rows[made].query("clicks > 0").to_csv("queries.csv", index=False)
    return rows


def backtested(*more):
    railpulse(
        "backtest",
        "hot",
        "queries.csv",
        "--test-from",
        "2025-08-10",
        "--out",
        "out.csv",
        "--days-left",
        "3,7",
        *more,
    )
    return pd.read_csv("out.csv", parse_dates=["travel_date"])


def test_a_backtest_sees_its_leads_and_nothing_later_and_an_absent_row_is_zero():
    rows = write_queries({"A": 0.1, "B": 0.03})  # many days pass without a query
    found = backtested("--lang", "zh")

    assert list(found) == [*CELL, "days_left", "seen", "p10", "p50", "p90", "usual", "p_hot"]
    for left, some in found.groupby("days_left"):
        seen = rows.query(f"lead_days >= {left}").groupby(CELL, as_index=False)["clicks"].sum()
        assert some.merge(seen).eval("seen == clicks").sum() == len(some) >= 2 * 11
    assert found.eval("seen <= p10 <= p50 <= p90 and 0 <= p_hot <= 1").all()
    assert "热门日期评分（%）" in texts_of("out.html") and untranslated("out.html", "A") == []

    later = rows["travel_date"] - pd.to_timedelta(rows["lead_days"], "D") > "2025-08-12"
    rows.assign(clicks=rows["clicks"] + 50 * later).query("clicks > 0").to_csv("queries.csv", index=False)
    early = found[found["travel_date"] - pd.to_timedelta(found["days_left"], "D") <= "2025-08-12"]
    assert len(early.merge(backtested())) == len(early) > 20


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--test-from", "2025-08-10", "--days-left", "20"], "raise --presale-days"),
        (["--test-from", "2025-05-01"], "no query to learn from"),
        (["--test-from", "2026-01-01"], "end too early"),
    ],
)
def test_a_backtest_that_cannot_be_run_says_why(options, said):
    write_queries()
    assert (
        said in railpulse("backtest", "hot", "queries.csv", "--out", "out.csv", *options, check=False).stderr
    )


def test_sales_turn_clicks_into_passengers_and_the_shortfall_leads_the_ranking():
    sales = write_queries().groupby(CELL, as_index=False)["clicks"].sum()
    wanted = (sales.pop("clicks") * sales["origin"].map(CONVERSION)).round()
    sales["seats"] = np.where(sales["travel_date"].dt.day_of_week == 4, 200, 500)  # B wants 300
    sales["sales"] = np.minimum(wanted, sales["seats"]).where(sales["travel_date"] <= TODAY)
    sales.to_csv("sales.csv", index=False)
    sales.drop(columns="sales").replace("C", "Cee").to_csv("seats.csv", index=False)

    railpulse("hot", "queries.csv", "--out", "hot.csv", "--seats", "sales.csv", "--lang", "zh")
    ranked = pd.read_csv("hot.csv")
    assert ranked.groupby("origin")["conversion"].mean().to_dict() == pytest.approx(CONVERSION, rel=0.05)
    short = ranked.query("shortfall > 0")
    assert short["rank"].tolist() == [1, 2] and set(short["origin"]) == {"B"}
    assert sorted(short["travel_date"]) == [str(date(2025, 8, day)) for day in (22, 29)]
    assert short["shortfall"].tolist() == pytest.approx([100, 100], abs=25)
    assert "未购到票人数" in texts_of("hot.html") and untranslated("hot.html", "A") == []

    said = railpulse("hot", "queries.csv", "--out", "hot.csv", "--seats", "seats.csv").stdout
    ranked = pd.read_csv("hot.csv")
    assert "the figures are clicks" in said and ranked.filter(regex="passengers|shortfall").empty
    assert ranked["clicks_per_seat"].dropna().is_monotonic_decreasing
    assert "stations that no query names: Cee." in said

    sales[sales["travel_date"] <= TODAY].to_csv("past.csv", index=False)
    said = railpulse("hot", "queries.csv", "--out", "hot.csv", "--seats", "past.csv").stdout
    assert "no seats for the dates on sale" in said and "Shortfall" not in texts_of("hot.html")
    assert pd.read_csv("hot.csv")["passengers_p50"].notna().all()
