import json
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from streams.core.config import Settings
from streams.domain.outputs.tables import write_table
from streams.offline.replay.results import replay
from tests import oracle
from tests.feeds import tap
from tests.reports import untranslated
from tests.servers import railpulse

pytestmark = pytest.mark.slow


def test_shuffled_files_count_whole_and_a_surge_is_found_against_their_earlier_days(browser, tmp_path):
    city = "--date 2025-03-10 --days 3 --stations 8 --trips 40000 --surge Stadium@14:00+2000"
    railpulse("simulate", "--out", "taps.parquet", *city.split())
    taps = pd.read_parquet("taps.parquet").sample(frac=1, random_state=0)
    taps[::2].to_csv("one.csv", index=False)
    taps[1::2].to_json("two.jsonl", orient="records", lines=True)
    railpulse("replay", "one.csv", "two.jsonl", "--out", "out", "--lang", "zh")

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
    assert untranslated("out/report.html", *set(taps["station"])) == []


def test_a_stations_name_stays_text_in_tables_and_the_report(browser, tmp_path):
    names = ["=1+1", '<img src=x onerror="document.title=1">', "a,b", "-5"]
    pd.DataFrame([tap("08:00", name, name) for name in names]).to_csv("taps.csv", index=False)
    railpulse("replay", "taps.csv", "--out", "out")

    assert set(pd.read_csv("out/counts.csv")["station"]) == {"'=1+1", *names[1:]}
    page = browser.new_page()
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert page.get_by_role("cell", name=names[1]).count() == 1
    assert page.locator("img").count() == 0


def test_passing_over_idle_hours_changes_no_result(monkeypatch):
    """A first day, with no baseline, on which a station falls silent; and three strays before it."""
    city = "--date 2025-03-12 --stations 6 --trips 30000 --clean"
    railpulse("simulate", "--out", "day.csv", *city.split())
    day = pd.read_csv("day.csv").query("time < '2025-03-12 09'")
    strays = day[:3].assign(time=["2025-03-03 08:27:00", "2025-03-03 12:01:00", "2025-03-11 23:58:00"])
    pd.concat([strays, day.query("station != 'Stadium' or time < '2025-03-12 08'")]).to_csv("taps.csv")

    def results(folder):
        replay([Path("taps.csv")], [], Path(folder), Settings(), lambda *_: nullcontext(int), False)
        return {file.name: file.read_text() for file in Path(folder).glob("*.csv")}

    quick = results("quick")
    monkeypatch.setattr("streams.metro.flow.station_detector.is_idle", lambda *_: False)
    monkeypatch.setattr("streams.metro.od.live.has_busy_pair", lambda *_: True)
    monkeypatch.setattr("streams.metro.replay.MIN_IN_A_CROWD", 0)
    monkeypatch.setattr("streams.metro.replay.FORECASTS_AT_ONCE", 7)
    assert quick == results("thorough")
    assert "feed_gap,Stadium" in quick["alerts.csv"]
    assert "2025-03-03 08:30" in quick["forecasts.csv"]


def test_a_columns_name_stays_one_cell_of_text():
    write_table(Path("modes.csv"), pa.table({"p_bus, tram": [0.5], 'p_"car"': [0.5], "=1+1": [0]}))
    assert list(pd.read_csv("modes.csv")) == ["p_bus, tram", 'p_"car"', "'=1+1"]
