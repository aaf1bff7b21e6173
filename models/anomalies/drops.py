"""Drops: a sudden, deep fall at a station that still reports."""

import numpy as np

from models.anomalies.detection import Detection, Thresholds
from models.anomalies.recent import Recent
from models.anomalies.surges import halfway
from models.anomalies.window import Window, by_series
from models.flow.series import MEASURES, Flags, Ints

HALF_MINUTES = np.array([5, 15])  # by measure
BEFORE_MINUTES = 60
MIN_PEOPLE_BEFORE = 50  # with fewer due beforehand, a fall cannot be called sudden


def find_drops(recent: Recent, limits: Thresholds, network_limits: Thresholds) -> Detection:
    """For each station, and then the network.

    Both halves of a window must be low, since one slot alone may be the start of a silence.
    """
    baseline, stations = recent.baseline, len(recent.finished)
    if recent.expectation.is_blank:
        return Detection.empty(stations + 1)
    half, stop = baseline.slots(HALF_MINUTES), recent.finished.repeat(MEASURES)
    lengths = np.stack([baseline.slots(BEFORE_MINUTES) + 2 * half, 2 * half, half, 0 * half])
    edges = np.maximum(stop - by_series(lengths, stations), recent.first)
    minutes, latest = half * baseline.slot_minutes, recent.window(edges[2], edges[3], partly=True)
    station_minutes = by_series(minutes, stations)
    if not (
        _is_down(latest, station_minutes, limits).any()
        or _is_down(latest.network(), minutes, network_limits).any()
    ):
        return Detection.empty(stations + 1)

    # [before, first half, second half]
    parts = _while_reporting(recent, edges).with_noise_factor(recent.noise_factor)
    _, middle, high = parts.common_ratios()

    whole, raising, holding = _judge(parts.network(), minutes, network_limits)
    raising &= (high[1:] < halfway(network_limits.drop_ratio) * np.fmin(high[0], 1)).all(0)
    network = Detection.of_worst(whole, np.maximum(recent.now - 2 * half, 0), 2 * half, raising, holding)

    # A station is held to what the others carry, so that one cause does not raise them all.
    parts = parts.scaled(by_series(np.fmin(middle, 1), stations))
    whole, raising, holding = _judge(parts, station_minutes, limits)
    return Detection.of_worst(whole, edges[1], stop - edges[1], raising, holding).with_network(network)


def _while_reporting(recent: Recent, edges: Ints) -> Window:
    """The windows between `edges`, with nobody expected in slots that were silent, missing or declared."""
    span = slice(int(edges.min()), recent.now)
    counted = (recent.taps[span.start - recent.first :] > 0).repeat(MEASURES, 1)
    counted &= ~np.isnan(recent.day[span]) & ~recent.baseline.plan.affected[span]
    slot = np.arange(span.start, span.stop)[:, None]
    counted = counted & (slot >= edges[:-1, None]) & (slot < edges[1:, None])
    observed, expected, noise, drift = (
        np.einsum("wts,ts->ws", counted, values)
        for values in (
            recent.flow[span.start - recent.first :],
            recent.expectation.by_slot[span],
            recent.baseline.noise[span],
            recent.baseline.drift[span],
        )
    )
    return Window(observed * (expected > 0), expected, noise, drift)


def _is_down(window: Window, minutes: Ints, limits: Thresholds) -> Flags:
    """Halfway to the depth of a drop."""
    missing = window.expected - window.observed
    return (window.observed < halfway(limits.drop_ratio) * window.expected) & (
        missing >= limits.people_in(minutes) / 2
    )


def _judge(parts: Window, half_minutes: Ints, limits: Thresholds) -> tuple[Window, Flags, Flags]:
    """The two halves as one window, whether they raise a drop, and whether they keep one open."""
    ratio, people = limits.drop_ratio, limits.people_in(half_minutes)
    before = np.minimum(parts.observed[0] / np.maximum(parts.expected[0], 1), 1)
    halves = parts.scaled(before)
    low = (halves.observed < ratio * halves.expected) & (halves.expected - halves.observed >= people)
    whole = Window(*(values[1] + values[2] for values in vars(halves).values()))
    raising = (
        low[1]
        & low[2]
        & (whole.sigmas() < -limits.sigmas_in(2 * half_minutes))
        & (parts.expected[0] >= MIN_PEOPLE_BEFORE)
    )
    return whole, raising, _is_down(parts, half_minutes, limits)[2]
