"""Delivery as a worker runs it: real threads, real time and real crashes."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from streams.cli.common import settings_from
from streams.core.config import Settings, load_settings
from streams.core.errors import UserError
from streams.notify.outbox import target_statuses
from streams.notify.service import deliver
from tests.notify.desk import commit, opened, revised
from tests.notify.stand_ins import HANG, SECRET, TOKEN, Webhook, WeCom
from tests.servers import eventually

DELIVERING = """
import asyncio
from streams.core.config import load_settings
from streams.notify.service import deliver
from streams.adapters.redis.store import RedisStore
settings = load_settings()
asyncio.run(deliver(settings, RedisStore(settings.redis.url.get_secret_value(), settings.prefix), None))
"""


@contextmanager
def delivering(settings, store):
    loop = asyncio.new_event_loop()
    task = loop.create_task(deliver(settings, store, None))
    thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([task]),))
    thread.start()
    try:
        yield
        assert not task.done()
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


def test_hanging_target_delays_no_other_and_two_workers_send_each_change_once(store, start):
    stuck, hook = start(Webhook), start(Webhook)
    stuck.trouble = HANG
    settings = Settings(delivery={"targets": {"stuck": stuck.target, "hook": hook.target}, "timeout_s": 60})
    with delivering(settings, store), delivering(settings, store):
        commit(store, settings, opened("First"))
        eventually(lambda: stuck.requests)
        commit(store, settings, *(opened(f"S{n}") for n in range(10)))
        eventually(lambda: [one.waiting for one in target_statuses(store, settings)] == [11, 0])
    assert (len(stuck.requests), len(hook.requests)) == (1, 11)


def test_alerts_outlive_kill_9_of_the_sender_in_mid_request_and_of_redis(redis_server, store, start):
    hook = start(Webhook)
    hook.trouble, delivery = HANG, {"targets": {"ops": hook.target}}
    settings = Settings(delivery=delivery)
    commit(store, settings, first := opened(), second := revised(first, severity="major"))
    environment = {"RAILPULSE_DELIVERY": json.dumps(delivery), "RAILPULSE_REDIS__URL": redis_server.url}
    with subprocess.Popen([sys.executable, "-c", DELIVERING], env=os.environ | environment) as sender:
        try:
            eventually(lambda: hook.requests)
        finally:
            sender.kill()
    hook.trouble = None
    with delivering(settings, store):
        eventually(lambda: target_statuses(store, settings)[0].delivered == 2)
        redis_server.kill()
        redis_server.start()
        commit(store, settings, revised(second, severity="critical"))
        eventually(lambda: len(hook.accepted) == 3)
    assert [one["revision"] for one in hook.accepted] == [1, 2, 3]


def test_secrets_come_from_the_environment_and_the_leader_can_queue_without_them(
    store, tmp_path, monkeypatch
):
    (tmp_path / "railpulse.toml").write_text(
        '[delivery.targets.duty_room]\ntype = "dingtalk"\nsubjects = [101]'
    )
    monkeypatch.setenv("RAILPULSE_DELIVERY__TARGETS__DUTY_ROOM__URL", f" https://robot.example/?t={TOKEN}\n")
    monkeypatch.setenv("RAILPULSE_DELIVERY__TARGETS__DUTY_ROOM__SECRET", f"{SECRET}\n")
    settings = load_settings()
    target = settings.delivery.targets["duty_room"]
    assert target.url.get_secret_value() == f"https://robot.example/?t={TOKEN}"
    assert target.secret.get_secret_value() == SECRET
    shown = f"{settings.model_dump_json()}{settings!r}"
    assert TOKEN not in shown and SECRET not in shown
    commit(store, settings, opened("101"), opened("102"))
    assert target_statuses(store, settings)[0].waiting == 1


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"url": f"robot.example/{TOKEN}"}, "ops.url: give the whole address"),
        ({"secret": SECRET}, "wecom checks no signature"),
        ({"kinds": ["surges"]}, "no kind of alert is called surges"),
        ({"board": f"https://board.example/?token={TOKEN}"}, "with no token"),
        ({"headers": {"X-Key": f"{SECRET}\nX: y"}}, "one line"),
        ({"type": "slack"}, "'dingtalk', 'wecom' or 'feishu'"),
    ],
)
def test_mistaken_target_is_refused_by_name_without_its_secrets(mistake, said):
    target = {"type": "wecom", "url": f"https://robot.example{WeCom.path}"} | mistake
    with pytest.raises(UserError, match=said) as refusal:
        settings_from(None, delivery={"targets": {"ops": target}})
    assert TOKEN not in str(refusal.value) and SECRET not in str(refusal.value)
