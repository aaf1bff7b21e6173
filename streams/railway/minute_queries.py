"""Queries by minute, OD and lead."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from streams.engine.grouping import grouped, summed
from streams.engine.pages import Page, Pages
from streams.engine.state_store import StateStore
from streams.railway.changes import ARRIVAL, BOT_QUERY, CAUGHT, KINDS, REPEAT

COLUMNS = 5
(
    QUERIES,
    ARRIVALS,  # people who began asking, as judged at the time, for any but the date that went on sale that day
    CLICKS,  # people's, likewise
    OPENING_ARRIVALS,  # people who began asking for that date
    BOTS_CAUGHT,
) = range(COLUMNS)

_INCREMENTS = np.zeros((2, KINDS, COLUMNS), np.int32)  # [on the opening date, kind of change, column]
_INCREMENTS[:, [ARRIVAL, REPEAT, BOT_QUERY], QUERIES] = 1
_INCREMENTS[:, CAUGHT, BOTS_CAUGHT] = 1
_INCREMENTS[0, ARRIVAL, ARRIVALS] = 1
_INCREMENTS[0, [ARRIVAL, REPEAT], CLICKS] = 1
_INCREMENTS[1, ARRIVAL, OPENING_ARRIVALS] = 1


class QueryMinute(NamedTuple):
    """One minute's counts of queries, people and bots."""

    cells: np.ndarray  # `cells(lead, origin, destination)`, which may repeat
    counts: np.ndarray  # [cell, column]
    totals: list[int]  # [column]


class MinuteQueries:
    """Counts of queries by minute, lead and OD. Changes are added up only when their minute is read or saved."""

    def __init__(self, state: StateStore, presale_days: int) -> None:
        self._pages = Pages(state, "queries:minutes", 1, 0, _blank)
        self._opening_lead = presale_days - 1
        self._unsaved: defaultdict[int, list[np.ndarray]] = defaultdict(list)
        self._read: dict[int, QueryMinute] = {}

    def add(self, changes: np.ndarray) -> list[int]:
        """Returns the minutes touched."""
        by_minute, keys = dict(grouped(changes["minute"])), changes["cell"] * KINDS + changes["kind"]
        for minute, at in by_minute.items():
            self._unsaved[minute].append(keys[at])
            self._read.pop(minute, None)
        return list(by_minute)

    def read(self, minute: int) -> QueryMinute:
        if minute not in self._read:
            keys, repeats = self._counted(minute)
            cells, kind = np.divmod(keys, KINDS)
            opening = (cells >> 32 == self._opening_lead).astype(np.intp)
            counts = _INCREMENTS[opening, kind] * repeats[:, None]
            self._read[minute] = QueryMinute(cells, counts, counts.sum(axis=0).tolist())
        return self._read[minute]

    def total(self, minutes: range, column: int) -> int:
        return sum([(self._read.get(minute) or self.read(minute)).totals[column] for minute in minutes])

    def save(self, hold_from: int) -> None:
        for minute in self._unsaved:
            page = self._pages.edit(minute)
            page["keys"], page["repeats"] = self._counted(minute)
        self._unsaved.clear()
        self._pages.save(hold_from)
        self._read = {minute: one for minute, one in self._read.items() if minute >= hold_from}

    def forget(self, before: int) -> None:
        """Spares a replay the saving of minutes that it will never read again."""
        for minute in [minute for minute in self._unsaved if minute < before]:
            del self._unsaved[minute]

    def _counted(self, minute: int) -> tuple[np.ndarray, ...]:
        page = self._pages.read(minute)
        if minute not in self._unsaved:
            return page["keys"], page["repeats"]
        keys, repeats = np.unique(np.concatenate(self._unsaved[minute]), return_counts=True)
        if not len(page["keys"]):
            return keys, repeats
        return summed(np.concatenate([page["keys"], keys]), np.concatenate([page["repeats"], repeats]))


def _blank() -> Page:
    return {"keys": np.zeros(0, np.int64), "repeats": np.zeros(0, np.int64)}
