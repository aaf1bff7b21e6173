"""One worker, from start to a clean stop."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import date, timedelta
from functools import partial

from models.daily.history import MAX_STEPS
from streams.adapters.redis.lease import LEASE_S, lease
from streams.adapters.redis.store import RedisStore
from streams.adapters.stage import Readiness
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import calendar_warnings
from streams.notify.service import deliver
from streams.service.app import KafkaApp, LocalApp
from streams.service.board_process import BoardProcess
from streams.service.garbage import tune_garbage_collector
from streams.service.leadership import LeaderSupervisor
from streams.web.reports.files import daily_summary

STOP_WITHIN_S = 8

log = logging.getLogger("railpulse")


def run_worker(
    settings: Settings, store: RedisStore, on_start: Callable[[str], None], notice: str = ""
) -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP; raises whatever else stopped it.

    `on_start` gets the board's address, and `notice` is shown on the board.
    """
    with nullcontext(True) if settings.kafka.brokers else lease(store, "worker:lease", LEASE_S + 1) as alone:
        if not alone:
            raise UserError("Another worker is using this Redis. Stop it; several workers need --broker.")
        with BoardProcess(settings, store, readiness := Readiness(), notice) as board:
            asyncio.run(_serve(settings, store, readiness, partial(on_start, board.address)))


async def _serve(
    settings: Settings, store: RedisStore, readiness: Readiness, on_start: Callable[[], None]
) -> None:
    stopping = asyncio.Event()
    # An outage can block a thread for longer than this. Dying mid-fetch loses nothing.
    deadline = threading.Timer(STOP_WITHIN_S, os._exit, [1])
    deadline.daemon = True

    def stop() -> None:
        if not stopping.is_set():
            stopping.set()
            deadline.start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    app = (KafkaApp if settings.kafka.brokers else LocalApp)(settings, store, readiness)
    supervisor = LeaderSupervisor(settings, store, readiness)
    tune_garbage_collector()
    starting = asyncio.ensure_future(app.start())
    delivering = asyncio.ensure_future(deliver(settings, store, partial(daily_summary, settings, store)))
    on_start()
    warned_on = date.min
    try:
        while not stopping.is_set():
            if failure := app.crash_reason or (starting.done() and starting.exception()):
                raise failure
            if warned_on != date.today():
                warned_on = date.today()
                for warning in calendar_warnings(settings.time, warned_on + timedelta(MAX_STEPS)):
                    log.warning(warning)
            if not app.rebalancing and app.started:
                await asyncio.to_thread(supervisor.supervise, app.is_leader())
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), 0.5)
    finally:
        stop()
        supervisor.stop()
        delivering.cancel()
        await app.finish()
        starting.cancel()
        await app.stop()
        deadline.cancel()
