"""What each released format stored opens whole. A new format adds a folder, as README.md says."""

import gzip
import json
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from confluent_kafka import TopicCollection
from confluent_kafka.admin import AdminClient

from models.presale.projection import project
from streams.adapters.redis.migrations import migrate
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.domain.refit.refit import is_due
from streams.domain.refit.versions import VersionStore
from streams.engine.codec import FORMAT, pack, unpack
from streams.engine.state_store import StateStore
from streams.railway.curves import clicks_of
from streams.railway.frame import FRAMES
from streams.railway.trainers import PRESALE, past_curves
from tests import oracle
from tests.servers import Service, eventually, fetch, railpulse
from tests.stored.contents import contents
from tests.stored.inputs import HASH_KEY, PARTITIONS, read_parts, rows, send

RELEASED = sorted(Path(__file__).parent.glob("format_*"))


class Sample:
    """One folder of stored data, with what its release found in it."""

    def __init__(self, folder):
        self.folder, self.parts = folder, read_parts(folder)
        self.expected = json.loads((folder / "expected.json").read_text())
        self.prefix = self.expected["prefix"]

    def load_dump(self, server, topic_ids=None, sent_ms=None):
        """The ids of the test's topics and the time of its records take the place of those in the dump."""
        dump = gzip.decompress((self.folder / "dump.rdb.gz").read_bytes())
        if sent_ms:  # each partition's last record is known by its offset, epoch and time
            dump = re.sub(rb'(/\d":\[\d+,\d+,)\d{13}', rb"\g<1>%d" % sent_ms, dump)
        for stream, new in (topic_ids or {}).items():
            old = self.expected["dump"]["topic ids"][stream]
            assert len(old) == len(new) and old.encode() in dump
            dump = dump.replace(old.encode(), new.encode())[:-8] + bytes(8)  # Redis skips a checksum of zero
        # The server reads its append-only folder, where a manifest may name a dump as the base.
        folder = Path(server.client.config_get("dir")["dir"]) / "appendonlydir"
        server.kill()
        (folder / "sample.rdb").write_bytes(dump)
        (folder / "appendonly.aof.manifest").write_text("file sample.rdb seq 9 type b\n")
        server.start()
        store = RedisStore(server.url, self.prefix)
        for stream, new in (topic_ids or {}).items():  # the pages of rejects are compressed
            for page in server.client.zrange(store.key(f"{stream}:rejects"), 0, -1):
                server.client.set(store.key(page.decode()), pack(unpack(store.get(page.decode()))[0], new))
        return store

    def assert_found(self, store, kind):
        found, expected = contents(store, Settings()), dict(self.expected[kind]["contents"])
        predictions = found.pop("predictions")
        # The sizes of errors under `presale` were those of a method that is gone. Its models have their own test.
        for name, values in expected.pop("predictions").items():
            if name == "presale":
                continue
            rel = 0.01 if name == "daily" else 1e-3  # its weights are now those of better patterns
            assert values and predictions[name] == pytest.approx(values, rel=rel, abs=1e-3), name
        assert json.loads(json.dumps(found)) == expected
        assert int(store.get_field("meta", "format")) == FORMAT

    def assert_goes_on_counting(self, service, kind):
        worker, expected = service.start_worker().ready(120), self.expected[kind]
        shift = json.loads(fetch(f"{worker.url}/api/shift")[1])
        assert all(
            was.items() <= act.items() for was, act in zip(expected["acts"], shift["acts"], strict=True)
        )
        for name, part in self.parts.items():
            if name not in expected["parts"]:
                send(service, part)
        events = {}
        for stream in ("taps", "queries"):
            sent = pd.DataFrame(map(json.loads, rows(self.parts.values(), stream)))
            status = service.settled(len(sent), stream, 180)
            bad = sent["direction"] == "sideways" if stream == "taps" else sent["travel_date"] == "soon"
            assert (int(status["read"]), int(status["rejected"])) == (len(sent), bad.sum())
            events[stream] = sent[~bad].reset_index(drop=True)
        taps, queries = events.values()
        assert oracle.counts_in_redis(service) == oracle.counts(taps)
        assert oracle.trips_in_redis(service) == oracle.trips(taps)
        features = oracle.features_in_hashes(service.hashes("queries:features"))
        assert features == oracle.features(queries, oracle.verdicts(queries))

        def surges():
            shown = json.loads(fetch(f"{worker.url}/api/shift")[1])["alerts"]
            return [one["id"] for one in shown if one["kind"] == "surge"]

        eventually(lambda: set(surges()) >= set(expected["open alerts"]))


def topic_id(kafka, topic):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    return str(admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id)


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def sample(request, monkeypatch):
    monkeypatch.setenv("RAILPULSE_HASH_KEY", HASH_KEY)
    return Sample(request.param)


def test_every_format_before_this_one_has_a_sample():
    assert {folder.name for folder in RELEASED} >= {f"format_{n}" for n in range(1, FORMAT)}


def test_released_backup_is_restored_whole_and_counting_goes_on_exactly(sample, redis_server, tmp_path):
    with Service(tmp_path, redis_server, None, sample.prefix) as service:
        service.command("history", "import", sample.folder / "backup")
        sample.assert_found(RedisStore(redis_server.url, sample.prefix), "backup")
        sample.assert_goes_on_counting(service, "backup")


def test_released_dump_is_found_whole_by_a_command(sample, redis_server, tmp_path):
    store = sample.load_dump(redis_server)
    Service(tmp_path, redis_server, None, sample.prefix).command("models", "list")
    sample.assert_found(store, "dump")


def test_worker_on_a_released_dump_reads_on_from_its_place_in_kafka(sample, kafka, redis_server, tmp_path):
    expected, sent_ms = sample.expected["dump"], int(time.time() * 1000)
    with Service(tmp_path, redis_server, kafka.address, sample.prefix) as service:
        topics = {"taps": service.taps_topic, "queries": service.queries_topic}
        for topic in topics.values():
            service.make_topic(topic, PARTITIONS)
        for name in expected["parts"]:
            send(service, sample.parts[name], sent_ms)
        store = sample.load_dump(redis_server, {one: topic_id(kafka, topics[one]) for one in topics}, sent_ms)
        assert all(store.redis.xlen(store.key(key)) for key in ("taps:deltas", "taps:outbox"))

        sample.assert_goes_on_counting(service, "dump")
        assert {one["id"] for one in service.records("counts")} >= set(expected["unpublished counts"])
        assert not [one for one in service.records("alerts") if one["kind"] == "data_loss"]
        assert "3 still rejected" in service.command("rejects", "retry", "taps").stdout


def test_released_presale_models_keep_their_usual_demand_and_project(sample, redis_server):
    store = sample.load_dump(redis_server)
    key = "models:presale:weights"
    stored = {int(number): unpack(store.get_field(key, number))[0] for number in store.field_names(key)}
    migrate(store)

    assert np.isnan(FRAMES.get(store).arrays["p_hot"]).all()
    state = StateStore(store)
    curves = past_curves(Settings(), state)
    today = curves.observed_days[-1]
    selling = clicks_of(curves.of(curves.travel_dates)).on_sale(today)
    assert stored and is_due(PRESALE, state)
    for number, old in stored.items():
        model = VersionStore(state, PRESALE).load(number)
        assert (model.usual.level == old["level"]).all() and (model.usual.curve == old["curve"]).all()
        projection = project(model, selling, today)
        assert (projection.p90 >= projection.seen).all() and projection.p_hot.mean() < 0.1


def test_released_mode_choice_model_predicts_as_it_did(sample):
    model, travellers = sample.folder / "modes.model", sample.folder / "travellers.csv"
    railpulse("modes", "predict", model, travellers, "--out", "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(sample.folder / "modes.csv"), atol=1e-3)
