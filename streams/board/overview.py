"""Everything on the live page, for the network or one station."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from streams.agents.pipelines import PIPELINES
from streams.alerts.book import AlertBook
from streams.config import Settings
from streams.history.days import positions
from streams.outputs.records.alerts import SEVERITIES, Alert
from streams.spine.shelf import Shelf, unpack
from streams.store.registry import SharedRegistry
from streams.store.store import Store
from streams.taps.books import Books
from streams.taps.monitor import USUAL_KEY
from streams.taps.past import STEP_MINUTES
from streams.taps.places import MOST_PLACES

FRESH_S = 1.0
RECENT_STEPS = 3


@dataclass(frozen=True)
class _Today:
    """Arrays are [step, station, measure]; `counts` ends with the last whole step."""

    stations: list[str]
    times: list[str]
    counts: np.ndarray
    usual: np.ndarray


class Overview:
    def __init__(self, settings: Settings, store: Store, notice: str) -> None:
        self._settings, self._store, self._notice = settings, store, notice
        self._lock = threading.Lock()
        self._read_at_s = 0.0

    def of(self, station: str | None) -> dict[str, Any]:
        with self._lock:  # however many boards are open, Redis is read once a second
            if time.monotonic() - self._read_at_s > FRESH_S:
                self._common, self._today = self._read()
                self._read_at_s = time.monotonic()
            common, today = self._common, self._today
        if not today or (station and station not in today.stations):
            return common | {"flow": None, "forecast": None}
        chosen = [today.stations.index(station)] if station else slice(None)
        forecast = self._store.get_field(
            "forecasts", f"next_2_hours:station:{station}" if station else "next_2_hours:network:network"
        )
        flow = {
            "times": today.times,
            "step_minutes": STEP_MINUTES,
            "actual": _by_measure(today.counts[:, chosen]),
            "usual": _by_measure(today.usual[:, chosen]),
        }
        return common | {"flow": flow, "forecast": forecast and msgspec.Raw(forecast)}

    def _read(self) -> tuple[dict[str, Any], _Today | None]:
        shelf = Shelf(self._store)
        books = Books(self._settings, shelf, SharedRegistry(self._store, "taps", MOST_PLACES))
        status, today = self._store.text_fields("taps:status"), _today(books, shelf)
        alerts = [alert for name in PIPELINES for alert in AlertBook(name, shelf, books.time).alerts]
        common = {
            "notice": self._notice,
            "now": self._store.text_fields("now"),
            "status": status,
            "queries": self._store.text_fields("queries:status"),
            "tick_age_s": round(time.time() - float(status["updated_at_s"]), 1) if status else None,
            "alerts": sorted(alerts, key=_urgency, reverse=True),
            "stations": _recent(today) if today else [],
        }
        return common, today


def _urgency(alert: Alert) -> tuple[int, str]:
    return SEVERITIES.index(alert.severity) if alert.status == "open" else -1, alert.raised_at


def _today(books: Books, shelf: Shelf) -> _Today | None:
    if not books.marks.closed or not (blob := shelf.get(USUAL_KEY)):
        return None
    day, slot = books.time.day_and_slot(books.marks.closed - 1)
    stations, (arrays, known) = books.places.stations, unpack(blob)
    at = positions(stations, known)
    usual = np.where(at[:, None] >= 0, arrays["usual"][:, at], np.nan).repeat(STEP_MINUTES, 0) / STEP_MINUTES
    first = (slot + 1) % STEP_MINUTES  # so that the last step ends now, where the forecast begins
    times = [
        books.time.iso(minute) for minute in books.time.minutes_of(day)[first:-STEP_MINUTES:STEP_MINUTES]
    ]
    return _Today(stations, times, _steps(books.station_counts(day)[first : slot + 1]), _steps(usual[first:]))


def _steps(by_minute: np.ndarray) -> np.ndarray:
    steps = len(by_minute) // STEP_MINUTES
    return by_minute[: steps * STEP_MINUTES].reshape(steps, STEP_MINUTES, *by_minute.shape[1:]).sum(1)


def _by_measure(values: np.ndarray) -> dict[str, list[float]]:
    """Summed over stations; NaN, which is sent as null, where none has a value."""
    totals = np.where(np.isnan(values).all(1), np.nan, np.nansum(values, 1, dtype=np.float64)).round(1)
    return {"entries": totals[:, 0].tolist(), "exits": totals[:, 1].tolist()}


def _recent(today: _Today) -> list[dict[str, Any]]:
    steps = slice(max(0, len(today.counts) - RECENT_STEPS), len(today.counts))
    entries, usual = today.counts[steps, :, 0].sum(0), today.usual[steps, :, 0].sum(0)
    return [
        {"name": today.stations[n], "entries": int(entries[n]), "usual": round(float(usual[n]), 1)}
        for n in np.argsort(-entries, kind="stable")
    ]
