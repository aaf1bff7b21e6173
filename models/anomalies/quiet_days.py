"""Like days as they are without their events, however often those recur."""

import numpy as np

from models.flow.likeness import FRIDAY
from models.flow.series import (
    Flags,
    Floats,
    Ints,
    at_rank,
    in_steps,
    median_of_days,
    moving_sum,
    noise,
    zero_filled,
)

QUIET_SHARE = 0.25  # a stadium may be busy on most evenings, but not on more than three in four
HABIT_SHARE = 0.1  # a weekday's habit is missing on so few of its days, and seen on so few of the others
LASTING_DAYS = 8  # a rise on every one of so many like days is the new normal
CLOSED_BELOW = 5  # people
LEVEL_DAYS = 5
EVENT_RATIO, LULL_RATIO, ODD_SIGMAS = 1.25, 1.5, 3.0
BUSY_HOUR = 30  # people; a quieter hour says little about its day


def level_factors(days: Floats, hour_steps: int, weekdays: Ints, weekday: int) -> Floats:
    """For each of `days[day, step, series]`, newest first, the factor that brings it to today's likely level.

    A day's level is that of its median hour, so a new line or a season moves it, and an event does not.
    Today's is that of the last few days, allowing for how each day of the week differs from its neighbours.
    """
    whole = days.shape[1] // hour_steps * hour_steps
    hours = np.stack([in_steps(day[:whole], hour_steps) for day in days])
    typical = median_of_days(hours)
    levels = median_of_days((hours / np.where(typical >= BUSY_HOUR, typical, np.nan)).swapaxes(0, 1))
    levels = np.log(np.where(levels > 0, levels, np.nan))

    neighbours = np.maximum(moving_sum(np.isfinite(levels).astype(np.float32), 2), 1)
    departure = levels - moving_sum(zero_filled(levels), 2) / neighbours
    effects = np.zeros((7, days.shape[2]), np.float32)
    for one, count in zip(*np.unique(weekdays, return_counts=True), strict=True):
        effects[one] = zero_filled(median_of_days(departure[weekdays == one])) * count / (count + 0.5)
    today = median_of_days((levels - effects[weekdays])[:LEVEL_DAYS]) + effects[weekday]
    return np.exp(zero_filled(today - levels))


def is_quiet(days: Floats, weekdays: Ints, weekday: int, reach: int) -> Flags:
    """Which of `days[day, step, series]` show neither an event nor a lull in the `reach` steps on each side.

    A rise on this day of the week is its habit, and no event, only if the other days seldom have it.
    """
    seen = ~np.isnan(days)
    coverage = moving_sum(seen.astype(np.float32), reach) / (2 * reach + 1)
    around = moving_sum(zero_filled(days), reach) / np.where(seen, coverage, np.nan)
    high = low = zero_filled(_quantile(around, QUIET_SHARE))
    same_weekday = weekdays == weekday
    peers = same_weekday | (weekdays != FRIDAY)  # or slack Friday mornings would set the mark for all
    if peers.any() and not peers.all():
        high = low = np.fmax(high, _quantile(around[peers], QUIET_SHARE))
    if len(around) > LASTING_DAYS:
        high = np.fmax(high, around[:LASTING_DAYS].min(0))
    if same_weekday.any() and not same_weekday.all():
        own = _quantile(around[same_weekday], HABIT_SHARE)
        is_habit = own > _quantile(around[~same_weekday], 1 - HABIT_SHARE)
        if same_weekday.sum() == 1:  # once is no habit, unless it shows other opening hours
            is_habit &= high < CLOSED_BELOW
        high = np.where(is_habit, np.maximum(high, own), high)
        low = np.fmin(low, _quantile(around[same_weekday], QUIET_SHARE))
    no_event = around <= high * EVENT_RATIO + ODD_SIGMAS * noise(high)
    return no_event & (around >= low / LULL_RATIO - ODD_SIGMAS * noise(low))


def _quantile(days: Floats, share: float) -> Floats:
    """One of the days' values, ignoring NaN. Of two, the lower quartile is the lower; of three, the middle one."""
    count = (~np.isnan(days)).sum(0)
    rank = np.minimum(share * (count + 1), np.maximum(count - 1, 0)).astype(np.int64)
    return at_rank(np.sort(days, axis=0), rank)
