"""One service day's forecasts. The live service and the backtest both get theirs here."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from models.flow.correction import abnormality, corrected_profile
from models.flow.features import Features, Targets
from models.flow.history import PastDays
from models.flow.likeness import DayKind
from models.flow.model import FlowModel
from models.flow.profile import Profile
from models.flow.series import MEASURES, Flags, Floats, Ints, by_station, zero_filled
from models.flow.today import DaySoFar
from models.flow.uncovered import UncoveredSteps

LEADS_AT_ONCE = 24  # bounds the memory of a forecast for the rest of the day
BORROWED_HALF_WIDTH = 0.35  # half-width, as a share of the flow, added where the profile is from unlike days
EVENT_HALF_WIDTH = 0.5
TURNOUT_PRIOR = 0.1  # the declared size weighs as much as seeing this share of the crowd


@dataclass(frozen=True)
class Forecast:
    """People per step, as [step, subject, measure]; step 0 starts at the origin.

    The quantiles are always finite and in order. `like_day_average` is NaN where there is none.
    `warming_up` [subject] marks those with no history at all.
    """

    p10: Floats
    p50: Floats
    p90: Floats
    like_day_average: Floats
    warming_up: Flags


class Forecaster:
    """Forecasts one service day's station flow, from the days before it. It keeps no state between forecasts.

    With no model it gives the profile corrected by today so far. Build a new one when the model,
    the stations, the declarations or a past day change.
    """

    def __init__(self, model: FlowModel | None, history: PastDays, day: date) -> None:
        if model and model.step_minutes != history.step_minutes:
            raise ValueError(
                f"the model's steps are {model.step_minutes} minutes, not {history.step_minutes}"
            )
        past = history.before(day).ordinary_days()
        self.profile = Profile(
            DayKind.of(day, history.calendar),
            [(DayKind.of(other, history.calendar), flow) for other, flow in past.items()],
            (history.slots, history.stations * MEASURES),
            history.step_slots,
        )
        self._history = history.before(date.min)  # its shape, without keeping the days alive
        self._network = (model, Features(self.profile)) if model else None
        self._uncovered = UncoveredSteps(self.profile)
        self._plan = history.plan(day)
        self._warming_up = ~self.profile.known.any(axis=0).reshape(-1, MEASURES).any(axis=1)

    @property
    def usual(self) -> Floats:
        """The day's usual curve [slot, station, measure], without declarations; NaN where unknown."""
        return by_station(np.where(self.profile.known, self.profile.usual, np.nan))

    def forecast(self, so_far: Floats, steps: int | None = None) -> Forecast:
        """Forecast from the end of `so_far`: the day's closed slots, as [slot, station, measure].

        It covers `steps` steps, or all that are left, but only whole steps inside the service day.
        """
        history, profile = self._history, self.profile
        if so_far.ndim != 3 or len(so_far) > history.slots or so_far.shape[1] > history.stations:
            raise ValueError(f"a day so far of shape {so_far.shape} does not fit this day")
        origin, step_slots = len(so_far), history.step_slots
        left = (history.slots - origin) // step_slots
        steps = left if steps is None else min(steps, left)
        leads = np.arange(self._uncovered.steps_needed(origin, steps))

        def per_step(by_slot: Floats | Flags, count: int = steps) -> Floats:
            ahead = by_slot[origin : origin + count * step_slots]
            return ahead.reshape(count, step_slots, by_slot.shape[1]).sum(axis=1, dtype=np.float32)

        flow = history.as_series(so_far)
        ordinary = np.where(self._plan.affected[:origin], np.nan, flow)
        usual, borrowed = per_step(profile.usual, len(leads)), per_step(profile.borrowed, len(leads)) > 0
        bands = self._from_profile(DaySoFar(ordinary, profile, np.array([origin])), leads, usual, borrowed)
        self._uncovered.fill(bands, ordinary)
        bands = bands[:, :steps]

        extra = per_step(self._plan.extra) * self._turnout(flow)
        bands[0] += extra
        bands[1:] = np.hypot(bands[1:], EVENT_HALF_WIDTH * extra)
        median, below, above = bands * (1 - per_step(self._plan.closed_share) / step_slots)
        quantiles = (np.maximum(median - below, 0), median, median + above)
        p10, p50, p90 = map(by_station, quantiles)
        return Forecast(p10, p50, p90, by_station(per_step(profile.like_day_average)), self._warming_up)

    def _from_profile(self, today: DaySoFar, leads: Ints, usual: Floats, borrowed: Flags) -> Floats:
        """The median and the distances to p10 and p90, as [3, lead, series]."""
        corrected, width = corrected_profile(today, usual[None], leads[None], self._history.step_minutes)
        width = np.hypot(width, BORROWED_HALF_WIDTH * corrected * borrowed)
        bands = np.concatenate([corrected, width, width], dtype=np.float32)
        # The network has learnt ordinary days; the plain correction is safer on any other.
        network_weight = np.where(borrowed, 0, np.float32(1 - abnormality(today, self._history.step_minutes)))
        if self._network:
            model, features = self._network
            for first in range(0, len(leads), LEADS_AT_ONCE):
                some = slice(first, first + LEADS_AT_ONCE)
                inputs = features.build(
                    today, Targets(leads[None, some], usual[None, some], corrected[:, some])
                )
                learnt = model.predict(inputs, corrected[0, some], self.profile.dispersion)
                bands[:, some] += network_weight[some] * (np.array(learnt) - bands[:, some])
        return bands

    def _turnout(self, flow: Floats) -> Floats:
        """Each series' crowd so far, as a multiple of what was declared."""
        turnout = np.ones(flow.shape[1], np.float32)
        series = np.flatnonzero(self._plan.extra.any(axis=0))
        declared = self._plan.extra[:, series]
        excess = flow[:, series] - self.profile.usual[: len(flow), series]
        expected = declared[: len(flow)] * ~np.isnan(excess)
        prior = TURNOUT_PRIOR * declared.sum(axis=0)
        came = (zero_filled(excess) * (expected > 0)).sum(axis=0)
        turnout[series] = np.maximum(came + prior, 0) / (expected.sum(axis=0) + prior)
        return turnout
