"""From days of queries to the presale curves that the models take."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.calendar import Calendar
from models.presale.dates import date_kinds
from models.presale.presales import Presales
from streams.core.config import Settings
from streams.core.local_time import calendar_of
from streams.domain.history.od import parts_of
from streams.domain.history.queries import QueryDay
from streams.railway.ods import OD_BITS, od_ids

# How far people's clicks in a cell go beyond the average for as many IPs: by a share, and by chance.
SPARE_SHARE, SPARE_SIGMAS = 0.15, 0.8


class Curves:
    """Builds presale curves, each OD's queries by days before travel, for any travel dates.

    Days that are not whole are missing, except `today`. Curves have the four features, clicks first.

    With `cap_clicks`, a cell's clicks are limited by its number of IPs.
    Days are fetched from the mapping one at a time and not kept, so it may read them on demand.
    """

    def __init__(
        self,
        days: Mapping[date, QueryDay],
        calendar: Calendar,
        presale_days: int,
        today: date | None = None,
        *,
        cap_clicks: bool = True,
    ) -> None:
        self._days, self._calendar, self.presale_days = days, calendar, presale_days
        self._cap_clicks = cap_clicks
        self.observed_days: list[date] = []
        self.ods = np.empty(0, np.int64)  # sorted; `origins` and `destinations` go with them
        self.origins = self.destinations = np.empty(0, object)
        self._asked_for: list[date] = []  # each day's first and last travel date
        for day in sorted(days):
            if (one := days[day]).whole or day == today:
                self.observed_days.append(day)
                self._add_ods(one)
                ends = np.concatenate([one.cells[:1], one.cells[-1:]])
                self._asked_for += [day + timedelta(lead) for lead in parts_of(ends)[0].tolist()]
        self._positions_of_day = lru_cache(presale_days)(self._positions)

    def name(self, od: int) -> str:
        """By its position in `ods`."""
        return f"{self.origins[od]}>{self.destinations[od]}"

    def named(self, names: Collection[str]) -> np.ndarray:
        """The positions of those that are known."""
        if not names:
            return np.zeros(0, np.int64)
        known = pa.array(self.origins + ">" + self.destinations, pa.string())
        return np.flatnonzero(pc.is_in(known, pa.array(names, pa.string())))

    def busiest(self, most: int) -> np.ndarray:
        """Their positions, by people's clicks on the last two days."""
        clicks = np.zeros(len(self.ods))
        for one in map(self._days.__getitem__, self.observed_days[-2:]):
            index = _index_of(one, self.presale_days)
            on_sale = one.features[: len(index.od_of_cell), 0]
            clicks[self._positions_of_day(index)] += np.bincount(index.od_of_cell, on_sale, len(index.ods))
        return np.argsort(-clicks, kind="stable")[:most]

    @property
    def travel_dates(self) -> list[date]:
        """From the first that was asked for to the last. A table cut by travel date says nothing of the others."""
        on_sale = {day + timedelta(lead) for day in self.observed_days for lead in range(self.presale_days)}
        first, last = min(self._asked_for, default=date.max), max(self._asked_for, default=date.min)
        return sorted(day for day in on_sale if first <= day <= last)

    def of(self, dates: Iterable[date], features: int = 4, max_ods: int | None = None) -> Presales:
        """Every OD, or the first few, on each date. The fifth feature is bots' clicks."""
        dates, ods = sorted(dates), self.ods[:max_ods]
        curves = np.full((len(dates), self.presale_days, len(ods), features), np.nan, np.float32)
        for day in self.observed_days:
            leads = {n: (one - day).days for n, one in enumerate(dates)}
            if on_sale := {n: lead for n, lead in leads.items() if 0 <= lead < self.presale_days}:
                self._fill(curves, day, on_sale)
        travel_dates = np.array(dates, "datetime64[D]")
        by_od = np.ascontiguousarray(curves.transpose(2, 0, 1, 3))
        return Presales(
            curves=by_od.reshape(-1, self.presale_days, features),
            od=np.repeat(ods, len(dates)),
            travel_date=np.tile(travel_dates, len(ods)),
            kind=np.tile(date_kinds(self._calendar, travel_dates), len(ods)),
        )

    def _add_ods(self, one: QueryDay) -> None:
        index = _index_of(one, self.presale_days)
        known = np.zeros(len(index.ods), bool)
        if len(self.ods):
            known = self.ods.take(self.ods.searchsorted(index.ods), mode="clip") == index.ods
        new, names = index.ods[~known], np.array(one.stations, object)
        at, (_, origin, destination) = self.ods.searchsorted(new), parts_of(index.pairs[~known])
        self.ods = np.insert(self.ods, at, new)
        self.origins = np.insert(self.origins, at, names[origin])
        self.destinations = np.insert(self.destinations, at, names[destination])

    def _fill(self, curves: np.ndarray, day: date, leads: dict[int, int]) -> None:
        """Put one day's counts into `curves` [date, lead, od, feature], at the lead that it has for each date."""
        one = self._days[day]
        index = _index_of(one, self.presale_days)
        for n, lead in leads.items():
            rows = slice(*one.cells.searchsorted([lead << 32, lead + 1 << 32]))
            counts = one.features[rows].astype(np.float32)
            if self._cap_clicks:
                counts[:, 0] = _capped(counts[:, 0], counts[:, 3])
            positions = self._positions_of_day(index)[index.od_of_cell[rows]]
            wanted = positions < curves.shape[2]
            curves[n, lead] = 0
            curves[n, lead, positions[wanted]] = counts[wanted, : curves.shape[3]]

    def _positions(self, index: "_DayIndex") -> np.ndarray:
        return self.ods.searchsorted(index.ods)


def curves_of(days: Mapping[date, QueryDay], settings: Settings, today: date | None = None) -> Curves:
    rule = settings.queries
    return Curves(
        days, calendar_of(settings.time), rule.presale_days, today, cap_clicks=not rule.include_bots
    )


def clicks_of(presales: Presales) -> Presales:
    return replace(presales, curves=presales.curves[..., 0])


def _capped(clicks: np.ndarray, ips: np.ndarray) -> np.ndarray:
    """One lead's clicks. Where so few IPs would hardly make so many, a bot has gone undetected.

    The further they are over the limit, the less they are believed, down to the average for those IPs.
    """
    if not ips.any():
        return clicks
    per_ip = clicks.sum() / ips.sum()
    limit = per_ip * ((1 + SPARE_SHARE) * ips + SPARE_SIGMAS * np.sqrt(ips))
    return np.where((ips > 0) & (clicks > limit), np.maximum(2 * limit - clicks, per_ip * ips), clicks)


@dataclass(frozen=True, eq=False)
class _DayIndex:
    """Which OD each of a day's cells has. It is cached, since every projection uses the same days."""

    ods: np.ndarray  # sorted
    pairs: np.ndarray  # the same, in the day's own station numbers
    od_of_cell: np.ndarray  # positions in those, for the cells within the presale


_indexes: WeakKeyDictionary[QueryDay, dict[int, _DayIndex]] = WeakKeyDictionary()


def _index_of(one: QueryDay, presale_days: int) -> _DayIndex:
    known = _indexes.setdefault(one, {})
    if presale_days not in known:
        on_sale = one.cells[: one.cells.searchsorted(presale_days << 32)]
        encoded = pa.array(on_sale & OD_BITS).dictionary_encode()
        pair_of_cell, pairs = encoded.indices.to_numpy(), encoded.dictionary.to_numpy()
        ods = od_ids(pairs, one.stations)
        order = ods.argsort()
        rank = order.argsort().astype(np.int32)
        known[presale_days] = _DayIndex(ods[order], pairs[order], rank[pair_of_cell])
    return known[presale_days]
