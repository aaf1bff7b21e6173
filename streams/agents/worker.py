"""One worker, from start to a clean stop."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import date, timedelta

from models.daily.history import MAX_STEPS
from streams.agents.app import KafkaApp, LocalApp
from streams.agents.garbage import calm_the_collector
from streams.agents.leadership import Leadership
from streams.board.routes import add_routes
from streams.config import Settings
from streams.config.web import Web
from streams.delivery.service import deliver
from streams.errors import UserError
from streams.local_time import calendar_warnings
from streams.store.lease import LEASE_S, lease
from streams.store.store import Store

DEFAULT_PORTS = range(6066, 6166)
STOP_WITHIN_S = 8

log = logging.getLogger("railpulse")


def run_worker(settings: Settings, store: Store, on_start: Callable[[str], None], notice: str = "") -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP; raises whatever else stopped it.

    `on_start` gets the board's address, and `notice` is shown on the board.
    """
    with nullcontext(True) if settings.kafka.brokers else lease(store, "worker:lease", LEASE_S + 1) as alone:
        if not alone:
            raise UserError("Another worker is using this Redis. Stop it; several workers need --broker.")
        asyncio.run(_serve(settings, store, on_start, notice))


async def _serve(settings: Settings, store: Store, on_start: Callable[[str], None], notice: str) -> None:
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
    port = _free_port(settings.web)
    app = (KafkaApp if settings.kafka.brokers else LocalApp)(settings, store, port)
    add_routes(app.web.web_app, settings, store, app.health, notice)
    leadership = Leadership(settings, store)
    calm_the_collector()
    starting = asyncio.ensure_future(app.start())
    delivering = asyncio.ensure_future(deliver(settings, store))
    host = f"[{settings.web.host}]" if ":" in settings.web.host else settings.web.host
    on_start(f"http://{host}:{port}/")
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
                await asyncio.to_thread(leadership.keep, app.is_leader())
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), 0.5)
    finally:
        stop()
        leadership.stop()
        delivering.cancel()
        await app.finish()
        starting.cancel()
        await app.stop()
        deadline.cancel()


def _free_port(web: Web) -> int:
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    for port in [web.port] if web.port else DEFAULT_PORTS:
        try:
            socket.create_server((web.host, port), family=family).close()
            return port
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
    raise UserError(f"Cannot serve on {web.host}:{port} ({why}). Choose another web.host or --port.")
