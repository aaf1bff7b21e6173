"""Each file of `cases/`, as it is, under other headings, in another order of columns, and as a workbook."""

import json
from pathlib import Path

import pandas as pd
import pytest

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.network.reading import load_network
from tests.ingest.tables import CASES, case, read, rows
from tests.servers import railpulse

OURS = "date time hour station series passengers entries line fare station_id Total"
WORDS = {
    "english": "Service_Day Period_start Hr Stop_name Place Riders Boardings Route Ticket_type Stop_code All",
    "chinese": "运营日 时间 时段 车站名称 名称 客流量 进站量 线路 票种 车站编号 合计",
    "spanish": "fecha momento hora estación serie afluencia entradas línea tipo_pago clave Suma",
    "finnish": "päivä aika tunti asema sarja matkustajat nousut linja lippu tunnus Yhteensä",  # no word is known
}
FORMS = [
    (None, False, ".csv"),
    (None, True, ".xlsx"),
    *((language, True, ".csv") for language in WORDS),
    ("chinese", False, ".xlsx"),
    ("finnish", False, ".xlsx"),
]
CLEAN = pd.read_csv(CASES / "counts-clean.csv")
DAYS = pd.read_csv(CASES / "station-id.csv")[["date", "station", "passengers"]]


@pytest.fixture(params=FORMS, ids=str)
def saved(request):
    """Saves a case in one form. Its `words` give our headings in that form."""
    language, backwards, suffix = request.param

    def save(name):
        frame = case(name).rename(columns=save.words).iloc[:, :: -1 if backwards else 1]
        if suffix == ".csv":
            frame.to_csv("case.csv", index=False)
        else:
            frame.map(typed).rename(columns=typed).to_excel("case.xlsx", index=False, startrow=1)
        return f"case{suffix}"

    save.words = dict(zip(OURS.split(), WORDS.get(language, OURS).split(), strict=True))
    return save


def typed(text):
    return int(text) if text.isdigit() else pd.Timestamp(text) if text.startswith(("2025", "2052")) else text


@pytest.mark.parametrize("name", ["counts-clean.csv", "hour-as-number.csv", "hours-across.csv"])
def test_counts_in_another_shape_are_the_clean_ones(saved, name):
    assert rows(read(saved(name))[0]) == rows(CLEAN)


def test_fare_classes_are_added_up(saved):
    found, said = read(saved("fare-classes.csv"))
    assert rows(found) == rows(CLEAN) and f"Added up over {saved.words['fare']}" in said


def test_two_stations_and_two_fares_in_unknown_words_are_asked_about():
    table = case("fare-classes.csv").replace({"adult": "aikuinen", "student": "opiskelija"})
    table = table.set_axis(["aika", "asema", "nousut", "lippu"], axis=1)
    with pytest.raises(UserError, match="--column station="):
        read(table)
    assert rows(read(table, columns={"station": ["asema"]})[0]) == rows(CLEAN)


def test_network_total_is_one_station(saved):
    total = CLEAN.assign(station="network").groupby(["time", "station"], as_index=False).sum()
    assert rows(read(saved("network-total.csv"))[0]) == rows(total)


def test_running_totals_are_refused_with_an_option_that_reads_them(saved):
    path = saved("turnstile-registers.csv")
    with pytest.raises(UserError, match=r"running totals.*--running-totals at-end"):
        read(path)
    assert rows(read(path, running_totals="at-end")[0]) == rows(CLEAN)[2:]  # a first reading has no rise


def test_station_ids_are_no_passengers(saved):
    found, said = read(saved("station-id.csv"))
    assert rows(found) == rows(DAYS) and f"Not used: {saved.words['station_id']}" in said


def test_days_may_run_across(saved):
    expected = pd.read_csv(CASES / "days-across.csv").melt("station")[["variable", "station", "value"]]
    assert rows(read(saved("days-across.csv"))[0]) == rows(expected)


def test_station_on_two_lines_is_their_sum(saved):
    expected = pd.read_csv(CASES / "two-lines.csv").groupby(["date", "station"])["passengers"].sum()
    assert rows(read(saved("two-lines.csv"))[0]) == rows(expected.reset_index())


def test_exact_repeats_are_passed_over(saved):
    found, said = read(saved("repeated-rows.csv"))
    assert rows(found) == rows(pd.read_csv(CASES / "repeated-rows.csv").drop_duplicates())
    assert "exact repeats: row 8" in said


def test_rows_not_filled_in_yet_are_no_zeros(saved):
    found, said = read(saved("blank-future-rows.csv"))
    assert str(found["date"].max().date()) == "2025-04-13" and "not filled in yet" in said
    assert set(found["series"]) == {"Red", "Orange", saved.words["Total"]} and found["passengers"].min() > 0


@pytest.mark.parametrize("heading", ["Metro: % of usual", "恢复率", "osuus"])
def test_percentage_is_left_out_by_its_heading_or_its_size(saved, heading):
    saved.words |= {"Metro: % of usual": heading, "Date": saved.words["date"]}
    found, said = read(saved("percent-column.csv"))
    assert set(found["series"]) == {"Metro: riders"} and f"Not used: {heading}" in said


def test_dates_are_known_by_their_contents(saved):
    assert read(saved("other-date-heading.csv"))[0].iloc[0].tolist() == [
        pd.Timestamp("2025-03-03"),
        "總運量",
        151354,
    ]


def test_mistyped_year_is_refused_by_its_row(saved):
    with pytest.raises(UserError, match=r"row 2[23], .*2052"):
        read(saved("mistyped-year.csv"))


@pytest.mark.parametrize(
    ("name", "encoding", "names"),
    [("korean.csv", "cp949", {"시청", "서울역"}), ("big5.csv", "big5", {"板橋", "花蓮"})],
)
def test_other_encoding_is_refused_until_it_is_named(name, encoding, names):
    with pytest.raises(UserError, match=f"--encoding {encoding}"):
        read(CASES / name)
    assert set(read(CASES / name, encoding=encoding)[0]["series"]) == names


def test_gtfs_rows_may_lack_their_last_empty_fields():
    network = load_network(Settings(), CASES / "gtfs-short-rows")
    assert sorted(network.stations) == ["Market", "North"]
    assert network.timetable.plan("workday").trains_per_hour.max() == 3600 / 300


def summary(*arguments):
    railpulse("replay", *arguments, "--out", "out")
    return json.loads(Path("out/summary.json").read_text())


def test_forwarded_address_is_the_client_wherever_it_stands():
    for name in ("forwarded-unquoted.log", "timings-then-forwarded.log"):
        summary(CASES / name)
        assert pd.read_csv("out/queries.csv")["ips"].tolist() == [30]


def test_tides_without_tokens_gives_taps_and_no_trips_and_init_takes_no_medium_for_a_card():
    assert summary(CASES / "tides-media-id.csv")["counted"] == 60 and pd.read_csv("out/od.csv").empty
    assert "card = none" in railpulse("init", CASES / "tides-media-id.csv").stdout
    case("tides-media-id.csv").rename(columns={"fare_media_id": "ticket", "stop_id": "stop"}).to_csv(
        "own.csv"
    )
    assert "Which column is the card?" in railpulse("init", "own.csv", "--force", check=False).stderr
    assert "60 counted" in railpulse("init", "own.csv", "--force", "--column", "card=none").stdout


def test_two_spellings_of_a_line_in_taps_are_named_by_replay_and_joined_by_init():
    taps = [
        f"2025-03-03 08:0{n}:07,c{n},North,in,{line}"
        for n, line in enumerate(["Línea 1", "Línea 1", "linea 1"])
    ]
    Path("taps.csv").write_text("\n".join(["time,card,station,direction,line", *taps]), encoding="utf-8")
    assert "Línea 1 and linea 1 are counted apart" in railpulse("replay", "taps.csv", "--out", "out").stderr
    assert "linea 1 = Línea 1" in railpulse("init", "taps.csv").stdout
    assert "counted apart" not in railpulse("replay", "taps.csv", "--out", "out").stderr


def test_commands_understand_a_table_alike_and_init_keeps_what_the_user_said(without_broker):
    registers = CASES / "turnstile-registers.csv"
    assert "counts, with 100 rows" in railpulse("init", registers, "--running-totals", "at-end").stdout
    assert "rises of the running totals" in without_broker.command("history", "import", registers).stdout
    for name in ("counts-clean", "hours-across"):
        railpulse("periods", CASES / f"{name}.csv", "--out", f"{name}.csv")
    assert Path("hours-across.csv").read_text() == Path("counts-clean.csv").read_text()
