"""How often trains run on each section. Times are minutes since the service day began."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from models.calendar import DayType

STEP_MINUTES = 5
STEPS = 1440 // STEP_MINUTES


@dataclass(frozen=True, eq=False)
class DayPlan:
    trains_per_hour: np.ndarray  # float32 [step, section]; 0 where none run, NaN where it is not known
    hours: np.ndarray  # [line, first train and last]; NaN where none run or it is not known

    def by_minute(self, minutes: np.ndarray) -> np.ndarray:
        """Trains an hour, as [minute, section]."""
        return self.trains_per_hour[minutes // STEP_MINUTES]


@dataclass(frozen=True, eq=False)
class Timetable:
    by_day_type: dict[DayType, DayPlan] = field(default_factory=dict)
    by_date: dict[date, DayPlan] = field(default_factory=dict)

    def plan(self, day_type: DayType, day: date | None = None) -> DayPlan | None:
        """The date's own, or else its day type's. Holidays that have none run the weekend's."""
        if day in self.by_date:
            return self.by_date[day]
        stand_in = self.by_day_type.get("weekend") if day_type == "holiday" else None
        return self.by_day_type.get(day_type, stand_in)


def trains_per_hour(times: np.ndarray, trains: np.ndarray) -> np.ndarray:
    """The mean rate in each step, from a running count of `trains` at rising `times`."""
    passed = np.interp(np.arange(STEPS + 1) * STEP_MINUTES, times, trains)
    return np.diff(passed) * 60 / STEP_MINUTES
