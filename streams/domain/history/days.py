"""What every kind of history shares: a stored hash with one packed day in each field."""

import secrets
from collections.abc import Collection, Iterator
from datetime import date
from typing import Literal

import numpy as np

from streams.engine.codec import pack, unpack
from streams.engine.state_store import StateStore

# Which figure stays when a day is written twice. The live feed may have seen only part of an imported day, so it
# uses "larger".
Prefer = Literal["new", "old", "larger"]

IMPORTED_KEY = "history:imported"  # changes with each import or deletion, so that a running service notices
KINDS = ("flow", "lines", "od", "journeys", "daily", "queries")


def history_key(kind: str) -> str:
    return f"history:{kind}"


def mark_history_changed(state: StateStore) -> None:
    state.put(IMPORTED_KEY, secrets.token_bytes(8))


def dates_in(state: StateStore, kind: str) -> list[date]:
    """Oldest first."""
    return [date.fromisoformat(field) for field in state.field_names(history_key(kind))]


class DayHistory:
    """One kind of history, stored by date. Each write drops all but the newest `max_days` days."""

    def __init__(self, state: StateStore, kind: str, max_days: int) -> None:
        assert kind in KINDS  # or `history delete` would pass it over
        self._state, self._kind, self._key, self._max_days = state, kind, history_key(kind), max_days

    def dates(self) -> list[date]:
        return dates_in(self._state, self._kind)

    def before(self, day: date) -> Iterator[date]:
        return (past for past in reversed(self.dates()) if past < day)

    def stations(self, day: date) -> list[str]:
        return stored[1] if (stored := self._load(day)) else []

    def imported(self, what: str, days: Collection[date]) -> str:
        """What to tell the user, once those days have been written."""
        dropped = len(set(days) - set(self.dates()))
        warning = f". The oldest {dropped} were not kept; [retention] sets how many are" if dropped else ""
        return f"Imported {what}: {min(days)} to {max(days)}, {len(days)} in all{warning}"

    def _load(self, day: date) -> tuple[dict[str, np.ndarray], list[str]] | None:
        blob = self._state.get_field(self._key, day.isoformat())
        return unpack(blob) if blob else None

    def _store(self, day: date, arrays: dict[str, np.ndarray], names: list[str]) -> None:
        self._put(day, arrays, names)
        self._trim()

    def _put(self, day: date, arrays: dict[str, np.ndarray], names: list[str]) -> None:
        self._state.put_fields(self._key, {day.isoformat(): pack(arrays, names)})

    def _trim(self) -> None:
        self._state.put_fields(self._key, {old.isoformat(): None for old in self.dates()[: -self._max_days]})


def positions(names: list[str], among: list[str]) -> np.ndarray:
    """Where each of `names` is in `among`, or -1."""
    index = {name: position for position, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], np.int64)
