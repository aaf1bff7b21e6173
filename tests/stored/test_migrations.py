"""How an older format is met: migrated whole and once, and only by those who may."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streams.adapters.redis import migrations
from streams.adapters.redis.identity import HEALTH_CHECKER_KEY, check_identity, pseudonyms_of
from streams.adapters.redis.migrations import MIGRATIONS, migrate, stored_format
from streams.adapters.redis.store import Fenced, RedisStore
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.engine.codec import FORMAT, unpack
from streams.metro.frame import FRAMES
from streams.metro.views.trips import trips_table
from streams.ops.backup.backup import back_up, restore
from streams.ops.backup.file import read_backup
from tests.servers import Service
from tests.stored.inputs import HASH_KEY
from tests.stored.test_formats import writes
from tests.stored.test_released import RELEASED, Sample

OLDEST, SETTINGS = Sample(RELEASED[0]), Settings(hash_key=HASH_KEY)


@pytest.fixture
def store(redis_server):
    return OLDEST.load_dump(redis_server)


def add_step(monkeypatch, step):
    monkeypatch.setitem(migrations.MIGRATIONS, FORMAT, [*MIGRATIONS[FORMAT], step])


def add_one(state):
    state.put("tally", b"%d" % (int(state.get("tally") or 0) + 1))


def start_worker(store, settings=SETTINGS):
    return check_identity(store, settings, pseudonyms_of(settings))


def test_every_format_has_its_migration():
    assert list(MIGRATIONS) == list(range(2, FORMAT + 1))


def test_workers_that_start_together_migrate_once(store, monkeypatch):
    together = threading.Barrier(4, timeout=60)
    add_step(monkeypatch, add_one)
    add_step(monkeypatch, lambda _: together.wait())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start_worker, [store] * 4))) == 1
    assert store.get("tally") == b"1" and stored_format(store) == FORMAT


def test_migration_that_is_cut_short_changes_nothing(store, redis_server, monkeypatch):
    before = writes(redis_server)
    add_step(monkeypatch, lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        migrate(store)
    assert writes(redis_server) == before


def test_what_an_old_worker_commits_during_a_migration_is_migrated_too(store, monkeypatch):
    add_step(monkeypatch, add_one)
    add_step(monkeypatch, lambda _: store.redis.setnx(store.key("tally"), 10))
    migrate(store)
    assert store.get("tally") == b"11"


def test_old_workers_and_leaders_cannot_commit_after_a_migration(store):
    keys = [f"{stream}:{key}" for stream in ("taps", "queries") for key in ("leader", "position:7")]
    fences = dict(zip(keys, store.get_many(keys), strict=True))
    migrate(store)
    for key, value in fences.items():
        with pytest.raises(Fenced), store.commit({key: value}):
            pass


def test_command_migrates_only_once_the_old_workers_have_stopped(store):
    stopped = threading.Event()

    def work():
        while not stopped.wait(0.5):
            store.redis.set(store.key(HEALTH_CHECKER_KEY), "old", ex=3)

    store.redis.set(store.key(HEALTH_CHECKER_KEY), "old", ex=3)
    (worker := threading.Thread(target=work)).start()
    try:
        with pytest.raises(UserError, match="Workers of an older railpulse"):
            check_identity(store, SETTINGS)
    finally:
        stopped.set()
        worker.join()
    assert stored_format(store) == 1
    check_identity(store, SETTINGS)
    assert stored_format(store) == FORMAT


def test_doctor_a_backup_and_a_refused_worker_leave_an_older_format_as_it_is(store, redis_server, tmp_path):
    service = Service(tmp_path, redis_server, None, OLDEST.prefix)
    service.env["RAILPULSE_HASH_KEY"] = HASH_KEY
    position = store.get("taps:position:0")
    assert "will migrate the data" in service.command("doctor", check=False).stdout
    assert stored_format(store) == 1 and store.get("taps:position:0") == position
    before = writes(redis_server)
    back_up(store, Path("backup"))
    with pytest.raises(UserError, match="shards = 8"):
        start_worker(store, Settings(hash_key=HASH_KEY, shards=2))
    assert writes(redis_server) == before and read_backup(Path("backup"))[0].format == 1


def test_history_alone_is_migrated_as_it_is_restored(redis_server):
    store = RedisStore(redis_server.url, "new")
    restore(store, SETTINGS, OLDEST.folder / "backup", history_only=True)
    assert stored_format(store) == FORMAT and store.get("taps:position:0") is None
    assert json.loads(store.get("models:flow"))["versions"]


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_the_boards_frames_keep_their_trips(folder, redis_server):
    store = Sample(folder).load_dump(redis_server)
    keys = [key.decode().partition(":")[2] for key in store.redis.keys(store.key("taps:frame*"))]
    before = {about["minute"]: about["ods"] for about in (unpack(store.get(key))[1] for key in keys)}
    migrate(store)
    assert any(before.values())
    for minute, busiest in before.items():
        rows = trips_table(FRAMES.get(store, minute)).to_pylist()
        assert all(one in rows for one in busiest)
