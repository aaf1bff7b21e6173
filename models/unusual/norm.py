"""What a day should bring, and how far chance takes each station from that."""

from dataclasses import replace
from datetime import date

import numpy as np
from scipy.ndimage import convolve1d, uniform_filter1d

from models.forecast.history import History
from models.forecast.likeness import DayKind
from models.forecast.profile import LIKE_DAYS
from models.forecast.series import MEASURES, Flags, Floats, in_steps, moving_sum, zero_filled
from models.unusual.quiet_days import is_quiet, relevelled

DAILY_DECAY = 0.95
AROUND_MINUTES = 15  # each side of a step, when its day is compared with others
NEARBY_MINUTES = 60  # each side of a step, when its spread is measured
SMOOTHING_MINUTES = 20  # each side of a slot
FEW_PEOPLE = 5  # in a step; with fewer, it says little about dispersion
PRIOR_DISPERSION, PRIOR_STEPS = 2.5, 5
LEAST_DRIFT = 0.02
UNSEEN_DRIFT = 0.06  # allowed for after a single like day; it fades as more are seen
SPECIAL_DRIFT = 0.08


class Norm:
    """Arrays are [slot, series].

    `usual` is NaN where no like day has data. The variance of a window's count is the sum of its `noise`,
    which is independent from slot to slot, plus the square of the sum of its `drift`, which is not.
    A `special` day is a holiday or a make-up workday: no two are alike, so its level is not known beforehand.
    """

    def __init__(self, history: History, day: date) -> None:
        calendar, self.slot_minutes, self.step_slots = (
            history.calendar,
            history.slot_minutes,
            history.step_slots,
        )
        self.plan = history.plan(day)
        self.special = calendar.day_type(day) == "holiday" or calendar.is_make_up_workday(day)
        kind = DayKind.of(day, calendar)
        flows, kinds = _like_days(history, day, kind)
        weights = np.float32([kind.likeness(other) * DAILY_DECAY**age for age, other in enumerate(kinds)])
        weekdays = np.array([other.acts_as for other in kinds])
        same_weekday = weekdays == kind.acts_as
        reach, nearby = AROUND_MINUTES // history.step_minutes, NEARBY_MINUTES // history.step_minutes

        days = np.stack([in_steps(flow, self.step_slots) for flow in flows])
        scale = relevelled(days, max(nearby, 1), weekdays, kind.acts_as)
        days *= scale[:, None]
        seen = ~np.isnan(days)
        around = moving_sum(zero_filled(days), reach) / np.maximum(
            moving_sum(seen.astype(np.float32), reach), 1
        )
        quiet = is_quiet(np.where(seen, around * (2 * reach + 1), np.nan), same_weekday)
        days, depth = np.where(quiet, days, 0), quiet.sum(0, dtype=np.float32)

        shares = quiet * weights[:, None, None]
        shares /= np.maximum(shares.sum(0), 1e-9)
        mean = (days * shares).sum(0)
        doubt = (shares**2).sum(0)  # the variance of the mean, as a share of one day's
        errors = (days - mean) * np.sqrt(shares * depth / np.maximum(1 - doubt, 0.05))
        dispersion = _dispersion(errors, mean, quiet & (depth > 1), nearby)
        drift = _drift(errors, mean, quiet, dispersion, reach, nearby)
        drift = np.sqrt(
            drift**2 + UNSEEN_DRIFT**2 / np.maximum(depth, 1) ** 2 + self.special * SPECIAL_DRIFT**2
        )
        weekday = _weekday_effect(days[same_weekday], quiet[same_weekday], mean, dispersion, drift, reach)

        usual = sum(
            zero_filled(flow) * self._by_slot(share * factor)
            for flow, share, factor in zip(flows, shares, scale, strict=True)
        )
        self.dispersion = self._by_slot(dispersion)
        doubt = self._by_slot(doubt)
        usual, rough = _smoothed(usual, self.dispersion * doubt, SMOOTHING_MINUTES // self.slot_minutes)
        usual *= self._by_slot(weekday)
        self.usual = np.where(self._by_slot(depth > 0), usual, np.nan)
        self.noise = self.dispersion * usual * (1 + doubt * rough)
        self.drift = self._by_slot(drift) * usual

    def slots(self, minutes: np.ndarray | int) -> np.ndarray:
        """The fewest whole slots that cover so many minutes."""
        return -(-np.asarray(minutes) // self.slot_minutes)

    def _by_slot(self, by_step: np.ndarray) -> np.ndarray:
        return by_step.repeat(self.step_slots, axis=0)


def _like_days(history: History, day: date, kind: DayKind) -> tuple[list[Floats], list[DayKind]]:
    """Newest first, as [slot, series]. A blank day, if there is none."""
    kinds = {past: DayKind.of(past, history.calendar) for past in sorted(history.days)[::-1] if past < day}
    like_types = kind.like_types(list(kinds.values()))
    like = [past for past, other in kinds.items() if other.day_type in like_types][:LIKE_DAYS]
    days = replace(history, days={past: history.days[past] for past in like}).ordinary_days()
    flows = list(days.values()) or [np.full((history.slots, history.stations * MEASURES), np.nan, np.float32)]
    return flows, [kinds[past] for past in days] or [kind]


def _dispersion(errors: Floats, mean: Floats, counted: Flags, nearby: int) -> Floats:
    """Variance over mean, from the jumps between steps, which a slow drift does not touch.

    It is the series' own over the whole day, except at times of day when it is clearly greater.
    """
    both = mean[1:] + mean[:-1]
    pairs = counted[:, 1:] & counted[:, :-1] & (both >= 2 * FEW_PEOPLE)
    jumps = (np.diff(errors, axis=1) ** 2 * pairs).sum(0) / np.maximum(both, 1)
    jumps, samples = (np.pad(each, ((0, 1), (0, 0))) for each in (jumps, pairs.sum(0, dtype=np.float32)))
    all_day = (jumps.sum(0) + PRIOR_DISPERSION * PRIOR_STEPS) / (samples.sum(0) + PRIOR_STEPS)
    samples = np.maximum(moving_sum(samples, nearby), 1)
    at_least = moving_sum(jumps, nearby) / samples / (1 + 3 / np.sqrt(samples))
    return np.maximum(np.maximum(all_day, 1), at_least)


def _drift(errors: Floats, mean: Floats, quiet: Flags, dispersion: Floats, reach: int, nearby: int) -> Floats:
    """By what share half an hour's flow differs from day to day, beyond what dispersion explains."""
    due = moving_sum(mean * quiet, reach)
    beyond = (moving_sum(errors, reach) ** 2 - dispersion * due).sum(0)
    share = moving_sum(beyond, nearby) / (moving_sum((due**2).sum(0), nearby) + 1)
    return np.sqrt(np.maximum(share, LEAST_DRIFT**2))


def _weekday_effect(
    days: Floats, quiet: Flags, mean: Floats, dispersion: Floats, drift: Floats, reach: int
) -> Floats:
    """How the same weekday differs from the mean of like days, as far as chance does not explain it."""
    came, due = moving_sum(days.sum(0), reach), moving_sum(mean * quiet.sum(0, dtype=np.float32), reach)
    chance = dispersion * due + (drift * due) ** 2 / np.maximum(quiet.sum(0, dtype=np.float32), 1)
    extra = came - due
    return 1 + extra / np.maximum(due, 1) * np.maximum(1 - chance / np.maximum(extra**2, 1e-9), 0)


def _smoothed(mean: Floats, dispersion: Floats, reach: int) -> tuple[Floats, Floats]:
    """Iron out chance, but keep real bumps such as a first train. Also gives the share of detail kept."""
    if reach < 2:
        return mean, np.ones_like(mean)
    parabola = np.linalg.pinv(np.vander(np.arange(-reach, reach + 1), 3))[-1]
    smooth = np.maximum(convolve1d(mean, parabola, axis=0), 0)
    detail = uniform_filter1d((mean - smooth) ** 2, reach | 1, axis=0)
    kept = np.maximum(1 - 1.5 * dispersion * smooth / np.maximum(detail, 1e-9), 0)
    return smooth + kept * (mean - smooth), kept
