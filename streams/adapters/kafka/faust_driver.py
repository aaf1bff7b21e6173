"""A Faust transport that hands agents whole fetches, through librdkafka.

Faust's own drivers deliver record by record, commit past unfinished work, and read aborted transactions.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import faust
from faust.transport import base
from faust.types import TP, Message
from mode import Service

from streams.adapters.kafka.chunk_router import ChunkRouter
from streams.adapters.kafka.reader import KafkaReader
from streams.adapters.stage import HEARTBEAT_S, OUTAGES, Blocked, Job, Readiness, Rewind, Stage, all_done
from streams.core.errors import UserError
from streams.engine.messages import Fetch, Log

POLL_S = 0.5
RECHECK_LOGS_S = 10
REJOIN_AT_MOST_EVERY_S = 30
RETRY_BLOCKED_S = 2


class JobSchema(faust.Schema):
    """Tells Faust that an event's value is a `Job`, which needs no decoding."""

    def loads_value(self, app: faust.App, message: Message, **_: Any) -> Job:
        return message.value


class Consumer(base.Consumer):
    """Faust's consumer: polls and decodes while the last poll is counted. The stages say where to read from."""

    def __init__(self, transport: "Transport", *args: Any, **kwargs: Any) -> None:
        super().__init__(transport, *args, **kwargs)
        self._reader, self._stages, self._health = transport.reader, transport.stages, transport.health
        self._routers: dict[str, ChunkRouter] = transport.routers  # by chunk topic
        self._counting: dict[str, Job] = {}
        self._assignment: set[TP] = set()
        self._logs: dict[str, Log] | None = None  # None until the stages have resumed
        # These topics' fetches are dropped until the task ends, and are then read again.
        self._blocked: dict[str, asyncio.Future[None]] = {}
        self._heartbeat_at_s = self._checked_at_s = self._rejoined_at_s = 0.0
        self._poll_task: asyncio.Future[None] | None = None

    async def subscribe(self, topics: Iterable[str]) -> None:
        self._reader.join(list(topics))
        self._poll_task = asyncio.ensure_future(self._run())

    def assignment(self) -> set[TP]:
        return self._assignment

    async def seek_to_committed(self) -> dict[TP, int]:
        self._logs = None
        return {}

    async def finish(self) -> None:
        """Complete the fetch in hand, and leave the group so that others take over at once."""
        task, self._poll_task = self._poll_task, None
        if task:
            await task
        # If the last count fails, whoever takes over reads it again.
        await asyncio.gather(self._finish_counting(), return_exceptions=True)
        for waiting in self._blocked.values():
            waiting.cancel()
        await asyncio.to_thread(self._reader.close)

    async def _run(self) -> None:
        while self._poll_task:
            try:
                await self._step()
            except OUTAGES as error:
                self._logs = None
                self._health.waiting(error)
                if isinstance(error, Blocked):
                    self._blocked[error.topic] = asyncio.ensure_future(self._wait_out(error))
                may_rejoin = time.monotonic() > self._rejoined_at_s + REJOIN_AT_MOST_EVERY_S
                if isinstance(error, Rewind) and may_rejoin:
                    self._rejoined_at_s = time.monotonic()
                    self._reader.rejoin()
                await asyncio.sleep(POLL_S)
                with suppress(*OUTAGES):  # stay in the group; whatever this fetches is read again
                    await asyncio.to_thread(self._reader.poll, 0)
            except Exception as error:
                await self.app.crash(error)
                return

    async def _wait_out(self, blocked: Blocked) -> None:
        while True:
            await asyncio.sleep(RETRY_BLOCKED_S)
            try:
                await asyncio.to_thread(blocked.retry)
                return
            except UserError as error:
                self._health.waiting(error)

    async def _step(self) -> None:
        for topic in [topic for topic, waiting in self._blocked.items() if waiting.done()]:
            await self._blocked.pop(topic)
            self._logs = None
        if self._reader.rebalanced:
            await self._finish_counting()
            await self._rebalance()
        if self._assignment and (self._logs is None or await self._a_log_has_changed()):
            await self._finish_counting()
            await asyncio.to_thread(self._resume)
        if not self._assignment:
            await self._check_the_broker()
        fetches = await asyncio.to_thread(self._reader.poll, POLL_S)
        decoding = await self._start_decoding(fetches)
        await asyncio.gather(*(job.done for job in decoding.values()), return_exceptions=True)
        counted = await self._finish_counting()
        await self._start_counting(fetches)  # one stream's failure to decode must not hold up another
        await self._finish(decoding)
        has_input = any(topic not in self._routers for topic in self._logs or ())
        is_settled = self.app.rebalancing_count and not self._reader.rebalanced and not self._blocked
        if is_settled and (counted or (not self._counting and (decoding or not has_input))):
            self._health.working()

    async def _start_decoding(self, fetches: dict[str, Fetch]) -> dict[str, Job]:
        heartbeat_due = time.monotonic() - self._heartbeat_at_s >= HEARTBEAT_S
        if heartbeat_due:
            self._heartbeat_at_s = time.monotonic()
        inputs = self._stages.keys() - self._routers.keys() - self._blocked.keys()
        return {
            topic: await self._deliver(topic, fetch)
            for topic, fetch in fetches.items()
            if topic in inputs and (fetch.values or heartbeat_due)
        }

    async def _start_counting(self, fetches: dict[str, Fetch]) -> None:
        for topic in self._routers.keys() & fetches:
            fetch = replace(fetches[topic], own_chunks=self._routers[topic].take_own())
            if fetch.values or fetch.own_chunks:
                self._counting[topic] = await self._deliver(topic, fetch)

    async def _finish_counting(self) -> bool:
        """Whether there was any."""
        jobs, self._counting = self._counting, {}
        await self._finish(jobs)
        return bool(jobs)

    async def _finish(self, jobs: dict[str, Job]) -> None:
        await all_done(list(jobs.values()))
        for topic, job in jobs.items():
            self._reader.note_done(topic, job.fetch.reached())

    async def _deliver(self, topic: str, fetch: Fetch) -> Job:
        """Faust routes by one partition; any of ours will do."""
        job, partition = Job(fetch), self._reader.assignment[topic][0]
        generation = self.app.consumer_generation_id
        await self.callback(
            Message(topic, partition, 0, 0, 0, None, None, job, None, 0, 0, generation_id=generation)
        )
        return job

    async def _rebalance(self) -> None:
        self._reader.rebalanced = False
        self.app.on_rebalance_start()
        await self.on_partitions_revoked(self._assignment)
        self._assignment = {TP(topic, n) for topic, some in self._reader.assignment.items() for n in some}
        self._logs = None
        self.app.consumer_generation_id += 1
        await self.on_partitions_assigned(self._assignment, self.app.consumer_generation_id)
        while self.app.rebalancing and not self.app.should_stop:
            await asyncio.sleep(0.01)

    def _resume(self) -> None:
        self._logs = None
        for router in self._routers.values():
            router.take_own()  # the decoders will make these again
        assigned = {topic: some for topic, some in self._reader.assignment.items() if topic in self._stages}
        logs = {topic: self._reader.log_of(topic) for topic in assigned}
        offsets = {
            topic: self._stages[topic].resume(
                log, self._reader.bounds_of(topic, log.partitions), assigned[topic]
            )
            for topic, log in logs.items()
        }
        self._reader.seek(offsets)
        self._logs, self._checked_at_s = logs, time.monotonic()

    async def _check_the_broker(self) -> None:
        """A worker has no partitions when it is spare, but also when it has lost touch with the group."""
        if self._health.waiting_for or time.monotonic() - self._checked_at_s > RECHECK_LOGS_S:
            own_topic = next(reversed(self._stages))
            await asyncio.to_thread(self._reader.log_of, own_topic)
            self._checked_at_s = time.monotonic()

    async def _a_log_has_changed(self) -> bool:
        if not self._logs or time.monotonic() - self._checked_at_s < RECHECK_LOGS_S:
            return False
        self._checked_at_s = time.monotonic()
        logs = {topic: await asyncio.to_thread(self._reader.log_of, topic) for topic in self._logs}
        return logs != self._logs

    def _not_used(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("only Faust's tables, acks and own fetcher need this; railpulse has none")

    _commit = _getmany = _new_topicpartition = _seek = _to_message = create_topic = _not_used
    earliest_offsets = highwater = highwaters = key_partition = position = seek_wait = _not_used
    topic_partitions = _not_used


class Fetcher(Service):
    """Does nothing. It replaces Faust's fetcher, which would poll ahead of the agents."""

    def __init__(self, app: faust.App, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class Transport(base.Transport):
    """Plugs `Consumer` and `Fetcher` into a Faust app, with the stage that handles each topic."""

    Consumer = Consumer
    Fetcher = Fetcher
    driver_version = "railpulse"

    def __init__(
        self,
        app: faust.App,
        reader: KafkaReader,
        stages: list[Stage],
        routers: list[ChunkRouter],
        health: Readiness,
    ) -> None:
        super().__init__(app.conf.broker, app)
        self.reader, self.health = reader, health
        self.routers = {router.topic: router for router in routers}
        self.stages = {stage.topic: stage for stage in stages}
