"""OD surges: half hours in which a pair's trips, ended or under way, are far above the usual."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from models.od.destinations import DISPERSION
from models.od.nowcast import Nowcast
from models.surge import is_surge, level
from streams.core.config.surges import Surges
from streams.domain.alerts.finding import Finding
from streams.domain.history.od import SLOT_MINUTES
from streams.ingest.stations import UNKNOWN
from streams.metro.od.today import OdToday
from streams.metro.taps.aggregates import TapAggregates

UNUSUAL_Z = 5.0
PROVEN_SHARE = 0.25  # of the rule's excess, which must have been seen at the exit gates
LIVE_MINUTES = 5


def has_busy_pair(aggregates: TapAggregates, minute: int, trip_minutes: int, rule: Surges) -> bool:
    """Whether any half hour whose passengers may still be travelling could have the trips that prove a surge."""
    slots = range((minute - trip_minutes) // SLOT_MINUTES - 2, minute // SLOT_MINUTES + 1)
    trips = np.concatenate([aggregates.od.trips(slot)[1] for slot in slots])
    return bool(2 * trips.max(initial=0) >= PROVEN_SHARE * rule.od_trips)


class OdSurges:
    """Finds OD surges in the trips counted before the minute `closed`. Each half hour is checked once."""

    def __init__(self, today: OdToday, aggregates: TapAggregates, closed: int, rule: Surges) -> None:
        self.today, self.closed, self._aggregates, self._rule = today, closed, aggregates, rule
        self._journeys = today.journeys(closed)
        self._reach = int(self._journeys.longest_minutes) // SLOT_MINUTES + 2
        self._by_half_hour: dict[int, list[tuple[Finding, float]]] = {}

    def at(self, minute: int) -> list[Finding]:
        """Each pair's worst half hour among those whose passengers are still travelling at that minute."""
        # While catching up, a slot that is not over at that minute would show it the future.
        end = -(-minute // SLOT_MINUTES) if self.closed - minute < LIVE_MINUTES else minute // SLOT_MINUTES
        findings = []
        for slot in range(end - 2 - self._reach, end - 1):
            if slot not in self._by_half_hour:
                self._by_half_hour[slot] = list(self._in_half_hour(slot))
            findings += [finding for finding, over_at in self._by_half_hour[slot] if minute <= over_at]
        findings.sort(key=lambda finding: finding.observed - finding.expected)
        return list({finding.subject: finding for finding in findings}.values())

    @cached_property
    def _nowcast(self) -> Nowcast:
        return self.today.nowcast(self.closed)

    def _in_half_hour(self, first: int) -> Iterator[tuple[Finding, float]]:
        od, stations, rule = self._aggregates.od, self.today.stations, self._rule
        slots, proof = (first, first + 1), PROVEN_SHARE * rule.od_trips
        if sum(od.trips(slot)[1].max(initial=0) for slot in slots) < proof:
            return
        finished = stations.matrix(first) + stations.matrix(first + 1)
        pairs = np.nonzero(finished >= proof)
        estimate, usual, usually_shown = np.sum([self._in_slot(slot, pairs) for slot in slots], 0)
        # Entries alone would put a crowd on its station's usual pairs. The exits must bear the estimate out.
        cautious = (estimate + finished[pairs]) / 2
        hot = is_surge(cautious, usual, rule.od_ratio, rule.od_trips, DISPERSION, UNUSUAL_Z)
        hot &= is_surge(finished[pairs], usually_shown, rule.od_ratio, proof, DISPERSION, UNUSUAL_Z)
        start = first * SLOT_MINUTES
        minutes = min(2 * SLOT_MINUTES, self.closed - start)
        for n in np.flatnonzero(hot):
            origin, destination = pairs[0][n], pairs[1][n]
            seen, expected = float(estimate[n]), float(usual[n])
            if UNKNOWN not in (names := (stations.names[origin], stations.names[destination])):
                severity = level(seen, expected, rule.od_trips, rule.multiples)
                over_at = start + 2 * SLOT_MINUTES + float(self._journeys.minutes[origin, destination])
                yield Finding(">".join(names), start, minutes, seen, expected, severity, ends=names), over_at

    def _in_slot(self, slot: int, pairs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        """The pairs' estimated trips, their usual trips, and how many of those would have ended by now."""
        prior, of_day = self.today.prior, self.today.slot_of_day(slot)
        part = min(self.closed / SLOT_MINUTES - slot, 1)
        usual = prior.entries(of_day)[pairs[0]] * prior.shares(of_day)[pairs] * part
        usual[prior.new_pairs[pairs]] = np.nan
        back = (self.closed - 1) // SLOT_MINUTES - slot
        if back >= self._reach or back >= len(self._nowcast.trips):
            return self.today.stations.matrix(slot)[pairs], usual, usual
        return self._nowcast.trips[-1 - back][pairs], usual, usual * self._nowcast.shown[-1 - back][pairs]
