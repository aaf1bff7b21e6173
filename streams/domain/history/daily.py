"""Passengers by day, for any named series."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from streams.core.config.service import Retention
from streams.domain.history.days import DayHistory, Prefer
from streams.engine.state_store import StateStore

Totals = Mapping[date, Mapping[str, float]]

WHOLE_DAY = 0.97  # of its minutes, for a station; of its stations' entries, for a line or the network


class DailyHistory(DayHistory):
    """The stored passenger totals of past days, by series name."""

    def __init__(self, state: StateStore, retention: Retention) -> None:
        super().__init__(state, "daily", retention.daily_history_days)

    def read(self) -> Totals:
        return {day: self.of(day) for day in self.dates()}

    def write(self, totals: Totals, prefer: Prefer = "new") -> None:
        """Add to what is known of those days."""
        for day, new in totals.items():
            old = self.of(day)
            changed = {name: n for name, n in new.items() if prefer == "new" or n > old.get(name, -1)}
            if merged := old | changed:
                self._put(day, {"passengers": np.array(list(merged.values()), float)}, list(merged))
        self._trim()

    def of(self, day: date) -> dict[str, float]:
        stored = self._load(day)
        return dict(zip(stored[1], stored[0]["passengers"].tolist(), strict=True)) if stored else {}


def as_table(totals: Totals) -> tuple[np.ndarray, list[str], date]:
    """[series, day] with NaN for what is missing, the series' names, and the first day."""
    names = sorted({name for of_day in totals.values() for name in of_day})
    rows, first = {name: row for row, name in enumerate(names)}, min(totals)
    values = np.full((len(rows), (max(totals) - first).days + 1), np.nan)
    for day, of_day in totals.items():
        values[[rows[name] for name in of_day], (day - first).days] = list(of_day.values())
    return values, names, first


def day_totals(
    totals: np.ndarray, seen: np.ndarray, stations: list[str], lines: Mapping[str, float]
) -> dict[str, float]:
    """The series that stations' entries give. One with too little of its day `seen` has no total, not a low one."""
    whole = seen >= WHOLE_DAY
    series = {f"station:{stations[n]}": float(totals[n]) for n in np.flatnonzero(whole)}
    if totals[whole].sum() > WHOLE_DAY * totals.sum():
        series |= {"network": float(totals.sum())} | {f"line:{name}": total for name, total in lines.items()}
    return series
