"""A few times a day: `od_hot` when a travel date is heading far above what is usual for its OD."""

from collections.abc import Iterable, Iterator

import numpy as np

from models.surge import level
from streams.domain.alerts.finding import Detections, Finding
from streams.domain.outputs.records.alerts import Alert
from streams.engine import codec
from streams.engine.state_store import StateStore
from streams.railway.curves import Curves
from streams.railway.projections import DateProjection

# Dates are judged at fixed minutes of the day, so that the speed of a feed does not change what is found.
# Each check has its multiple of the hot ratio, since half a day says less.
RATIO_FACTOR_AT_CHECK = {11 * 60 + 30: 1.6, 12 * 60: 1.6, 22 * 60 + 30: 1.0, 23 * 60: 1.0}
COOLED_RATIO = 1.3
SEVERITY_CLICKS = 500  # extra clicks, the unit in which severity rises
_LAST_FOUND_KEY = "queries:suspects"  # the keys of the findings at the last check


class HotDateDetector:
    """Finds the ODs and travel dates that are worth an alert at two checks in a row."""

    def __init__(self, multiples: tuple[float, float], state: StateStore) -> None:
        self._multiples, self._state = multiples, state

    def detect(
        self, curves: Curves, projections: Iterable[DateProjection], closed: int, alerts: list[Alert]
    ) -> Detections:
        """Those that were found at the last check too, since by then a flood of bots has been detected.

        Also the keys that linger: an open alert does until its date has come, or it has cooled to near usual.
        """
        found, lingering = list[Finding](), set[str]()
        alerted_dates = {alert.travel_date for alert in alerts}
        for one in projections:
            if one.days_left:
                found += _findings(curves, one, closed, self._multiples)
            if one.days_left and one.travel_date in alerted_dates:
                warm = np.flatnonzero(one.projection.p50 >= COOLED_RATIO * one.projection.usual)
                lingering.update(f"{curves.name(od)}:{one.travel_date}" for od in warm.tolist())
        last_found = codec.decode(self._state.get(_LAST_FOUND_KEY), set[str])
        self._state.put(_LAST_FOUND_KEY, codec.encode([finding.key for finding in found]))
        return Detections([finding for finding in found if finding.key in last_found], lingering)


def _findings(
    curves: Curves, one: DateProjection, closed: int, multiples: tuple[float, float]
) -> Iterator[Finding]:
    projection = one.projection
    for od in np.flatnonzero(projection.alert).tolist():
        projected, usual = float(projection.p50[od]), float(projection.usual[od])
        yield Finding(
            subject=curves.name(od),
            ends=(curves.origins[od], curves.destinations[od]),
            start=closed,
            minutes=None,
            observed=projected,
            expected=usual,
            level=level(projected, usual, SEVERITY_CLICKS, multiples),
            travel_date=one.travel_date,
            days_left=one.days_left,
            seen=float(projection.seen[od]),
        )
