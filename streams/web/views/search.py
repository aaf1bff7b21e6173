"""Finds any metro station or railway OD by name."""

import re
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from streams.domain.views.data import ViewData
from streams.metro.views.day import known_stations
from streams.railway.frame import OdIndex
from streams.railway.views import read_projection
from streams.web.spelling import folded, match

MAX_FOUND = 20
_BETWEEN_ENDS = re.compile(r"[\s>→—–-]+|到|至")


class Found(msgspec.Struct):
    """The best 20 of each kind, best first."""

    stations: Annotated[list[str], Meta(description="Of the metro.")]
    ods: Annotated[list[str], Meta(description="Of the railway, as `origin>destination`.")]


def search(
    data: ViewData,
    q: Annotated[
        str, Meta(max_length=100, description="Part of a name, its pinyin or its initials. Two give an OD.")
    ] = "",
) -> Found:
    """Stations and ODs by name."""
    if not folded(q):
        return Found([], [])
    fits = {name: match(folded(q), name) for name in data.once(known_stations)}
    stations = sorted(filter(fits.get, fits), key=lambda name: (-fits[name], len(name), name))
    index = data.once(read_projection, None)[1]
    return Found(stations[:MAX_FOUND], _ods(index, q) if index else [])


def _ods(index: OdIndex, typed: str) -> list[str]:
    """Those with the name at either end, or with two names in order. Of equal fits, the busier comes first."""

    def fits(text: str) -> np.ndarray:
        return np.array([match(folded(text), name) for name in index.stations], np.int64)

    origin, destination = index.ends
    either = fits(typed)
    scores = np.maximum(2 * either[origin], 2 * either[destination] - 1)
    for gap in list(_BETWEEN_ENDS.finditer(typed))[:5]:  # a name may have gaps of its own
        first, second = typed[: gap.start()], typed[gap.end() :]
        if folded(first) and folded(second):
            scores = np.maximum(scores, 2 * fits(first)[origin] * fits(second)[destination])
    best = np.lexsort((-index.clicks, -scores))[:MAX_FOUND]
    return index.names(best[scores[best] > 0])
