"""What the leader projects, as the board needs it.

A frame holds the busiest ODs, and is kept for looking back. Beside the newest, every OD is stored in pages.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta

from models.presale.clusters import NO_CLUSTER
from streams.core.config import Settings
from streams.domain.outputs.records.base import Status
from streams.engine.codec import pack, unpack
from streams.engine.frames import Frame, Frames
from streams.engine.grouping import grouped
from streams.engine.state_store import CommittedState, StateStore
from streams.railway.curves import Curves
from streams.railway.projections import DateProjection

BUSIEST_ODS, MAX_ODS = 200, 400
MAX_WATCHED, MIN_CHANCE_WATCHED = 50, 0.2
PROJECT_EVERY_MINUTES = 30
PAGES_KEY, PAGE_ODS = "queries:frame:pages", 2048
_CLICKS = ("p10", "p50", "p90", "usual", "seen", "bots", "curves")


class Watched(msgspec.Struct, gc=False):
    """An OD and a coming date that may end hot, with its projected and usual final clicks."""

    od: str
    travel_date: date
    p_hot: Annotated[float, Meta(description="The chance that it ends hot.")]
    p50: int
    usual: int


class QueryFrame(Frame, kw_only=True):
    """The demand projections at one minute, stored for the board.

    Its arrays are [travel date from `today`, OD], and `curves` has one more axis, for the lead.
    `totals` is [travel date, people's clicks and bots'] over all ODs.
    """

    today: date
    ods: list[str]
    status: Status
    holidays: list[date]
    watched: list[Watched] = []  # of all ODs


FRAMES = Frames("queries", QueryFrame, PROJECT_EVERY_MINUTES)


class FrameBuilder:
    """Builds a frame and its pages one travel date at a time, since all the projections may not fit in memory."""

    def __init__(self, curves: Curves, today: date, minute: int, alerted: Collection[str]) -> None:
        self._curves, self._today, self._minute = curves, today, minute
        chosen = dict.fromkeys([*curves.busiest(BUSIEST_ODS).tolist(), *curves.named(alerted).tolist()])
        self._ods = np.array(list(chosen)[:MAX_ODS], np.int64)
        self._holidays: list[date] = []
        self._watched: list[tuple[float, Watched]] = []
        self._arrays = _blank(curves.presale_days, len(self._ods)) | {
            "totals": np.zeros((curves.presale_days, 2))
        }
        self._pages: dict[str, bytes] = {}
        self._clicks = np.zeros(len(curves.ods), np.float32)

    def add(self, one: DateProjection) -> DateProjection:
        names = ("p10", "p50", "p90", "usual", "hot", "curves", "seen")
        figures = {name: getattr(one.projection, name) for name in names}
        figures |= {
            "p_hot": one.projection.p_hot.round(2),
            "bots": one.bot_clicks,
            "cluster": one.clusters[0],
        }
        self._add(one.days_left, figures)
        if one.days_left:
            self._watch(one)
        if one.day_class == "holiday":
            self._holidays.append(one.travel_date)
        return one

    def add_only_what_was_seen(self) -> None:
        for lead in range(self._curves.presale_days if len(self._ods) else 0):
            curves = self._curves.of([self._today + timedelta(lead)], features=5).curves
            seen, bots = np.nansum(curves[..., ::4], axis=1).T
            self._add(lead, {"curves": curves[..., 0], "seen": seen, "bots": bots})

    def store(self, state: StateStore, status: Status, settings: Settings) -> None:
        curves = self._curves
        frame = QueryFrame(
            minute=self._minute,
            arrays=self._arrays,
            today=self._today,
            ods=[curves.name(od) for od in self._ods.tolist()],
            status=status,
            holidays=self._holidays,
            watched=sorted((one for _, one in self._watched), key=lambda one: -one.p_hot),
        )
        FRAMES.put(state, frame, settings)
        ends = pa.array(
            np.concatenate([curves.origins, curves.destinations]), pa.string()
        ).dictionary_encode()
        index = {"ends": ends.indices.to_numpy().reshape(2, -1), "clicks": self._clicks}
        state.replace_fields(
            PAGES_KEY, self._pages | {str(self._minute): pack(index, ends.dictionary.to_pylist())}
        )

    def _watch(self, one: DateProjection) -> None:
        """Keeps those with the most clicks at stake, so that small ODs do not crowd out the large."""
        found = one.projection
        likely = np.flatnonzero(found.p_hot >= MIN_CHANCE_WATCHED)
        stake = found.p_hot * (np.maximum(found.p50, found.threshold) - found.usual)
        for od in likely[np.argsort(-stake[likely])[:MAX_WATCHED]].tolist():
            figures = round(float(found.p_hot[od]), 2), round(found.p50[od]), round(found.usual[od])
            self._watched.append((stake[od], Watched(self._curves.name(od), one.travel_date, *figures)))
        self._watched = sorted(self._watched, key=lambda pair: -pair[0])[:MAX_WATCHED]

    def _add(self, lead: int, figures: dict[str, np.ndarray]) -> None:
        """`figures` are of every OD."""
        self._arrays["totals"][lead] = figures["seen"].sum(dtype=float), figures["bots"].sum(dtype=float)
        self._clicks += figures["seen"]
        for name, values in figures.items():
            # Whole clicks take far less room.
            figures[name] = (values.round() if name in _CLICKS else values).astype(self._arrays[name].dtype)
            self._arrays[name][lead] = figures[name][self._ods]
        for page, first in enumerate(range(0, len(self._clicks), PAGE_ODS)):
            some = {name: values[first : first + PAGE_ODS] for name, values in figures.items()}
            self._pages[f"{self._minute}:{page}:{lead}"] = pack(some)


@dataclass(frozen=True)
class OdIndex:
    """Every OD of a frame's pages. An OD's position in these arrays is its place in the pages."""

    stations: list[str]
    ends: np.ndarray  # [origin and destination, OD], as positions in `stations`
    clicks: np.ndarray  # people's so far, on all the dates on sale

    @classmethod
    def read(cls, store: CommittedState, frame: QueryFrame) -> "OdIndex | None":
        """None unless the frame is the newest."""
        if not (blob := store.get_field(PAGES_KEY, str(frame.minute))):
            return None
        arrays, stations = unpack(blob)
        return cls(stations, arrays["ends"], arrays["clicks"])

    def names(self, positions: np.ndarray) -> list[str]:
        return [f"{self.stations[a]}>{self.stations[b]}" for a, b in self.ends[:, positions].T.tolist()]

    def find(self, od: str) -> np.ndarray:
        """Its position, or none. A station's name may have a `>` of its own."""
        origins = [n for n, name in enumerate(self.stations) if od.startswith(f"{name}>")]
        positions = np.flatnonzero(np.isin(self.ends[0], origins))
        return positions[np.array(self.names(positions), object) == od]


def from_pages(
    store: CommittedState, frame: QueryFrame, index: OdIndex, positions: np.ndarray, *, curves: bool = True
) -> QueryFrame | None:
    """The frame with those ODs in place of its own. None if a newer projection has just replaced the pages."""
    days = len(frame.arrays["totals"])
    arrays = _blank(days, len(positions), curves=curves)
    for page, wanted in grouped(positions // PAGE_ODS):
        for lead in range(days):
            if not (blob := store.get_field(PAGES_KEY, f"{frame.minute}:{page}:{lead}")):
                return None
            for name, values in unpack(blob)[0].items():
                if name in arrays:
                    arrays[name][lead, wanted] = values[positions[wanted] % PAGE_ODS]
    arrays["totals"] = frame.arrays["totals"]
    return msgspec.structs.replace(frame, ods=index.names(positions), arrays=arrays)


def _blank(days: int, ods: int, *, curves: bool = True) -> dict[str, np.ndarray]:
    shapes = dict.fromkeys((*_CLICKS, "p_hot"), (days, ods)) | {"curves": (days, ods, days)}
    return {
        **{
            name: np.full(shape, np.nan, np.float32)
            for name, shape in shapes.items()
            if curves or name != "curves"
        },
        "hot": np.zeros((days, ods), bool),
        "cluster": np.full((days, ods), NO_CLUSTER, np.int8),
    }
