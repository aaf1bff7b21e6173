"""Range queries and the daily report, against pandas."""

import io
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from streams.domain.outputs.report import Change, shown
from tests.feeds import as_records
from tests.reports import texts_of, untranslated
from tests.servers import RedisServer, Service, eventually, fetch
from tests.web.pages import download, english_on, get_json, rows

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("ranges")]
MEASURES = ["entries", "exits"]


def asked(url, route, **query):
    """The JSON's rows, once the CSV is seen to hold the same. Times are as on the wall clock."""
    address = f"?{urlencode(query, True)}"
    table = pd.DataFrame(get_json(f"{url}/api/{route}{address}")[route])
    csv = pd.read_csv(io.StringIO(fetch(f"{url}/api/{route}.csv{address}")[1]))
    assert list(csv)[:4] == [
        "time",
        *(["station", *MEASURES] if route == "counts" else ["origin", "destination", "trips"]),
    ]
    assert csv["time"].str[:16].tolist() == table["time"].str[:16].str.replace("T", " ").tolist()
    pd.testing.assert_frame_equal(csv.iloc[:, 1:], table[csv.columns[1:]].fillna(np.nan), check_dtype=False)
    return table


def by_step(table, since, until, step, keys, values):
    """Steps are counted from `since`. A sum of nothing is NaN."""
    within = table[(table["time"] >= since) & (table["time"] < until)]
    start = pd.Timestamp(since) + (within["time"] - pd.Timestamp(since)).dt.floor(f"{step}min")
    return within.groupby([start, *keys], observed=True)[values].sum(min_count=1).astype(float)


def assert_same(found, true):
    found = found.assign(time=pd.to_datetime(found["time"].str[:19])).set_index(true.index.names)[
        true.columns
    ]
    assert len(true) and found.dropna(how="all").astype(float).sort_index().equals(true.sort_index())


def read(data, city, name):
    table = pd.read_parquet(data / city / f"{name}.parquet")
    return table.astype(
        {"time": "datetime64[us]"}
        | {end: str for end in ("station", "origin", "destination") if end in table}
    )


@pytest.fixture(scope="module")
def bengaluru(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bengaluru")
    with RedisServer(folder / "redis") as redis, Service(folder, redis, None, "railpulse") as service:
        service.env |= {
            "RAILPULSE_STATE_DIR": str(folder / "state"),
            "RAILPULSE_TIME__ZONE": "Asia/Kolkata",
            "RAILPULSE_TIME__COUNTRY": "IN",
            "RAILPULSE_NETWORK__FILES": str(data / "bengaluru" / "stops.csv"),
        }
        service.counts, service.od = read(data, "bengaluru", "counts"), read(data, "bengaluru", "od")
        service.od = service.od[service.od["time"].between("2025-08-11 03:00", "2025-08-14 02:00")]
        service.od.to_parquet(folder / "od.parquet")
        year_before = pd.DataFrame(
            {"date": ["2024-08-12", "2024-08-13"], "series": "network", "passengers": 700_000}
        )
        year_before.to_csv(folder / "daily.csv", index=False)
        for file in (data / "bengaluru" / "counts.parquet", folder / "od.parquet", folder / "daily.csv"):
            service.command("history", "import", file)
        service.url = service.start_worker().ready().url
        yield service


@pytest.mark.parametrize("step", [60, 180, 1440])
def test_bengalurus_ranges_equal_pandas_and_its_gap_is_empty(bengaluru, data, step):
    url, counts, span = (
        bengaluru.url,
        bengaluru.counts,
        {"since": "2025-08-11T00:00", "until": "2025-09-03T12:00"},
    )
    found = asked(url, "counts", **span, step=step)
    assert_same(found, by_step(counts, *span.values(), step, ["station"], MEASURES))
    assert found[found["time"].str.startswith("2025-08-25")][MEASURES].isna().all(axis=None)

    yellow = (
        pd.read_csv(data / "bengaluru" / "stops.csv").drop_duplicates("station").query("line == 'Yellow'")
    )
    for query, stations in (
        ({"station": "network"}, counts),
        ({"line": "Yellow"}, counts.merge(yellow["station"])),
    ):
        assert_same(
            asked(url, "counts", **span, **query, step=step),
            by_step(stations, *span.values(), step, [], MEASURES),
        )
    span = {"since": "2025-08-11T21:00", "until": "2025-08-13T09:00"}
    true = by_step(bengaluru.od, *span.values(), step, ["origin", "destination"], ["trips"]).query(
        "trips > 0"
    )
    assert_same(asked(url, "od", **span, step=step), true)


def test_one_od_has_a_row_for_each_step_and_none_but_empty_ones_where_no_trips_are_kept(bengaluru):
    origin, destination = bengaluru.od.loc[bengaluru.od["trips"].idxmax(), ["origin", "destination"]]
    found = asked(
        bengaluru.url,
        "od",
        since="2025-08-13T03:00",
        until="2025-08-15T03:00",
        origin=origin,
        destination=destination,
    )
    assert found["trips"][0] == 0 and found["trips"][:24].notna().all() and found["trips"][24:].isna().all()


@pytest.mark.parametrize(
    ("address", "status", "complaint"),
    [
        ("counts?since=2025-08-12&until=2025-08-13&step=15", 400, "kept in intervals of 60 minutes"),
        ("od?since=2025-08-12T08:30&until=2025-08-12T10:30", 400, "kept in intervals of 60 minutes"),
        ("counts?since=2025-01-01&until=2025-12-01&step=1", 400, "fewer days, a longer step"),
        ("counts?since=2020-01-01&until=2025-12-01", 400, "400 days at most"),
        ("counts?since=2025-08-12&until=2025-08-13&station=Nowhere", 404, "No station is called 'Nowhere'"),
        ("counts?since=2025-08-12&until=2025-08-13&line=Pink", 404, "Green, Purple, Yellow"),
        ("counts?stations=A", 400, "does not know `stations`"),
        ("counts?step=5&step=10", 400, "only once"),
        ("metro?since=2025-08-12", 400, "use `/api/counts`"),
        ("station/flow.csv?name=A&until=2025-08-12", 400, "does not know `until`"),
        ("events?views=metro&name=A", 400, "does not know `name`"),
        ("report.html?date=2025-08-25", 404, "Nothing was counted on 2025-08-25"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_the_way_out(bengaluru, address, status, complaint):
    found = fetch(f"{bengaluru.url}/api/{address}")
    assert found[0] == status and complaint in found[1]


def test_each_figure_of_the_report_equals_the_apis_and_pandas(bengaluru):
    url, counts, day = (
        bengaluru.url,
        bengaluru.counts,
        {"since": "2025-08-12T03:00", "until": "2025-08-13T03:00"},
    )
    review = get_json(f"{url}/api/report?date=2025-08-12")
    by_day = counts.groupby((counts["time"] - timedelta(hours=3)).dt.date)["entries"].sum()
    total, like = by_day[date(2025, 8, 12)], by_day[date(2025, 8, 5)]
    assert (review["network"]["entries"], review["network"]["like_entries"], review["like_days"]) == (
        total,
        like,
        ["2025-08-05"],
    )
    changes = [total / like - 1, total / 700_000 - 1, total / review["forecast"]["p50"] - 1]
    told = [review["network"]["against_like_days"], review["against_year_before"], review["against_forecast"]]
    assert told == pytest.approx(changes, abs=1e-4)

    for name in ("report.html", "report.xlsx"):
        bengaluru.command("report", "--date", "2025-08-12", "--out", name)
    assert fetch(f"{url}/api/report.html?date=2025-08-12")[1] == Path("report.html").read_text()
    page, sheets = (
        "|".join(texts_of("report.html")),
        pd.read_excel("report.xlsx", None, header=None, engine="calamine"),
    )

    def assert_shown(sheet, table, on_page=15):
        written = [[cell for cell in row if cell == cell] for row in sheets[sheet].to_numpy().tolist()]
        for n, row in enumerate(table):
            assert any(
                cells[: len(row)] == [cell for cell in row if cell is not None] for cells in written
            ), row
            assert n >= on_page or "|".join(map(shown, row)) in page, row
        assert table

    def ranged(**query):
        return get_json(f"{url}/api/counts?{urlencode(day | query | {'compare': 'true'}, True)}")["counts"]

    def totals(found):
        found = sorted(found, key=lambda one: -one["entries"])
        return [[one["station"].removeprefix("line:"), one["entries"], one["exits"]] for one in found]

    assert_shown(
        "Daily report", [["Entries", int(total)], ["Like days", int(like)], ["A year before", 700_000]]
    )
    assert_shown(
        "Daily report", [["Against like days", Change(told[0])], ["Against the forecast", Change(told[2])]]
    )
    assert_shown("Lines", totals(ranged(step=1440, line=["Purple", "Green", "Yellow"])))
    assert_shown("Busiest stations", totals(ranged(step=1440)))
    hours = [
        [one["time"][11:16], one["entries"], one["exits"], one["like_entries"]]
        for one in ranged(station="network")
    ]
    assert_shown(
        "Peak hours", [max(half, key=lambda hour: hour[1]) for half in (hours[:9], hours[9:])] + hours, 2
    )
    busiest = get_json(f"{url}/api/od?{urlencode(day)}&step=1440&top=15")["od"]
    assert_shown("Busiest ODs", [[one["origin"], one["destination"], one["trips"]] for one in busiest])
    assert_shown(
        "Busiest sections",
        [
            [f"{one['origin']} → {one['destination']}", one["line"], one["people"]]
            for one in review["sections"]
        ],
    )
    assert_shown(
        "Outlook", [["2025-08-13 Wednesday", *(review["outlook"][0][p] for p in ("p50", "p10", "p90"))]]
    )

    # All who enter at a terminus, and leave elsewhere, ride its first section.
    od = by_step(bengaluru.od, *day.values(), 1440, ["origin", "destination"], ["trips"]).reset_index()
    (first,) = (one for one in review["sections"] if one["origin"] == "Challaghatta")
    assert first["people"] == pytest.approx(
        od.query("origin == 'Challaghatta' != destination")["trips"].sum(), abs=1
    )
    bengaluru.command("report", "--date", "2025-08-12", "--out", "zh.html", "--lang", "zh")
    assert untranslated("zh.html", *counts["station"].unique(), "Purple", "Green", "Yellow") == []


def test_the_history_view_picks_compares_and_downloads(bengaluru, page):
    page.goto(f"{bengaluru.url}/history")
    expect(page.locator("#totals")).to_contain_text("Whole network")
    for label, day in (("From", "2025-08-11"), ("Until", "2025-08-13")):
        page.get_by_label(label).fill(day)
        page.get_by_label(label).press("Enter")
    page.get_by_label("Add a station").fill("indiran")
    page.keyboard.press("Enter")
    expect(page.locator("#totals")).to_contain_text("Indiranagar")
    page.get_by_label("Add a line").select_option("Yellow")
    expect(page.locator("#counts .scatterlayer .trace")).to_have_count(4)

    true = by_step(
        bengaluru.counts, "2025-08-11 03:00", "2025-08-14 03:00", 3 * 1440, ["station"], MEASURES
    ).droplevel(0)
    assert rows(page, "totals")[0][:3] == ["Indiranagar", *(f"{n:,.0f}" for n in true.loc["Indiranagar"])]
    assert (
        download(page, "counts").query("station == 'Indiranagar'")["entries"].sum()
        == true["entries"]["Indiranagar"]
    )
    assert set(download(page, "ods")["origin"]) == {"Indiranagar"}
    with page.expect_download() as started:
        page.locator("#reports").get_by_role("link", name="XLSX").first.click()
    assert started.value.suggested_filename == "report-2025-08-13.xlsx"
    page.expects_outage = True
    page.get_by_role("button", name="中文").click()
    page.get_by_role("button", name="15 分钟").click()
    expect(page.locator("#counts")).to_contain_text("按 60 分钟保存")
    assert english_on(page, [*bengaluru.counts["station"].unique(), "Purple", "Green", "Yellow"]) == []


def test_the_history_view_asks_again_after_a_failure_and_passes_over_a_date_that_is_none(bengaluru, page):
    page.expects_outage = True
    page.clock.install()
    page.route("**/api/counts?*", lambda route: route.abort(), times=1)
    page.goto(f"{bengaluru.url}/history?to=yesterday")
    expect(page.locator("#counts .error")).to_be_visible()
    page.clock.fast_forward("01:01")
    expect(page.locator("#totals")).to_contain_text("Whole network")


def test_hangzhous_ranges_equal_pandas(data, without_broker):
    span = {"since": "2019-01-20T22:00", "until": "2019-01-22T09:00"}
    counts, od = (
        read(data, "hangzhou", name).query("'2019-01-20 03:00' < time < '2019-01-23'")
        for name in ("counts", "od")
    )
    counts.to_parquet("counts.parquet")
    od.to_parquet("od.parquet")
    without_broker.command("history", "import", "counts.parquet")
    url = without_broker.start_worker().ready().url
    for step in (10, 60, 1440):
        found = asked(url, "counts", **span, step=step)
        assert_same(found, by_step(counts, *span.values(), step, ["station"], ["entries"]))
        assert found["exits"].isna().all()
    without_broker.command("history", "import", "od.parquet")
    for step in (30, 1440):
        assert_same(
            asked(url, "od", **span, step=step),
            by_step(od, *span.values(), step, ["origin", "destination"], ["trips"]),
        )


@pytest.mark.parametrize("change", ["2025-10-26", "2025-03-30"])
@pytest.mark.parametrize("way", ["live", "imported"])
def test_taps_are_exact_across_a_change_of_the_clocks_the_turn_of_the_day_and_a_late_upload(
    without_broker, change, way
):
    service, rng = without_broker, np.random.default_rng(0)
    service.env["RAILPULSE_TIME__ZONE"] = "Europe/London"
    since = pd.Timestamp(change, tz="Europe/London") - timedelta(hours=4)
    entered = since + pd.to_timedelta(np.sort(rng.integers(0, 11 * 3600, 6000)), "s")
    ends = rng.choice(list("ABCD"), (2, len(entered)))
    trips = pd.DataFrame({"time": entered, "origin": ends[0], "destination": ends[1], "trips": 1})
    taps = pd.concat(
        pd.DataFrame(
            {
                "time": entered + timedelta(minutes=after),
                "card": trips.index + 1,
                "station": at,
                "direction": direction,
            }
        )
        for after, at, direction in ((0, ends[0], "in"), (12, ends[1], "out"))
    ).sort_values("time")
    taps["line"] = np.where(taps["card"] % 3 == 0, "North", "South")
    sent = taps.assign(time=taps["time"].map(pd.Timestamp.isoformat), card=taps["card"].astype(str))
    url = service.start_worker().ready().url
    if way == "live":
        is_late = (taps["station"] == "B") & taps["time"].between(
            since + timedelta(hours=4.5), since + timedelta(hours=6.5)
        )
        for n, part in enumerate((sent[~is_late], sent[is_late])):
            service.produce(as_records(part, 100))
            service.settled(len(sent) if n else len(part))
            eventually(lambda: "closed_until" in service.hash("taps:status"))
    else:
        sent.to_csv("taps.csv", index=False)
        service.command("history", "import", "taps.csv")

    def assert_exact(route, table, keys, values, step, **query):
        span = {"since": since.isoformat(), "until": (since + timedelta(hours=12)).isoformat()}
        found = asked(url, route, **span, step=step, **query)
        found = found.assign(time=pd.to_datetime(found["time"], utc=True).dt.tz_convert(since.tz))
        true = table.groupby([since + (table["time"] - since).dt.floor(f"{step}min"), *keys])[values].sum()
        found = found.set_index(["time", *keys])[values].fillna(0)
        assert found[found.any(axis=1)].to_dict("index") == true.to_dict("index")

    counts = taps.assign(entries=taps["direction"] == "in", exits=taps["direction"] == "out")
    for step in (1, 15, 60):
        assert_exact("counts", counts, ["station"], MEASURES, step)
    assert_exact("counts", counts.query("line == 'North'"), [], MEASURES, 30, line="North")
    assert_exact("od", trips, ["origin", "destination"], ["trips"], 15)
    if way == "live":
        review = get_json(f"{url}/api/report?date={since.date()}")
        late = is_late & (taps["time"] < pd.Timestamp(f"{change} 03:00", tz=since.tz))
        assert {one["station"]: one["taps"] for one in review["late_uploads"]}["B"] == late.sum()
        assert (
            review["network"]["entries"]
            == (trips["time"] < pd.Timestamp(f"{change} 03:00", tz=since.tz)).sum()
        )
