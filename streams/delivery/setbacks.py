"""Which alerts have failed to go, so that a message that always fails holds up no other."""

import math
from dataclasses import dataclass

from streams.delivery.stories import Parcel, Story

LONGEST_ASIDE_S = 300
MOST_REFUSALS = 20  # about an hour's


@dataclass
class _Setback:
    failures: int = 0
    refusals: int = 0  # of its content
    first_refused_s: float = math.inf
    aside_until_s: float = 0


class Setbacks:
    """Each new change gives an alert a fresh start, and so does a restart."""

    def __init__(self) -> None:
        self._by_place: dict[bytes, _Setback] = {}
        self._by_id: dict[str, _Setback] = {}

    def sort(self, stories: list[Story], now_s: float) -> tuple[list[Story], list[Story]]:
        """Those never refused, and those due for another try; in each, what has failed least comes first."""
        newest = {story.latest.id: story.entries[-1][0] for story in stories}
        self._by_place = {place: self._by_place.get(place) or _Setback() for place in newest.values()}
        self._by_id = {id_: self._by_place[place] for id_, place in newest.items()}
        fresh, refused = [], []
        for story in sorted(stories, key=lambda story: self._by_id[story.latest.id].failures):
            setback = self._by_id[story.latest.id]
            if not setback.refusals:
                fresh.append(story)
            elif now_s >= setback.aside_until_s:
                refused.append(story)
        return fresh, refused

    def note_failure(self, parcel: Parcel) -> None:
        for setback in self._of(parcel):
            setback.failures += 1

    def set_aside(self, parcel: Parcel, now_s: float) -> None:
        for setback in self._of(parcel):
            setback.refusals += 1
            setback.first_refused_s = min(setback.first_refused_s, now_s)
            setback.aside_until_s = now_s + min(2**setback.refusals, LONGEST_ASIDE_S)

    def is_hopeless(self, parcel: Parcel, accepted_s: float) -> bool:
        """Only if the target has accepted something else meanwhile, and so the fault is this message's."""
        return bool(parcel.announced) and all(
            one.refusals >= MOST_REFUSALS and one.first_refused_s < accepted_s for one in self._of(parcel)
        )

    def _of(self, parcel: Parcel) -> list[_Setback]:
        return [self._by_id[alert.id] for alert in parcel.announced]
