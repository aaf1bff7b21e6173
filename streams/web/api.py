"""The HTTP API: each view as JSON, as CSV and as a stream of events; and operators' acts."""

import io
from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streams.adapters.stage import OUTAGES
from streams.core.errors import NotFound, UserError
from streams.core.language import listed, say, speaking
from streams.domain.outputs.tables import write_csv
from streams.domain.views.alerts import shift
from streams.domain.views.parameters import check_known, converted
from streams.domain.views.view import ViewRequest
from streams.web.access import CALLER
from streams.web.acts import ActRequest, preview_of, record
from streams.web.events import EventStream, cause_of
from streams.web.openapi import description
from streams.web.reports.files import MEDIA_TYPES, report_file
from streams.web.reports.shift import shift_report
from streams.web.view_cache import ViewCache
from streams.web.views.catalogue import view_named
from streams.web.views.data import RedisViewData
from streams.web.worker_status import LatestWorkerStatus


def as_json(value: object, status: int = 200) -> web.Response:
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def in_the_callers_language(request: web.Request, handler: Handler) -> web.StreamResponse:
    with speaking("zh" if request.query.get("lang") == "zh" else "en"):
        return await handler(request)


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (UserError, *OUTAGES) as error:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, UserError) else 503
        return as_json({"error": cause_of(error)}, status)


class Api:
    """The handlers under /api."""

    def __init__(self, views: ViewCache, worker: LatestWorkerStatus) -> None:
        self._views, self._worker = views, worker

    def add_to(self, app: web.Application) -> None:
        app.middlewares.append(errors_as_json)
        app.add_routes(
            [
                web.get("/api/openapi.json", self._openapi),
                web.get("/api/me", self._me),
                web.get("/api/events", self._events, allow_head=False),
                web.get("/api/shift.html", self._shift_report),
                web.get("/api/report.{suffix:html|xlsx}", self._daily_report),
                web.get("/api/{view:counts|od}.csv", self._table),
                web.post("/api/acts", self._act),
                web.post("/api/preview", self._preview),
                web.get("/api/{view}", self._view),
                web.get("/api/{view}/{table}.csv", self._table),
            ]
        )

    async def _openapi(self, request: web.Request) -> web.Response:
        check_known(request.query, ())
        return as_json(description())

    async def _me(self, request: web.Request) -> web.Response:
        check_known(request.query, ())
        return as_json(request[CALLER])

    async def _view(self, request: web.Request) -> web.Response:
        return as_json(await self._views.json(_view_request(request.match_info["view"], request)))

    async def _table(self, request: web.Request) -> web.Response:
        view_request = _view_request(request.match_info["view"], request)
        table = request.match_info.get("table", view_request.view.name)
        if table not in view_request.view.tables:
            raise NotFound(
                say("That view's tables are: {names}.", names=listed(view_request.view.tables) or "–")
            )

        def as_csv(data: RedisViewData) -> bytes:
            write_csv(file := io.BytesIO(), [view_request.table(data, table)])
            return file.getvalue()

        name = "-".join(dict.fromkeys([view_request.view.name, table]))
        return _download(await self._views.use(as_csv), f"{name}.csv", "text/csv")

    async def _shift_report(self, request: web.Request) -> web.Response:
        span = msgspec.structs.astuple(_view_request("shift", request).query)
        page = await self._views.use(lambda data: shift_report(shift(data, *span), data.notice).html())
        return web.Response(text=page, content_type="text/html")

    async def _daily_report(self, request: web.Request) -> web.Response:
        (day,) = msgspec.structs.astuple(_view_request("report", request).query)
        suffix = request.match_info["suffix"]
        day, body = await self._views.use(lambda data: report_file(data, day, suffix))
        return _download(body, f"report-{day}.{suffix}", MEDIA_TYPES[suffix])

    async def _act(self, request: web.Request) -> web.Response:
        if refusal := _refusal(request):
            return refusal
        return as_json(
            await self._views.change(partial(record, act_request=await _act_request(request))), 201
        )

    async def _preview(self, request: web.Request) -> web.Response:
        if refusal := _refusal(request):
            return refusal
        return as_json(await self._views.use(partial(preview_of, act_request=await _act_request(request))))

    async def _events(self, request: web.Request) -> web.StreamResponse:
        return await EventStream(request, self._views, self._worker).serve()


def _view_request(name: str, request: web.Request) -> ViewRequest:
    check_known(request.query, (view := view_named(name)).parameters)
    return view.parse_request(request.query.items())


def _download(body: bytes, name: str, media_type: str) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    charset = "utf-8" if media_type.startswith("text/") else None
    return web.Response(body=body, content_type=media_type, charset=charset, headers=headers)


def _refusal(request: web.Request) -> web.Response | None:
    """Unless the caller may act, and has sent JSON."""
    if request[CALLER].role != "operate":
        return as_json(
            {"error": say("This token may only read. Acting needs one whose role is `operate`.")}, 403
        )
    if request.content_type != "application/json":  # which another site's form cannot send
        return as_json({"error": say("Send JSON, with 'Content-Type: application/json'.")}, 415)
    return None


async def _act_request(request: web.Request) -> ActRequest:
    check_known(request.query, ())
    try:
        act_request = converted(msgspec.json.decode(await request.read(), type=dict), ActRequest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise UserError(say("Send one JSON object. See /api/openapi.json.")) from None
    act_request.operator = request[CALLER].name or act_request.operator
    return act_request
