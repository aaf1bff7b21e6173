"""Every count on the board, in the API and in the CSVs, against pandas."""

from datetime import timedelta
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import oracle
from tests.feeds import WORKDAY, as_records, simulated_taps, tap
from tests.web.pages import curve, download, english_on, figure, get_json, rows

MEASURES = ["entries", "exits"]


def as_counts(taps):
    entries = (taps["direction"] == "in").astype(int)
    return taps[["station"]].assign(time=pd.to_datetime(taps["time"]), entries=entries, exits=1 - entries)


def local(times):
    return pd.to_datetime(pd.Series(times).str[:19])


def assert_flow(page, view, counts, measures):
    """The figure, the curve, the API's steps and the CSV's."""
    expect(figure(page, "Entries today")).to_have_text(f"{counts['entries'].sum():,}")
    assert view["entries_today"] == counts["entries"].sum()
    steps, table = pd.DataFrame(view["flow"]), download(page, "flow")
    step_of_row = local(steps["time"]).searchsorted(counts["time"], "right") - 1
    for measure in measures:
        true = counts[measure].groupby(step_of_row).sum().reindex(steps.index, fill_value=0).tolist()
        page.locator("#flow").get_by_role("button", name=measure).click()
        assert [value or 0 for value in curve(page)] == true == steps[measure].fillna(0).tolist()
        assert table.set_index("time").loc[steps["time"], measure].fillna(0).tolist() == true
    page.locator("#flow").get_by_role("button", name="entries").click()
    assert table["entries_p50"].dropna().tolist() == [step["entries_p50"] for step in view["forecast"]]


def assert_board(page, url, counts, until, at=None, recent_minutes=15, measures=MEASURES):
    query = {"at": at} if at else {}
    counts = counts[counts["time"] < until]
    is_recent = counts["time"] >= pd.Timestamp(until) - timedelta(minutes=recent_minutes)
    recent = counts[measures].mul(is_recent, axis=0).groupby(counts["station"]).sum()
    page.goto(f"{url}/?{urlencode(query)}")
    expect(page.locator("#clock")).to_have_text(until.replace(" ", ""))
    view = get_json(f"{url}/api/metro?{urlencode(query)}")
    assert_flow(page, view, counts, measures)

    for table in (pd.DataFrame(view["stations"]), download(page, "stations")):
        table = table.set_index("name").loc[recent.index]
        assert table[measures].fillna(0).astype(int).equals(recent)
        assert table["entries_today"].tolist() == counts.groupby("station")["entries"].sum().tolist()
    tiles = dict(tile.split("\n")[:2] for tile in page.locator(".tiles a").all_inner_texts())
    for name in recent.index[recent.sum(axis=1) > 0]:
        assert tiles[name] == f"{recent['entries'][name]:,}"
    for name, entries, *_ in rows(page, "stations"):
        assert entries.replace("–", "0") == f"{recent['entries'][name]:,}"

    for name in recent["entries"].sort_values().index[[0, len(recent) // 2, -1]]:
        page.goto(f"{url}/station?{urlencode(query | {'name': name})}")
        own = get_json(f"{url}/api/station?{urlencode(query | {'name': name})}")
        assert_flow(page, own, counts[counts["station"] == name], measures)
        for measure in measures if recent.loc[name].any() else ():
            expect(figure(page, f"{measure}, last {recent_minutes}")).to_have_text(
                f"{recent[measure][name]:,}"
            )


def test_the_shenzhen_file_is_all_there_and_what_is_lacking_says_how_to_supply_it(data, without_broker, page):
    url = without_broker.start_worker().ready().url
    without_broker.command("send", data / "shenzhen" / "taps.csv")
    without_broker.settled(37_000)
    counts = as_counts(oracle.shenzhen_taps(data))
    assert counts["entries"].sum() == 9620
    assert_board(page, url, counts, "2018-09-01 11:31")

    expect(page.locator("#sections")).to_contain_text("network.files")
    expect(page.locator("#destinations")).to_contain_text("the same card id")
    expect(page.get_by_text("None", exact=True)).to_have_count(0)
    page.goto(url)
    expect(page.locator("#ods")).to_contain_text("the same card id")
    expect(page.locator("#flow")).to_contain_text("history import")
    expect(page.get_by_text("None", exact=True)).to_have_count(0)
    expect(page.locator(".tiles")).not_to_contain_text("Silent")
    page.get_by_role("button", name="中文").click()
    expect(page.locator("#ods")).to_contain_text("卡号")
    assert english_on(page) == []


def test_an_imported_day_shows_its_counts_before_and_after_the_feed_begins(without_broker, page):
    yesterday = WORKDAY - timedelta(1)
    (taps := simulated_taps(day=yesterday).drop_duplicates()).to_csv("taps.csv", index=False)
    url = without_broker.start_worker().ready().url
    without_broker.command("history", "import", "taps.csv")
    counts = as_counts(taps)
    assert_board(page, url, counts, f"{yesterday} 18:07", f"{yesterday}T18:07")

    without_broker.produce(as_records([tap("06:00", f"C{n}", "New station") for n in range(20)]))
    without_broker.settled(20)
    assert_board(page, url, counts, f"{WORKDAY} 03:00", f"{WORKDAY}T03:00")
    page.goto(url)
    expect(figure(page, "Entries today")).to_have_text("20")


@pytest.mark.parametrize(
    ("city", "day", "until", "recent_minutes", "measures"),
    [
        ("hangzhou", "2019-01-21", "18:20", 20, ["entries"]),
        ("bengaluru", "2025-08-12", "18:00", 60, MEASURES),
    ],
)
def test_a_day_imported_by_longer_intervals_shows_no_finer_ones(
    data, without_broker, page, city, day, until, recent_minutes, measures
):
    counts = pd.read_parquet(data / city / "counts.parquet").astype({"station": str})
    counts = counts[counts["time"].between(f"{day} 03:00", f"{day} 23:59")].astype(
        dict.fromkeys(measures, int)
    )
    counts.to_parquet("day.parquet")
    without_broker.command("history", "import", "day.parquet")
    url = without_broker.start_worker().ready().url
    assert_board(page, url, counts, f"{day} {until}", f"{day}T18:27", recent_minutes, measures)
