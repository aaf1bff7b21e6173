"""What a watch reports to the alert book."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Finding:
    subject: str
    start: int  # the minute in which the window begins
    minutes: int | None  # None for a finding about a whole travel date
    observed: float
    expected: float
    level: int  # an index into SEVERITIES
    travel_date: date | None = None
    days_left: int | None = None
    seen: float | None = None

    @property
    def key(self) -> str:
        """What an alert is about. One is open for each at most."""
        return self.subject if self.minutes else f"{self.subject}:{self.travel_date}"
