"""Small, permanent numbers for names."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from streams.reading.decoder import Decoder, Events
from streams.reading.verdicts import FIELDS, Reason, condemn
from streams.spine.admission import Admission

NO_ROOM = -1


class Registry:
    """A list of names that only grows, up to a limit. The store's subclass shares it between workers."""

    def __init__(self, limit: int, admission: Admission | None = None) -> None:
        self.limit = limit
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._admission = admission

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """First come, first served."""
        new = [name for name in names if name not in self._numbers]
        if new and len(self.names) < self.limit:
            self._enrol(lambda: new)
        return np.array([self._numbers.get(name, NO_ROOM) for name in names], np.int32)

    def admitted(self, events: Mapping[str, int], beside: Sequence[str]) -> np.ndarray:
        """`numbers` for names from a feed, given how many events each has, as far as the admission allows."""
        new = {name: n for name, n in events.items() if name not in self._numbers}
        if not new or not (admission := self._admission):
            return self.numbers(list(events))
        admission.note(new)
        self._enrol(lambda: admission.choose(self.names, new, list(filter(None, beside))))
        counted_as = (name if name in self._numbers else admission.stand_in(name) for name in events)
        return np.array([self._numbers.get(name, NO_ROOM) for name in counted_as], np.int32)

    def refresh(self) -> None:
        """Learn the names that others have added."""

    def _enrol(self, choose: Callable[[], list[str]]) -> None:
        self._learn(self._admissible(choose()))

    def _admissible(self, new: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(new) if name not in self._numbers][
            : self.limit - len(self.names)
        ]

    def _learn(self, names: list[str]) -> None:
        self._numbers.update((name, number) for number, name in enumerate(names, len(self.names)))
        self.names += names


def registered(events: Events, decoder: type[Decoder], registry: Registry) -> np.ndarray:
    """The events' rows, changed in place to hold the registry's numbers for their names."""
    rows, size = events.rows, len(events.names)
    sound = rows["reason"] == Reason.COUNTED  # a rejected row must not use up a number
    if not sound.any():
        return rows
    counts = np.sum([np.bincount(rows[column][sound], minlength=size) for column in decoder.name_columns], 0)
    used, numbers = np.flatnonzero(counts), np.zeros(size, np.int32)
    offered = dict(zip(map(events.names.__getitem__, used.tolist()), counts[used].tolist(), strict=True))
    numbers[used] = registry.admitted(offered, events.names)
    for column in decoder.name_columns:
        rows[column] = numbers[rows[column]]
        condemn(
            rows, rows[column] == NO_ROOM, Reason.TOO_MANY_STATIONS, column if column in FIELDS else "station"
        )
    return rows
