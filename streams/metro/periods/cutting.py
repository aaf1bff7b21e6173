"""One line's typical day, or the network's, cut into periods."""

from dataclasses import dataclass

import numpy as np

from models.periods.ordered import ordered_partition
from models.periods.partition import Partition, means
from models.periods.published import published_partition
from models.periods.slices import Slices
from streams.core.config.periods import Periods
from streams.metro.periods.clock import PeriodSteps

HOURS_HELD_MINUTES = 20  # service hours read from the counts stay until they are out by more
WORTH_A_CHANGE = 1.1  # the factor by which new periods must cost less than those in force


@dataclass(frozen=True)
class Cut:
    """A typical day's entries in short slices of time, and the periods into which the slices are grouped."""

    slices: Slices
    partition: Partition

    @property
    def steps(self) -> PeriodSteps:
        return self.slices.edges[list(self.partition.edges)], np.array(self.partition.levels)

    @property
    def period_rates(self) -> np.ndarray:
        lengths = np.diff(self.partition.edges)
        return means(self.slices.rates, np.repeat(np.arange(len(lengths)), lengths))

    @property
    def level_rates(self) -> np.ndarray:
        return means(self.slices.rates, self.partition.labels)


def cut(
    entries: np.ndarray, hours: tuple[int, int] | None, rule: Periods, in_force: PeriodSteps | None = None
) -> Cut | None:
    """The periods `in_force` stay unless new ones fit clearly better. None if nobody travels."""
    slices = Slices.of(entries, hours)
    if slices and in_force and not hours:
        held = int(in_force[0][0]), int(in_force[0][-1])
        if np.abs(np.subtract(held, slices.hours)).max() <= HOURS_HELD_MINUTES:
            slices = Slices.of(entries, held)
    if slices is None:
        return None
    shortest = slices.spanning(rule.shortest_minutes)
    if rule.method == "published":
        partition = published_partition(slices, shortest, rule.k).partition
    else:
        partition = ordered_partition(slices.rates, shortest, rule.k)
    if in_force:
        old = slices.partition(*in_force)
        is_operable = np.diff(old.edges).min() >= shortest
        if is_operable and old.cost(slices.rates) <= WORTH_A_CHANGE * partition.cost(slices.rates):
            partition = old
    return Cut(slices, partition)
