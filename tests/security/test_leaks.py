"""Known cards, clients and secrets go in. Everything that comes out, or is kept, is searched for them."""

import base64
import json
import re
import urllib.request
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote, quote_plus, urlencode

import numpy as np
import pyarrow as pa
import pytest

from streams.engine.codec import pack
from streams.web.views.catalogue import all_views
from tests.control_room import HTML_NAME, OPERATOR, READER, ControlRoom
from tests.feeds import WORKDAY, as_records, query, tap
from tests.notify.stand_ins import SECRET, TOKEN, DingTalk, Webhook
from tests.security.conftest import SECRETS, as_environment
from tests.servers import CHUNKS_THROUGH_KAFKA, eventually, fetch

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("security")]

CARD, NUMBER, REJECTED = "PLANTEDCARD7731", "6217009988776655", "REJECTEDONLY4410"
USER, IP, IP6, AGENT = (
    "planted.user@mail.invalid",
    "203.0.113.77",
    "2001:db8:77aa::91f3",
    "PlantedBrowser/9.1",
)
HASH_KEY, HEADER = "planted-hash-key-0a41c7", "planted-header-e902"
ZSTD = re.compile(rb"\x28\xb5\x2f\xfd")


def spellings(text):
    forms = {text, text.lower(), quote(text, safe=""), quote_plus(text), text.encode().hex()}
    found = {form.encode() for form in forms} | {text.encode("utf-16-le"), text.encode("utf-32-le")}
    found.add(base64.b64encode(text.encode())[:-4])
    if text.isdigit():
        found |= {int(text).to_bytes(8, order) for order in ("little", "big")}
    return found | ({ip_address(text).packed} if text == IP6 else set())


def opened(blob):
    """With the contents of every compressed frame in it, however deep."""
    parts = [blob]
    for frame in ZSTD.finditer(blob):
        inner, stream = b"", pa.CompressedInputStream(pa.BufferReader(_frame(blob, frame.start())), "zstd")
        with suppress(OSError):  # those four bytes by chance
            inner = stream.read()
        parts.append(opened(inner))
    return b"".join(parts)


def _frame(blob, start):
    """Cut at its end, as RFC 8878 lays it out, since other bytes may follow."""
    flags = blob[start + 4]
    single = flags >> 5 & 1
    end, is_last = start + 6 - single + (0, 1, 2, 4)[flags & 3] + (single, 2, 4, 8)[flags >> 6], False
    while not is_last and end < len(blob):
        block = int.from_bytes(blob[end : end + 3], "little")
        end, is_last = end + 3 + (1 if block >> 1 & 3 == 1 else block >> 3), block & 1
    return blob[start : end + (flags & 4)]


def found_in(blob, planted):
    whole = opened(blob)
    return [text for text in planted if any(form in whole for form in spellings(text))]


def test_search_sees_into_compressed_data_within_compressed_data():
    inner = pack({"cards": np.full(50, int(NUMBER))}, [USER] * 50)
    outer = pack({"blob": np.frombuffer(b"before" + inner + b"after", np.uint8)})
    assert found_in(b"before" + outer + b"after", [CARD, NUMBER, USER]) == [NUMBER, USER]


def planted_taps(station):
    sound = [tap("07:00", card, station, device="gate") for card in (CARD, NUMBER, int(NUMBER))]
    sound.append(tap("07:10", CARD, station, "out", holder=USER))
    unsound = [
        tap("07:00", REJECTED, station) | change
        for change in (
            {"time": REJECTED},
            {"direction": REJECTED},
            {"time": "2099-01-01 07:00:00"},
            {"card": {"number": REJECTED}},
            {"card": "in", "station": REJECTED, "direction": station},  # columns that have slipped
            {"time": "", "line": REJECTED, "device": REJECTED},
        )
    ]
    broken = [
        f'{{"card": "{REJECTED}", "time'.encode(),
        f'["{REJECTED}"]'.encode(),
        b"\xff" + REJECTED.encode(),
    ]
    return as_records(sound + unsound), broken


def planted_queries():
    people = [query(f"07:{n:02}", USER, IP, agent=AGENT) for n in range(50)]
    bot = [query(f"07:{n // 60:02}:{n % 60:02}", "", IP6, agent=AGENT) for n in range(0, 900, 2)]
    unsound = [
        query("07:00", REJECTED, IP) | change
        for change in (
            {"travel_date": IP},
            {"time": USER},
            {"origin": ""},
            {"origin": USER, "travel_date": AGENT},
        )
    ]
    return as_records(people + bot + unsound)


def replies(room):
    """Of every route that the API describes, of the pages, and of requests that are refused."""
    pushed = ",".join(name for name, view in all_views().items() if view.depends_on)
    values = {"name": HTML_NAME, "station": HTML_NAME, "q": "a", "date": WORKDAY, "views": pushed}
    found = {}
    for path, methods in room.get("/api/openapi.json")["paths"].items():
        known = [one["name"] for one in methods.get("get", {}).get("parameters", [])]
        asked = urlencode({name: value for name, value in values.items() if name in known})
        if path == "/api/events":
            request = urllib.request.Request(f"{room.worker.url}{path}?{asked}")
            request.add_header("Authorization", f"Bearer {READER}")
            with urllib.request.urlopen(request, timeout=30) as events:
                found[path] = b"".join(events.readline() for _ in range(3 * len(all_views()))).decode()
        elif "get" in methods and not path.endswith(".xlsx"):  # which holds what the JSON does
            tables = all_views()[path.split("/")[2]].tables if "{table}" in path else [""]
            for one in (path.format(table=table) for table in tables):
                status, found[one] = room.call(f"{one}?{asked}")
                assert status == 200, (one, found[one])
    found["/api/acts"] = json.dumps(room.act(kind="silence", station=HTML_NAME, minutes=5))
    found |= {path: room.call(path)[1] for path in ("/", "/metrics", "/healthz", "/readyz", "/api/none")}
    return found | {
        "wrong token": fetch(f"{room.worker.url}/api/me", {"Authorization": f"Bearer {READER}x"})[1]
    }


@pytest.fixture
def targets():
    webhook, robot = Webhook(), DingTalk()
    robot.trouble = lambda _: (500, f"no robot has access_token={TOKEN}")
    yield webhook, robot
    webhook.close()
    robot.close()


def test_no_card_client_or_secret_is_in_anything_kept_or_shown(
    locked, locked_kafka, locked_redis, targets, tmp_path
):
    service, (webhook, robot) = locked, targets
    delivery = {"hook": webhook.target | {"headers": {"X-Key": HEADER}}, "robot": robot.target}
    service.env |= as_environment(kafka=locked_kafka.ways["scram-512"], redis=locked_redis.ways["tls"])
    service.env |= {"RAILPULSE_HASH_KEY": HASH_KEY, "RAILPULSE_DELIVERY__TARGETS": json.dumps(delivery)}
    service.make_topic(service.taps_topic, 1)
    service.make_topic(service.queries_topic, 1)
    service.sabotage("run", CHUNKS_THROUGH_KAFKA)
    room = ControlRoom(service, tmp_path)
    (taps, broken), queries = planted_taps(room.stations[0]), planted_queries()
    Path("taps.jsonl").write_bytes(b"\n".join(taps + broken[:2]))
    Path("queries.jsonl").write_bytes(b"\n".join(queries))
    service.produce(taps + broken)
    said = {"send": service.command("send", "queries.jsonl")}
    room._sent = len(taps + broken)
    room.feed_until(8, 20)
    assert int(service.hash("taps:status")["rejected"]) == 9
    assert int(service.settled(len(queries), "queries")["rejected"]) == 4

    said |= {
        " ".join(command): service.command(*command, check=False)
        for command in (
            ["doctor", "--test-alert"],
            ["tail", "rejects", "--no-follow"],
            ["history", "export", "backup"],
            ["replay", "taps.jsonl", "queries.jsonl", "--out", "results"],
        )
    }
    assert "with SCRAM-SHA-512" in said["doctor --test-alert"].stdout and webhook.accepted
    assert [done.returncode for done in said.values()] == [0, 1, 0, 0, 0], said
    eventually(lambda: service.records("alerts"))
    places = {name: (done.stdout + done.stderr).encode() for name, done in said.items()}
    places |= {path: text.encode() for path, text in replies(room).items()}
    places |= {"log": room.worker.log.encode(), "sent": b"".join(body for _, _, body in webhook.requests)}
    files = [Path("backup"), *Path("results").iterdir(), *Path("state").rglob("*")]
    places |= {str(path): path.read_bytes() for path in files if path.is_file()}
    # These hold all that was ever written, and not only what is there now.
    places["redis"] = b"".join(path.read_bytes() for path in Path("redis").rglob("*.aof"))
    for path in locked_kafka.folder.glob(f"data/{service.prefix}*/*.log"):
        topic = path.parent.name.rpartition("-")[0]
        places[topic] = places.get(topic, b"") + path.read_bytes()
    inputs = places.pop(service.taps_topic) + places.pop(service.queries_topic)

    personal = [CARD, NUMBER, REJECTED, USER, IP, IP6, AGENT, str(room.feed.events["card"][0])]
    assert found_in(inputs, personal) == personal, "the search finds what is there"
    for name in ("backup", "redis", f"{service.prefix}.internal.taps", f"{service.prefix}.alerts"):
        assert found_in(places[name], [HTML_NAME[-2:]]), f"the search sees into {name}"
    assert str(WORKDAY).encode() in places["/api/metro"]
    planted = [*personal, *SECRETS, HASH_KEY, HEADER, READER, OPERATOR, TOKEN, SECRET]
    assert {name: leaked for name, blob in places.items() if (leaked := found_in(blob, planted))} == {}
