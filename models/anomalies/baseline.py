"""What a day should bring, and how far chance takes each station from that."""

from dataclasses import replace
from datetime import date

import numpy as np
from scipy.ndimage import convolve1d, uniform_filter1d

from models.anomalies.quiet_days import is_quiet, level_factors
from models.anomalies.spread import dispersion_of, drift_of
from models.flow.history import PastDays
from models.flow.likeness import DayKind
from models.flow.profile import LIKE_DAYS
from models.flow.series import MEASURES, Flags, Floats, in_steps, moving_sum, network_total, zero_filled

DAILY_DECAY = 0.95
AROUND_MINUTES = 15  # each side of a step, when its day is compared with others
NEARBY_MINUTES = 60  # each side of a step, when its spread is measured
SMOOTHING_MINUTES = 20  # each side of a slot
CHANCE_DETAIL = 1.5  # detail is kept only as far as its variance is above this multiple of chance's
UNSEEN_DRIFT = 0.06  # allowed for after a single like day; it fades as more are seen
SPECIAL_DRIFT = 0.08


class Baseline:
    """One day's expected counts and their variance, as [slot, series], from like days without their events.

    `usual` is NaN where no like day has data. The variance of a window's count is the sum of its `noise`,
    which is independent from slot to slot, plus the square of the sum of its `drift`, which is not.
    A `special` day is a holiday or a make-up workday: no two are alike, so its level is not known beforehand.
    """

    def __init__(self, history: PastDays, day: date) -> None:
        self.slot_minutes, self.step_slots = history.slot_minutes, history.step_slots
        self.plan, kind = history.plan(day), DayKind.of(day, history.calendar)
        self.special = kind.day_type == "holiday" or history.calendar.is_make_up_workday(day)
        flows, kinds = _like_days(history, day, kind)
        weights = np.array([kind.likeness(other) * DAILY_DECAY**age for age, other in enumerate(kinds)])
        weekdays = np.array([other.acts_as for other in kinds])
        same_weekday = weekdays == kind.acts_as
        reach, nearby = AROUND_MINUTES // history.step_minutes, NEARBY_MINUTES // history.step_minutes

        days = np.stack([in_steps(flow, self.step_slots) for flow in flows])
        scales = level_factors(days, max(nearby, 1), weekdays, kind.acts_as)
        days *= scales[:, None]
        quiet = is_quiet(days, weekdays, kind.acts_as, reach)
        days, depth = np.where(quiet, days, 0), quiet.sum(0, dtype=np.float32)
        shares = quiet * weights.astype(np.float32)[:, None, None]
        shares /= np.maximum(shares.sum(0), 1e-9)
        mean = (days * shares).sum(0)
        uncertainty = (shares**2).sum(0)  # the variance of that mean, as a share of one day's

        errors = (days - mean) * np.sqrt(shares * depth / np.maximum(1 - uncertainty, 0.05))
        dispersion = dispersion_of(errors, mean, quiet & (depth > 1), nearby)
        drift = drift_of(errors, mean, quiet, dispersion, reach, nearby)
        drift = np.hypot(drift, np.hypot(UNSEEN_DRIFT / np.maximum(depth, 1), self.special * SPECIAL_DRIFT))
        weekday = _weekday_effect(days[same_weekday], quiet[same_weekday], mean, dispersion, drift, reach)

        usual = np.zeros_like(flows[0])
        for flow, share, scale in zip(flows, shares, scales, strict=True):
            usual += zero_filled(flow) * self._by_slot(share * scale)
        known, dispersion, uncertainty, drift, weekday = map(
            self._by_slot, (depth > 0, dispersion, uncertainty, drift, weekday)
        )
        usual, detail = _smoothed(
            usual, dispersion * uncertainty, known, SMOOTHING_MINUTES // self.slot_minutes
        )
        usual *= weekday
        self.usual = np.where(known, usual, np.nan)
        self.noise, self.drift = dispersion * usual * (1 + uncertainty * detail), drift * usual

    def slots(self, minutes: np.ndarray | int) -> np.ndarray:
        """The fewest whole slots that cover so many minutes."""
        return -(-np.asarray(minutes) // self.slot_minutes)

    def _by_slot(self, by_step: np.ndarray) -> np.ndarray:
        return by_step.repeat(self.step_slots, axis=0)


def _like_days(history: PastDays, day: date, kind: DayKind) -> tuple[list[Floats], list[DayKind]]:
    """Newest first, as [slot, series]. A blank day, if there is none."""
    kinds = {past: DayKind.of(past, history.calendar) for past in sorted(history.days)[::-1] if past < day}
    like_types = kind.like_types(list(kinds.values()))
    like = [past for past, other in kinds.items() if other.day_type in like_types][:LIKE_DAYS]
    days = replace(history, days={past: history.days[past] for past in like}).ordinary_days()
    flows = list(days.values()) or [np.full((history.slots, history.stations * MEASURES), np.nan, np.float32)]
    return flows, [kinds[past] for past in days] or [kind]


def _weekday_effect(
    days: Floats, quiet: Flags, mean: Floats, dispersion: Floats, drift: Floats, reach: int
) -> Floats:
    """How the same weekday differs from the mean of like days, as far as chance does not explain it."""
    observed, due = moving_sum(days.sum(0), reach), moving_sum(mean * quiet.sum(0, dtype=np.float32), reach)
    chance = dispersion * due + (drift * due) ** 2 / np.maximum(quiet.sum(0, dtype=np.float32), 1)
    extra = observed - due
    return 1 + extra / np.maximum(due, 1) * np.maximum(1 - chance / np.maximum(extra**2, 1e-9), 0)


def _smoothed(mean: Floats, dispersion: Floats, known: Flags, reach: int) -> tuple[Floats, Floats]:
    """Smooth out chance, but keep real bumps such as a first train. Also gives the share of detail kept.

    A station is smoothed as a share of the network, which keeps the edges that only their sum shows clearly.
    """
    if reach < 2 or not known.any():
        return mean, np.ones_like(mean)

    def along(shape: Floats, flow: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        near_flow, near_shape = (
            convolve1d(each, np.hanning(2 * reach + 1), axis=0) for each in (flow, shape)
        )
        smooth = shape * near_flow / np.maximum(near_shape, 1e-9)
        detail = uniform_filter1d((flow - smooth) ** 2, reach | 1, axis=0)
        kept = np.maximum(1 - CHANCE_DETAIL * dispersion * smooth / np.maximum(detail, 1e-9), 0)
        return smooth + kept * (flow - smooth), kept

    total, variance, any_known = (
        network_total(each)[:, :MEASURES] for each in (mean, mean * dispersion, known * 1.0)
    )
    network, _ = along((any_known > 0).astype(np.float32), total, variance / np.maximum(total, 1e-9))
    return along(np.tile(network, mean.shape[1] // MEASURES) * known, mean, dispersion)
