"""The board's routes, served in this process from a service's Redis."""

import asyncio
import statistics
import time
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from benchmarks.corners.costs import Cost
from benchmarks.corners.inputs import DAY
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.offline.simulator.city import STADIUM
from streams.web.routes import PAGES, add_routes
from streams.web.views.catalogue import all_views
from streams.web.worker_status import LatestWorkerStatus

RUNS = 3
HOLD = {"kind": "hold", "station": STADIUM, "minutes": 1, "operator": "benchmark"}
STATION, PAST = urlencode({"name": STADIUM}), f"at={DAY}T18:15"
QUERIES = {"station": STATION, "search": "q=sta", "report": f"date={DAY}"}
# Of several paths, the slowest is reported.
ROUTES = {
    **{f"/api/{view}": [f"/api/{view}?{QUERIES.get(view, '')}"] for view in all_views()},
    "/api/VIEW?at=": [
        f"/api/{view}?{QUERIES.get(view, '')}&{PAST}" for view in ("metro", "station", "incidents")
    ],
    "/api/VIEW/TABLE.csv": [
        f"/api/{name}/{table}.csv?{QUERIES.get(name, '')}"
        for name, view in all_views().items()
        for table in view.tables
    ],
    "/api/events": ["/api/events?views=metro,incidents"],
    "/api/report.html, .xlsx": [f"/api/report.{suffix}?date={DAY}" for suffix in ("html", "xlsx")],
    "/api/shift.html": ["/api/shift.html"],
    "/api/acts": ["/api/acts"],
    "/metrics": ["/metrics"],
    "/, and the other routes": [
        *PAGES,
        "/sign-in",
        "/healthz",
        "/api/me",
        "/api/openapi.json",
        "/static/plotly.js",
    ],
}


def route_cost(name: str, settings: Settings, store: RedisStore) -> Cost:
    runs = ([asyncio.run(_first_reply(path, settings, store)) for _ in range(RUNS)] for path in ROUTES[name])
    return max(map(statistics.median_low, runs))


async def _first_reply(path: str, settings: Settings, store: RedisStore) -> Cost:
    """From a new server, which has no view cached. The client's time is included, and Redis's is not."""
    add_routes(app := web.Application(), settings, store, LatestWorkerStatus(), "")
    async with TestClient(TestServer(app)) as client:
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        async with client.post(path, json=HOLD) if path == "/api/acts" else client.get(path) as reply:
            reply.raise_for_status()
            await (reply.content.readuntil(b"event: status") if "/events" in path else reply.read())
        return Cost(time.process_time() - cpu_s, time.perf_counter() - wall_s)
