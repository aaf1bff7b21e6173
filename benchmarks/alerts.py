"""How the station alerts do on real and simulated counts: `python -m benchmarks.alerts [DATA]`.

`--develop` scores the days and the seed on which the defaults were chosen, in place of the test spans.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from models.flow.history import PastDays
from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, LocalTime, minute_at
from streams.domain.history.tables import DayTable
from streams.ingest.count_tables import COUNTS, read_count_table
from streams.metro.flow.past import flow_history
from streams.metro.flow.station_detector import StationDetector
from streams.offline.analysis.alerts import AlertBacktest, backtest, history_of, spans_of
from streams.offline.analysis.known_events import Span, read_events, scores, share_overlapping

# The first day that was scored while choosing defaults, and the first of the test span.
NEW_YORK, BEIJING = (date(2024, 1, 22), date(2024, 3, 1)), (date(2016, 3, 21), date(2016, 3, 28))
OTHERS = {"hangzhou": ("CN", date(2019, 1, 9)), "bengaluru": ("IN", date(2025, 9, 8))}
BUSY_SLOT, INJECTED_SLOTS, INJECTED_A_DAY = 300, 3, 60
STATIONS, WORKDAY, HOLIDAY = 500, date(2025, 3, 12), date(2025, 4, 4)
OPEN = slice(3 * 60, 20 * 60)  # minutes of the service day


def read(data: Path, city: str, settings: Settings, before: date = date.max) -> tuple[PastDays, list[str]]:
    table = DayTable.of(
        read_count_table(data / city / "counts.parquet", [COUNTS], settings), LocalTime(settings.time)
    )
    return history_of(table, settings).before(before), table.source.names


def a_day(run: AlertBacktest) -> str:
    kinds = Counter(f"{alert.kind} {alert.measure or ''}".strip() for alert in run.alerts)
    each = ", ".join(f"{kind} {count / len(run.days):.1f}" for kind, count in sorted(kinds.items()))
    return f"{len(run.alerts) / len(run.days):.1f} alerts a day ({each})"


def new_york(data: Path, develop: bool) -> None:
    settings = Settings(time={"country": "US", "zone": "America/New_York"})
    history, stations = read(data, "nyc", settings, NEW_YORK[1] if develop else date.max)
    run = backtest(history, stations, settings, NEW_YORK[not develop])
    events = read_events(data / "nyc" / "events.csv", stations, settings)
    print(
        f"New York: {a_day(run)}\n{scores(run, events, LocalTime(settings.time)).round(3).to_string(index=False)}"
    )


def beijing(data: Path, develop: bool) -> None:
    settings, start = Settings(), BEIJING[not develop]
    history, stations = read(data, "beijing", settings, BEIJING[1] if develop else date.max)
    print(f"Beijing: {a_day(backtest(history, stations, settings, start))}")
    for measure, name in enumerate(("entries", "exits")):
        injected, cases = with_injections(
            history, stations, start, measure, np.random.default_rng(int(develop))
        )
        caught = share_overlapping(
            cases, spans_of(backtest(injected, stations, settings, start).alerts, "surge")
        )
        print(f"  50 % more {name} for 30 minutes: {caught:.1%} of {len(cases)} caught")


def with_injections(
    history: PastDays, stations: list[str], start: date, measure: int, rng: np.random.Generator
) -> tuple[PastDays, list[Span]]:
    """Sixty stations a day, each once, at a random busy half hour. Many coincide, and all stay in the history."""
    days, cases, local = dict(history.days), [], LocalTime(Settings().time)
    for day in sorted(day for day in days if day >= start):
        counts = days[day] = days[day].copy()
        busy = np.lib.stride_tricks.sliding_window_view(
            counts[..., measure] >= BUSY_SLOT, INJECTED_SLOTS, 0
        ).all(2)
        for station in rng.permutation(np.flatnonzero(busy.any(0)))[:INJECTED_A_DAY]:
            slot = rng.choice(np.flatnonzero(np.take(busy, station, 1)))
            span = counts[slot : slot + INJECTED_SLOTS, station, measure]
            span[:] = np.rint(1.5 * span)
            first = int(local.minutes_of(day)[slot * history.slot_minutes])
            cases.append((stations[station], first, first + INJECTED_SLOTS * history.slot_minutes))
    return replace(history, days=days), cases


def other_cities(data: Path, develop: bool) -> None:
    for city, (country, start) in OTHERS.items():
        settings = Settings(time={"country": country})
        print(f"{city.title()}: {a_day(backtest(*read(data, city, settings), settings, start))}")


class Simulation:
    """Minutes of taps at stations that peak at 5 to 150 a minute. One in five carries just 20, all day."""

    def __init__(self, variance: int, seed: int, like_days: int) -> None:
        self._variance, self._rng = variance, np.random.default_rng([seed, variance, like_days])
        self.stations = [f"Station {n}" for n in range(STATIONS)]
        hours = np.arange(DAY_MINUTES)[:, None, None] / 60 + 3
        peaks = sum(
            self._rng.uniform(0.2, 0.7, (STATIONS, 2)) * np.exp(-(((hours - at) / 1.2) ** 2))
            for at in (8.3, 18.2)
        )
        self.rates = np.zeros((DAY_MINUTES, STATIONS, 2))
        self.rates[OPEN] = ((0.3 + peaks) * np.geomspace(5, 150, STATIONS)[:, None])[OPEN]
        self.rates[OPEN, ::5] = 20
        workdays = [day for back in range(1, 40) if (day := WORKDAY - timedelta(back)).weekday() < 5]
        past = {day: self.draw(self.rates) for day in workdays[:like_days]}
        self._past = past | {date(2025, 3, day): self.draw(self.rates * 0.6) for day in (8, 9)}

    def draw(self, rates: np.ndarray) -> np.ndarray:
        """Poisson, or negative binomial with that multiple of its variance."""
        if self._variance > 1:
            rates = self._rng.gamma(rates / (self._variance - 1), self._variance - 1)
        return self._rng.poisson(rates).astype(np.float32)

    def history(self, day: date, counts: np.ndarray) -> PastDays:
        return flow_history(self._past | {day: counts}, self.stations, Settings())

    def run(self, day: date, rates: np.ndarray) -> AlertBacktest:
        return backtest(self.history(day, self.draw(rates)), self.stations, Settings(), day)

    def minutes_to_raise(self) -> Iterator[float]:
        """For doublings of entries from 20 a minute, ten at each such station, each lasting 10 minutes."""
        rates, starts = self.rates.copy(), dict[str, list[int]]()
        first_minute = int(LocalTime(Settings().time).minutes_of(WORKDAY)[0])
        for station in range(0, STATIONS, 5):
            for slot in OPEN.start + 30 + 95 * np.arange(10) + self._rng.integers(95):
                rates[slot : slot + 10, station, 0] *= 2
                starts.setdefault(self.stations[station], []).append(first_minute + slot)
        raised = [
            (one.subject, minute_at(one.raised_at))
            for one in self.run(WORKDAY, rates).alerts
            if one.kind == "surge"
        ]
        for name, minutes in starts.items():
            own = [at for subject, at in raised if subject == name]
            yield from (min((at - start for at in own if at > start), default=np.inf) for start in minutes)


def simulated(data: Path, develop: bool) -> None:
    for like_days in (5,) if develop else (5, 20):
        for variance, within in ((1, 3), (2, 7)):
            city = Simulation(variance, 0 if develop else 2, like_days)
            waits = np.array(list(city.minutes_to_raise()))
            print(f"Simulated, {variance} times Poisson's variance, after {like_days} like days")
            print(
                f"  doublings raised within {within} minutes: {(waits <= within).mean():.1%} of {len(waits)}"
            )
            print(f"  an ordinary day: {a_day(city.run(WORKDAY, city.rates))}")
            if like_days == 5:
                tastes = np.random.default_rng(variance).lognormal(0, 0.3, (STATIONS, 1))
                holiday = city.run(HOLIDAY, city.rates * tastes)
                print(f"  the first holiday, each station at its own level: {a_day(holiday)}")


def speed(data: Path, develop: bool) -> None:
    city = Simulation(1, 0, 20)
    counts, started_s = city.draw(city.rates), time.process_time()
    watch = StationDetector(WORKDAY, city.stations, city.history(WORKDAY, counts), Settings())
    built_s, slots = time.process_time(), range(600, 900)
    for slot in slots:
        watch.detect(counts[:slot], np.zeros(STATIONS, np.int64), slot)
    minute_ms = (time.process_time() - built_s) / len(slots) * 1000
    print(
        f"Processor time at 500 stations: {built_s - started_s:.1f} s for a day's baseline, {minute_ms:.1f} ms a minute"
    )


def main() -> None:
    parts = {part.__name__: part for part in (new_york, beijing, other_cities, simulated, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--develop", action="store_true")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.data, options.develop)


if __name__ == "__main__":
    main()
