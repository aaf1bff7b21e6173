"""The Faust app: for each input stream, one agent that decodes and one that counts."""

import asyncio
from collections.abc import AsyncIterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import faust

from streams.adapters.kafka.chunk_router import ChunkRouter
from streams.adapters.kafka.faust_driver import JobSchema, Transport
from streams.adapters.kafka.reader import KafkaReader
from streams.adapters.kafka.writer import KafkaWriter
from streams.adapters.local_feed import LocalFeed
from streams.adapters.redis.identity import announce_input, check_identity, pseudonyms_of
from streams.adapters.redis.inbox import Inbox, take_over_inboxes
from streams.adapters.redis.store import RedisStore
from streams.adapters.stage import Job, Readiness, SendChunks, Stage
from streams.catalog.streams import enabled
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import calendar_of
from streams.domain.stream import Stream
from streams.metro.loads.service import checked_network
from streams.service.count_stage import CountStage
from streams.service.decode_stage import DecodeStage
from streams.service.topics import check_version, make_topics

CHECK_TOPICS_EVERY_S = 30


class App(faust.App):
    """What a worker's app is with or without Kafka. It refuses bad settings before any agent starts."""

    def __init__(self, settings: Settings, store: RedisStore, readiness: Readiness) -> None:
        super().__init__(
            settings.prefix,
            topic_allow_declare=False,
            stream_wait_empty=False,
            web_enabled=False,  # the board has a process of its own
        )
        self.readiness = readiness
        self._settings, self._store = settings, store
        calendar_of(settings.time)  # refuse an unknown country or a bad network now, not in the leader
        checked_network(settings)
        self._pseudonyms = pseudonyms_of(settings)
        self._check_store_id = partial(check_identity, store, settings, self._pseudonyms)
        self._check_store_id()
        streams = {stream.source(settings).topic: stream.name for stream in enabled(settings)}
        take_over_inboxes(store, settings, streams)
        announce_input(store, settings, list(streams))

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here."""

    async def finish(self) -> None:
        """Complete the work in hand, and take no more."""
        raise NotImplementedError

    def _stages(self, stream: Stream, send_chunks: SendChunks) -> tuple[Stage, Stage]:
        shared = (stream, self._settings, self._store, self._check_store_id)
        return DecodeStage(*shared, self._pseudonyms, send_chunks), CountStage(*shared)

    def _add_agent(self, channel: faust.ChannelT, stage: Stage) -> None:
        thread = ThreadPoolExecutor(1)  # always the same, since allocators keep spare memory for each thread

        @self.agent(channel, name=stage.topic)
        async def agent(jobs: AsyncIterable[Job]) -> None:
            async for job in jobs:
                await job.run(stage, thread)


class KafkaApp(App):
    """One of any number of workers. Faust's leader topic picks the one that runs the leaders' processes."""

    def __init__(self, settings: Settings, store: RedisStore, readiness: Readiness) -> None:
        make_topics(settings)
        check_version(settings)
        super().__init__(settings, store, readiness)
        reader, routers, stages = KafkaReader(settings), list[ChunkRouter](), list[Stage]()
        for stream in enabled(settings):
            routers.append(ChunkRouter(stream.chunk_topic(settings), reader, KafkaWriter(settings)))
            stages += self._stages(stream, routers[-1].send)
        self.transport = Transport(self, reader, stages, routers, self.readiness)
        for stage in stages:
            self._add_agent(self.topic(stage.topic, schema=JobSchema(), acks=False), stage)

        @self.timer(CHECK_TOPICS_EVERY_S)
        async def make_deleted_topics_again() -> None:
            with suppress(UserError):  # the agents say why Kafka fails them
                await asyncio.to_thread(make_topics, settings)

    async def finish(self) -> None:
        await self.consumer.finish()


class LocalApp(App):
    """The only worker, with in-memory channels in Kafka's place."""

    class BootStrategy(faust.App.BootStrategy):
        """Starts no Kafka client."""

        enable_kafka = False

    def __init__(self, settings: Settings, store: RedisStore, readiness: Readiness) -> None:
        super().__init__(settings, store, readiness)
        self._feeds = {}
        for stream in enabled(settings):
            inbox = Inbox(store, settings.inbox_path, stream.source(settings).topic)
            feed = LocalFeed(self, inbox, stream.name, settings.shards, self.readiness)
            self._feeds[feed] = decode, count = self._stages(stream, feed.send_chunks)
            self._add_agent(feed.source, decode)
            self._add_agent(feed.chunks, count)

    async def on_started(self) -> None:
        await self.agents.wait_until_agents_started()
        self.flow_control.resume()
        for feed, stages in self._feeds.items():
            feed.start(*stages)

    def is_leader(self) -> bool:
        return True

    async def finish(self) -> None:
        for feed in self._feeds:
            await feed.finish()
