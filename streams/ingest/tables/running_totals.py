"""Running totals, as a turnstile's register shows them: noticing them, and turning them into counts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from streams.core.local_time import DAY_MINUTES
from streams.ingest.tables.cells import groups_of
from streams.ingest.tables.long_table import Rows

MIN_RISING_SHARE = 0.88  # counts rise about half the time; totals that restart each day, all but once a day
MIN_RESTARTING_SHARE = 0.03  # of readings; registers are swapped far more rarely
MIN_CHANGES, TRIED_PLACES = 20, 30
MAX_TIMES_USUAL = 20  # a rise past this multiple of the 99th percentile is a register that was swapped


def _in_order(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Each register's readings in turn, and which rows have one before them."""
    registers = groups_of(rows.parts, *rows.keys.T)
    order = np.lexsort((rows.minutes, registers))
    return rows.take(order), np.diff(registers[order], prepend=-1) == 0


def rise_like_totals(changes: np.ndarray, is_expected: bool = False) -> bool:
    """Totals hardly ever fall, and rise unevenly, unlike a smooth trend. If they are expected, a few will do."""
    rises, falls = changes[changes > 0], np.sum(changes < 0)
    if len(rises) < max(1 if is_expected else MIN_CHANGES, MIN_RISING_SHARE * (len(rises) + falls)):
        return False
    return is_expected or bool(np.abs(np.diff(rises)).mean() > 1 + 0.05 * rises.mean())


def are_running_totals(rows: Rows, is_expected: bool) -> bool:
    # A few places tell as well as all, and far sooner.
    ordered, follows = _in_order(rows.take(rows.keys[:, 0] < TRIED_PLACES))
    values, changes = ordered.values[follows, 0], np.diff(ordered.values[:, 0], prepend=0)[follows]
    if not rise_like_totals(changes, is_expected):
        return False
    # Counts may climb all day too. But totals that restart each day begin with no more than one step's rise.
    restarts = values[values < -changes]
    is_daily = len(restarts) > MIN_RESTARTING_SHARE * len(values)
    return is_expected or not (is_daily and np.median(restarts) > 2 * np.nanmax(changes))


def as_counts(rows: Rows, at_end: bool) -> Rows:
    """The rises between readings. Those that are hours apart are spread evenly over the hours.

    A row's total is that `at_end` of its interval, or else at its start. A count is blank where a reading is
    missing, or the register went back other than to restart.
    """
    ordered, follows = _in_order(rows)
    gaps = np.diff(ordered.minutes, prepend=0)
    usual = int(np.median(gaps[follows & (gaps > 0)]))
    step = DAY_MINUTES if usual >= DAY_MINUTES else min(usual, 60)
    if step < DAY_MINUTES:  # audits come at odd times
        first = pd.Series(rows.minutes % step).mode()[0]
        ordered = replace(ordered, minutes=first + (ordered.minutes - first + step // 2) // step * step)
    ordered, follows = _in_order(ordered.take(~follows | (np.diff(ordered.minutes, prepend=0) > 0)))

    totals, before = ordered.values, np.roll(ordered.values, 1, 0)
    rises = np.where(totals >= before, totals - before, np.where(totals < before / 2, totals, np.nan))
    # Over a night without rows, the rise is all in the row's own interval.
    gaps, ranks = np.diff(ordered.minutes, prepend=0), np.unique(ordered.minutes, return_inverse=True)[1]
    is_night = (np.diff(ranks, prepend=0) == 1) & (gaps < DAY_MINUTES)
    rises[~follows | ~(is_night | (gaps <= usual + 60 * (usual > 60)))] = np.nan
    steady = rises[(totals >= before) & (rises > 0)]
    rises[
        rises > MAX_TIMES_USUAL * np.percentile(steady if len(steady) else [np.inf], 99, method="higher")
    ] = np.nan

    lengths = np.where(follows, np.maximum(np.minimum(gaps, usual) // step, 1), 0)
    spread = replace(
        ordered, minutes=ordered.minutes if at_end else np.roll(ordered.minutes, 1), values=rises
    )
    spread = spread.take(np.arange(len(lengths)).repeat(lengths))
    nth = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    done = [np.floor(spread.values * (n / lengths.repeat(lengths))[:, None]) for n in (nth, nth + 1)]
    return replace(spread, minutes=spread.minutes + nth * step, values=done[1] - done[0])
