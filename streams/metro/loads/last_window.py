"""A summary of the leader's last OD window, from which the board previews an act."""

import numpy as np

from models.od.window import OdWindow
from streams.engine.codec import pack, unpack
from streams.engine.state_store import CommittedState, StateStore

_KEY = "taps:window"
RECENT_MINUTES = 30


def put_window(state: StateStore, window: OdWindow, stations: list[str]) -> None:
    """Keeps its entries, and one set of destinations for all slots: the whole would be too large for each minute."""
    trips = window.trips[
        max(window.now - RECENT_MINUTES - window.first_minute, 0) // window.slot_minutes :
    ].sum(0)
    shares = (trips / trips.sum(1, keepdims=True).clip(1e-9)).astype(np.float16)
    about = [window.first_minute, window.now, window.slot_minutes, stations]
    state.put(_KEY, pack({"entries": np.nan_to_num(window.entries), "shares": shares}, about))


def read_window(store: CommittedState) -> tuple[OdWindow, list[str]] | None:
    """With the names of its rows."""
    if not (blob := store.get(_KEY)):
        return None
    arrays, (first_minute, now, slot_minutes, stations) = unpack(blob)
    by_slot = np.add.reduceat(arrays["entries"], range(0, len(arrays["entries"]), slot_minutes))
    return OdWindow(
        first_minute, now, slot_minutes, arrays["entries"], by_slot[..., None] * arrays["shares"]
    ), stations
