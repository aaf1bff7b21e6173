"""What a worker serves. Any worker can, since everything shown comes from Redis."""

import asyncio
from importlib.resources import files

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import STREAMS, alert_kinds, all_trainers
from streams.core.config import Settings
from streams.core.language import LANGUAGES, WORDS_FOLDER, Language, retold, speaking, term
from streams.domain.alerts.finding import NETWORK
from streams.domain.alerts.wording import part_name, place_name, wording_of
from streams.domain.outputs.records.alerts import SEVERITIES
from streams.domain.outputs.report import PLOTLY_SCRIPT
from streams.ingest.outcomes import Reason
from streams.web.access import COOKIE, add_headers, guard, holder_of, signed_in
from streams.web.api import Api, as_json, in_the_callers_language
from streams.web.metrics import StoredMetrics
from streams.web.passenger_metrics import passenger_metrics
from streams.web.view_cache import ViewCache
from streams.web.worker_status import LatestWorkerStatus

STATIC = files("streams.web") / "static"
PAGES = ("/", "/station", "/railway", "/alerts", "/history", "/health")


def add_routes(
    app: web.Application, settings: Settings, store: RedisStore, worker: LatestWorkerStatus, notice: str
) -> None:
    views, stored_metrics = ViewCache(settings, store, notice), CollectorRegistry()
    stored_metrics.register(StoredMetrics(settings, store, worker))

    async def page(request: web.Request) -> web.FileResponse:
        return web.FileResponse(
            str(STATIC / ("sign-in.html" if request.path == "/sign-in" else "index.html"))
        )

    async def sign_in(request: web.Request) -> web.Response:
        """With no token, it signs out."""
        secret = str((await request.post()).get("token", ""))
        if holder_of(secret, settings.web):
            raise signed_in(request, secret, request.query.get("next", "/"))
        refused = web.HTTPSeeOther(request.rel_url.with_fragment("refused" if secret else None))
        refused.del_cookie(COOKIE)
        raise refused

    async def plotly(_: web.Request) -> web.FileResponse:
        return web.FileResponse(str(PLOTLY_SCRIPT))

    async def alert_words(_: web.Request) -> web.Response:
        return as_json({language: _alert_words(language) for language in LANGUAGES})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if worker.is_alive else web.Response(text="stuck\n", status=503)

    async def readyz(_: web.Request) -> web.Response:
        why_not = worker.waiting_for or await asyncio.to_thread(store.refusal)
        # This route needs no token, and a reason may name hosts.
        return web.Response(
            text=f"{'not ready' if why_not and settings.web.tokens else why_not or 'ready'}\n",
            status=503 if why_not else 200,
        )

    async def metrics(_: web.Request) -> web.Response:
        parts = await asyncio.gather(
            asyncio.to_thread(generate_latest, stored_metrics), passenger_metrics(views)
        )
        body = b"".join([worker.metrics, *parts])
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app.middlewares.extend([in_the_callers_language, guard(settings.web)])
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            *(web.get(path, page) for path in (*PAGES, "/sign-in")),
            web.post("/sign-in", sign_in),
            web.get("/healthz", healthz),
            web.get("/readyz", readyz),
            web.get("/metrics", metrics),
            web.get("/static/plotly.js", plotly),
            web.get("/static/words/alerts.json", alert_words),
            web.static("/static/words", WORDS_FOLDER),
            web.static("/static", str(STATIC)),
        ]
    )
    Api(views, worker).add_to(app)


def _alert_words(language: Language) -> dict[str, object]:
    """For the board's scripts, so that they need no list of kinds, inputs, models or reasons."""
    kinds = alert_kinds().values()
    with speaking(language):
        return {
            "levels": {level: term(level) for level in SEVERITIES},
            "network": place_name(NETWORK),
            "parts": {name: part_name(name) for name in (*STREAMS, *all_trainers())},
            "reasons": {reason.label: retold(reason.label) for reason in Reason},
            "kinds": {kind.name: wording_of(kind, language) for kind in kinds},
            "silenceable": [kind.name for kind in kinds if kind.group != "service"],
            "about_stations": [kind.name for kind in kinds if kind.about == "station"],
        }
