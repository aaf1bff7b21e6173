"""Faust as its manual writes it: a Record for each event, `group_by`, and a Table."""

import gc
from typing import Any

import faust
import mode.loop

from benchmarks.peers.by_hand import Tally
from benchmarks.peers.protocol import DONE, Task, say, warm_at_first_call

mode.loop.use("uvloop")
task = Task.given()
tally, mark_warm = Tally(task), warm_at_first_call()
app = faust.App(
    task.name,
    broker=f"kafka://{task.broker}",
    store="memory://",
    datadir=task.path("state"),
    topic_partitions=task.partitions,
    web_enabled=False,
    producer_linger=0.05,
    producer_max_batch_size=1 << 18,
    stream_buffer_maxsize=16_384,
)


class Event(faust.Record):
    time: str
    card: str
    station: str
    direction: str


cards = app.Table("cards", default=list)


def card_of(event: Event) -> str:
    mark_warm()
    return event.card


@app.agent(app.topic(task.topic, value_type=Event))
async def count_taps(events: Any) -> None:
    taken = 0
    async for event in events.group_by(card_of, name="card"):
        history = cards[event.card]
        tally.add(history, event.time, event.station, event.direction)
        cards[event.card] = history
        taken += 1
        if taken == task.events:
            tally.write()
            say(DONE)


@app.timer(1)
async def write() -> None:
    tally.write()


if __name__ == "__main__":
    gc.disable()
    faust.Worker(app, loglevel="WARNING", redirect_stdouts=False).execute_from_commandline()
