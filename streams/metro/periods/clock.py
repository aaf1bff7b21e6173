"""Minutes of the service day, as a timetable writes them."""

import numpy as np

from streams.core.config.service import Time
from streams.core.errors import UserError
from streams.core.local_time import DAY_MINUTES
from streams.domain.outputs.records.periods import Plan

PeriodSteps = tuple[np.ndarray, np.ndarray]  # the periods' edges in minutes, and their levels from 0


class TimetableClock:
    """Converts minutes of the service day to and from `HH:MM`. Times run on past 24:00, so that they sort."""

    def __init__(self, settings: Time) -> None:
        self.day_starts = settings.day_start_minutes

    def text(self, slot: int) -> str:
        return "{:02}:{:02}".format(*divmod(slot + self.day_starts, 60))

    def slot(self, text: str) -> int:
        hour, minute = map(int, text.split(":"))
        return hour * 60 + minute - self.day_starts

    def steps(self, plan: Plan) -> PeriodSteps:
        edges = [plan.periods[0].start, *(period.end for period in plan.periods)]
        return np.array(list(map(self.slot, edges))), np.array([period.level - 1 for period in plan.periods])

    def span(self, text: str) -> tuple[int, int]:
        """From `06:30-23:00`, `05:00-00:30` or `05:00-24:30`. The same time twice is the whole day."""
        start, end = (self.slot(part) % DAY_MINUTES for part in text.split("-"))
        if start == end:
            return 0, DAY_MINUTES
        if start > (end or DAY_MINUTES):
            raise UserError(
                f"The service hours {text} run across {self.text(0)}, when the service day turns. "
                "Mend them, or set time.day_starts to a time with no trains."
            )
        return start, end or DAY_MINUTES
