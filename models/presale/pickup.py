"""Several methods of projecting the clicks still to come, and the indicators that tell which of them to trust.

Each method starts from a curve of expected clicks. *Additive* pick-up takes the rest of that curve as it is.
*Multiplicative* pick-up scales it by the date's pace, which is its clicks over those due so far.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from models.presale.dates import is_holiday
from models.presale.presales import Presales
from models.presale.recent import RecentDemand
from models.presale.usual import UsualDemand

METHODS = (
    "additive, like dates",
    "additive, all dates",
    "pace of the other ODs",
    "multiplicative, usual curve",
    "multiplicative, recent curve",
    "pace of the last 10 days",
    "pace of the last 3 days",
    "pace of the last day",
)
OWN_PACE = slice(3, None)  # the methods that use the date's own clicks
INDICATORS = (
    *("constant", "days left", "share seen", "size", "holiday", "quiet"),
    *("busy", "busy lately", "busy last day", "busy day before", "busy both days", "rising"),
)
EXCESSES = slice(6, None)  # the indicators that are 0 unless there are more clicks than chance explains

_MEMORIES = (0.9, 0.6, 0.1)  # the weight left to a day's clicks one day later
_OPENING_SHARE = 0.4  # of the days seen: a date is rising if it has sped up since those
_PRIOR = 2  # in dispersions: the clicks at a pace of 1 that each pace starts from
_DAY_VARIANCE = 0.03
_CLEAR_SIGMAS = 3.5
_ORDINARY_WEEK = np.array([1, 3, 1, 1, 1], np.float32) / 7  # by DateKind
_MIN_PEERS, _PEER_PRIOR_CLICKS, _PEER_LIMIT, _LIFT_FADE = 20, 30, 1.8, 0.9


@dataclass(frozen=True)
class Pickups:
    """What is known of each sample at one point of its presale."""

    days_left: np.ndarray
    seen: np.ndarray
    usual: np.ndarray  # over the leads seen and to come
    rests: np.ndarray  # [sample, method]: the clicks to come
    indicators: np.ndarray  # [sample, indicator], each from about -1 to 1

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


class PartCurves:
    """Presales as far as they are seen, beside the clicks that were expected of them.

    `exposure` and `to_come` [sample, lead] are the share of each lead that is seen, and the share to project.
    Samples with the same travel date and `days_left` are each other's peers.
    """

    def __init__(
        self,
        usual: UsualDemand,
        recent: RecentDemand,
        presales: Presales,
        days_left: np.ndarray,
        exposure: np.ndarray,
        to_come: np.ndarray,
    ) -> None:
        self._usual, self._days_left, self._exposure, self._to_come = usual, days_left, exposure, to_come
        self.clicks = np.where(exposure > 0, presales.curves, 0).astype(np.float32, copy=False)
        rows, weekday = usual.rows(presales.od), presales.weekday
        self.known, self._holiday = rows < len(usual.ods), is_holiday(presales.kind)
        self._prior = np.where(self.known, _PRIOR * usual.dispersion, 0.5).astype(np.float32)
        self._peers = np.unique(
            (presales.travel_date.astype(np.int64) << 32) + days_left, return_inverse=True
        )[1]

        self._expected = usual.expected(presales)
        for peers in np.flatnonzero(np.bincount(self._peers, self._holiday) >= _MIN_PEERS):
            of_date = np.flatnonzero(self._peers == peers)
            due = self._expected[of_date] * exposure[of_date]
            self._expected[of_date] *= _holiday_lift(self.clicks[of_date], due, usual.dispersion)
        lift, by_query_day = recent.by_od[rows], recent.by_query_day[weekday]
        self._of_weekday = self._expected * by_query_day * recent.by_travel_day[weekday]
        self._lately = self._of_weekday * lift
        daily_level = usual.level[rows, : len(_ORDINARY_WEEK)] @ _ORDINARY_WEEK
        self._of_any_date = usual.curve[rows, 0] * daily_level[:, None] * by_query_day * lift

    def pickups(self) -> Pickups:
        exposure, to_come = self._exposure, self._to_come
        lately_due = self._lately * exposure

        def weighed(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return _dot(self.clicks, weight), _dot(lately_due, weight)

        age = (
            np.cumsum(exposure, axis=1) - exposure
        )  # in days seen, so a day that has just begun ages nothing
        seen, due, rest = self.clicks.sum(axis=1), lately_due.sum(axis=1), _dot(self._lately, to_come)
        slow, lately, last_day = (weighed(np.exp(age * np.float32(np.log(memory)))) for memory in _MEMORIES)
        capped = np.minimum(seen, self._usual.ceiling(due))
        others = [np.bincount(self._peers, own)[self._peers] - own for own in (capped, due)]
        rests = np.array(
            [
                rest,
                _dot(self._of_any_date, to_come),
                rest * self._pace(*others),
                _dot(self._of_weekday, to_come) * self._pace(seen, _dot(self._of_weekday, exposure)),
                *(rest * self._pace(*span) for span in ((seen, due), slow, lately, last_day)),
            ],
            np.float32,
        )
        rests[: OWN_PACE.start, ~self.known] = rests[OWN_PACE.start, ~self.known]

        opening = age + 1 > np.maximum((1 - _OPENING_SHARE) * exposure.sum(axis=1, keepdims=True), 1)
        opening_pace = np.maximum(self._pace(*weighed(opening)), 1)
        busy_last_day, busy_before = (
            self._excess(*last_day),
            self._excess(*weighed((1 - abs(age - 1)).clip(0))),
        )
        indicators = {
            "constant": np.ones(len(seen)),
            "days left": np.log(self._days_left.clip(1, 60) / 5) / 2,
            "share seen": 2 * due / (due + rest + 1e-6) - 1,
            "size": np.tanh(np.log1p((due + rest) / self._usual.dispersion) / 3 - 1),
            "holiday": self._holiday,
            "quiet": self._excess(due, seen),
            "busy": self._excess(seen, due),
            "busy lately": self._excess(*lately),
            "busy last day": busy_last_day,
            "busy day before": busy_before,
            "busy both days": busy_last_day * busy_before,
            "rising": self._excess(lately[0], lately[1] * opening_pace),
        }
        usual = _dot(self._expected, exposure + to_come)
        return Pickups(
            self._days_left,
            seen,
            usual,
            rests.T,
            np.array([indicators[name] for name in INDICATORS], np.float32).T,
        )

    def completed(self, rest: np.ndarray) -> np.ndarray:
        """[sample, lead]: the clicks seen, and `rest` spread over the leads to come."""
        shape = self._lately * self._to_come
        return self.clicks + shape * (rest / (shape.sum(axis=1) + 1e-9))[:, None]

    def _pace(self, clicks: np.ndarray, due: np.ndarray) -> np.ndarray:
        return (clicks + self._prior) / (due + self._prior)

    def _excess(self, clicks: np.ndarray, due: np.ndarray) -> np.ndarray:
        """From 0 where chance explains the clicks beyond those due, to 1 where it clearly cannot."""
        dispersion = self._usual.dispersion
        # Square roots make the noise of a count the same at every size.
        gap = np.sqrt(clicks + dispersion / 4) - np.sqrt(due + dispersion / 4)
        clear = (2 * gap.clip(0) / np.sqrt(dispersion + _DAY_VARIANCE * due) / _CLEAR_SIGMAS) ** 3
        return clear / (1 + clear)


def _dot(curves: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.einsum("sl,sl->s", curves, weight)


def _holiday_lift(clicks: np.ndarray, due: np.ndarray, dispersion: float) -> np.ndarray:
    """No two holidays sell alike, so on those dates what is usual follows the rest of the network.

    This is its clicks over those due at each lead, hot ODs left out. Beyond the last lead seen it fades towards 1.
    """
    lift, informative = np.ones(due.shape[1] + 1, dtype=np.float32), due.sum(axis=1) >= dispersion
    if informative.sum() >= _MIN_PEERS:
        clicks, due = clicks[informative], due[informative]
        ratio = clicks.sum(axis=1) / due.sum(axis=1)
        not_hot = ratio <= _PEER_LIMIT * np.quantile(ratio, 0.6)
        clicks, due = clicks[not_hot].sum(axis=0), due[not_hot].sum(axis=0)
        for lead in reversed(range(len(due))):
            carried = lift[lead + 1] ** _LIFT_FADE
            lift[lead] = (clicks[lead] + _PEER_PRIOR_CLICKS * carried) / (due[lead] + _PEER_PRIOR_CLICKS)
    return lift[:-1]
