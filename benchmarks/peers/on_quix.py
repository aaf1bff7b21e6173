"""Quix Streams: repartition by card, keep each card's taps in its state store, and write at each checkpoint."""

import gc
from itertools import count
from typing import Any

from quixstreams import Application, State
from quixstreams.sinks import BaseSink

from benchmarks.peers.by_hand import Tally
from benchmarks.peers.protocol import DONE, Task, say, warm_at_first_call

task = Task.given()
tally, taken, mark_warm = Tally(task), count(1), warm_at_first_call()
app = Application(
    broker_address=task.broker,
    consumer_group=task.name,
    auto_offset_reset="earliest",
    use_changelog_topics=False,
    state_dir=task.path("state"),
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 50},
    producer_extra_config={"linger.ms": 100},
    loglevel="WARNING",
)


def card_of(event: dict[str, str]) -> str:
    mark_warm()
    return event["card"]


def count_tap(event: dict[str, str], state: State) -> None:
    history: list[Any] = list(map(tuple, state.get("taps", ())))
    tally.add(history, event["time"], event["station"], event["direction"])
    state.set("taps", history)
    if next(taken) == task.events:
        app.stop()


class Files(BaseSink):
    def add(self, *_: object, **__: object) -> None:
        """The tally has it already."""

    def flush(self) -> None:
        tally.write()


if __name__ == "__main__":
    gc.disable()
    by_card = app.dataframe(app.topic(task.topic)).group_by(card_of, name="card")
    by_card.update(count_tap, stateful=True).sink(Files())
    app.run()
    say(DONE)
