"""What a detector reports to the alert tracker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from streams.domain.outputs.records.alerts import Bridging, Measure, Share

NETWORK = "network"  # the subject of a finding about all stations
MAIN_STATIONS, MIN_SHARE = 3, 0.005


@dataclass(frozen=True)
class Finding:
    """One thing that a detector sees in one minute. The tracker turns findings into alerts."""

    subject: str
    start: int  # the minute in which the window begins
    minutes: int | None  # None for a finding with no window, such as one about a whole travel date
    observed: float
    expected: float
    level: int  # an index into SEVERITIES
    travel_date: date | None = None
    days_left: int | None = None
    seen: float | None = None
    measure: Measure | None = None
    origins: Sequence[Share] = ()
    destinations: Sequence[Share] = ()
    detail: str | None = None
    ends: tuple[str, ...] = ()  # of an OD or a section, since a name may have a `>` of its own
    window_start: int | None = None  # where the figures are those of a later window than the first
    bridging: Bridging | None = None

    @property
    def key(self) -> str:
        """What an alert is about. One of each kind is open for it at most."""
        return f"{self.subject}:{self.travel_date}" if self.travel_date and not self.minutes else self.subject


class Detections(NamedTuple):
    """The findings of one kind of alert, and the keys whose open alerts should not resolve yet."""

    findings: list[Finding]
    lingering: set[str]


# Adds the origins or destinations of the people in a finding's window, as far as they can still be told.
Explain = Callable[[Finding], Finding]


def main_shares(people: Mapping[str, float]) -> list[Share]:
    total = sum(people.values())
    largest = sorted(people, key=people.__getitem__, reverse=True)[:MAIN_STATIONS]
    return [
        Share(name, round(people[name] / total, 2)) for name in largest if people[name] > MIN_SHARE * total
    ]
