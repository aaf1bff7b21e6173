"""Simulated ticket queries for the Beijing-Shanghai line, with the truth about them.

The 506 ODs fall into four overlapping classes of presale curve. Demand has weekly and holiday patterns, spikes at
release times, heavy-tailed luck, and one-day flurries that come to nothing. People refresh, watch one date all day,
and share carrier addresses. One in a hundred pairs of OD and date is made hot: 2.5 to 8 times its final demand,
starting 3 to 14 days before travel.
"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.calendar import Calendar
from streams.core.local_time import DAY_S
from streams.offline.simulator import railway_bots as bots
from streams.offline.simulator import railway_people as people
from streams.offline.simulator.railway_demand import QueryDemand
from streams.offline.simulator.railway_line import (
    CODES,
    DESTINATION,
    ODS,
    ORIGIN,
    PRESALE_DAYS,
    od_index,
)

TRUTH_COLUMNS = ("is_bot", "actor")
_UTC_OFFSET_S = 8 * 3600
_BOTS_STREAM, _EVENTS_STREAM, _FEATURES_STREAM = range(10, 13)


@dataclass(frozen=True)
class Burst:
    """Sudden extra queries for one OD and date. `start` is Beijing time; a burst ends by midnight."""

    start: datetime
    size: int  # people's clicks in a surge, bots in a flood
    minutes: int = 30
    origin: str = "EWH"  # Dingyuan to Danyang North is about the coldest OD
    destination: str = "EXH"
    lead_days: int = 5

    def __post_init__(self) -> None:
        if not 0 <= self.lead_days < PRESALE_DAYS:
            raise ValueError(f"lead_days must be from 0 to {PRESALE_DAYS - 1}")

    @property
    def cell(self) -> int:
        return od_index(self.origin, self.destination) * PRESALE_DAYS + self.lead_days

    @property
    def span_s(self) -> tuple[int, int]:
        """The second of the day at which it starts, and its length."""
        start_s = self.start.hour * 3600 + self.start.minute * 60 + self.start.second
        return start_s, min(self.minutes * 60, DAY_S - start_s)


class RailwaySimulator:
    """Simulates ticket queries. A day depends only on the arguments and its date, not on the other days asked for.

    `daily_queries` is people's clicks on an average day with no holiday on sale; bots add `bot_ratio`
    times a day's. `hot_share` of all pairs of OD and travel date are planted as hot.
    """

    def __init__(
        self,
        seed: int = 0,
        daily_queries: float = 1_000_000,
        *,
        bot_ratio: float = 0.7,
        hot_share: float = 0.01,
        flood: Burst | None = None,
        surge: Burst | None = None,
    ) -> None:
        self._seed, self._bot_ratio, self._flood, self._surge = seed, bot_ratio, flood, surge
        self.demand = QueryDemand(seed, daily_queries, hot_share, Calendar("CN"))

    def queries(self, day: date) -> pa.Table:
        """One calendar day in time order: the input columns (`user` is "" if anonymous) and TRUTH_COLUMNS."""
        rng = self._rng(_EVENTS_STREAM, day)
        clicks = self.demand.clicks(day)
        visits = people.day_visits(rng, clicks)
        parts = [people.people_queries(rng, visits, first_person=0)]
        if self._surge and self._surge.start.date() == day:
            crowd = people.surge_visits(rng, self._surge_clicks(day), *self._surge.span_s)
            parts.append(people.people_queries(rng, crowd, first_person=2 * len(visits.cell) + 1))
        parts += [bots.bot_queries(rng, bot, index) for index, bot in enumerate(self._bots(day, clicks))]
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0].astype(np.int32), kind="stable")
        return _query_table(day, people.SimulatedQueries(*(column[order] for column in columns)))

    def features(self, first_day: date, days: int) -> pa.Table:
        """The four features and `bot_clicks` of each cell queried on those days, without making events.

        `clicks` and `bot_clicks` equal the true counts in `queries`; the others are only distributed alike.
        """
        return pa.concat_tables(self._day_features(first_day + timedelta(days=n)) for n in range(days))

    def _day_features(self, day: date) -> pa.Table:
        clicks = self.demand.clicks(day)
        by_bots = bots.bot_clicks(self._bots(day, clicks))
        clicks += self._surge_clicks(day)
        users, anonymous, ips = people.expected_features(self._rng(_FEATURES_STREAM, day), clicks)
        od, lead = np.nonzero(clicks + by_bots)
        counts = {"clicks": clicks, "users": users, "anonymous": anonymous, "ips": ips, "bot_clicks": by_bots}
        return pa.table(
            od_columns(od)
            | {"travel_date": np.datetime64(day) + lead, "lead_days": lead}
            | {name: count[od, lead] for name, count in counts.items()}
        )

    def _bots(self, day: date, clicks: np.ndarray) -> list[bots.Bot]:
        rng = self._rng(_BOTS_STREAM, day)
        running = bots.day_bots(rng, clicks, self._bot_ratio * clicks.sum())
        if self._flood and self._flood.start.date() == day:
            running += bots.flood_bots(rng, self._flood.cell, self._flood.size, *self._flood.span_s)
        return running

    def _surge_clicks(self, day: date) -> np.ndarray:
        clicks = np.zeros((ODS, PRESALE_DAYS), dtype=np.int64)
        if self._surge and self._surge.start.date() == day:
            clicks.flat[self._surge.cell] = self._surge.size
        return clicks

    def _rng(self, stream: int, day: date) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream, day.toordinal()])


def _query_table(day: date, queries: people.SimulatedQueries) -> pa.Table:
    od, lead = np.divmod(queries.cell, PRESALE_DAYS)
    midnight_s = (day - date(1970, 1, 1)).days * DAY_S - _UTC_OFFSET_S
    names = pc.binary_join_element_wise("user", pa.array(queries.user).cast(pa.string()), "")
    return pa.table(
        {"time": midnight_s + queries.second.astype(np.int64)}
        | od_columns(od)
        | {
            "travel_date": np.datetime64(day) + lead,
            "user": pc.if_else(queries.user == people.ANONYMOUS, "", names),
            "ip": _dotted(queries.ip),
            "agent": pa.array(people.AGENTS).take(queries.agent),
            "is_bot": queries.actor >= people.FIRST_BOT,
            "actor": pa.array(people.ACTORS).take(queries.actor),
        }
    )


def od_columns(od: np.ndarray) -> dict[str, pa.Array]:
    codes = pa.array(CODES)
    return {"origin": codes.take(ORIGIN[od]), "destination": codes.take(DESTINATION[od])}


def _dotted(ip: np.ndarray) -> pa.Array:
    """Distinct numbers stay distinct, and are scattered so that an address gives no bot away."""
    scattered = ip * 2_654_435_761 + 167_772_161
    octets = pa.array([str(octet) for octet in range(256)])
    return pc.binary_join_element_wise(
        *(octets.take(scattered >> shift & 255) for shift in (24, 16, 8, 0)), "."
    )
