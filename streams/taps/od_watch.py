"""One service day of trips against the usual: its OD surges."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from models.calendar import Calendar
from models.forecast.series import median_of_days
from models.surge import is_surge, level
from streams.alerts.finding import Finding
from streams.config.surges import Surges
from streams.history.od import SLOT_MINUTES, OdDay, OdHistory, parts_of
from streams.reading.stations import UNKNOWN
from streams.spine.grouping import summed
from streams.taps.od_ledger import OdLedger

LIKE_DAYS = 5
WINDOWS = 3  # half hours, each a slot earlier than the last: trips are known only when they end
UNUSUAL_Z = 5.0
TYPICAL_DISPERSION = 2.5  # real counts vary about this many times as much as Poisson counts
NEGLIGIBLE_TRIPS = 2


class OdWatch:
    def __init__(self, day: date, history: OdHistory, calendar: Calendar) -> None:
        days = filter(None, map(history.read, history.like(day, calendar, LIKE_DAYS)))
        self._like_days = [_thinned(past) for past in days]

    def surges(
        self, ledger: OdLedger, stations: list[str], closed: int, day_slot: int, rule: Surges
    ) -> list[Finding]:
        """Finished trips can only fall short of the truth, so what they show is certain, if late."""
        newest, newest_of_day = (closed - 1) // SLOT_MINUTES, day_slot // SLOT_MINUTES
        findings = [
            finding
            for back in range(1, min(WINDOWS, newest_of_day) + 1)
            if self._like_days
            for finding in self._in_half_hour(ledger, stations, newest - back, newest_of_day - back, rule)
        ]
        findings.sort(key=lambda finding: finding.observed - finding.expected)
        return list({finding.subject: finding for finding in findings}.values())  # the worst of each

    def _in_half_hour(
        self, ledger: OdLedger, stations: list[str], slot: int, slot_of_day: int, rule: Surges
    ) -> Iterator[Finding]:
        (pairs, trips), (next_pairs, next_trips) = ledger.trips(slot), ledger.trips(slot + 1)
        if trips.max(initial=0) + next_trips.max(initial=0) < rule.od_trips:
            return
        pairs, trips = summed(np.concatenate([pairs, next_pairs]), np.concatenate([trips, next_trips]))
        large = trips >= rule.od_trips
        origins, destinations = ([stations[n] for n in end.tolist()] for end in parts_of(pairs[large])[1:])
        observed, expected = trips[large], self._usual(slot_of_day, origins, destinations)
        hot = is_surge(observed, expected, rule.od_ratio, rule.od_trips, TYPICAL_DISPERSION, UNUSUAL_Z)
        for n in np.flatnonzero(hot):
            if UNKNOWN not in (origins[n], destinations[n]):
                subject, seen, usual = (
                    f"{origins[n]}>{destinations[n]}",
                    float(observed[n]),
                    float(expected[n]),
                )
                severity = level(seen, usual, rule.od_trips)
                yield Finding(subject, slot * SLOT_MINUTES, 2 * SLOT_MINUTES, seen, usual, severity)

    def _usual(self, slot: int, origins: list[str], destinations: list[str]) -> np.ndarray:
        by_day = [
            day.trips_between(slot, origins, destinations)
            + day.trips_between(slot + 1, origins, destinations)
            for day in self._like_days
        ]
        return median_of_days(np.array(by_day), lower=True)


def _thinned(day: OdDay) -> OdDay:
    """Most cells hold a trip or two, which cannot sway an alert. Each slot keeps one, to show it was seen."""
    kept = (day.trips > NEGLIGIBLE_TRIPS) | (np.diff(day.cells >> 32, prepend=-1) > 0)
    return OdDay(day.stations, day.cells[kept], day.trips[kept])
