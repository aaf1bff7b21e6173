"""Bytewax, batched by hand: a whole fetch is one item, and all cards are under one key."""

import gc
from collections import defaultdict

import bytewax.operators as op
import msgspec
from bytewax.dataflow import Dataflow
from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.outputs import DynamicSink, StatelessSinkPartition
from bytewax.run import cli_main
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, TopicPartition

from benchmarks.peers.by_hand import Tally, Tap
from benchmarks.peers.protocol import DONE, Task, say, warm_at_first_call

BATCH = 2000
task, mark_warm = Task.given(), warm_at_first_call()


class Event(msgspec.Struct, gc=False):
    time: str
    card: str
    station: str
    direction: str


class Fetches(StatelessSourcePartition):
    """Not the stock source, which wraps each record in a dataclass."""

    def __init__(self) -> None:
        self._unread = task.events
        self._consumer = Consumer(
            {
                "bootstrap.servers": task.broker,
                "group.id": task.name,
                "enable.auto.commit": False,
                "fetch.queue.backoff.ms": 10,
            }
        )
        self._consumer.assign(
            [TopicPartition(task.topic, n, OFFSET_BEGINNING) for n in range(task.partitions)]
        )

    def next_batch(self) -> list[bytes]:
        if not self._unread:
            raise StopIteration
        records = self._consumer.consume(min(BATCH, self._unread), 0.1)
        if not records:
            return []
        mark_warm()
        self._unread -= len(records)
        return [b"\n".join(map(Message.value, records))]  # type: ignore[arg-type]


class Topic(DynamicSource):
    def build(self, *_: object) -> Fetches:
        return Fetches()


class Count(op.StatefulLogic):
    """Not `stateful_map`, which copies its whole state at each epoch even when recovery is off."""

    def __init__(self, _resumed: object) -> None:
        self._cards: defaultdict[str, list[Tap]] = defaultdict(list)
        self._tally = Tally(task)

    def on_item(self, events: list[Event]) -> tuple[list[Tally], bool]:
        cards, add = self._cards, self._tally.add
        for event in events:
            add(cards[event.card], event.time, event.station, event.direction)
        return [self._tally], self.RETAIN

    def snapshot(self) -> None:
        """Recovery is off."""


class Writer(StatelessSinkPartition):
    def write_batch(self, items: list[tuple[str, Tally]]) -> None:
        for _, tally in items:
            tally.write()

    def close(self) -> None:
        say(DONE)


class Files(DynamicSink):
    def build(self, *_: object) -> Writer:
        return Writer()


if __name__ == "__main__":
    gc.disable()
    flow, decode = Dataflow("taps"), msgspec.json.Decoder(Event).decode_lines
    events = op.map("decode", op.input("read", flow, Topic()), lambda lines: ("all", decode(lines)))
    op.output("write", op.stateful("count", events, Count), Files())
    cli_main(flow)
