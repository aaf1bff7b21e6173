"""Surges: more people than chance explains, enough to matter, and more than the whole network's rise."""

import numpy as np

from models.anomalies.detection import Detection, Thresholds
from models.anomalies.recent import Recent
from models.anomalies.window import Window, by_series
from models.flow.series import MEASURES, Flags, Floats, Ints, zero_filled

WINDOWS = np.array([3, 5, 7, 10, 20, 30])  # minutes
MIN_MINUTES = np.array([3, 20])  # by measure: exits come a trainload at a time
CURRENT_MINUTES = np.array([10, 20])  # the window that says whether a surge is still going on
MAX_WAIT_MINUTES = 10  # a silence longer than this, beyond a station's habit, is no longer waited out
SPECIAL_MARGIN = 1.15  # for the error in a level that has been seen only briefly
PRIOR_LEVEL = 3  # on a special day, until a station has shown its own
ORDINARY_RISE = 1.03  # of the network; up to this, a station's own drift allows for it
EVENT_PEAK = 2  # a declared crowd may come at this multiple of its even pace


def find_surges(recent: Recent, limits: Thresholds, network_limits: Thresholds) -> Detection:
    """For each station, and then the network.

    A station's last minutes may be unfinished, and a silent one's are empty. So windows are tried that end at
    its last reported slot, and at its last finished one.
    """
    baseline, stations = recent.baseline, len(recent.finished)
    if recent.expectation.is_blank:
        return Detection.empty(stations + 1)
    slots = np.unique(baseline.slots(WINDOWS))[:, None]
    reported = np.maximum(recent.reported, recent.finished - MAX_WAIT_MINUTES // baseline.slot_minutes)
    stop = np.stack([reported, np.minimum(reported, recent.finished)]).repeat(MEASURES, 1)[:, None]
    start = np.maximum(stop - slots, 0)
    window = recent.window(start, stop)  # [end, length, series]
    if not (
        _is_up(recent, window, slots, limits).any()
        or _is_up(recent, window.network(), slots, network_limits).any()
    ):
        return Detection.empty(stations + 1)

    window = window.with_noise_factor(recent.noise_factor)
    low, middle, _ = common = window.common_ratios()
    total = window.network()
    raising, holding = _judge(recent, total, slots, network_limits)
    raising &= (low > network_limits.ratio) & (not baseline.special)
    holding &= (middle > halfway(network_limits.ratio)) & (not baseline.special)
    network = Detection.of_worst(total, np.maximum(recent.now - slots, 0), slots, raising, holding)

    factor = common_factor(common, stations, network_limits.ratio)
    window = window.scaled(np.fmax(factor, own_level(recent, stop[1, 0])))
    raising, holding = _judge(recent, window, slots, limits)
    raising &= ~_as_declared(recent, int(slots.max()), limits.ratio)
    return Detection.of_worst(window, start, slots, raising, holding).with_network(network)


def exceeds(window: Window, ratio: Floats, people: Floats) -> Flags:
    return (window.observed > ratio * window.expected) & (window.observed - window.expected >= people)


def halfway(ratio: Floats) -> Floats:
    return (1 + ratio) / 2


def common_factor(common_ratios: Floats, stations: int, network_ratio: Floats) -> Floats:
    """The rise that the whole network shares, for each series. A station must stand out from it."""
    low, middle, _ = common_ratios
    shared = np.where(low > halfway(network_ratio), middle, low / ORDINARY_RISE)
    return by_series(np.fmax(shared, 1), stations)


def own_level(recent: Recent, stop: Ints) -> Floats | float:
    """On a special day, each series' multiple of expected before the longest window that ends at `stop`."""
    if not recent.baseline.special:
        return 1.0
    return SPECIAL_MARGIN * recent.level_before(stop - recent.baseline.slots(WINDOWS.max()), PRIOR_LEVEL)


def _is_up(recent: Recent, window: Window, slots: Ints, limits: Thresholds) -> Flags:
    """Halfway to the size of a surge. In most minutes no window is, and nothing more need be worked out."""
    return exceeds(window, halfway(limits.ratio), limits.people_in(slots * recent.baseline.slot_minutes) / 2)


def _judge(recent: Recent, window: Window, slots: Ints, limits: Thresholds) -> tuple[Flags, Flags]:
    """Which windows raise a surge, and which keep one open."""
    baseline, subjects = recent.baseline, window.observed.shape[-1] // MEASURES
    shortest, current = (by_series(baseline.slots(each), subjects) for each in (MIN_MINUTES, CURRENT_MINUTES))
    minutes, sigmas = slots * baseline.slot_minutes, window.sigmas()
    people, limit = limits.people_in(minutes), limits.sigmas_in(minutes)
    holding = _is_up(recent, window, slots, limits) & (sigmas > limit / 2) & (slots == current)
    raising = exceeds(window, limits.ratio, people) & (sigmas > limit) & (slots >= shortest)
    return raising & ((slots <= current) | holding.any((0, 1))), holding


def _as_declared(recent: Recent, slots: int, ratio: Floats) -> Flags:
    """The series with a declared crowd in the last `slots`, which may be bunched but is not too large."""
    extra, within = recent.baseline.plan.extra, np.zeros(len(ratio), bool)
    series = np.flatnonzero(extra[max(recent.now - slots, 0) : recent.now].any(0))
    declared = extra[: recent.now, series]
    observed = (
        zero_filled(recent.day[:, series] - recent.baseline.usual[: recent.now, series]) * (declared > 0)
    ).sum(0)
    within[series] = observed <= ratio[series] * np.minimum(
        EVENT_PEAK * declared.sum(0), extra[:, series].sum(0)
    )
    return within
