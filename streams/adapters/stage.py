"""The contract between a transport and the agents."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Protocol

import redis

from streams.adapters.redis.store import is_out_of_memory, reason_of
from streams.core.errors import Interrupted, UserError
from streams.engine.messages import Chunk, Fetch, Log

HEARTBEAT_S = 1.0  # a decoder gets a fetch this often, even an empty one
FULL_FOR_S = 10  # a nearly full Redis takes the small commits between the large ones that it refuses
OUTAGES = (Interrupted, redis.RedisError)  # after one of these, resume every stage; after any other, exit

Bounds = dict[int, tuple[int, int]]  # the first and the next offset of each of a log's partitions
SendChunks = Callable[[Iterable[list[Chunk]]], None]  # takes rounds of one chunk for each shard

log = logging.getLogger("railpulse")


class Stage(Protocol):
    """One step of a worker, fed from one topic: decoding or counting. Its methods block, and never overlap."""

    topic: str

    def resume(self, log: Log, bounds: Bounds, assigned: list[int]) -> dict[int, int]:
        """Take over these partitions, and say from which offsets to read them."""

    def handle(self, fetch: Fetch) -> None:
        """Do all of the fetch's work, or raise. Each fetch starts where the last ended."""


class Rewind(Interrupted):
    """Chunks were lost, so every worker must go back to what Redis says has been counted."""


class Blocked(Interrupted):
    """One topic cannot be handled until `retry` stops raising `UserError`. The other topics can."""

    def __init__(self, cause: UserError, topic: str, retry: Callable[[], object]) -> None:
        super().__init__(cause)
        self.topic, self.retry = topic, retry


@dataclass
class Job:
    """A fetch on its way to an agent. A stage gets its next job, or resumes, only when this one is done.

    So nothing is queued, and a failed fetch is never skipped.
    """

    fetch: Fetch
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)

    async def run(self, stage: Stage, thread: Executor) -> None:
        try:
            await asyncio.wrap_future(thread.submit(stage.handle, self.fetch))
        except Exception as error:
            self.done.set_exception(error)
        else:
            self.done.set_result(None)


async def all_done(jobs: list[Job]) -> None:
    """Wait for every job before raising the worst failure: a bug, then a rewind, then an outage."""
    results = await asyncio.gather(*(job.done for job in jobs), return_exceptions=True)
    if errors := [error for error in results if error]:
        raise min(errors, key=lambda error: (isinstance(error, OUTAGES), not isinstance(error, Rewind)))


class Readiness:
    """Whether a worker is counting, and if not, what it waits for. It logs each change."""

    def __init__(self) -> None:
        self.waiting_for: str | None = "starting"
        self.leaders_waiting_for: str | None = None
        self._logged_at_s = self._full_until_s = 0.0

    def waiting(self, error: Exception) -> None:
        why = str(error) if isinstance(error, Interrupted | UserError) else f"Redis: {reason_of(error)}"
        if why != self.waiting_for or time.monotonic() - self._logged_at_s > 30:
            log.warning("Waiting, with nothing lost: %s", why)
            self._logged_at_s = time.monotonic()
        self.waiting_for = why
        if is_out_of_memory(error):
            self._full_until_s = time.monotonic() + FULL_FOR_S

    def working(self) -> None:
        if time.monotonic() < self._full_until_s:
            return
        if self.waiting_for:
            log.info("Counting")
        self.waiting_for = None
