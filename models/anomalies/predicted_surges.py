"""Predicted surges: a forecast that passes the thresholds of a surge, where there is none yet."""

import numpy as np

from models.anomalies.detection import Detection, Thresholds
from models.anomalies.recent import Recent
from models.anomalies.surges import common_factor, exceeds, halfway, own_level
from models.anomalies.window import Window
from models.flow.series import MEASURES, Floats

AHEAD_MINUTES, WINDOW_MINUTES = 30, 15


def find_coming_surges(
    recent: Recent, limits: Thresholds, network_limits: Thresholds, p10: Floats, p50: Floats, usual: Floats
) -> Detection:
    """For each station, from the forecast's `[step, series]`, and the `usual[slot, series]` that it rests on.

    That curve may hold an event that often recurs, which is no sign that it will today.
    """
    baseline = recent.baseline
    steps = min(len(p50), -(-int(baseline.slots(AHEAD_MINUTES)) // baseline.step_slots))
    width = min(steps, -(-int(baseline.slots(WINDOW_MINUTES)) // baseline.step_slots))
    firsts, slots = np.arange(steps - width + 1), width * baseline.step_slots
    start = recent.now + firsts[:, None] * baseline.step_slots
    low, median = (np.stack([band[first : first + width].sum(0) for first in firsts]) for band in (p10, p50))

    window = recent.expectation.beside(median, start, start + slots)
    known = np.stack(
        [(usual[at : at + slots] + baseline.plan.extra[at : at + slots]).sum(0) for at in start[:, 0]]
    )
    window = Window(median, np.maximum(window.expected, known), window.noise, window.drift)
    factor = common_factor(window.common_ratios(), len(limits.ratio) // MEASURES, network_limits.ratio)
    window = window.scaled(np.fmax(factor, own_level(recent, recent.finished.repeat(MEASURES))))

    minutes = max(slots, 1) * baseline.slot_minutes
    people = limits.people_in(minutes)
    raising = (
        exceeds(window, limits.ratio, people)
        & (window.sigmas() > limits.sigmas_in(minutes))
        & (low > window.expected)
    )
    return Detection.of_worst(
        window, start, np.array(slots), raising, exceeds(window, halfway(limits.ratio), people / 2)
    )
