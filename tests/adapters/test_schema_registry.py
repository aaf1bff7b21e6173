"""Avro and Protobuf records, from their bytes to decoded rows."""

import io
import random
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import fastavro
import numpy as np
import pytest

from benchmarks.serialisers import (
    AVRO_TAP,
    PROTOBUF_TAP,
    avro_record,
    avro_writer,
    protobuf_message,
    protobuf_writer,
)
from infra.local_kafka import free_port
from streams.adapters.schema_registry import deserialiser
from streams.adapters.schema_registry.connect import json_reader
from streams.core.config import Settings, load_settings
from streams.core.errors import RegistryUnavailable, UserError
from streams.ingest.binary import why_unreadable
from tests.feeds import as_records, tap
from tests.ingest.test_records import GOOD, decode, verdicts
from tests.registry_stand_in import RegistryStandIn
from tests.security.certificates import KEY_PASSWORD, Issuer

EIGHT = datetime(2025, 3, 12, tzinfo=UTC)  # 08:00 in Shanghai
AVRO_EVENT = tap("08:00", direction="IN", device="", line="") | {"time": EIGHT}
PASSWORD = "registry p@ss:/#41-77b0"


@pytest.fixture
def registry():
    with RegistryStandIn() as stand_in:
        yield stand_in


def reader(url, **more):
    return json_reader(Settings(schema_registry={"url": url, **more}))


def reasons(values):
    return [reason for reason, _ in verdicts(decode(values))]


def assert_reads_as(event, registry, record, **mapping):
    found = decode(reader(registry.url)([record]), taps={"mapping": mapping or None})
    expected = decode(as_records([event]))
    assert verdicts(found) == [("counted", "")]
    assert np.array_equal(found.rows, expected.rows) and found.names == expected.names


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("time", logical("long", "timestamp-millis"), EIGHT + timedelta(milliseconds=999)),
        ("time", ["null", logical("long", "timestamp-micros")], EIGHT),
        ("time", logical("long", "timestamp-nanos"), int(EIGHT.timestamp()) * 10**9),
        ("time", logical("long", "local-timestamp-millis"), datetime(2025, 3, 12, 8)),
        ("time", "long", int(EIGHT.timestamp()) * 1000),
        ("card", ["null", "string", "long"], 2**62 + 1),
        ("card", logical("bytes", "decimal", precision=20, scale=0), Decimal(2**62 + 1)),
    ],
)
def test_avro_types_read_as_the_json_event_does(registry, name, kind, value):
    event = AVRO_EVENT | {"card": str(2**62 + 1), name: value}
    record = avro_writer(registry.url, "taps", AVRO_TAP | {name: kind})(event)
    assert_reads_as(tap("08:00", str(2**62 + 1)), registry, record)


def test_nested_avro_from_another_subject_is_mapped_by_its_path(registry):
    ticket = avro_record("Ticket", {"id": "string", "photo": "bytes", "fare": "double"})
    fields = {"day": logical("int", "date"), "clock": logical("int", "time-millis"), "station": "string"}
    fields |= {"direction": "string", "ticket": ["null", "Ticket"]}
    registry.add(ticket, "ticket")
    references = [{"name": "Ticket", "subject": "ticket", "version": 1}]
    record = io.BytesIO()
    record.write(registry.add(avro_record("Tap", fields), references=references))
    event = {"day": date(2025, 3, 12), "clock": time(8, 0, 0, 5000), "station": "West", "direction": "in"}
    event["ticket"] = {"id": "A", "photo": b"\xff", "fare": float("nan")}
    fastavro.schemaless_writer(record, avro_record("Tap", fields | {"ticket": ["null", ticket]}), event)
    columns = {"time": ["day", "clock"], "card": "ticket.id"}
    assert_reads_as(tap("08:00"), registry, record.getvalue(), columns=columns)


def test_protobuf_zeros_are_values_and_64_bit_numbers_keep_every_digit(registry):
    fields = PROTOBUF_TAP | {"card": "uint64", "station": "int32"}
    write = protobuf_writer(registry.url, "taps", protobuf_message("Event", fields))
    record = write({"time": "2025-03-12T00:00:00.999999999Z", "card": 2**63 + 1})
    assert_reads_as(tap("08:00", str(2**63 + 1), "0", "in"), registry, record)
    assert verdicts(decode(reader(registry.url)([write({"card": 1})]))) == [("missing_field", "time")]


def test_a_nested_protobuf_message_is_found_by_its_place_in_the_file(registry):
    ticket = protobuf_message("Ticket", {"card_no": ".google.protobuf.StringValue"})
    fields = {"time": "int64", "ticket": ".afc.Ticket", "station": "string", "direction": ".afc.Direction"}
    outer = protobuf_message("Gate", {"id": "string"}, nested_type=[protobuf_message("Tap", fields)])
    event = tap("08:00", direction="OUT") | {"time": int(EIGHT.timestamp()), "ticket": {"card_no": "A"}}
    del event["card"]
    record = protobuf_writer(registry.url, "taps", ticket, outer, written="Gate.Tap")(event)
    assert_reads_as(tap("08:00", direction="out"), registry, record, columns={"card": "ticket.card_no"})


def test_one_batch_may_mix_formats_and_each_bad_record_has_its_reason(registry):
    avro = avro_writer(registry.url, "a", AVRO_TAP)(AVRO_EVENT)
    write = protobuf_writer(registry.url, "p", protobuf_message("Event", PROTOBUF_TAP))
    protobuf = write(AVRO_EVENT | {"time": EIGHT.isoformat()})
    text = io.BytesIO()
    fastavro.schemaless_writer(text, "string", GOOD.decode())
    sound = [avro, protobuf, GOOD, registry.add({}, schemaType="JSON") + GOOD]
    sound.append(registry.add('"string"') + text.getvalue())
    bad = {
        avro[:-4]: "corrupt_record",
        avro[:5]: "corrupt_record",
        protobuf[:-2]: "corrupt_record",
        protobuf[:5] + b"\x02\x08": "corrupt_record",
        avro + bytes(5 << 20): "oversize",
        b"\0\0\0\x01\0" + avro[5:]: "unknown_schema",
        b"\0\xff\xff\xff\xff" + avro[5:]: "unknown_schema",
        registry.add({"type": "nonsense"}) + avro[5:]: "bad_schema",
        registry.add('syntax = "proto3"; message A {}', schemaType="PROTOBUF") + b"\0": "bad_schema",
        b"": "empty_record",
        b"\0": "bad_json",
    }
    values = reader(registry.url)([*bad, *sound])
    assert reasons(values) == [*bad.values(), *["counted"] * len(sound)]
    assert "schema 256, which the registry lacks" in why_unreadable("gates", values[5:6])
    assert "only as .proto text" in why_unreadable("gates", values[8:9])


def test_damaged_records_are_each_accounted_for_and_ask_the_registry_little(registry):
    write = protobuf_writer(registry.url, "p", protobuf_message("Event", PROTOBUF_TAP))
    sound = [
        avro_writer(registry.url, "a", AVRO_TAP)(AVRO_EVENT),
        write(AVRO_EVENT | {"time": EIGHT.isoformat()}),
    ]
    dice, damaged = random.Random(0), []
    for record in sound * 2000:
        at = dice.randrange(1, len(record))
        damaged.append(record[:at] + dice.randbytes(dice.randrange(4)) + record[at + dice.randrange(4) :])
    registry.asked.clear()
    found = reasons(reader(registry.url)(damaged + sound))
    assert len(found) == 4002 and found[-2:] == ["counted"] * 2
    assert len(registry.asked) < 2 * deserialiser.MAX_MISSES


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((500, {"error_code": 50001}), "fails with HTTP status 500"),
        ((429, b""), "fails with HTTP status 429"),
        ((403, {"error_code": 40301}), "Grant our user"),
        ((404, b"<html>No such page</html>"), "does not answer as a registry does"),
        ((200, b"<html>Sign in</html>"), "does not answer as a registry does"),
        ((200, {}), "does not answer as a registry does"),
    ],
)
def test_a_failing_registry_rejects_nothing_and_stops_only_new_schemas(registry, reply, said):
    old, new = (avro_writer(registry.url, "a", AVRO_TAP | more)(AVRO_EVENT) for more in ({}, {"x": ["null"]}))
    read = reader(registry.url)
    read([old])
    registry.reply = reply
    assert reasons(read([old, GOOD])) == ["counted"] * 2
    with pytest.raises(RegistryUnavailable, match=said):
        read([old, new])
    registry.reply = None
    assert reasons(read([old, new])) == ["counted"] * 2


def test_a_schema_that_was_lacking_is_asked_for_again(registry, monkeypatch):
    monkeypatch.setattr(deserialiser, "MISSES_KEPT_S", 0)
    read, record = reader(registry.url), b"\0\0\0\0\x01" + GOOD
    assert reasons(read([record])) == ["unknown_schema"]
    registry.add({}, schemaType="JSON")
    assert reasons(read([record])) == ["counted"]


def test_the_next_address_is_tried_when_one_does_not_answer(registry):
    record, dead = registry.add({}, schemaType="JSON") + GOOD, f"http://127.0.0.1:{free_port()}"
    with pytest.raises(RegistryUnavailable, match=f"at {dead} does not answer"):
        reader(dead)([record])
    assert reader(f"{dead}, {registry.url}")([record]) == [GOOD]


def test_passwords_and_certificates_let_us_in_and_no_refusal_shows_a_secret(tmp_path):
    issuer = Issuer(tmp_path)
    right = {"username": "railpulse", "password": PASSWORD, "ca_file": issuer.ca, **issuer.as_client}
    with RegistryStandIn(f"railpulse:{PASSWORD}", issuer) as registry:
        record = registry.add({}, schemaType="JSON") + GOOD
        assert reader(registry.url, **right)([record]) == [GOOD]
        for wrong, said in (
            ({"password": PASSWORD + "x"}, "Mend schema_registry.username and schema_registry.password"),
            ({"ca_file": None}, "Set schema_registry.ca_file"),
            ({"key_password": KEY_PASSWORD + "x"}, "check schema_registry.key_password"),
            (dict.fromkeys(issuer.as_client), "schema_registry.cert_file"),
        ):
            with pytest.raises(UserError, match=said) as refusal:
                reader(registry.url, **right | wrong)([record])
            assert not any(secret in str(refusal.value) for secret in (PASSWORD, KEY_PASSWORD, "Basic"))


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ({"url": "https://me:hunter2@127.0.0.1"}, "move the user and password"),
        ({"url": "127.0.0.1:8081"}, "write url like"),
        ({"url": "http://127.0.0.1", "password": "hunter2"}, "password needs a username"),
        ({"url": "http://127.0.0.1", "ca_file": "ca.pem"}, "certificates need TLS"),
    ],
)
def test_settings_that_cannot_work_are_refused(section, said):
    with pytest.raises(UserError, match=said) as refusal:
        load_settings(None, {"schema_registry": section})
    assert "hunter2" not in str(refusal.value)


def test_without_the_extra_json_is_read_and_a_registry_is_refused_with_the_command(registry, monkeypatch):
    monkeypatch.delitem(sys.modules, deserialiser.__name__)
    monkeypatch.setitem(sys.modules, "confluent_kafka.schema_registry.avro", None)
    assert reader(None)([GOOD]) == [GOOD]
    with pytest.raises(UserError, match=r"pip install .*\[registry\]"):
        reader(registry.url)
