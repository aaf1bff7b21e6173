"""Pathway: each card's taps as a sorted tuple, from which a function takes the trips and the repeats.

A `groupby` of its own to de-duplicate is slower, and so are `sort` and `ix` to find the next tap. Pathway sends
telemetry only with a licence key or a monitoring server, and this script clears both.
"""

from itertools import pairwise
from typing import Any

import pathway as pw
from pathway import this

from benchmarks.peers.by_hand import second_of
from benchmarks.peers.protocol import DONE, MAX_TRIP_S, UPDATES, WARM, Task, say

BACKLOG = 50_000
task = Task.given()


class Event(pw.Schema):
    time: str
    card: str
    station: str
    direction: str


@pw.udf(deterministic=True)
def repeats_and_trips(taps: tuple) -> list[tuple[bool, str, str, str]]:
    """Whether it is a trip; its minute, its station, and its destination or direction."""
    found = []
    for first, second in pairwise(taps):
        time, is_entry, station = first
        if first == second:
            found.append((False, time[:16], station, "in" if is_entry else "out"))
        elif is_entry and not second[1] and second_of(second[0]) - second_of(time) <= MAX_TRIP_S:
            found.append((True, time[:16], station, second[2]))
    return found


def write(changes: pw.Table, output: str) -> pw.Table:
    cell = (this.minute, this.station, this.other)
    cells = changes.groupby(*cell).reduce(*cell, count=pw.reducers.sum(this.change))
    pw.io.csv.write(cells, task.path(output, UPDATES))
    return cells


def mark_warm(events: pw.Table, trips: pw.Table) -> None:
    """When the first batch has come out at the far end. Taps are counted in long before they are paired."""
    taken: dict[int, int] = {}
    marked = False

    def note(key: object, row: dict[str, Any], time: int, is_addition: bool) -> None:
        if is_addition:
            taken[time] = row["count"]

    def mark(time: int) -> None:
        nonlocal marked
        if not marked and time in taken:
            marked = True
            say(WARM, taken[time])

    pw.io.subscribe(events.reduce(count=pw.reducers.count()), note)
    pw.io.subscribe(trips.reduce(count=pw.reducers.count()), lambda **_: None, on_time_end=mark)


if __name__ == "__main__":
    pw.set_license_key(None)  # without a key and a monitoring server, it sends no telemetry
    pw.set_monitoring_config(server_endpoint=None)
    events = pw.io.kafka.read(
        {
            "bootstrap.servers": task.broker,
            "group.id": task.name,
            "auto.offset.reset": "earliest",
            "fetch.queue.backoff.ms": "10",
        },
        task.topic,
        schema=Event,
        format="json",
        mode="static",  # ends at the end of the topic
        max_backlog_size=BACKLOG,
    )
    tap = pw.make_tuple(this.time, this.direction == "in", this.station)
    cards = events.groupby(this.card).reduce(taps=pw.reducers.sorted_tuple(tap), count=pw.reducers.count())
    found = cards.filter(this.count > 1).select(one=repeats_and_trips(this.taps)).flatten(this.one)
    found = found.select(is_trip=this.one[0], minute=this.one[1], station=this.one[2], other=this.one[3])
    taps = events.select(this.station, minute=this.time.str.slice(0, 16), other=this.direction, change=1)
    repeats = found.filter(~this.is_trip).without(this.is_trip).with_columns(change=-1)
    write(taps.concat_reindex(repeats), "stations")
    mark_warm(events, write(found.filter(this.is_trip).with_columns(change=1), "trips"))
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, runtime_typechecking=False)
    say(DONE)
