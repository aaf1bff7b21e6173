"""The board's routes, served in this process from a service's Redis."""

import asyncio
import statistics
import time
from datetime import timedelta
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from benchmarks.corners.costs import Cost
from benchmarks.corners.inputs import DAY
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES
from streams.offline.simulator.city import STADIUM
from streams.web.routes import PAGES, add_routes
from streams.web.views.catalogue import all_views
from streams.web.worker_status import LatestWorkerStatus

RUNS = 3
ACT = {"station": STADIUM, "operator": "benchmark"}
POSTED = {
    "/api/acts": ACT | {"kind": "hold", "minutes": 1},
    "/api/preview": ACT | {"kind": "event", "minutes": 30, "entries": 5000},
}
STATION, PAST = urlencode({"name": STADIUM}), f"at={DAY}T18:15"
WEEK = f"since={DAY - timedelta(7)}T03:00&until={DAY}T03:00"
QUERIES = {
    "station": STATION,
    "search": "q=sta",
    "report": f"date={DAY}",
    "counts": f"{WEEK}&step=60",
    "od": f"{WEEK}&step={7 * DAY_MINUTES}",
}
RANGES = ("counts", "od")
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
        if name not in RANGES
    ],
    **{f"/api/{view}.csv": [f"/api/{view}.csv?{QUERIES[view]}"] for view in RANGES},
    "/api/events": ["/api/events?views=metro,incidents"],
    "/api/report.html, .xlsx": [f"/api/report.{suffix}?date={DAY}" for suffix in ("html", "xlsx")],
    "/api/shift.html": ["/api/shift.html"],
    **{path: [path] for path in POSTED},
    "/metrics": ["/metrics"],
    "/, and the other routes": [
        *PAGES,
        "/sign-in",
        "/healthz",
        "/readyz",
        "/api/me",
        "/api/openapi.json",
        "/static/plotly.js",
        "/static/words/alerts.json",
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
        async with client.post(path, json=POSTED[path]) if path in POSTED else client.get(path) as reply:
            if not reply.ok and path != "/readyz":  # this server has no worker to be ready
                raise RuntimeError(f"{path}: {await reply.text()}")
            await (reply.content.readuntil(b"event: status") if "/events" in path else reply.read())
        return Cost(time.process_time() - cpu_s, time.perf_counter() - wall_s)
