"""Views, built once however many boards ask for them."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import numpy as np

from models.feed import reported
from streams.alerts.acts import Acts
from streams.board.views.catalogue import VIEWS, Question
from streams.board.views.source import Source
from streams.config import Settings
from streams.errors import UserError
from streams.store.store import Store

FRESH_S = 1.0
USABLE_S = 4.0  # up to this age an answer is given at once, while a newer one is built
MOST_ANSWERS = 1000

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Answer:
    body: bytes | UserError
    source_number: int
    checked_at_s: float


class Answers:
    """One thread reads Redis and builds, so that a crowd of boards costs one core at the very most."""

    def __init__(self, settings: Settings, store: Store, notice: str) -> None:
        self._settings, self._store, self._notice = settings, store, notice
        self._builder = ThreadPoolExecutor(1, "board")
        self._builder.submit(reported, *np.zeros((2, 1, 1, 2), np.float32))  # loads its compiled loop
        self._answers: dict[Question, _Answer] = {}
        self._building: dict[Question, asyncio.Task[bytes | UserError]] = {}
        self._source: Source | None = None
        self._stamp: object = None
        self._source_number, self._stamped_at_s = 0, 0.0

    async def json(self, question: Question) -> bytes:
        """The same object for as long as the view has not changed."""
        if isinstance(body := await self._body(question), UserError):
            raise type(body)(*body.args)
        return body

    async def _body(self, question: Question) -> bytes | UserError:
        known = self._answers.get(question)
        age_s = time.monotonic() - known.checked_at_s if known else USABLE_S
        if known and age_s < FRESH_S:
            return known.body
        if question not in self._building:
            self._building[question] = task = asyncio.create_task(self._renew(question))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be waiting
        return known.body if known and age_s < USABLE_S else await asyncio.shield(self._building[question])

    async def use(self, work: Callable[[Source], Result]) -> Result:
        """For what is not cached. It sees the latest commit."""
        return await asyncio.get_running_loop().run_in_executor(self._builder, lambda: work(self._current(0)))

    async def change(self, work: Callable[[Source], Result]) -> Result:
        """Whoever asks next sees what `work` has written."""
        result = await self.use(work)
        await self.use(lambda _: None)
        self._answers = {
            one: known for one, known in self._answers.items() if one.view.name in ("metro", "railway")
        }
        return result

    async def _renew(self, question: Question) -> bytes | UserError:
        try:
            answer = await asyncio.get_running_loop().run_in_executor(
                self._builder, self._build, question, self._answers.get(question)
            )
        finally:
            del self._building[question]
        self._answers.pop(question, None)
        self._answers[question] = answer
        for oldest in list(self._answers)[:-MOST_ANSWERS]:
            del self._answers[oldest]
        return answer.body

    def _build(self, question: Question, known: _Answer | None) -> _Answer:
        source = self._current(FRESH_S / 2)
        tells_the_time = question.view in (VIEWS["status"], VIEWS["health"])
        if known and known.source_number == self._source_number and not tells_the_time:
            return _Answer(known.body, known.source_number, time.monotonic())
        try:
            body = msgspec.json.encode(question.answer(source))
        except UserError as error:
            return _Answer(error.with_traceback(None), self._source_number, time.monotonic())
        return _Answer(
            known.body if known and known.body == body else body, self._source_number, time.monotonic()
        )

    def _current(self, within_s: float) -> Source:
        if self._source is None or time.monotonic() - self._stamped_at_s >= within_s:
            stamp = Source.stamp(self._store), int(time.time()) // 60  # acts lapse by the minute
            if self._source is None or stamp != self._stamp:
                acts = self._source.acts if self._source else Acts(self._store)
                self._source = Source(self._settings, self._store, acts, self._notice)
                self._stamp, self._source_number = stamp, self._source_number + 1
            self._stamped_at_s = time.monotonic()
        return self._source
