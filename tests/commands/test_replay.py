import json
from pathlib import Path

import pandas as pd

from tests import oracle
from tests.feeds import tap
from tests.servers import railpulse


def test_shuffled_files_count_whole_and_a_surge_is_found_against_their_earlier_days(browser, tmp_path):
    city = "--date 2025-03-10 --days 3 --stations 8 --trips 40000 --surge Stadium@14:00+2000"
    railpulse("simulate", "--out", "taps.parquet", *city.split())
    taps = pd.read_parquet("taps.parquet").sample(frac=1, random_state=0)
    taps[::2].to_csv("one.csv", index=False)
    taps[1::2].to_json("two.jsonl", orient="records", lines=True)
    railpulse("replay", "one.csv", "two.jsonl", "--out", "out")

    assert oracle.from_csv("out/counts.csv", 2) == oracle.counts(taps)
    assert oracle.from_csv("out/od.csv", 3) == oracle.trips(taps, "min")
    summary = json.loads(Path("out/summary.json").read_text())
    assert (summary["read"], summary["counted"]) == (len(taps), len(oracle.distinct_taps(taps)))
    alerts = pd.read_csv("out/alerts.csv")
    first = alerts.iloc[0]
    assert (first["kind"], first["subject"]) == ("surge", "Stadium")
    assert "2025-03-12 13:55" <= first["start"] < first["end"] <= "2025-03-12 14:45"
    assert alerts["end"].max() <= "2025-03-12 15:15"  # the rest are the same crowd, on its way and leaving
    forecasts = pd.read_csv("out/forecasts.csv")
    assert forecasts.eval("(0 <= p10) & (p10 <= p50) & (p50 <= p90)").all()

    page = browser.new_page()
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert page.locator(".scatterlayer .trace").count() == 2
    assert page.get_by_role("cell", name="Stadium", exact=True).count() >= 2


def test_a_stations_name_stays_text_in_tables_and_the_report(browser, tmp_path):
    names = ["=1+1", '<img src=x onerror="document.title=1">', "a,b", "-5"]
    pd.DataFrame([tap("08:00", name, name) for name in names]).to_csv("taps.csv", index=False)
    railpulse("replay", "taps.csv", "--out", "out")

    assert set(pd.read_csv("out/counts.csv")["station"]) == {"'=1+1", *names[1:]}
    page = browser.new_page()
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert page.get_by_role("cell", name=names[1]).count() == 1
    assert page.locator("img").count() == 0
