"""Who travels when: the truth that a simulated feed reports, imperfectly."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from models.calendar import DayType
from streams.domain.history.tables import DayTable
from streams.offline.simulator.city import City

HOUR_S = 3600
OPENS_S, CLOSES_S = 6 * HOUR_S, 23 * HOUR_S
HEADWAY_S = 240
SURGE_MINUTES = 30
FIRST_CARD = 600_000_000

# Commuters and other travellers, as shares of a workday's trips. Most of both come back again.
_TRAVELLERS: dict[DayType, tuple[float, float]] = {
    "workday": (0.31, 0.24),
    "weekend": (0.05, 0.40),
    "holiday": (0.02, 0.48),
}


@dataclass(frozen=True)
class SimulatedTrips:
    """All of one day's trips, as they really happened."""

    stations: list[str]
    lines: list[str]  # of each station's gates; blank if not known
    journey_s: np.ndarray  # [origin, destination]
    columns: np.ndarray  # rows of card, origin, destination, entry time, exit time

    def with_surge(
        self, station: str, start_s: int, people: int, rng: np.random.Generator
    ) -> "SimulatedTrips":
        """A crowd enters within half an hour, half of it bound for three stations."""
        origin = np.full(people, self.stations.index(station))
        others = rng.permutation(np.delete(np.arange(len(self.stations)), origin[0]))
        destination = np.where(
            rng.random(people) < 0.5, rng.choice(others[:3], people), rng.choice(others, people)
        )
        entry_s = start_s + (rng.beta(1.5, 2.5, people) * SURGE_MINUTES * 60).astype(np.int64)
        cards = self.columns[0].max(initial=FIRST_CARD) + 1 + np.arange(people)
        crowd = _ride(cards, origin, destination, entry_s, self.journey_s, rng)
        return replace(self, columns=np.hstack([self.columns, crowd]))


def city_day(city: City, day: date, day_type: DayType, midnight_s: int, workday_trips: int) -> SimulatedTrips:
    rng = np.random.default_rng([city.seed, day.toordinal()])
    commuters, others = rng.poisson(np.array(_TRAVELLERS[day_type]) * workday_trips * rng.normal(1, 0.025))
    home = rng.choice(len(city.stations), commuters + others, p=city.homes / city.homes.sum())
    away = np.concatenate(
        [
            _destinations(city, city.jobs, home[:commuters], rng),
            _destinations(city, city.sights, home[commuters:], rng),
        ]
    )
    arrive_h = rng.normal(8.6, np.where(rng.random(commuters) < 0.75, 0.5, 1.1))
    leave_s = np.concatenate(
        [
            arrive_h * HOUR_S - city.journey_s[home[:commuters], away[:commuters]],
            OPENS_S + rng.beta(1.8, 2.2, others) * (CLOSES_S - OPENS_S),
        ]
    ).astype(np.int64)
    cards = FIRST_CARD + np.arange(len(home))
    out = _ride(cards, home, away, leave_s, city.journey_s, rng)

    work_ends_s = (17 + rng.gamma(3, 0.45, commuters)) * HOUR_S
    back_s = np.concatenate([work_ends_s, out[4, commuters:] + rng.gamma(3, 1, others) * HOUR_S])
    back = _ride(cards, away, home, np.maximum(back_s.astype(np.int64), out[4] + 60), city.journey_s, rng)
    both = np.hstack([out, back[:, rng.random(len(home)) < np.repeat([0.95, 0.7], [commuters, others])]])
    both = both[:, (both[3] >= OPENS_S) & (both[3] < CLOSES_S)]
    both[3:] += midnight_s
    return SimulatedTrips(city.stations, city.line_of, city.journey_s, both)


def spread_day(table: DayTable, day: date, seed: int) -> SimulatedTrips:
    """Each of an od table's trips, at a random time in its interval. Cards and journey times are invented."""
    counts, rows = table.source, table.rows_by_day[day]
    spots = np.random.default_rng([seed, 0]).uniform(0, 1800, (len(counts.names), 2))
    journey_s = 120 + np.abs(spots[:, None] - spots).sum(2)
    rng = np.random.default_rng([seed, day.toordinal()])
    rows = np.repeat(rows, np.rint(np.nan_to_num(counts.values[rows, 0])).astype(np.int64))
    entry_s = counts.minutes[rows] * 60 + rng.integers(0, table.interval * 60, len(rows))
    origin, destination = counts.keys[rows].T
    columns = _ride(FIRST_CARD + np.arange(len(rows)), origin, destination, entry_s, journey_s, rng)
    return SimulatedTrips(counts.names, [""] * len(counts.names), journey_s, columns)


def _destinations(
    city: City, appeal: np.ndarray, origins: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    pull = appeal * np.exp(-city.journey_s / 1500)
    np.fill_diagonal(pull, pull.diagonal() * 0.02)  # a few leave where they entered
    ladder = (pull / pull.sum(1, keepdims=True)).ravel().cumsum()
    steps = ladder.searchsorted(origins + rng.random(len(origins)))
    return (steps - origins * len(appeal)).clip(0, len(appeal) - 1)


def _ride(
    cards: np.ndarray,
    origin: np.ndarray,
    destination: np.ndarray,
    entry_s: np.ndarray,
    journey_s: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """People reach the exit gates in bursts, a short walk behind each train."""
    earliest_s = entry_s + 60 + journey_s[origin, destination].astype(np.int64)
    timetable_offset_s = destination * 97 + (origin < destination) * 110
    train_s = earliest_s + (timetable_offset_s - earliest_s) % HEADWAY_S
    exit_s = train_s + 20 + rng.gamma(3, 12, len(cards)).astype(np.int64)
    return np.array([cards, origin, destination, entry_s, exit_s], np.int64)
