"""The benchmark of commands and routes leaves none out."""

import re
from itertools import chain

from aiohttp import web

from benchmarks.corners import commands, service
from benchmarks.corners.routes import ROUTES
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.web.openapi import description
from streams.web.routes import add_routes
from streams.web.worker_status import LatestWorkerStatus


def test_every_command_has_a_row():
    rows = [*commands.COMMANDS, commands.WARM_UP, *service.NAMES, service.DELETE, service.RETRY, service.DEMO]
    timed = [row.replace(",", "").split() for row in rows]
    missing = [
        words
        for words in map(str.split, commands.every_command())
        if not any(row[: len(words)] == words for row in timed)
    ]
    assert not missing


def test_every_route_has_a_row(tmp_path):
    unused_store = RedisStore(f"unix://{tmp_path}/redis.sock", "railpulse")
    add_routes(app := web.Application(), Settings(), unused_store, LatestWorkerStatus(), "")
    served = [one.canonical for one in app.router.resources() if not isinstance(one, web.StaticResource)]
    timed = [path.partition("?")[0] for path in chain(*ROUTES.values())]
    missing = [
        route
        for route in (*served, *description()["paths"])
        if not any(re.fullmatch(re.sub(r"{\w+}", r"\\w+", route), path) for path in timed)
    ]
    assert not missing
