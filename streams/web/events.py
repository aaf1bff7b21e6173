"""Pushes views to one client, as server-sent events."""

import asyncio
import random
import time
from functools import cache
from itertools import count

import msgspec
from aiohttp import web

from streams.adapters.stage import OUTAGES
from streams.core.errors import UserError
from streams.core.language import say
from streams.domain.views.parameters import check_known
from streams.domain.views.view import View
from streams.web.view_cache import ViewCache
from streams.web.views.catalogue import view_named
from streams.web.worker_status import LatestWorkerStatus

PUSH_EVERY_S, STATUS_EVERY_S = 1, 2
STALLED_CLIENT_S = 30
RECONNECT_MS = 2000


def cause_of(error: Exception) -> str:
    """For a `UserError` or one of the `OUTAGES`."""
    return str(error) if isinstance(error, UserError) else say("Redis does not answer.")


class EventStream:
    """Sends each view when it has changed. A slow client skips versions; nothing queues for it.

    The event `worker` needs no Redis. So while it alone comes, the client knows that it is Redis that has stopped.
    """

    def __init__(self, request: web.Request, views: ViewCache, worker: LatestWorkerStatus) -> None:
        self._request, self._cache, self._worker = request, views, worker
        names = dict.fromkeys(["status", *filter(None, request.query.get("views", "").split(","))])
        self._views = list(map(view_named, names))
        if slow := [view.name for view in self._views if not view.depends_on]:
            raise UserError(say("`{name}` is not pushed. Ask for it by its own route.", name=slow[0]))
        check_known(request.query, ["views", *(name for view in self._views for name in view.parameters)])
        self._view_request = cache(lambda view: view.parse_request(request.query.items()))
        self._sent: dict[str, bytes] = {}
        headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        self._response = web.StreamResponse(headers=headers)

    async def serve(self) -> web.StreamResponse:
        """Until the client has gone."""
        try:
            await self._response.prepare(self._request)
            await self._write(b"retry: %d\n\n" % RECONNECT_MS)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._push_views())
                tasks.create_task(self._push_worker())
        except* (ConnectionError, TimeoutError):
            pass
        if self._request.transport:
            self._request.transport.abort()
        return self._response

    async def _push_worker(self) -> None:
        while True:
            await self._write(
                _event("worker", msgspec.json.encode({"kafka_lost": self._worker.has_lost_kafka}))
            )
            await asyncio.sleep(STATUS_EVERY_S)

    async def _push_views(self) -> None:
        turn_s = random.random() * PUSH_EVERY_S  # writing to all clients at once would hold up the API
        for turn in count():
            self._sent.pop("status", None)  # it is Redis's sign of life, so it goes even if it is the same
            events = [await self._changed(view) for view in self._views[turn % STATUS_EVERY_S > 0 :]]
            if any(events):
                await self._write(b"".join(events))
            await asyncio.sleep(PUSH_EVERY_S - (time.monotonic() + turn_s) % PUSH_EVERY_S)

    async def _changed(self, view: View) -> bytes:
        try:
            body = await self._cache.json(self._view_request(view))
        except (UserError, *OUTAGES) as error:
            self._sent.pop(view.name, None)
            return _event("problem", msgspec.json.encode({"view": view.name, "error": cause_of(error)}))
        if body is self._sent.get(view.name):
            return b""
        self._sent[view.name] = body
        return _event(view.name, body)

    async def _write(self, events: bytes) -> None:
        async with asyncio.timeout(STALLED_CLIENT_S):
            await self._response.write(events)


def _event(name: str, body: bytes) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), body)
