"""Flows against capacity, in every quarter of an hour from the last one to an hour from now."""

from dataclasses import dataclass

import numpy as np

from models.network.loading import Loading
from models.network.rows import in_windows

WINDOW_MINUTES, AHEAD_MINUTES = 15, 60
LEVELS = np.array([1, 10 / 9, 4 / 3])  # times the warning threshold: at 0.9, full and a fifth over
LINGERS = 0.95  # likewise
# A flow's error as a share of it, beyond chance: now, and an hour ahead.
ERROR_NOW, ERROR_AHEAD = 0.02, 0.10


@dataclass(frozen=True)
class Overload:
    """A section or station whose flow is expected to pass the warning threshold."""

    place: int
    level: int
    first_window: int  # the first to pass the threshold
    worst_window: int
    people: float  # in the worst
    capacity: float


@dataclass(frozen=True)
class Crowding:
    """People against capacity, as [section or station, window]. Window `n` ends `n` minutes from now."""

    people: np.ndarray
    capacity: np.ndarray  # NaN unless it is known, and there is some, in each of the window's minutes

    @classmethod
    def of(cls, people: np.ndarray, capacity: np.ndarray) -> "Crowding":
        """From [place, minute], beginning one window before now."""
        served = np.nan_to_num(capacity) > 0
        people, capacity, served = (
            in_windows(rows, WINDOW_MINUTES) for rows in (people, np.where(served, capacity, 0), served)
        )
        return cls(people, np.where(served == WINDOW_MINUTES, capacity, np.nan))

    @classmethod
    def of_sections(cls, loading: Loading, columns: slice) -> "Crowding":
        """Of those who want to ride, whether or not they find room."""
        capacity = np.where(loading.service.places[:, columns] > 0, loading.capacity[:, columns], np.nan)
        return cls.of(loading.demand[:, columns], capacity)

    @classmethod
    def of_stations(cls, loading: Loading, columns: slice) -> "Crowding":
        """Of those who enter, leave or change."""
        people = (loading.entering + loading.leaving + loading.changing)[:, columns]
        return cls.of(
            people, np.broadcast_to(loading.service.network.station_capacity[:, None] / 60, people.shape)
        )

    @property
    def load(self) -> np.ndarray:
        return self.people / self.capacity

    def overloads(self, warn_at: float) -> list[Overload]:
        """Where the estimate, less one standard error, passes `warn_at`. The error grows with the time ahead."""
        share = np.linspace(ERROR_NOW, ERROR_AHEAD, self.people.shape[1])
        sure = np.nan_to_num(
            (self.people - np.sqrt(self.people + (share * self.people) ** 2)) / self.capacity
        )
        return [
            Overload(
                place,
                int((sure[place, worst] >= warn_at * LEVELS).sum()) - 1,
                int((sure[place] >= warn_at).argmax()),
                int(worst),
                float(self.people[place, worst]),
                float(self.capacity[place, worst]),
            )
            for place in np.flatnonzero((sure >= warn_at).any(1)).tolist()
            for worst in [sure[place].argmax()]
        ]

    def lingering(self, warn_at: float) -> np.ndarray:
        return np.flatnonzero((self.load >= warn_at * LINGERS).any(1))
