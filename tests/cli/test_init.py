"""`init` on feeds as operators have them. Its file must give what our own layout gives."""

import gzip
import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.common import progress
from streams.cli.main import app
from streams.core.config import Settings, load_settings
from streams.core.errors import UserError
from streams.domain.event_files import load_for
from streams.ingest.files import read_file
from streams.ingest.outcomes import Reason
from streams.metro.stream import TAPS
from streams.ops.init.proposing import propose
from streams.ops.init.questions import Answers
from streams.ops.init.sample import sample_of_file, sample_of_topic
from streams.railway.stream import QUERIES
from tests.feeds import as_records, query
from tests.ingest.test_properties import LOG_LINE
from tests.ingest.test_shapes import AVRO, PROTOBUF
from tests.servers import eventually

ENTERED = pd.Series(pd.date_range("2025-03-13 00:07", periods=40, freq="29min"))
TRIPS = pd.DataFrame(
    {
        "card": [f"00684{n:05}" for n in range(40)],
        "entered": ENTERED,
        "left": ENTERED + pd.Timedelta("21min"),
        "origin": np.resize(["深圳湾公园", "世界之窗", "007"], 40),
        "destination": np.resize(["世界之窗", "007", "深圳湾公园"], 40),
    }
)
TAPPED = pd.concat(
    pd.DataFrame({"time": TRIPS[time], "card": TRIPS["card"], "station": TRIPS[station], "direction": way})
    for time, station, way in [("entered", "origin", "in"), ("left", "destination", "out")]
).reset_index(drop=True)
TIME, CARD, STATION, DIRECTION = (TAPPED[name] for name in TAPPED)
EPOCH_S = (TIME - pd.Timestamp("1970-01-01 08:00")) // pd.Timedelta("1s")

FEEDS = {
    "chinese": {
        "交易日期": TIME.dt.strftime("%Y/%m/%d"),
        "交易时间": TIME.dt.strftime("%H:%M:%S"),
        "卡号": CARD,
        "车站名称": STATION,
        "交易类型": DIRECTION.map({"in": "进站", "out": "出站"}),
    },
    "codes": {
        "Ticket No": CARD,
        "Txn Date": TIME.dt.strftime("%Y%m%d"),
        "Txn Time": TIME.dt.strftime("%H%M%S").astype(int),
        "Stop": STATION,
        "Txn Type": DIRECTION.map({"in": 22, "out": 21}),
    },
    "abbreviated": {
        "txnTm": TIME,
        "cardNo": CARD,
        "stnCd": STATION,
        "typeCd": DIRECTION.map({"in": 21, "out": 22}),
    },
    "told-by-contents": {
        "Business Day": TIME.dt.strftime("%m/%d/%Y"),
        "Clock": TIME.dt.strftime("%H:%M:%S"),
        "Media Serial": CARD,
        "Location": STATION,
        "Usage": DIRECTION.map({"in": "Tap On", "out": "Tap Off"}),
    },
    "epoch": {
        "ts": EPOCH_S * 1000,
        "cardId": CARD,
        "stationId": STATION,
        "action": "TAP_" + DIRECTION.str.upper(),
    },
    "day-first": {
        "when": TIME.dt.strftime("%d/%m/%Y %H:%M"),
        "card": CARD,
        "station": STATION,
        "dir": DIRECTION,
    },
    "serial": TAPPED.assign(
        time=((TIME - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).map("{:.6f}".format)
    ),
    "trips": TRIPS.set_axis(["卡号", "进站时间", "出站时间", "进站站点", "出站站点"], axis=1),
    "trips-in-english": TRIPS.set_axis(["card_id", "time_in", "time_out", "origin", "destination"], axis=1),
}


def init(*arguments):
    result = CliRunner().invoke(app, ["init", *map(str, arguments)], catch_exceptions=False)
    assert "00684" not in result.output + Path("railpulse.toml").read_text()
    return result.output


def counted(name, stream=TAPS):
    settings = load_settings()
    file = read_file(Path(name), stream.decoder_type.schema.layouts(stream.source(settings).mapping))
    rows, registry = load_for(stream, [file], settings, progress)
    return rows[rows["reason"] == Reason.COUNTED], registry.names


def assert_reads_as_tapped(name):
    rows, names = counted(name)
    found = [
        (time, names[place][:-1], ("in", "out")[way])
        for time, place, way in rows[["time", "place", "direction"]]
    ]
    assert sorted(found) == sorted(zip(EPOCH_S, STATION, DIRECTION, strict=True))
    assert len(set(rows["key"])) == len(TRIPS)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx", ".jsonl", ".parquet"])
@pytest.mark.parametrize("feed", FEEDS)
def test_the_written_settings_read_the_sample_as_it_was_meant(feed, suffix):
    frame, path = pd.DataFrame(FEEDS[feed]), Path(f"sample{suffix}")
    if suffix == ".xlsx":
        frame.to_excel(path, index=False, startrow=2, engine="xlsxwriter")
    elif suffix == ".parquet":
        frame.to_parquet(path)
    elif suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        text = f"Gate log; March\n{frame.to_csv(index=False)}".encode("gbk")
        path.write_bytes(gzip.compress(text) if suffix == ".csv.gz" else text)
    init(path)
    assert_reads_as_tapped(path)


def nested_events():
    return [
        {"ts": time, "data": {"card": {"id": card}, "station": {"name": station}, "type": way}}
        for time, card, station, way in zip(EPOCH_S, CARD, STATION, DIRECTION, strict=True)
    ]


def test_nested_events_in_a_page_are_mapped_by_their_paths():
    Path("page.json").write_text(json.dumps({"total": 80, "data": nested_events()}, indent=2))
    init("page.json")
    assert_reads_as_tapped("page.json")


def test_the_service_runs_on_what_a_topic_gave_and_garbage_keeps_no_station_out(on_kafka):
    service, trips = on_kafka, FEEDS["trips"].astype(str)
    service.make_topic(service.taps_topic, 2)
    service.produce(
        json.dumps({"data": trips[at : at + 8].to_dict("records")}).encode() for at in range(0, 40, 8)
    )
    assert "80 counted" in init(service.taps_topic, "--broker", service.broker)
    del service.env["RAILPULSE_TAPS__TOPIC"], service.env["RAILPULSE_KAFKA__BROKERS"]
    service.start_worker().ready()
    assert service.settled(80)["counted"] == "80"

    last = trips.iloc[-1].to_dict()
    service.produce(
        as_records([last | {"进站站点": f"A{n}", "出站站点": f"B{n}"} for n in range(2500)], 2500)
    )
    assert service.settled(5080)["rejected:too_many_stations"] == "5000"
    service.produce(as_records([last | {"卡号": "new", "出站站点": "Opened today"}]))
    assert service.settled(5082)["counted"] == "82"
    assert service.redis.llen(f"{service.prefix}:taps:names") == 4

    unclear = last | {"卡号": "other", "进站时间": "13/03/2025 18:50"}
    service.produce([json.dumps({"data": [last | {"卡号": "third"}, unclear]}).encode()])
    assert service.settled(5086)["rejected:ambiguous_date"] == "2"
    with Path("railpulse.toml").open("a") as settings:
        settings.write('[taps.mapping]\ndate_order = "dmy"\n')
    assert "taps: 2 counted" in service.command("rejects", "retry").stdout
    eventually(lambda: service.settled(5086)["counted"] == "86")


@pytest.mark.parametrize(("record", "name"), [(AVRO, "Avro"), (PROTOBUF, "Protobuf")])
def test_a_binary_topic_is_refused_by_name(record, name):
    with pytest.raises(UserError, match=f"gates has records in {name}"):
        sample_of_topic("gates", [record] * 3, list, Settings())


def unclear_sample():
    """No card taps twice, so nothing tells the codes apart."""
    columns = {"time": TIME, "c": CARD + DIRECTION, "station": STATION, "type": np.resize([1, 2, 9], 80)}
    pd.DataFrame(columns).to_csv("sample.csv", index=False)


def test_what_cannot_be_told_is_named_with_its_option_and_nothing_is_written():
    unclear_sample()
    with pytest.raises(UserError, match="--column card=NAME"):
        init("sample.csv")
    with pytest.raises(UserError, match="--entry VALUE and --exit VALUE; the choices are 1, 2, 9"):
        init("sample.csv", "--column", "card=c")
    assert not Path("railpulse.toml").exists()
    assert "54 counted, 26 ignored" in init("sample.csv", "--column", "card=c", "--entry", 2, "--exit", 1)


def test_at_a_terminal_it_asks():
    unclear_sample()
    replies = iter(["c", "2", "1+9"])
    text, *_ = propose(
        sample_of_file(Path("sample.csv"), Settings()),
        Answers(prompt=lambda *_: next(replies)),
        Settings(),
        None,
    )
    assert tomllib.loads(text)["taps"]["mapping"]["values"] == {
        "direction": {"2": "in", "1": "out", "9": "out"}
    }


def test_an_existing_file_is_replaced_only_by_force():
    TAPPED.to_csv("sample.csv", index=False)
    Path("railpulse.toml").write_text("mine, and broken")
    with pytest.raises(UserError, match="--force"):
        init("sample.csv")
    assert Path("railpulse.toml").read_text() == "mine, and broken"
    init("sample.csv", "--force")
    assert_reads_as_tapped("sample.csv")


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        (False, [], "no row that names its columns"),
        (True, ["--column", "station=card", "--column", "card=card"], "holds no stations"),
        (True, ["--column", "direction=card", "--column", "card=card"], "no direction"),
    ],
)
def test_a_mistake_shows_no_card(header, options, message):
    TAPPED.to_csv("sample.csv", index=False, header=header)
    with pytest.raises(UserError, match=message) as raised:
        init("sample.csv", *options)
    assert "00684" not in str(raised.value)


def test_aliases_and_devices_are_proposed():
    seen = [("Town Hall", "1101")] * 3 + [
        ("TOWN HALL Station", "1102"),
        ("To?n Hall", "1103"),
        ("1-11", "1201"),
    ]
    seen += [("11-1", "1301"), ('Quay "A"', "1401"), ("", "1209"), ("", "1999")]
    stations, devices = zip(*seen, strict=True)
    TAPPED.head(len(seen)).assign(station=stations, gate=devices).to_csv("sample.csv", index=False)
    assert "place 1 of the 2" in init("sample.csv")
    assert load_settings().stations.aliases == {"TOWN HALL Station": "Town Hall", "To?n Hall": "Town Hall"}
    assert load_settings().stations.devices == {
        "11": "Town Hall",
        "12": "1-11",
        "13": "11-1",
        "14": 'Quay "A"',
    }


def test_ticket_queries_are_recognised_in_a_table_and_in_a_log():
    frame = pd.DataFrame([query("08:00", "00684")] * 3)
    frame.set_axis(["查询时间", "出发站", "到达站", "用户名", "客户端IP", "乘车日期", "UA"], axis=1).to_csv(
        "q.csv", index=False
    )
    init("q.csv")
    rows, names = counted("q.csv", QUERIES)
    assert (rows[["lead", "named"]].tolist(), names) == ([(5, True)] * 3, ["北京南", "上海虹桥"])
    Path("access.log").write_bytes(LOG_LINE)
    assert "1 counted" in init("access.log", "--force")


def test_devices_place_most_of_shenzhens_blank_rows(data):
    assert "place 1,482 of the 1,535" in init(data / "shenzhen/taps.csv")
    rows, names = counted(data / "shenzhen/taps.csv")
    assert (len(rows), sum(names[place].startswith("unknown") for place in rows["place"])) == (18_881, 53)
    assert "90 counted" in init(data / "shenzhen/api-page.json", "--force")


def test_flight_searches_are_taken_for_ticket_queries(data):
    assert "travel_date = date_from" in init(data / "searches/flights.csv")
