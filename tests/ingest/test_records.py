import json
import struct

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.config import Settings
from streams.ingest.json_events import parse_records
from streams.ingest.json_fields import MAX_RECORD_BYTES
from streams.ingest.outcomes import FIELDS, Reason
from streams.ingest.pseudonyms import Pseudonyms, siphash
from streams.metro.stream import TAPS
from tests.feeds import as_records, tap
from tests.in_process import NOW_S
from tests.small_network import LINKS, written

GOOD = as_records([tap("08:00")])[0]


def decode(records, **settings):
    decoder = TAPS.decoder(Settings(**settings), Pseudonyms("a key for tests"))
    records = [one if isinstance(one, bytes) else json.dumps(one).encode() for one in records]
    return decoder.decode(parse_records(records, 0, np.arange(len(records)), decoder.layouts), NOW_S)


def verdicts(events):
    return [
        (Reason(reason).label, FIELDS[field]) for reason, field in events.rows[["reason", "field"]].tolist()
    ]


def places(events):
    return [events.names[place].rstrip("\t") for place in events.rows["place"]]


@pytest.mark.parametrize(
    ("record", "verdict"),
    [
        (b"", ("empty_record", "")),
        (b'{"time": "2025-03-12 08:00", "card": "A', ("bad_json", "")),
        (GOOD.replace(b"West", b"W\xffst"), ("bad_json", "")),
        (b'{"more":' + b"[" * 100_000 + b"]" * 100_000 + b"}", ("bad_json", "")),
        (b"[1, 2]", ("wrong_type", "")),
        (tap("08:00", card={"number": 1}), ("wrong_type", "card")),
        ({"card": "A", "direction": "in"}, ("missing_field", "time")),
        (tap("08:00", direction=None), ("missing_field", "direction")),
        (tap("08:00", direction=1), ("bad_value", "direction")),
        (tap("08:00", station="x" * 101), ("oversize", "station")),
        (tap("08:00", note="x" * MAX_RECORD_BYTES), ("oversize", "")),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_a_bad_record_gets_a_reason_and_its_neighbours_are_counted(record, verdict):
    assert verdicts(decode([GOOD, record, GOOD])) == [("counted", ""), verdict, ("counted", "")]


@given(st.lists(st.binary(max_size=30).filter(lambda junk: b"\n" not in junk) | st.just(GOOD)))
def test_any_bytes_are_accounted_for(records):
    counted = decode(records).rows["reason"] == Reason.COUNTED
    assert counted.tolist() == [record == GOOD for record in records]


def test_a_record_may_hold_many_lines_or_one_event_over_many():
    events = decode([GOOD + b"\r\n\r\n{\n" + GOOD + b"\n", json.dumps(tap("08:00"), indent=2).encode()])
    assert events.rows[["offset", "line", "reason"]].tolist() == [
        (0, 0, 0),
        (0, 1, Reason.BAD_JSON),
        (0, 2, 0),
        (1, 0, 0),
    ]


def test_built_in_layouts_are_recognised_event_by_event():
    at = "2025-03-12 08:00:00"
    events = decode(
        [
            {"deal_date": at, "card_no": "7", "deal_type": "地铁出站", "station": "后海站"},
            {"time": at, "userID": "7", "status": 1, "stationID": 15, "lineID": "B"},
            {"event_timestamp": at, "token_id": "7", "fare_action": "Exit", "stop_id": "007"},
            tap(at, 7, "Ｗｅｓｔ  End", "IN"),
            {"deal_date": at, "card_no": "7", "deal_type": "巴士", "station": "M506"},
            {"event_timestamp": at, "token_id": "7", "fare_action": "Purchase"},
        ]
    )
    assert [reason for reason, _ in verdicts(events)] == ["counted"] * 4 + ["filtered"] * 2
    assert places(events)[:4] == ["后海", "15\tB", "007", "West End"]
    assert events.rows["direction"][:4].tolist() == [1, 0, 1, 0]
    assert len(set(events.rows["key"])) == len(set(events.rows["time"])) == 1


def test_a_configured_mapping_renames_translates_and_filters():
    mapping = {
        "columns": {"time": "ts", "direction": "kind"},
        "values": {"direction": {"21": "in", "22": "out"}},
        "drop": {"fare": ["staff"]},
    }
    event = {"ts": 1741737600000, "card": "A", "station": "West", "kind": 22}
    events = decode([event, event | {"fare": "Staff"}], taps={"mapping": mapping})
    assert events.rows[["time", "direction", "reason"]].tolist() == [
        (1741737600, 1, 0),
        (1741737600, 1, Reason.FILTERED),
    ]


def test_a_tap_with_no_station_is_placed_by_its_device_or_else_unknown():
    taps = [
        tap("08:00", station=station, device=device)
        for station, device in [
            ("", "263027121"),
            (None, "263099"),
            ("", "999"),
            ("?I岭", "263027121"),
            ("城站", ""),
            ("宝安站", ""),
        ]
    ]
    stations = {
        "devices": {"263": "Depot", "263027": "坂田站"},
        "aliases": {"?I岭": "孖岭", "宝安站": "宝安站"},
    }
    assert places(decode(taps, stations=stations)) == ["坂田", "Depot", "unknown", "孖岭", "城站", "宝安站"]


def test_blank_and_placeholder_cards_have_no_pseudonym():
    cards = [None, " ", "0000000000", "NULL", "STAFF", "007", "7"]
    keys = decode([tap("08:00", card) for card in cards], taps={"placeholder_cards": ["STAFF"]}).rows["key"]
    assert (keys == 0).tolist() == [True] * 5 + [False] * 2
    assert keys[5] != keys[6]


def test_siphash_gives_the_published_test_vectors():
    key = np.array(struct.unpack("<2Q", bytes(range(16))), np.uint64)
    messages = pa.array(["skipped", *(bytes(range(length)).decode() for length in (0, 1, 8, 15))])[1:]
    expected = [0x726FDB47DD0E0E31, 0x74F839C593DC67FD, 0x93F5F5799A932462, 0xA129CA6149BE45E5]
    assert siphash(messages, key).tolist() == expected


def test_a_tap_with_no_line_takes_the_networks_first_at_its_station():
    taps = [tap("08:00", station=name) for name in "ABEZ"] + [tap("08:00", station="B") | {"line": "Blue"}]
    events = decode(taps, network={"files": written(links=LINKS)})
    assert places(events) == ["A\tRed", "B\tRed", "E\tBlue", "Z", "B\tBlue"]
    assert places(decode(taps[:1], network={"files": written(links="from,to\nA,B\n")})) == ["A"]
