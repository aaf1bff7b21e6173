"""Live OD on simulated taps, against the simulator's truth: `python -m benchmarks.od_live --help`."""

import argparse
import time
import tracemalloc
from collections import defaultdict
from datetime import date, timedelta
from datetime import time as clock
from pathlib import Path

import numpy as np

from benchmarks.tapped_days import Day, OdRig
from models.od.usual import LIKE_DAYS
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.od import OdHistory
from streams.domain.history.tables import DayTable
from streams.domain.outputs.records.base import encoded_by_topic
from streams.ingest.count_tables import OD, read_count_table
from streams.metro.od.now import OdNow
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.scenario import MetroScenario, Surge

MONDAY, STATIONS, TRIPS, SEED = date(2025, 3, 3), 80, 1_200_000, 1
CROWD, CROWD_AT = 6000, clock(21)
OPEN = range(3 * 60 + 30, 20 * 60 + 1, 10)  # minutes of the service day: 06:30 to 23:00


def accuracy() -> None:
    settings, city = Settings(), City(STATIONS, SEED)
    days = [MONDAY + timedelta(n) for n in (0, 1, 2, 3, 4, 7)]
    scenario = MetroScenario(settings, city, TRIPS, SEED, surges=[Surge(STADIUM, days[-1], CROWD_AT, CROWD)])
    room = OdRig(settings, city.stations)
    for label, date_ in zip(["No history", "", "", "", "Four like days", "A crowd"], days, strict=True):
        day = Day.of(scenario, date_)
        if label:
            print(label)
            _score(room, day, has_crowd=date_ == days[-1])
        room.end(day)


def real_demand(path: Path) -> None:
    """Hangzhou's trips, with invented cards, times within the half hour, and journey times."""
    settings = Settings()
    table = DayTable.of(read_count_table(path, [OD], settings), LocalTime(settings.time))
    scenario, room = MetroScenario(settings, table), OdRig(settings, table.source.names)
    for number in (10, 11, 14, 15, 16, 17, 18):
        day = Day.clean(scenario, date(2019, 1, number))
        if number > 16:
            print(f"Hangzhou, {day.service_day:%A %F}")
            _score(room, day)
        room.end(day)


def _score(room: OdRig, day: Day, *, has_crowd: bool = False) -> None:
    first = int(room.aggregates.time.minutes_of(day.service_day)[0])
    errors, alerts, inside = defaultdict(list), dict[str, str](), []
    destination, entry_s, exit_s = day.truth[2:]
    stadium = room.aggregates.places.stations.index(STADIUM) if has_crowd else 0
    favourites = np.argsort(-day.trips(STATIONS, first + 18 * 60, first + 18 * 60 + 30)[stadium])[:3]
    for closed in (first + minute for minute in OPEN):
        room.feed(day, closed)
        reported, flow = room.flow(closed)
        now = room.live.now(closed, reported, flow)
        assert isinstance(now, OdNow)
        truth = day.trips(STATIONS, closed - 30, closed)
        errors["Last 30 minutes, estimate"].append((now.recent, truth))
        errors["Last 30 minutes, finished trips"].append(
            (day.trips(STATIONS, closed - 30, closed, closed), truth)
        )
        if closed % 15 == 0:
            ahead = now.window.trips[(closed - now.window.first_minute) // 15 :][:4].sum(0)
            errors["Next hour"].append((ahead, day.trips(STATIONS, closed, closed + 60)))
        inside.append(now.inside.sum() / np.count_nonzero((entry_s < closed * 60) & (exit_s >= closed * 60)))
        edges = [(closed + np.arange(13) * 5) * 60 - 0.5, np.arange(STATIONS + 1)]
        exits = np.histogram2d(exit_s, destination, edges)[0]
        for name, forecast in (("plain", flow), ("sharpened", now.sharpened(flow))):
            errors[f"Exits, {name}"].append((forecast.p50[:12, :STATIONS, 1], exits))
            if has_crowd and 18 * 60 < closed - first <= 18 * 60 + 40:
                at_favourites = (forecast.p50[:12, favourites, 1], exits[:, favourites])
                errors[f"Exits at the stadium's top three, 21:10 to 21:40, {name}"].append(at_favourites)
        for finding in room.live.surges(closed, closed):
            alerts.setdefault(finding.subject, room.aggregates.time.iso(closed)[11:16])
    for name, both in errors.items():
        guess, truth = np.array(both).swapaxes(0, 1)
        l1, rmse = np.abs(guess - truth).sum() / truth.sum(), np.sqrt(np.mean((guess - truth) ** 2))
        print(f"  {name:<60} L1 {l1:6.1%}  RMSE {rmse:.2f}")
    print(f"  People inside: {np.mean(np.abs(np.array(inside) - 1)):.1%} off. OD surges: {alerts}")


def cost(stations: int = 500, trips: int = 12_500_000) -> None:
    """Processor time. One simulated day serves as every like day; a crowd comes in the evening peak."""
    settings, city, today = Settings(), City(stations), MONDAY + timedelta(22)
    scenario = MetroScenario(settings, city, trips, surges=[Surge(STADIUM, today, clock(17, 50), 3 * CROWD)])
    room = OdRig(settings, city.stations)

    def feed_hourly(day: Day, hours: int) -> int:
        first = int(room.aggregates.time.minutes_of(day.service_day)[0])
        for closed in range(first, first + hours * 60 + 1, 60):
            room.feed(day, closed)
            room.aggregates.checkpoint.closed = closed
            room.aggregates.save()
        return closed

    feed_hourly(day := Day.clean(scenario, today - timedelta(1)), 23)
    room.end(day)
    history = OdHistory(room.state, settings.retention)
    if stored := history.read(day.service_day):
        for back in range(2, LIKE_DAYS * 7 // 5 + 1):
            history.write(today - timedelta(back), stored)
    start = feed_hourly(day := Day.clean(scenario, today), 15)

    def tick(closed: int) -> float:
        room.feed(day, closed)
        room.aggregates.checkpoint.closed = closed
        room.aggregates.save()
        reported, flow = room.flow(closed)
        started_s = time.process_time()
        if closed % 5 == 0:
            room.live.surges(closed, closed)
        now = room.live.now(closed, reported, flow)
        assert isinstance(now, OdNow)
        now.sharpened(flow)
        encoded_by_topic([*room.live.records(now, closed * 60)])
        room.live.save()
        return time.process_time() - started_s

    print(f"The first tick after a restart at 18:00: {tick(start):.1f} s")
    ticks = [tick(start + minute) for minute in range(1, 31)]
    print(f"A tick: median {np.median(ticks):.3f} s, worst {max(ticks):.3f} s")

    room.feed(day, closed := start + 330)
    room.aggregates.checkpoint.closed = closed
    room.aggregates.save()
    started_s = time.process_time()
    for minute in range(start + 35, closed + 1, 5):
        room.live.surges(minute, closed)
    print(f"Surges over 300 minutes that close at once: {time.process_time() - started_s:.2f} s")

    room.restart()
    reported, flow = room.flow(closed)
    tracemalloc.start()
    room.live.now(closed, reported, flow)
    room.aggregates.save()
    rebuilding = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    room.live.surges(closed, closed)
    room.live.now(closed, reported, flow)
    print(
        f"Memory: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB, {rebuilding / 1e6:.0f} MB at a restart"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["accuracy", "cost"])
    parser.add_argument("--hangzhou", type=Path, help="Its od table, to use in place of the invented city.")
    options = parser.parse_args()
    if options.hangzhou:
        real_demand(options.hangzhou)
    else:
        (accuracy if options.study == "accuracy" else cost)()


if __name__ == "__main__":
    main()
