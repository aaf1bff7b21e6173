"""Forecasts for the steps that a series' history does not cover.

The flow before such steps is carried forward: the last covered step's forecast or, with none since the origin, the
latest reported flow. Over the hour before the cover begins again, it gives way to the first covered step's forecast.
Both rise and fall with the network's usual flow, whose own gaps are filled in the same way.
"""

import numpy as np

from models.flow.profile import Profile
from models.flow.series import DAY_MINUTES, MEASURES, P90_SIGMAS, Flags, Floats, Ints, in_steps, noise

LATEST_MINUTES = 10
JOIN_MINUTES = 60


class UncoveredSteps:
    """Completes one day's forecasts, so that they do not jump where the history's cover ends or begins."""

    def __init__(self, profile: Profile) -> None:
        self._step_slots = step_slots = profile.step_slots
        self._step_minutes = DAY_MINUTES // len(profile.usual_steps)
        self._join_steps = -(-JOIN_MINUTES // self._step_minutes)
        self._known, self._stations = profile.known, profile.known.shape[1] // MEASURES

        covered = self._covered(0, len(profile.usual_steps))
        before, after, share = _neighbours(covered, self._join_steps)
        usual = in_steps(profile.usual, step_slots) * covered
        filled = (1 - share) * _at(usual, before) + share * _at(usual, after)
        by_slot = np.where(
            covered.repeat(step_slots, 0), profile.usual, filled.repeat(step_slots, 0) / step_slots
        )
        self._network_usual = by_slot.reshape(len(by_slot), -1, MEASURES).sum(axis=1)

    def steps_needed(self, origin: int, steps: int) -> int:
        """How many steps `fill` must be given to get the first `steps` right: they may lead up to a later one."""
        covered = self._covered(origin, steps + self._join_steps - 1)[max(steps - 1, 0) :]
        begins = np.flatnonzero((covered & ~covered[:1]).any(axis=1))
        return steps + int(begins.max(initial=0))

    def fill(self, bands: Floats, flow: Floats) -> None:
        """Replace the uncovered steps of `bands`, which start where `flow` [slot, series] ends.

        `bands` is the median and the distances to p10 and p90, as [3, lead, series].
        """
        origin, steps, step_slots = len(flow), bands.shape[1], self._step_slots
        covered = self._covered(origin, steps)
        if not (series := np.flatnonzero(~covered.all(axis=0))).size:
            return
        # Row 0 is the step before the origin, so that the latest flow is carried like any covered step.
        values = np.pad(bands[..., series], ((0, 0), (1, 0), (0, 0)))
        values[0, 0] = self._latest(flow[:, series])
        covered = np.pad(covered[:, series], ((1, 0), (0, 0)), constant_values=True)
        network = np.pad(self._network_usual, ((step_slots, 0), (0, 0)))
        network = in_steps(network[origin : origin + len(covered) * step_slots], step_slots)[
            :, series % MEASURES
        ]

        def carried(source: Ints) -> Floats:
            then = _at(network, source)  # a nearly empty network says nothing of growth
            return _at(values, source) * np.where(then > self._stations, network / np.maximum(then, 1), 1)

        before, after, share = _neighbours(covered, self._join_steps)
        filled = (1 - share) * carried(before) + share * carried(after)
        hours = (1 - share) * (np.arange(len(covered))[:, None] - before) * self._step_minutes / 60
        width = P90_SIGMAS * np.hypot(1.5 * noise(filled[0]), 0.3 * np.sqrt(hours) * filled[0])
        filled[1:] = np.maximum(filled[1:], width)
        bands[..., series] = np.where(covered, values, filled)[:, 1:]

    def _covered(self, origin: int, steps: int) -> Flags:
        """[lead, series], for as many of those steps as the day has left."""
        steps = min(steps, (len(self._known) - origin) // self._step_slots)
        return (
            in_steps(self._known[origin : origin + steps * self._step_slots], self._step_slots)
            == self._step_slots
        )

    def _latest(self, flow: Floats) -> Floats:
        """People per step in each series' last reported minutes."""
        seen = ~np.isnan(flow)
        slots = self._step_slots * -(-LATEST_MINUTES // self._step_minutes)
        latest = seen & (seen[::-1].cumsum(axis=0, dtype=np.int16)[::-1] <= slots)
        return flow.sum(axis=0, where=latest) / np.maximum(latest.sum(axis=0), 1) * self._step_slots


def _neighbours(covered: Flags, join_steps: int) -> tuple[Ints, Ints, Floats]:
    """For each [step, series]: the nearest covered steps before and after it, and the weight of the one after.

    Where one side has none, the other stands for both.
    """
    step, last = np.arange(len(covered))[:, None], len(covered) - 1
    before = np.maximum.accumulate(np.where(covered, step, -1))
    after = np.minimum.accumulate(np.where(covered, step, last + 1)[::-1])[::-1]
    share = np.clip(1 - (after - step) / np.clip(after - before, 1, join_steps), 0, 1) * (after <= last)
    before, after = np.where(before < 0, after, before), np.where(after > last, before, after)
    return before.clip(0, last), after.clip(0, last), share.astype(np.float32)


def _at(values: Floats, steps: Ints) -> Floats:
    """[..., step, series] at each series' own `steps`."""
    return values[..., steps, np.arange(steps.shape[1])]
