"""Records what this release stores: `python -m tests.stored.record FOLDER`. All of the data is simulated."""

import gzip
import json
import os
import signal
import sys
import tempfile
import urllib.request
from contextlib import suppress
from datetime import time, timedelta
from pathlib import Path
from unittest import mock

import msgspec
import pandas as pd

from infra.local_kafka import LocalKafka
from streams.adapters.output_topics import OutputTopics
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.tables import DayTable, import_days
from streams.engine.codec import FORMAT
from streams.engine.state_store import StateStore
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.demo import count_tables_of
from streams.offline.simulator.scenario import MetroScenario, Surge
from streams.service.leader import Leader
from tests.feeds import WORKDAY, as_records, query, simulated_queries, tap
from tests.offline.surveys import simulated
from tests.servers import RedisServer, Service, eventually, fetch, railpulse
from tests.stored.contents import contents
from tests.stored.inputs import HASH_KEY, PARTITIONS, rows, send

PREFIX = f"sample{FORMAT}"  # the tests of all formats share one Kafka
# How far each part goes. When the dump is taken, "unpublished" is in the outbox and "unmerged" in the deltas.
PARTS = {"settled": time(8, 16), "unpublished": time(8, 19), "unmerged": time(8, 22), "later": time(8, 40)}
SCENARIO = MetroScenario(Settings(), City(5), 9000, surges=[Surge(STADIUM, WORKDAY, time(8, 5), 1500)])


def queries_of(day):
    queries = simulated_queries(3000, day)
    return queries[queries["origin"].isin(queries["origin"].value_counts().index[:2])]


def make_parts():
    feed, queries = SCENARIO.feed(WORKDAY), queries_of(WORKDAY)
    taps, parts, first, since = feed.events.to_pandas(), {}, 0, ""
    for name, end in PARTS.items():
        last, until = int(feed.arrival_s.searchsorted(SCENARIO.moment_s(WORKDAY, end))), f"{WORKDAY} {end}"
        asked = queries[queries["time"].between(since, until, "left")]
        # Duplicates of the last tap bring the median time up to it, so that its minutes are watched.
        tapped = taps.iloc[[*range(first, last), *[last - 1] * 1000]]
        parts[name] = {"taps": as_records(tapped, 50), "queries": as_records(asked, 5)}
        first, since = last, until
    parts["settled"]["taps"][:0] = as_records([tap("06:00", card, STADIUM, "sideways") for card in "ABC"])
    parts["settled"]["queries"][:0] = as_records([query("00:01", travel_date="soon")])
    return {
        name: {stream: [record.decode() for record in records] for stream, records in part.items()}
        for name, part in parts.items()
    }


def learn(service, store):
    """Leaves a backup of history and models, which both samples start from."""
    state, settings = StateStore(store), Settings()
    for back in range(1, 13):
        for counted in count_tables_of(SCENARIO.trips(WORKDAY - timedelta(back))):
            list(import_days(DayTable.of(counted, LocalTime(settings.time)), state, settings))
    store.save(state)
    days = pd.date_range(end=WORKDAY - timedelta(1), periods=80)
    passengers = 9000 - 3500 * (days.day_of_week > 4) + days.day * 37 % 300
    pd.DataFrame({"date": days, "series": "North", "passengers": passengers}).to_csv("daily.csv", index=False)
    pd.concat(queries_of(WORKDAY - timedelta(back)) for back in range(18, 0, -1)).to_csv(
        "log.csv", index=False
    )
    service.command("history", "import", "daily.csv", "log.csv")
    print(service.command("models", "refit").stdout)
    for command in ("refit", "refit", "rollback"):
        service.command("models", command, "periods")
    service.command("history", "export", "learnt")


def start(service, part):
    """Returns the worker, and what its board shows once `part` is in."""
    service.command("history", "import", "learnt")
    worker = service.start_worker().ready(180)
    send(service, part)
    for stream in STREAMS:
        service.settled(len(rows([part], stream)), stream, 240)

    def shift():
        return json.loads(fetch(f"{worker.url}/api/shift")[1])

    surges = eventually(lambda: [one["id"] for one in shift()["alerts"] if one["kind"] == "surge"])
    hold = {"kind": "hold", "station": STADIUM, "minutes": 90, "note": "东门", "operator": "desk 1"}
    headers = {"Content-Type": "application/json"}
    urllib.request.urlopen(
        urllib.request.Request(f"{worker.url}/api/acts", json.dumps(hold).encode(), headers)
    )
    return worker, {"acts": eventually(lambda: shift()["acts"]), "open alerts": surges}


def record_backup(service, store, parts, out):
    _, shown = start(service, parts["settled"])
    service.command("history", "export", out / "backup")
    return shown | {"parts": ["settled"], "contents": contents(store, Settings())}


def record_dump(service, store, parts, out):
    for topic in (service.taps_topic, service.queries_topic):
        service.make_topic(topic, PARTITIONS)
    worker, shown = start(service, parts["settled"])
    for leader in worker.leaders():
        leader.send_signal(signal.SIGSTOP)

    def count(name):
        send(service, parts[name])
        sent = [parts[one] for one in list(PARTS)[: list(PARTS).index(name) + 1]]
        for stream in STREAMS:
            records = sum(len(part[stream]) for part in sent)
            for shard in range(Settings().shards):
                key = f"{stream}:position:{shard}"
                eventually(lambda k=key, n=records: sum(json.loads(store.get(k))["sources"].values()) == n)

    count("unpublished")
    leader = Leader(STREAMS["taps"], Settings(prefix=PREFIX), store)
    with mock.patch.object(OutputTopics, "publish", side_effect=ConnectionError):
        while not (outbox := store.redis.xrange(store.key("taps:outbox"))):
            with suppress(ConnectionError):
                leader.step()
    count("unmerged")
    worker.signal_all(signal.SIGKILL)
    store.redis.config_set("rdbcompression", "no")  # so that a test can put its own topics' ids in
    store.redis.save()
    dump = Path(store.redis.config_get("dir")["dir"]) / "dump.rdb"
    (out / "dump.rdb.gz").write_bytes(gzip.compress(dump.read_bytes(), mtime=0))
    encoded = [msgspec.msgpack.decode(fields[b"letters"]) for _, fields in outbox]
    return shown | {
        "parts": list(PARTS)[:3],
        "topic ids": {name: store.field_names(f"{name}:starts")[0].rpartition("/")[0] for name in STREAMS},
        "unpublished counts": [json.loads(value)["id"] for one in encoded for _, value in one["counts"]],
        "contents": contents(store, Settings()),
    }


def record_modes(out):
    simulated(150).to_csv("survey.csv", index=False)
    simulated(5, seed=1).to_csv(out / "travellers.csv", index=False)
    railpulse("modes", "fit", "survey.csv", "--target", "mode", "--out", out / "modes.model")
    railpulse("modes", "predict", out / "modes.model", out / "travellers.csv", "--out", out / "modes.csv")
    (out / "modes.html").unlink()


def record(out, work):
    parts, expected = make_parts(), {"prefix": PREFIX}
    (out / "input.json.gz").write_bytes(gzip.compress(json.dumps(parts).encode(), mtime=0))

    def run(name, job, broker=None, *arguments):
        with RedisServer(work / name) as server, Service(work, server, broker, PREFIX) as service:
            return job(service, RedisStore(server.url, PREFIX), *arguments)

    run("learning", learn)
    expected["backup"] = run("backup", record_backup, None, parts, out)
    with LocalKafka(work / "kafka") as kafka:
        expected["dump"] = run("dump", record_dump, kafka.address, parts, out)
    (out / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
    record_modes(out)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        os.environ |= {"XDG_STATE_HOME": name, "RAILPULSE_HASH_KEY": HASH_KEY}
        record(folder, Path(name))
