"""A service day's usual flow, which the leader stores for the board."""

from datetime import date

import numpy as np

from streams.core.config import Settings
from streams.core.local_time import DAY_MINUTES, LocalTime
from streams.domain.history.flow import for_stations
from streams.engine.codec import pack, unpack
from streams.engine.frames import kept_until_s
from streams.engine.state_store import CommittedState, StateStore
from streams.metro.flow.past import STEP_MINUTES


def put_usual(
    state: StateStore, day: date, stations: list[str], usual: np.ndarray, settings: Settings
) -> None:
    """`usual` is [minute of the service day, station, measure]."""
    ends = int(LocalTime(settings.time).minutes_of(day)[0]) + DAY_MINUTES
    by_step = usual.reshape(-1, STEP_MINUTES, *usual.shape[1:]).sum(1)
    state.put(f"taps:usual:{day}", pack({"usual": by_step}, stations), kept_until_s(ends, settings))


def read_usual(store: CommittedState, day: date, stations: list[str]) -> np.ndarray:
    """NaN for what is not known."""
    if not (blob := store.get(f"taps:usual:{day}")):
        return np.full((DAY_MINUTES, len(stations), 2), np.nan, np.float32)
    arrays, known = unpack(blob)
    return (for_stations(arrays["usual"], known, stations) / STEP_MINUTES).repeat(STEP_MINUTES, 0)
