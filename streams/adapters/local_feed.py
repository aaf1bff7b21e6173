"""Feeds one stream's two agents through in-memory channels, for a service that has no Kafka."""

import asyncio
import time
from collections.abc import Iterable

import faust
import numpy as np

from streams.adapters.redis.inbox import Inbox, OutOfStep
from streams.adapters.stage import HEARTBEAT_S, OUTAGES, Job, Readiness, Stage
from streams.engine.messages import Chunk, Fetch, Log

MAX_RECORDS = 200
POLL_S = 0.05
SWEEP_EVERY_S = 10


class LocalFeed:
    """Passes an inbox's records to the decode and count stages. A record leaves it only once it is committed."""

    def __init__(
        self, app: faust.App, inbox: Inbox, stream_name: str, shards: int, health: Readiness
    ) -> None:
        self._app, self._inbox, self._health = app, inbox, health
        self._stream, self._shards = stream_name, shards
        self.source, self.chunks = app.channel(), app.channel()
        self._pending_chunks: list[list[Chunk]] = []
        self._offset = 0
        self._task: asyncio.Future[None] | None = None

    def send_chunks(self, rounds: Iterable[list[Chunk]]) -> None:
        self._pending_chunks += rounds

    def start(self, decode: Stage, count: Stage) -> None:
        self._task = asyncio.ensure_future(self._run(decode, count))

    async def finish(self) -> None:
        task, self._task = self._task, None
        if task:
            await task

    async def _run(self, decode: Stage, count: Stage) -> None:
        while self._task:
            try:
                await asyncio.to_thread(self._resume, decode, count)
                heartbeat_at_s = swept_at_s = 0.0
                while self._task:
                    if time.monotonic() - swept_at_s >= SWEEP_EVERY_S:
                        swept_at_s = time.monotonic()
                        await asyncio.to_thread(self._inbox.sweep, self._stream)
                    values = await asyncio.to_thread(self._inbox.peek, self._offset, MAX_RECORDS)
                    if values or (self._offset and time.monotonic() - heartbeat_at_s >= HEARTBEAT_S):
                        heartbeat_at_s = time.monotonic()
                        await self._process(values)
                    self._health.working()
                    if len(values) < MAX_RECORDS:
                        await asyncio.sleep(POLL_S if self._offset else HEARTBEAT_S / 2)
            except OutOfStep:  # resuming names what was lost
                await asyncio.sleep(POLL_S)
            except OUTAGES as error:
                self._health.waiting(error)
                await asyncio.sleep(HEARTBEAT_S)
            except Exception as error:
                await self._app.crash(error)
                return

    def _resume(self, decode: Stage, count: Stage) -> None:
        self._pending_chunks.clear()
        shards = list(range(self._shards))
        count.resume(Log("memory", self._shards), dict.fromkeys(shards, (0, 0)), shards)
        bounds = self._inbox.bounds()
        self._offset = decode.resume(Log("inbox", 1), {0: bounds}, [0])[0]
        self._inbox.resume(self._stream, self._offset)

    async def _process(self, values: list[bytes]) -> None:
        first, self._offset = self._offset, self._offset + len(values)
        ends = {0: self._offset} if len(values) < MAX_RECORDS else {}
        await _send_and_wait(
            self.source, Fetch(values, np.zeros(len(values), np.int32), np.arange(first, self._offset), ends)
        )
        rounds, self._pending_chunks = self._pending_chunks, []
        by_shard = {shard: [chunks[shard] for chunks in rounds] for shard in range(self._shards)}
        await _send_and_wait(self.chunks, Fetch(own_chunks=by_shard))
        await asyncio.to_thread(self._inbox.discard, first, self._offset)


async def _send_and_wait(channel: faust.ChannelT, fetch: Fetch) -> None:
    job = Job(fetch)
    await channel.put(job)
    await job.done
