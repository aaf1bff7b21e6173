"""Delivery as a part of the worker: a thread for each target, so that none can delay another or the stream."""

import asyncio
import logging
import threading
import time
import traceback
from contextlib import suppress

from redis import RedisError

from streams.adapters.redis.lease import lease
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.errors import Interrupted
from streams.notify.outbox import TargetOutbox
from streams.notify.sender import MAX_BACK_OFF_S, Sender
from streams.notify.summaries import Summarise

STAND_BY_S = 2

log = logging.getLogger("railpulse")


async def deliver(settings: Settings, store: RedisStore, summarise: Summarise) -> None:
    """Runs until it is cancelled, on every worker. Each target is served by one of them at a time."""
    stopping = threading.Event()
    for name in settings.delivery.targets:
        arguments = (name, settings, store, summarise, stopping)
        threading.Thread(target=_serve, args=arguments, name=f"delivery-{name}", daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        stopping.set()


def _serve(
    name: str, settings: Settings, store: RedisStore, summarise: Summarise, stopping: threading.Event
) -> None:
    while not stopping.is_set():
        try:
            with lease(store, f"delivery:{name}:lease", 0) as held:
                if held:
                    _run(Sender(name, settings, store, summarise), stopping)
        except (Interrupted, RedisError):
            pass  # the worker reports an outage of Redis, and the alerts wait in it
        except Exception as error:
            _report_bug(name, store, error)
            stopping.wait(MAX_BACK_OFF_S)
        stopping.wait(STAND_BY_S)


def _run(sender: Sender, stopping: threading.Event) -> None:
    while not stopping.is_set():
        if (pause_s := sender.step()) is None:
            sender.wait_for_news()
        else:
            stopping.wait(pause_s)


def _report_bug(name: str, store: RedisStore, error: Exception) -> None:
    """Counting goes on, and the target shows as failing. The exception's own text may quote a secret."""
    what = f"railpulse itself failed ({type(error).__name__}). See the worker's log."
    log.error("Delivery to %s: %s\n%s", name, what, "".join(traceback.format_tb(error.__traceback__)))
    with suppress(Interrupted, RedisError), store.commit({}) as transaction:
        TargetOutbox(store, name).note_failure(transaction, what, time.time())
