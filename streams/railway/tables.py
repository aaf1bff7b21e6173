"""Days of queries to and from tables."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa

from streams.core.errors import UserError
from streams.core.local_time import LocalTime, date_of
from streams.domain.history.od import cells, parts_of
from streams.domain.history.queries import FEATURES, NO_QUERIES, QueryDay
from streams.engine.grouping import grouped, summed
from streams.ingest.count_tables import CountTable
from streams.railway.day_features import MIN_TO_SHOW_A_GAP
from streams.railway.decoder import MAX_LEAD

PART_OF_A_DAY = 0.6  # a first or last day with less than this of its neighbour's clicks was cut short


def features_table(days: Mapping[date, QueryDay]) -> pa.Table:
    """A row for each cell that was queried, longer leads than the presale's included."""
    tables = [_day_table(day, one) for day, one in days.items()]
    table = pa.concat_tables(tables or [_day_table(date.min, NO_QUERIES)])
    order = ("travel_date", "origin", "destination", "lead_days")
    return table.sort_by([(name, "ascending") for name in order])


def days_of_features(counts: CountTable, time: LocalTime) -> dict[date, QueryDay]:
    known = ~np.isnan(counts.values[:, :2]).any(1)
    values, (origin, destination) = np.nan_to_num(counts.values[known]).astype(np.int64), counts.keys[known].T
    if values[:, 0].max(initial=0) > MAX_LEAD:
        raise UserError(f"The table has lead_days over {MAX_LEAD}. Give the days from query to travel.")
    queried = time.calendar_days(counts.minutes[known]) - values[:, 0]
    keys = cells(values[:, 0], origin, destination)
    merged = {day: summed(keys[at], values[at, 1:]) for day, at in grouped(queried)}
    clicks = [features[:, 0].sum() for _, features in merged.values()]
    cut_short = {
        n
        for n, neighbour in ((0, 1), (len(clicks) - 1, -2))
        if len(clicks) > 2 and max(clicks[n] / PART_OF_A_DAY, MIN_TO_SHOW_A_GAP) < clicks[neighbour]
    }
    days = {
        day: QueryDay(counts.names, some, features, n not in cut_short)
        for n, (day, (some, features)) in enumerate(merged.items())
    }
    if days and np.median(clicks) < MIN_TO_SHOW_A_GAP:  # where queries are so few, a day can pass without any
        days = {
            day: days.get(day) or replace(NO_QUERIES, whole=True) for day in range(min(days), max(days) + 1)
        }
    return {date_of(day): one for day, one in days.items()}


def _day_table(day: date, one: QueryDay) -> pa.Table:
    (lead, origin, destination), names = parts_of(one.cells), pa.array(one.stations, pa.string())
    return pa.table(
        {
            "origin": names.take(origin),
            "destination": names.take(destination),
            "travel_date": np.datetime64(day) + lead,
            "lead_days": lead,
            **dict(zip(FEATURES, one.features.T.astype(np.int64), strict=True)),
        }
    )
