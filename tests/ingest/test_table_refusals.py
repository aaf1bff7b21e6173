"""Tables that are unclear or wrong: each is refused with its cause, or read with a note."""

import pandas as pd
import pytest

from streams.core.errors import UserError
from tests.ingest.invented_counts import (
    DATES,
    DAYS,
    ENTRIES,
    HOURS,
    STATIONS,
    TRIPS,
    invented,
    split,
    written,
)
from tests.ingest.tables import read, rows


def test_totals_that_restart_each_day():
    totals = HOURS.assign(n=HOURS.groupby(["date", "station"])["n"].cumsum())[["time", "station", "n"]]
    with pytest.raises(UserError, match="running totals"):
        read(totals)
    assert rows(read(totals, running_totals="at-end")[0]) == ENTRIES[len(STATIONS) :]
    assert rows(read(totals, running_totals="no")[0]) == rows(totals)


def test_taipeis_trips_by_date_and_hour_and_unknown_ends_are_asked_for():
    od = invented(0, 50, date=DATES[:3], hour=[0, 1, *range(5, 24)], station=STATIONS, to=STATIONS)
    expected = rows(
        od.assign(date=od["date"] + pd.to_timedelta(od["hour"], "h"))[["date", "station", "to", "n"]]
    )
    od = od[["date", "hour", "to", "station", "n"]]
    assert rows(read(od.set_axis(["日期", "時段", "出站", "進站", "人次"], axis=1))[0]) == expected
    unknown = od.set_axis(["päivä", "tunti", "mihin", "mistä", "matkat"], axis=1)
    with pytest.raises(UserError, match="--column origin="):
        read(unknown)
    assert rows(read(unknown, columns={"origin": ["mistä"], "destination": ["mihin"]})[0]) == expected


def test_trips_are_not_added_up_as_one_stations_entries():
    with pytest.raises(UserError, match="the same places under station, x"):
        read(TRIPS.rename(columns={"to": "x"}))


def test_last_row_with_no_date_is_a_total_only_if_it_has_a_word_of_its_own():
    text = DAYS[["station", "date", "n"]].to_csv(index=False)
    assert "row 58" in read(written(text + "Yhteensä,,4"))[1]
    with pytest.raises(UserError, match="row 58, has no date"):
        read(written(text + "Exit Road,,4"))


@pytest.mark.parametrize(
    ("table", "note"),
    [
        (DAYS[["date", "station", "n"]].replace("Exit Road", "ZÃ³calo"), "look garbled"),
        (
            pd.concat([HOURS, HOURS.groupby("time", as_index=False)["n"].sum().assign(station="Kaikki")])[
                ["time", "station", "n"]
            ],
            "Kaikki has as many people as all the others",
        ),
        (
            DAYS[["date", "station", "n"]].assign(date=[f"2024-{1 + n // 8:02}-01" for n in range(56)])[::8],
            "one day's",
        ),
    ],
)
def test_what_may_be_wrong_is_said(table, note):
    assert note in read(table)[1]


def test_gbk_with_few_names_is_read_rightly_or_asks_for_its_encoding():
    for name in ("宝安", "福田", "罗湖", "大剧院", "香蜜湖", "侨城东"):
        DAYS[["date", "n"]][::4].set_axis(["日期", name], axis=1).to_csv(
            "gbk.csv", index=False, encoding="gbk"
        )
        try:
            table, _ = read("gbk.csv")
        except UserError as error:
            assert "--encoding gbk" in str(error)
            table, _ = read("gbk.csv", encoding="gbk")
        assert set(table["series"]) == {name}


def test_unclear_counts_are_asked_for_and_may_be_added_up():
    table = HOURS[["time", "station", "n", "m"]]
    with pytest.raises(UserError, match='--column entries="n"'):
        read(table)
    found, _ = read(table, columns={"entries": ["n", "m"]})
    assert rows(found) == rows(table.assign(n=table["n"] + table["m"]).drop(columns="m"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HOURS[["date", "station", "n"]], "like the station or the hour, is missing"),
        (HOURS[["time", "n"]], "like the station or the hour, is missing"),
        (HOURS[["hour", "station", "n"]], "no column of dates"),
        (DAYS[["date", "station", "code"]], "no column that looks like passengers"),
        (HOURS[["time", "station", "n"]].rename(columns={"n": "exits"}), "which of exits holds its entries"),
        (HOURS[["time", "station", "n"]].rename(columns={"n": "card"}), "a row for each tap"),
        (
            split(HOURS, "进出标志", 1, 2)[["time", "station", "进出标志", "n"]],
            "which value of 进出标志 is an entry",
        ),
        (
            pd.concat([DAYS, DAYS[:2].assign(n=5, kind="new")]).fillna("old").drop(columns="m"),
            "row 58, has the time",
        ),
        (DAYS[["date", "n", "m"]][::4].set_axis(["date", "A", "A"], axis=1), "two columns called A"),
    ],
)
def test_refusal_names_the_cause(table, message):
    with pytest.raises(UserError, match=message):
        read(table)


def test_row_that_was_cut_short_is_refused():
    with pytest.raises(UserError, match="row 4, does not have the header's columns"):
        read(written("date,series,passengers\n2025-03-01,North,1\n2025-03-02,North,2\n2025-03-03,No"))
