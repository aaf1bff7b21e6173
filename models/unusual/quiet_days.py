"""Like days as they are without their events, however often those recur."""

import numpy as np

from models.forecast.series import Flags, Floats, in_steps, median_of_days, noise, zero_filled

QUIET_SHARE = 0.25  # a stadium may be busy on most evenings, but not on more than three in four
FEWEST_SAME_WEEKDAYS = 2
LASTING_DAYS = 8  # a rise on every one of so many like days is the new normal
LEVEL_DAYS = 5
EVENT_RATIO, LULL_RATIO, ODD_SIGMAS = 1.25, 1.5, 3.0
BUSY_HOUR = 30  # people; a quieter hour says little about its day


def relevelled(days: Floats, hour_steps: int) -> Floats:
    """For each of `days[day, step, series]`, newest first, what brings it to the level of the last few.

    A day's level is that of its median hour, so a new line or a season moves it, and an event does not.
    """
    whole = days.shape[1] // hour_steps * hour_steps
    hours = np.stack([in_steps(day[:whole], hour_steps) for day in days])
    typical = median_of_days(hours)
    levels = median_of_days((hours / np.where(typical >= BUSY_HOUR, typical, np.nan)).swapaxes(0, 1))
    scale = median_of_days(levels[:LEVEL_DAYS]) / np.where(levels > 0, levels, np.nan)
    return np.where(np.isnan(scale), 1, scale)


def is_quiet(around: Floats, same_weekday: Flags) -> Flags:
    """Which of `around[day, step, series]`, the flow about each step, show neither an event nor a lull."""
    quiet = _low(around)
    if len(around) > LASTING_DAYS:
        quiet = np.fmax(quiet, around[:LASTING_DAYS].min(0))
    own = _low(around[same_weekday]) if same_weekday.sum() >= FEWEST_SAME_WEEKDAYS else quiet
    high, low = zero_filled(np.fmax(quiet, own)), zero_filled(np.fmin(quiet, own))
    return (around <= high * EVENT_RATIO + ODD_SIGMAS * noise(high)) & (
        around >= low / LULL_RATIO - ODD_SIGMAS * noise(low)
    )


def _low(days: Floats) -> Floats:
    """The lower quartile, ignoring NaN."""
    rank = (QUIET_SHARE * (~np.isnan(days)).sum(0, keepdims=True)).astype(np.int64)
    return np.take_along_axis(np.sort(days, axis=0), rank, axis=0)[0]
