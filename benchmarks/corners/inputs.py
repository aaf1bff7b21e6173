"""Simulated input files at a multiple of the usual size, each made when a command first names it."""

from collections.abc import Callable
from datetime import date, time, timedelta
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, DAY_S, LocalTime, calendar_of
from streams.domain.outputs.tables import labelled, quantile_columns, write_table
from streams.ingest.count_tables import CountTable
from streams.offline.simulator import railway_line
from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.demo import count_tables_of
from streams.offline.simulator.feed import local_text
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.railway import RailwaySimulator
from streams.offline.simulator.railway_feed import query_feed
from streams.offline.simulator.scenario import MetroScenario, Surge

SEED, DAY = 4127, date(2025, 11, 19)
# The usual sizes.
STATIONS, TRIPS, QUERIES, SERIES, TRAVELLERS, SPARSE_DAYS = 40, 300_000, 100_000, 10, 1000, 36
COUNTS_DAYS, OD_DAYS, QUERY_DAYS, DAILY_DAYS = 14, 7, 21, 730
SPARSE_TAPS_A_DAY = 3
THIN_STATIONS, THIN_TRIPS = 160, {2: 3000, 30: 3000, 203: 16_383}  # by the days that they are spread over
TRAINS, TRAIN_SEATS, DEMAND_DAYS = 20, 1000, 7
# These have one size, which is shown as the usual one.
FIXED = ("replay, 6,000", "replay, 16,383")
# Too long for this script at the large size.
LONG = (
    "modes fit",
    "models refit flow",
    "models refit daily",
    "backtest flow",
    "backtest daily",
    "demo",
)
CROWD, EVENING = Surge(STADIUM, DAY, time(18, 5), 4000), time(18, 30)


class Inputs:
    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale = folder, scale
        self.stations, self.trips, self.queries = (round(n * scale) for n in (STATIONS, TRIPS, QUERIES))
        self._settings = Settings()
        self._time, self._calendar = LocalTime(self._settings.time), calendar_of(self._settings.time)
        self._count_tables = cache(lambda day: count_tables_of(self._scenario.trips(day)))
        self._tables: dict[str, Callable[[], pa.Table]] = {
            "taps.csv": lambda: self._scenario.feed(DAY).events,
            "until-evening.csv": self._until_evening,
            "thousand.csv": lambda: MetroScenario(self._settings, City(STATIONS, SEED), 500).feed(DAY).events,
            "sparse.csv": self._sparse,
            **{f"{days}-days.csv": partial(self._thin, days) for days in THIN_TRIPS},
            "rejected.csv": self._rejected,
            "counts.csv": lambda: self._history(0, COUNTS_DAYS),
            "od.parquet": lambda: self._history(1, OD_DAYS),
            "log.csv": lambda: query_feed(RailwaySimulator(SEED, self.queries), DAY).events,
            "queries.csv": self._features,
            "trains.csv": self._trains,
            "demand.csv": self._demand,
            "daily.csv": self._daily,
            "survey.csv": lambda: self._survey(round(TRAVELLERS * min(scale, 1))),
            "travellers.csv": lambda: self._survey(round(10 * TRAVELLERS * scale)),
        }
        folder.mkdir(parents=True, exist_ok=True)

    def allows(self, name: str) -> bool:
        return not name.startswith(FIXED if self.scale < 1 else FIXED + LONG if self.scale > 1 else ())

    def make(self, command: str) -> str:
        """Makes the files that it names, and fills in its sizes and dates."""
        for name in command.split():
            if name in self._tables and not (self.folder / name).exists():
                write_table(self.folder / name, self._tables[name]())
            elif name == "network" and not (self.folder / name).exists():
                write_network(self._city, self.trips, self.folder / name)
            elif name == "crowd.toml":
                (self.folder / name).write_text(self._crowd_and_closure())
        days_back = {"today": 0, "yesterday": 1, "last_week": 7, "last_month": 30}
        return command.format(it=self, **{name: DAY - timedelta(n) for name, n in days_back.items()})

    def _crowd_and_closure(self) -> str:
        day, line = DAY - timedelta(1), self._city.lines[0]
        first, second = (self._city.stations[at] for at in line[len(line) // 2 - 1 :][:2])
        return (
            f'[[events]]\nstation = "{STADIUM}"\nentries = 20000\n'
            f"start = {day}T18:00:00\nend = {day}T18:30:00\n"
            f'[[loads.closed]]\nfrom = "{first}"\nto = "{second}"\n'
            f"start = {day}T08:00:00\nend = {day}T09:30:00\n"
        )

    @cached_property
    def _city(self) -> City:
        return City(self.stations, SEED)

    @cached_property
    def _scenario(self) -> MetroScenario:
        return MetroScenario(self._settings, self._city, self.trips, SEED, surges=[CROWD])

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([SEED, *purpose.encode()])

    def _until_evening(self) -> pa.Table:
        feed = self._scenario.feed(DAY)
        taps = feed.events[: feed.arrival_s.searchsorted(self._scenario.moment_s(DAY, EVENING))]
        return _spoilt(taps, every=1000)

    def _sparse(self) -> pa.Table:
        rng, days = self._rng("sparse"), round(SPARSE_DAYS * self.scale)
        size = days * SPARSE_TAPS_A_DAY
        time_s = self._scenario.midnight_s(DAY) - rng.integers(0, days * DAY_S, size)
        return pa.table(
            {
                "time": local_text(time_s, self._time.zone),
                "card": rng.integers(10**8, 10**9, size),
                "station": rng.choice(City(STATIONS, SEED).stations, size),
                "direction": rng.choice(["in", "out"], size),
            }
        )

    def _thin(self, days: int) -> pa.Table:
        """Few trips for so many stations, at all hours."""
        rng, trips = self._rng("thin"), THIN_TRIPS[days]
        entry_s = self._scenario.midnight_s(DAY) - rng.integers(0, days * DAY_S, trips)
        time_s = np.concatenate([entry_s, entry_s + rng.integers(300, 3000, trips)])
        return pa.table(
            {
                "time": local_text(time_s, self._time.zone),
                "card": np.tile(rng.integers(10**8, 10**9, trips), 2),
                "station": rng.choice(City(THIN_STATIONS, SEED).stations, 2 * trips),
                "direction": np.repeat(["in", "out"], trips),
            }
        )

    def _rejected(self) -> pa.Table:
        return _spoilt(self._scenario.feed(DAY).events[: self.trips // 10], every=2)

    def _history(self, which: int, days: int) -> pa.Table:
        """Drawn around one simulated workday and one Sunday."""
        rng, tables = self._rng("history"), []
        for day in (DAY - timedelta(back) for back in range(days, 0, -1)):
            like = DAY - timedelta(1 if self._calendar.is_workday(day) else 3)
            counted: CountTable = self._count_tables(like)[which]
            drawn = rng.poisson(counted.values * rng.normal(1, 0.03))
            columns = [
                labelled(counted.minutes + (day - like).days * DAY_MINUTES, self._time.plain),
                *(labelled(keys.copy(), counted.names.__getitem__) for keys in counted.keys.T),
                *drawn.T.copy(),
            ]
            tables.append(pa.table(columns, [*counted.schema.required, *counted.schema.optional]))
        return pa.concat_tables(tables)

    def _features(self) -> pa.Table:
        """The line's ODs: some of them, or those of several such lines."""
        lines: list[pa.Table] = []
        for line in range(max(1, round(self.scale))):
            table = RailwaySimulator(SEED + line, QUERIES).features(DAY - timedelta(QUERY_DAYS), QUERY_DAYS)
            for end in ("origin", "destination") if line else ():
                names = pc.binary_join_element_wise(table[end].cast(pa.string()), str(line), " ")
                table = table.set_column(table.column_names.index(end), end, names)
            lines.append(table.cast(lines[0].schema) if lines else table)
        table = pa.concat_tables(lines)
        origins = pc.unique(table["origin"].cast(pa.string()))
        return table.filter(pc.is_in(table["origin"], origins[: round(len(origins) * min(self.scale, 1))]))

    def _trains(self) -> pa.Table:
        """On the railway line, by turns down and up. Each stops at the main stations and a third of the rest."""
        rng, stops = self._rng("trains"), []
        for train in range(round(TRAINS * self.scale)):
            served = [one for one in railway_line.STATIONS if one.terminal or rng.random() < 1 / 3]
            route = served[::-1] if train % 2 else served
            stops += [
                {"train": f"G{train}", "station": one.code, "order": order, "km": abs(one.km - route[0].km)}
                for order, one in enumerate(route)
            ]
        return pa.Table.from_pylist([stop | {"seats": TRAIN_SEATS} for stop in stops])

    def _demand(self) -> pa.Table:
        """A week in which the line's ODs want two and a half tickets for each seat."""
        origin, destination = (
            np.tile(end, DEMAND_DAYS) for end in (railway_line.ORIGIN, railway_line.DESTINATION)
        )
        pull = railway_line.SIZE[origin] * railway_line.SIZE[destination]
        pull *= self._rng("demand").lognormal(0, 0.3, len(pull))
        p50 = pull / pull.sum() * DEMAND_DAYS * 2.5 * TRAINS * self.scale * TRAIN_SEATS
        return pa.table(
            {
                "travel_date": np.repeat(
                    [str(DAY + timedelta(n)) for n in range(DEMAND_DAYS)], railway_line.ODS
                ),
                "origin": railway_line.CODES[origin],
                "destination": railway_line.CODES[destination],
                **quantile_columns(np.outer(p50, [0.7, 1, 1.4])),
            }
        )

    def _daily(self) -> pa.Table:
        rng, series = self._rng("daily"), round(SERIES * self.scale)
        days = [DAY - timedelta(back) for back in range(DAILY_DAYS, 0, -1)]
        effects = {kind: rng.lognormal(0, 0.3, series) for kind in ("workday", "weekend", "holiday")}
        levels = np.exp(rng.normal(9, 1, series) + rng.normal(0, 0.01, (len(days), series)).cumsum(0))
        mean = levels * [effects[self._calendar.day_type(day)] for day in days]
        return pa.table(
            {
                "date": np.repeat(list(map(str, days)), series),
                "series": [f"Station {n}" for n in range(series)] * len(days),
                "passengers": rng.poisson(mean * rng.lognormal(0, 0.04, mean.shape)).ravel(),
            }
        )

    def _survey(self, size: int) -> pa.Table:
        rng = self._rng(f"survey of {size}")
        km, income, cars = rng.lognormal(2, 0.8, size), rng.lognormal(9, 0.5, size), rng.integers(0, 3, size)
        rail, road = 10 + km * rng.uniform(1, 3, size), 5 + km * rng.uniform(1, 3, size)
        appeal = np.array([-rail / 15, cars - 1 - road / 15, 1 - km / 2]) + rng.gumbel(size=(3, size))
        amounts = {"km": km, "income": income, "cars": cars, "rail_minutes": rail, "road_minutes": road}
        return pa.table(
            {name: values.round(1) for name, values in amounts.items()}
            | {"purpose": rng.choice(["work", "school", "other"], size)}
            | {"mode": np.array(["rail", "car", "bicycle"])[appeal.argmax(0)]}
        )


def _spoilt(taps: pa.Table, every: int) -> pa.Table:
    """One tap in so many gets a direction that is rejected."""
    directions = pc.if_else(np.arange(len(taps)) % every == every - 1, "?", taps["direction"])
    return taps.set_column(taps.column_names.index("direction"), "direction", directions)
