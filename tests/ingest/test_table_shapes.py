"""Tables in the shapes and under the headings that operators publish."""

import numpy as np
import pandas as pd
import pytest

from streams.core.errors import UserError
from tests.ingest.invented_counts import (
    BOTH,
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


def test_new_yorks_hours_by_payment_and_fare_class():
    mta = split(
        split(HOURS, "payment_method", "omny", "metrocard"), "fare_class_category", "Full", "Students"
    )
    mta = mta.assign(
        transit_timestamp=mta["time"].dt.strftime("%m/%d/%Y %I:%M:%S %p"),
        transit_mode="subway",
        borough=np.where(mta["code"] > 40_020, "Queens", "Bronx"),
        latitude=mta["code"] / 983.7,
        longitude=-mta["code"] / 541.1,
    ).drop(columns=["date", "hour", "time"])
    names = {"station": "station_complex", "code": "station_complex_id", "n": "ridership", "m": "transfers"}
    found, said = read(mta.rename(columns=names))
    assert rows(found) == ENTRIES and "Added up over payment_method, fare_class_category" in said


def test_turnstile_registers_every_four_hours_with_a_reset_and_an_audit():
    readings = invented(
        400, 900, time=pd.date_range("2025-03-10", periods=40, freq="4h"), station=STATIONS, scp="AB"
    )
    totals = readings.groupby(["station", "scp"])[["n", "m"]].cumsum() + 5_000_000
    totals.loc[(readings.index >= 160) & (readings.index % 8 == 0)] -= totals.loc[152]
    table = pd.DataFrame(
        {
            "C/A": "R" + readings["code"].astype(str),
            "SCP": readings["scp"].map({"A": "02-00-00", "B": "02-00-01"}),
            "STATION": readings["station"],
            "DATE": readings["time"].dt.strftime("%m/%d/%Y"),
            "TIME": readings["time"].dt.strftime("%H:%M:%S"),
            "DESC": "REGULAR",
            "ENTRIES": totals["n"],
            "EXITS      ": totals["m"],
        }
    )
    table = pd.concat([table, table[8:9].assign(TIME="04:07:31", DESC="RECOVR AUD")])
    found, _ = read(table, running_totals="at-start")
    assert found.groupby("station")[["entries", "exits"]].sum().to_numpy().tolist() == (
        readings[8:].groupby("station")[["n", "m"]].sum().to_numpy().tolist()
    )
    assert found["time"].min() == readings["time"].min() and found["time"].nunique() == 39 * 4


@pytest.mark.parametrize(
    "heading",
    [
        lambda hour: {5: "06시이전", 24: "24시이후"}.get(hour, f"{hour:02}-{hour + 1:02}시간대"),
        lambda hour: f"{hour % 24}时",
        lambda hour: f"{hour % 24:02}00-{(hour + 1) % 24:02}00",
        lambda hour: f"{(hour - 1) % 12 + 1} {'PM' if 12 <= hour < 24 else 'AM'}",
        str,
    ],
)
def test_seouls_hours_across_with_a_row_for_each_direction(heading):
    ways = HOURS.rename(columns={"n": "승차", "m": "하차"})
    ways = ways.melt(["date", "code", "station", "hour"], ["승차", "하차"], "승하차구분")
    wide = ways.pivot(index=["date", "code", "station", "승하차구분"], columns="hour", values="value")
    wide = wide.rename(columns=heading).assign(합계=wide.sum(axis=1)).reset_index()
    wide = wide.assign(연번=wide.index + 1, 호선=1 + wide["code"] // 40_030)
    assert (
        rows(read(wide.rename(columns={"date": "수송일자", "code": "역번호", "station": "역명"}))[0]) == BOTH
    )


def test_seouls_days_with_a_date_of_registration_and_a_field_too_many():
    lines = [
        f'"{d:%Y%m%d}","1호선","{s}","{n}","{m}","{d + pd.Timedelta("3D"):%Y%m%d}",""'
        for d, s, n, m, _ in DAYS.values
    ]
    found, _ = read(written("\n".join(["사용일자,노선명,역명,승차총승객수,하차총승객수,등록일자", *lines])))
    boarding = found[found["series"].str.endswith("승차총승객수")].replace(" 승차총승객수", "", regex=True)
    assert rows(boarding) == rows(DAYS[["date", "station", "n"]]) and len(found) == 2 * len(DAYS)


@pytest.mark.parametrize(
    "ends",
    [
        ("进站车站", "出站车站"),
        ("boarding_stop", "alighting_stop"),
        ("Origin Station Complex Name", "Destination Station Complex Name"),
    ],
)
def test_trips_between_two_columns_of_stations(ends):
    assert rows(read(TRIPS.set_axis(["time", *ends, "n"], axis=1))[0]) == rows(TRIPS)


def test_matrix_for_each_hour_is_of_trips_whichever_end_runs_across():
    wide = TRIPS.pivot(index=["time", "station"], columns="to", values="n")
    wide = wide.assign(Total=wide.sum(axis=1)).reset_index()
    assert rows(read(wide.rename(columns={"station": "From"}))[0]) == rows(TRIPS)
    assert rows(read(wide.rename(columns={"station": "To"}))[0]) == rows(
        TRIPS[["time", "to", "station", "n"]]
    )
    with pytest.raises(UserError, match='--column origin="station" --column destination="destination"'):
        read(wide)
    assert rows(read(wide, columns={"origin": ["station"], "destination": ["destination"]})[0]) == rows(TRIPS)


def test_column_that_names_the_busiest_station_makes_no_matrix():
    wide = DAYS.pivot(index="date", columns="station", values="n")
    assert rows(read(wide.assign(busiest=wide.idxmax(axis=1)).reset_index())[0]) == rows(
        DAYS[["date", "station", "n"]]
    )


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("down", "across"), [(["time"], "code"), (["date", "code"], "hour"), (["code", "hour"], "date")]
)
def test_headings_on_two_rows(down, across, suffix):
    long = HOURS.assign(
        code=HOURS["code"].map("S{}".format),
        hour=HOURS["hour"].map("{:02}:00".format),
        date=HOURS["date"].astype(str),
    )
    wide = long.pivot(index=down, columns=across, values=["n", "m"]).swaplevel(axis=1).sort_index(axis=1)
    upper = ["" if way == "n" else name for name, way in wide.columns]
    lower = [{"n": "In", "m": "Out"}[way] for _, way in wide.columns]
    names = [{"code": "station"}.get(one, one) for one in down]
    sheet = pd.DataFrame(
        [
            ["Report"] + [""] * (len(names + upper) - 1),
            names + upper,
            [""] * len(down) + lower,
            *wide.reset_index().to_numpy().tolist(),
        ]
    )
    (sheet.to_csv if suffix == ".csv" else sheet.to_excel)(f"two{suffix}", index=False, header=False)
    assert rows(read(f"two{suffix}")[0]) == rows(long[["time", "code", "n", "m"]])


def test_lines_above_their_stations_do_not_take_the_place_of_those():
    wide = DAYS.pivot(index="date", columns="station", values="n")
    wide = wide.assign(Total=wide.sum(axis=1))
    header = f"Date,Line 1,,Line 2,,Total\n,{','.join(wide.columns[:4])},\n"
    assert rows(read(written(header + wide.to_csv(header=False)))[0]) == rows(wide.reset_index().melt("date"))


def test_row_of_data_below_a_blank_heading_is_no_second_row_of_headings():
    found, _ = read(
        written(
            "date,,passengers\n2025-03-01,North,n/a\n"
            + DAYS[["date", "station", "n"]].to_csv(index=False, header=False)
        )
    )
    assert rows(found.dropna()) == rows(DAYS[["date", "station", "n"]])


def test_headings_may_have_line_breaks():
    headings = ["Date\nand time", "Station\nname", "Entries\n(people)", "Exits\n(people)"]
    assert rows(read(HOURS[["time", "station", "n", "m"]].set_axis(headings, axis=1))[0]) == BOTH


@pytest.mark.parametrize("column", ["date", "station"])
def test_date_or_station_that_is_written_once_above_its_rows(column):
    table = DAYS[["date", "station", "n"]].astype({"date": str}).sort_values(column)
    sparse = table.assign(**{column: table[column].mask(table[column].duplicated())})
    total = ",Total,9" if column == "date" else "Total,,9"
    found, said = read(written(sparse.to_csv(index=False) + total))
    assert rows(found) == rows(table) and f"A blank under {column}" in said


@pytest.mark.parametrize("ways", [("I", "O"), ("Tap on", "Tap off"), ("inflow", "outflow")])
def test_entries_and_exits_in_other_words_are_not_added_up(ways):
    table = HOURS[["time", "station", "n", "m"]].set_axis(["time", "station", *ways], axis=1)
    assert rows(read(table)[0]) == rows(read(table.melt(["time", "station"]))[0]) == BOTH


def test_trains_in_and_out_are_added_up_where_entries_and_exits_have_their_columns():
    table = split(HOURS, "direction", "I", "O")[["time", "station", "direction", "n", "m"]]
    assert rows(read(table.rename(columns={"n": "ons", "m": "offs"}))[0]) == BOTH


def test_parts_of_the_day_are_added_up_though_one_names_its_hours():
    periods = ["Morning (6am-9am)", "Midday", "Afternoon", "Evening"]
    table = invented(1, 900, date=pd.date_range("2025-03-01", periods=28), station=STATIONS, period=periods)
    found, _ = read(table[["date", "station", "period", "n"]])
    assert rows(found) == rows(table.groupby(["date", "station"], as_index=False)["n"].sum())


def test_taiwan_railways_second_row_of_headings_and_stations_by_code():
    lines = [f"{date:%Y%m%d},{code},{n},{m}" for date, _, n, m, code in DAYS.values]
    header = ["trnOpDate,staCode,gateInComingCnt,gateOutGoingCnt", "乘車日,車站代碼,進站人數,出站人數"]
    found, _ = read(written("\n".join(header + lines)))
    assert found["series"].nunique() == 8 and found["series"].str.startswith("400").all()
    assert found["passengers"].sum() == DAYS[["n", "m"]].sum().sum()


def test_mexico_citys_lines_change_their_spelling_and_dates_come_with_their_parts():
    lines = DAYS.assign(anio=2025, mes="Marzo", linea="Línea " + (DAYS["code"] // 10 % 10).astype(str))
    expected = rows(lines[["date", "linea", "n"]])
    lines.loc[40:, "linea"] = lines["linea"].str.replace("Lí", "li")
    found, said = read(
        lines[["date", "anio", "mes", "linea", "n"]].rename(columns={"date": "fecha", "n": "afluencia"})
    )
    assert rows(found) == expected and "linea 1 as Línea 1" in said


def test_hong_kongs_arrivals_and_departures_stay_apart():
    table = split(DAYS, "Arrival / Departure", "Arrival", "Departure").drop(columns="code")
    table = table.assign(
        date=table["date"].dt.strftime("%d-%m-%Y"), Total=table["n"] + table["m"], **{"": ""}
    )
    found, _ = read(table.rename(columns={"station": "Control Point", "n": "Residents", "m": "Visitors"}))
    totals = found.groupby("series")["passengers"].sum()
    assert len(totals) == 4 * 2 * 3
    assert totals["Exit Road Arrival Total"] == table.query("station == 'Exit Road'")["Total"][:14].sum()


def test_chinese_workbook_with_a_title_units_totals_a_footnote_and_a_sheet_of_notes():
    body = [
        [n + 1, f"{date:%Y年%m月%d日}", f"{hour}:00-{hour + 1}:00", station, ins, outs, ins + outs, "3.5%"]
        for n, (date, hour, station, ins, outs, *_) in enumerate(HOURS[HOURS["hour"] < 24].values)
    ]
    sheet = [
        ["三月分时客流统计表"],
        ["制表日期：", "2025-04-01"],
        ["序号", "日期", "时段", "车站", "进站量", "出站量", "进出站合计", "同比"],
        [None, None, None, None, "人次", "人次", "人次", "%"],
        *body[:4],
        [None, body[0][1], body[0][2], "小 计", 1, 2, 3],
        *body[4:],
        ["合计", None, None, None, 10**6, 10**6, 2 * 10**6],
        ["注：2025年起含换乘"],
    ]
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame([["项目", "说明"], ["口径", "闸机"]]).to_excel(
            book, sheet_name="说明", index=False, header=False
        )
        pd.DataFrame(dict(enumerate(row)) for row in sheet).to_excel(
            book, sheet_name="数据", index=False, header=False
        )
    found, said = read("book.xlsx")
    assert rows(found) == [row for row in BOTH if row[0].hour]
    assert "row 4, 462, 463" in said and "other rows: row 9" in said


@pytest.mark.parametrize("exits", [False, True])
def test_stations_across_without_their_total(exits):
    wide = HOURS.pivot(index="time", columns="station", values=["n", "m"][: 1 + exits])
    wide.columns = [name + {"n": " in", "m": " out"}[way] * exits for way, name in wide.columns]
    table = wide.assign(Total=wide.sum(axis=1)).reset_index()
    if exits:
        table = table.rename(columns=lambda name: name.replace("先进", "前").replace("Exit", "Last"))
    found = read(table)[0].replace({"前路": "先进路", "Last Road": "Exit Road"})
    assert rows(found) == (BOTH if exits else ENTRIES)


def test_days_across_with_hours_down_and_a_blank_corner():
    wide = HOURS.pivot(index=["station", "hour"], columns="date", values="n").reset_index()
    assert rows(read(wide.rename(columns={"station": ""}))[0]) == ENTRIES


def test_numbers_that_are_no_passengers_are_known_by_their_contents():
    wide = DAYS.pivot(index="date", columns="station", values="n").reset_index()
    others = {
        "a": range(14),
        "b": 2025,
        "c": DATES.day,
        "d": DATES.day_of_week,
        "e": np.linspace(3, 901, 14),
        "f": "74%",
    }
    assert rows(read(wide.assign(**others))[0]) == rows(DAYS[["date", "station", "n"]])
    long = DAYS.assign(weather=DAYS["date"].dt.day * 37 + 1000)[["code", "date", "weather", "n"]]
    found, _ = read(long.rename(columns={"code": "a", "weather": "b"}))
    assert rows(found) == rows(DAYS[["date", "code", "n"]].astype({"code": str}))


def test_running_total_beside_its_counts_is_left_out():
    days = invented(2000, 60_000, date=pd.date_range("2025-01-01", periods=30), station=STATIONS[:1])
    table = days[["date", "n"]].assign(x=days["n"].cumsum(), 本周累计客流=days["m"])
    assert set(read(table)[0]["series"]) == {"n"}


def test_stations_whose_names_hold_other_words_are_kept():
    names = ["Lat Phrao", "Km 18", "Change Alley", "No 1"]
    wide = DAYS.pivot(index="date", columns="station", values="n").set_axis(names, axis=1)
    assert set(read(wide.reset_index())[0]["series"]) == set(names)


def test_column_that_is_the_sum_of_the_others_is_the_entries():
    table = HOURS[["time", "station", "n", "m"]].assign(x=HOURS["n"] + HOURS["m"])
    assert rows(read(table)[0]) == rows(table[["time", "station", "x"]])


@pytest.mark.parametrize(
    "times",
    [
        {"a": HOURS["time"].dt.strftime("%F %H:00-") + (HOURS["time"].dt.hour + 1).map("{:02}:00".format)},
        {"a": HOURS["time"] + pd.Timedelta("1h"), "b": HOURS["time"]},
        {"a": HOURS["date"].dt.strftime("114/%m/%d"), "b": HOURS["hour"] * 1.0},
        {"a": HOURS["date"].dt.strftime("%Y년 %m월 %d일"), "b": HOURS["hour"] * 100},
        {"a": HOURS["time"].dt.strftime("%Y%m%d%H")},
        {"a": HOURS["time"].dt.strftime("%Y%m%d%H%M")},
        {"a": HOURS["time"].dt.strftime("%Y年%m月%d日%H时")},
        {"a": HOURS["date"].dt.strftime("%m/%d/%Y 12:00:00 AM"), "b": HOURS["hour"]},
        {"a": HOURS["date"].dt.strftime("%Y/%m/%d 05:00:00+00"), "b": HOURS["hour"]},
        {"a": HOURS["date"].dt.strftime("%A, %B %d, %Y"), "Hour ending": HOURS["hour"] + 1},
        {
            "a": HOURS["time"].dt.strftime("%Y年%m月%d日 星期一"),
            "b": HOURS["time"].dt.strftime("%I-") + (HOURS["time"] + pd.Timedelta("1h")).dt.strftime("%I %p"),
        },
        {"Year": 2025, "Month": "March", "Day": HOURS["date"].dt.day, "Hour": HOURS["hour"]},
        {"年": 2025, "月": 3, "日": HOURS["date"].dt.day, "時": HOURS["hour"]},
    ],
)
def test_times_as_operators_write_them(times):
    assert rows(read(HOURS[["station", "n"]].assign(**times))[0]) == ENTRIES


def test_total_of_the_hours_and_a_note_below_days_across_change_nothing():
    text = HOURS[["date", "hour", "station", "n"]].rename(columns={"hour": "x"}).to_csv(index=False)
    assert rows(read(written(text + "Total,6960,,9"))[0]) == ENTRIES
    text = DAYS.pivot(index="station", columns="date", values="n").to_csv()
    assert rows(read(written(text + "Source: the gates"))[0].dropna()) == rows(DAYS[["date", "station", "n"]])


@pytest.mark.parametrize("row", ["Total week 1,,4", "3月合计,,4", "station,date,n"])
def test_subtotal_or_second_header_among_the_rows_is_passed_over(row):
    lines = DAYS[["station", "date", "n"]].to_csv(index=False).splitlines()
    found, said = read(written("\n".join([*lines[:29], row, *lines[29:]])))
    assert rows(found) == rows(DAYS[["date", "station", "n"]]) and "row 30" in said


def test_title_with_known_words_is_no_header_and_departures_across_are_no_hours():
    trains = ["07:30", "08:15", "10:05", "17:40"]
    wide = DAYS.pivot(index="date", columns="station", values="n").set_axis(trains, axis=1)
    assert set(read(written("Passengers, by date\n" + wide.to_csv()))[0]["series"]) == set(trains)


def test_dates_and_stations_may_be_merged_down_their_rows():
    HOURS.set_index(["date", "station", "hour"]).sort_index()["n"].to_excel("book.xlsx", merge_cells=True)
    assert rows(read("book.xlsx")[0]) == ENTRIES


def test_lines_by_number_across_are_no_hours():
    wide = pd.DataFrame(np.random.default_rng(0).integers(9000, 90_000, (14, 21)), DATES, range(1, 22))
    assert read(wide.reset_index(names="date"))[0]["series"].nunique() == 21


def test_hours_1_to_24_end_then():
    hours = invented(1, 900, date=DATES[:2], hour=range(1, 25), station=STATIONS)[
        ["date", "hour", "station", "n"]
    ]
    assert read(hours)[0]["time"].agg(["min", "max"]).tolist() == [DATES[0], DATES[1] + pd.Timedelta("23h")]


def test_hour_that_the_clocks_skip_contradicts_nothing():
    hours = invented(1, 900, date=DATES[:3], hour=range(24), station=STATIONS)[
        ["date", "hour", "station", "n"]
    ]
    assert read(hours, {"time": {"zone": "America/New_York"}})[0]["entries"].sum() == hours["n"].sum()


def test_mapping_keeps_drops_and_translates():
    table = split(HOURS, "mode", "bus", "rail")[["time", "station", "mode", "n", "m"]]
    mapping = {
        "columns": {"entries": "m"},
        "drop": {"mode": ["BUS"]},
        "values": {"station": {"exit road": "Last"}},
    }
    expected = table[table["mode"] == "rail"][["time", "station", "m"]].replace("Exit Road", "Last")
    assert rows(read(table, {"counts": {"mapping": mapping}})[0]) == rows(expected)
    with pytest.raises(UserError, match=r"no column called m, mode, which \[counts.mapping\] names"):
        read(HOURS[["time", "station", "n"]], {"counts": {"mapping": mapping}})
