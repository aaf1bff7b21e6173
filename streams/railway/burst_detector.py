"""Minute by minute: `od_surge` when people jump on an OD, `bot_storm` when bots do."""

import numpy as np
from numba import njit

from models.presale import bursts
from models.presale.bursts import HALF_LIFE_MINUTES, STORM_MINUTES, SURGE_MINUTES, WARM_UP_MINUTES
from models.surge import level
from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, date_of
from streams.domain.alerts.finding import Detections, Finding
from streams.domain.alerts.kinds import OD_SURGE, AlertKind
from streams.domain.history.od import parts_of
from streams.engine.index import KeyedRows
from streams.railway.aggregates import QueryAggregates
from streams.railway.alert_kinds import BOT_STORM
from streams.railway.minute_queries import ARRIVALS, BOTS_CAUGHT, CLICKS, COLUMNS, OPENING_ARRIVALS
from streams.railway.ods import OD_BITS, od_names

_OD = np.dtype([("key", "<u8"), ("usual", "<f4", (COLUMNS,))])  # a decaying sum of each minute's counts
_DECAY = 0.5 ** (1 / HALF_LIFE_MINUTES)
_FORGOTTEN_BELOW = 0.001

_Window = tuple[np.ndarray, np.ndarray]  # cells, which may repeat, and their counts


class BurstDetector:
    """Compares each OD's last few minutes of people and bots with a moving average of its earlier ones."""

    def __init__(self, settings: Settings, aggregates: QueryAggregates) -> None:
        self._rule, self._multiples = settings.queries, settings.surges.multiples
        self._aggregates = aggregates
        self._ods = KeyedRows(_OD, aggregates.stored_arrays.get("burst_ods"))
        self._minutes = float(aggregates.stored_arrays.get("burst_minutes", [0])[0])  # a decaying sum of ones

    def state(self) -> dict[str, np.ndarray]:
        return {"burst_ods": self._ods.as_bytes(), "burst_minutes": np.array([self._minutes])}

    def detect(self, closed: int) -> dict[AlertKind, Detections]:
        """By kind of alert. A minute joins what is usual once it has left the windows."""
        cells, counts, _ = self._aggregates.minutes.read(closed - STORM_MINUTES - 1)
        if len(cells):
            numbers = self._ods.numbers(cells & OD_BITS)
            self._ods.rows["usual"] *= _DECAY
            _add(self._ods.rows, numbers, counts)
            self._minutes = self._minutes * _DECAY + 1
        if closed % DAY_MINUTES == 0:
            remembered = self._ods.rows.compress(self._ods.rows["usual"].max(axis=1) > _FORGOTTEN_BELOW)
            self._ods = KeyedRows(_OD, remembered.view(np.uint8))
        if self._minutes < WARM_UP_MINUTES:
            return {kind: Detections([], set()) for kind in (OD_SURGE, BOT_STORM)}
        return {OD_SURGE: self._surges(closed), BOT_STORM: self._storms(closed)}

    def _surges(self, closed: int) -> Detections:
        if self._total(closed - 1, SURGE_MINUTES, ARRIVALS) < self._rule.surge_clients / 2:
            return Detections([], set())
        people = self._window(closed - 1, SURGE_MINUTES)
        if self._by_od(people, ARRIVALS).max() < self._rule.surge_clients / 2:
            return Detections([], set())
        clicked = self._by_od(self._window(closed, SURGE_MINUTES + 1), CLICKS)
        arrived = self._by_od(people, ARRIVALS)
        usual = self._usual(ARRIVALS, SURGE_MINUTES), self._usual(CLICKS, SURGE_MINUTES + 1)
        found = bursts.surges(arrived, clicked, *usual, self._rule.surge_clients)
        return self._detections(found, people, ARRIVALS, self._rule.surge_clients, closed - 1, SURGE_MINUTES)

    def _storms(self, closed: int) -> Detections:
        if self._total(closed, STORM_MINUTES, BOTS_CAUGHT) < self._rule.storm_bots / 2:
            return Detections([], set())
        window = self._window(closed, STORM_MINUTES)
        if self._by_od(window, BOTS_CAUGHT).max() < self._rule.storm_bots / 2:
            return Detections([], set())
        # People gather at a release time for longer than it takes to find its bots out.
        queue = self._by_od(self._window(closed, 2 * STORM_MINUTES), OPENING_ARRIVALS)
        caught = self._by_od(window, BOTS_CAUGHT)
        found = bursts.storms(caught, self._usual(BOTS_CAUGHT, STORM_MINUTES), queue, self._rule.storm_bots)
        return self._detections(found, window, BOTS_CAUGHT, self._rule.storm_bots, closed, STORM_MINUTES)

    def _total(self, end: int, minutes: int, column: int) -> int:
        return self._aggregates.minutes.total(range(end - minutes, end), column)

    def _window(self, end: int, minutes: int) -> _Window:
        cells, counts, _ = zip(*map(self._aggregates.minutes.read, range(end - minutes, end)), strict=True)
        return np.concatenate(cells), np.concatenate(counts)

    def _by_od(self, window: _Window, column: int) -> np.ndarray:
        """Numbers any new OD, which makes earlier results too short: so take the longest window first."""
        numbers = self._ods.numbers(window[0] & OD_BITS)
        return np.bincount(numbers, window[1][:, column], len(self._ods))

    def _usual(self, column: int, minutes: int) -> np.ndarray:
        return self._ods.rows["usual"][:, column] / self._minutes * minutes

    def _detections(
        self, found: bursts.Bursts, window: _Window, column: int, minimum: int, end: int, minutes: int
    ) -> Detections:
        ods, stations = self._ods.rows["key"].astype(np.int64), self._aggregates.stations
        cells, counts = window
        findings = []
        for od, usual in zip(ods[found.raised], found.expected[found.raised].tolist(), strict=True):
            own = cells & OD_BITS == od
            by_lead = np.bincount(cells[own] >> 32, counts[own, column])
            seen, lead = float(by_lead.sum()), int(by_lead.argmax())
            findings.append(
                Finding(
                    subject=od_names(od[None], stations)[0],
                    ends=tuple(stations[number] for number in parts_of(od)[1:]),
                    start=end - minutes,
                    minutes=minutes,
                    observed=seen,
                    expected=usual,
                    level=level(seen, usual, minimum, self._multiples),
                    travel_date=date_of(self._aggregates.time.calendar_day(end - 1) + lead),
                    days_left=lead,
                )
            )
        return Detections(findings, set(od_names(ods[found.lingering], stations)))


@njit(cache=True, nogil=True)
def _add(ods: np.ndarray, numbers: np.ndarray, counts: np.ndarray) -> None:
    for n in range(len(numbers)):
        for column in range(counts.shape[1]):
            ods[numbers[n]]["usual"][column] += counts[n, column]
