import json
from pathlib import Path

import numpy as np
import pytest

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.json_events import parse_records
from streams.ingest.outcomes import FIELDS, Reason
from streams.ingest.pseudonyms import Pseudonyms
from streams.railway.stream import QUERIES
from tests.feeds import query
from tests.in_process import NOW_S

TABLE = (
    "var station_names ='@bjn|北京南|VNP|beijingnan|bjn|3|0357|北京|||"
    "@shq|上海虹桥|AOH|shanghaihongqiao|shhq|9|0712|上海|||';"
)
REQUEST = (
    "/otn/leftTicket/queryZ?leftTicketDTO.train_date=2025-03-17&leftTicketDTO.from_station=VNP"
    "&leftTicketDTO.to_station=AOH&purpose_codes=ADULT"
)


def log_line(peer="10.0.0.1", user="-", request=REQUEST, status=200, end=' "-" "phone"'):
    return f'{peer} - {user} [12/Mar/2025:01:00:00 +0000] "GET {request} HTTP/1.1" {status} 512{end}'.encode()


def decode(records, **queries):
    decoder = QUERIES.decoder(Settings(queries=queries), Pseudonyms("a key for tests"))
    records = [one if isinstance(one, bytes) else json.dumps(one).encode() for one in records]
    events = decoder.decode(parse_records(records, 0, np.arange(len(records)), decoder.layouts), NOW_S)
    return [
        (Reason(row["reason"]).label, FIELDS[row["field"]])
        if row["reason"]
        else (
            events.names[row["origin"]],
            events.names[row["destination"]],
            *row[["lead", "time", "key", "ip"]].tolist(),
        )
        for row in events.rows
    ]


def test_a_log_line_means_the_same_as_its_json_event_and_the_forwarded_address_is_the_client():
    event = query("09:00", origin="VNP", destination="AOH")
    lines = [
        log_line(),
        log_line(end=' "-" "phone" "-"'),
        log_line("192.168.0.9", end=' "https://example.org/" "phone" "10.0.0.1, 192.168.0.8"'),
        log_line("10.0.0.1, 192.168.0.8"),
        log_line("kyfw.example.org:443 10.0.0.1"),
        log_line(user='""', end=' "-" "phone" "0.012"'),
    ]
    assert decode([b"\n".join(lines[:2]), *lines[2:]]) == decode([event]) * 6
    assert decode([log_line(user="ann")]) == decode([event | {"user": "ann"}]) != decode([event])


def test_each_kind_of_unusable_query_gets_its_reason():
    assert decode(
        [
            log_line(status=302),
            log_line(request="/otn/index/init"),
            log_line(request=REQUEST.replace("train_date", "date")),
            b"neither JSON nor a log",
            query("09:00", lead=-1),
            query("09:00", origin=""),
            query("09:00", travel_date="soon"),
        ]
    ) == [
        ("refused", ""),
        ("filtered", ""),
        ("missing_field", "travel_date"),
        ("bad_log_line", ""),
        ("past_date", "travel_date"),
        ("missing_field", "origin"),
        ("bad_time", "travel_date"),
    ]


def test_a_lead_is_in_local_calendar_days():
    times = ["2025-03-12T15:59:59Z", "2025-03-12T16:00:00Z", "2025-03-13 02:59:00"]
    assert [found[2] for found in decode([query(time) for time in times])] == [5, 4, 4]


def test_telecodes_are_resolved_and_rolled_up_only_with_the_table():
    Path("station_name.js").write_text(TABLE)
    events = [
        query("09:00", origin="VNP", destination="上海虹桥站"),
        query("09:00", origin="vnp", destination="PAR"),
    ]

    def ods(**queries):
        return [found[:2] for found in decode(events, **queries)]

    assert ods() == [("VNP", "上海虹桥"), ("vnp", "PAR")]
    assert ods(station_table="station_name.js") == [("北京南", "上海虹桥"), ("北京南", "PAR")]
    assert ods(station_table="station_name.js", by_city=True) == [("北京", "上海"), ("北京", "PAR")]
    Path("station_name.js").write_text("<html>")
    with pytest.raises(UserError, match="lists no stations"):
        ods(station_table="station_name.js")


@pytest.mark.parametrize(("written", "name"), [("Kings  Cross", "Kings Cross"), ("海  口 东", "海口东")])
def test_a_station_table_loses_only_the_spaces_that_pad_chinese_names(written, name):
    Path("station_name.js").write_text(f"var station_names ='@abc|{written}|ABC|abc|abc|0';")
    events = [query("09:00", origin=origin) for origin in ("ABC", name)]
    assert [found[0] for found in decode(events, station_table="station_name.js")] == [name, name]


def test_every_telecode_in_12306s_own_table_is_resolved(data):
    path = data / "12306" / "station_name.txt"
    stations = [entry.split("|") for entry in path.read_text().split("@")[1:]]
    found = decode([query("09:00", origin=entry[2]) for entry in stations], station_table=path, by_city=True)
    assert len(stations) == 3384
    assert [one[0] for one in found] == [entry[7] for entry in stations]
