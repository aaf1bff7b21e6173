"""The leader's side of the plans: announce them, follow their periods, and flag a day that leaves them."""

from datetime import date
from functools import lru_cache
from itertools import groupby

import msgspec
import numpy as np

from models.periods.off_plan import LINGERING, WINDOW_MINUTES
from streams.alerts.book import AlertBook
from streams.alerts.finding import Finding
from streams.config import Settings
from streams.local_time import DAY_MINUTES, calendar_of
from streams.outputs.records.base import Record
from streams.outputs.records.periods import OffPlan, PeriodChange, Plan, PlanChange
from streams.periods.changes import changes
from streams.periods.clock import Clock
from streams.periods.learner import PERIODS
from streams.periods.lines import shelve_feed_lines
from streams.periods.today import Today
from streams.refit.versions import InService
from streams.spine.shelf import Shelf
from streams.taps.books import Books

STATE_KEY, PLANS_KEY, NOW_KEY, OFF_PLAN_KEY = (f"periods:{name}" for name in ("state", "plans", "now", "off_plan"))


class _State(msgspec.Struct):
    closed: int = 0
    version: int | None = None
    revision: int = 0  # counts the changes of version, so it rises on a rollback too
    now: dict[str, PeriodChange] = {}
    off_plan: dict[str, OffPlan] = {}


class PeriodWatch:
    def __init__(self, settings: Settings, shelf: Shelf, books: Books, alerts: AlertBook) -> None:
        self._shelf, self._books, self._alerts = shelf, books, alerts
        self._calendar, self._clock = calendar_of(settings.time), Clock(settings.time)
        self._model, self._today = InService(shelf, PERIODS), lru_cache(1)(self._new_today)
        self._state = msgspec.json.decode(shelf.get(STATE_KEY) or b"{}", type=_State)

    def advance(self, closed: int, now_s: float) -> list[Record]:
        """Call it on every tick: a new version is announced even if no minute has closed. It shelves its state."""
        state, model = self._state, self._model.model()
        is_new, closed = state.version != self._model.number, max(closed, state.closed)
        if not is_new and closed == state.closed:
            return []
        if closed // 60 > state.closed // 60:
            shelve_feed_lines(self._shelf, self._books)
        records = self._announce(model.about.plans if model else []) if is_new else []
        if model and closed:
            records += self._follow(max(state.closed or closed, closed - DAY_MINUTES), closed, now_s)
        if records or is_new:
            self._shelve(NOW_KEY, state.now)
            self._shelve(OFF_PLAN_KEY, state.off_plan)
        state.closed = closed
        self._shelf.put(STATE_KEY, msgspec.json.encode(state))
        return records
