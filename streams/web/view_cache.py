"""Views, built once however many boards ask for them."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from models.feed import reported
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.domain.alerts.acts import Acts
from streams.domain.views.view import ViewRequest
from streams.web.views.data import RedisViewData, stamps_of

LOOK_EVERY_S = 1.0
USABLE_S = 4.0  # what was current this recently is given at once, while a newer one is made
MAX_REPLIES = 1000

Result = TypeVar("Result")


@dataclass
class _Reply:
    body: bytes | UserError
    stamp: Hashable
    current_at_s: float


class ViewCache:
    """Builds each view once for all who ask. One thread does so, so that many boards cost one core at most.

    Downloads have a second thread, so that a large one holds up no board.
    """

    def __init__(self, settings: Settings, store: RedisStore, notice: str) -> None:
        self._settings, self._store, self._notice = settings, store, notice
        self._builder, self._downloader = ThreadPoolExecutor(1, "board"), ThreadPoolExecutor(1, "download")
        self._builder.submit(reported, *np.zeros((2, 1, 1, 2), np.float32))  # loads its compiled loop
        self._replies: dict[ViewRequest, _Reply] = {}
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}
        self._data: RedisViewData | None = None
        self._looked_at_s = -USABLE_S

    async def json(self, view_request: ViewRequest) -> bytes:
        """The same object for as long as the view has not changed."""
        if not view_request.view.depends_on:
            return await self.use(lambda data: msgspec.json.encode(view_request.answer(data)))
        if (age_s := time.monotonic() - self._looked_at_s) >= LOOK_EVERY_S:
            looking = self._single_flight("look", lambda: _run(self._builder, self._refresh_data))
            if age_s >= USABLE_S:
                await asyncio.shield(looking)
        assert self._data
        known = self._replies.get(view_request)
        if known and known.stamp == view_request.view.stamp(self._data):
            known.current_at_s = self._looked_at_s
        else:
            building = self._single_flight(view_request, lambda: self._renew(view_request))
            if not known or time.monotonic() - known.current_at_s >= USABLE_S:
                known = await asyncio.shield(building)
        assert known
        if isinstance(known.body, UserError):
            raise type(known.body)(*known.body.args)
        return known.body

    async def use(self, work: Callable[[RedisViewData], Result]) -> Result:
        """For what is not cached. It sees the latest commit."""
        return await _run(
            self._downloader, lambda: work(RedisViewData.of(self._settings, self._store, self._notice))
        )

    async def change(self, work: Callable[[RedisViewData], Result]) -> Result:
        """Whoever asks next sees what `work` has written."""
        result = await _run(self._builder, lambda: work(self._refresh_data()))
        await _run(self._builder, self._refresh_data)
        for known in self._replies.values():
            known.current_at_s = -USABLE_S
        return result

    def _single_flight(
        self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Result]]
    ) -> asyncio.Task[Result]:
        def done(task: asyncio.Task[Result]) -> None:
            del self._tasks[key]
            if not task.cancelled():
                task.exception()  # so that asyncio logs no error if nobody is waiting for it

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(done)
        return self._tasks[key]

    async def _renew(self, view_request: ViewRequest) -> _Reply:
        answer = await _run(self._builder, lambda: self._build(view_request))
        if (old := self._replies.pop(view_request, None)) and old.body == answer.body:
            answer.body = old.body
        self._replies[view_request] = answer
        if len(self._replies) > MAX_REPLIES:
            del self._replies[next(iter(self._replies))]
        return answer

    def _build(self, view_request: ViewRequest) -> _Reply:
        data = self._data
        assert data
        stamp = view_request.view.stamp(data)
        try:
            return _Reply(msgspec.json.encode(view_request.answer(data)), stamp, self._looked_at_s)
        except UserError as error:
            return _Reply(error.with_traceback(None), stamp, self._looked_at_s)

    def _refresh_data(self) -> RedisViewData:
        stamps, data = stamps_of(self._store), self._data
        if data is None or stamps != data.stamps:
            acts = data.acts if data else Acts(self._store)
            data = self._data = RedisViewData(self._settings, self._store, acts, self._notice, stamps)
        self._looked_at_s = time.monotonic()
        return data


async def _run(thread: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
    """In the caller's language."""
    return await asyncio.get_running_loop().run_in_executor(thread, copy_context().run, work)
