"""One name for each station, however the feed spells it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from streams.core.config.inputs import Stations
from streams.ingest.columns import distinct

UNKNOWN = "unknown"
MAX_NAME_LENGTH = 100
_SPACING = re.compile(r"[\s\x00-\x1f\u200b\ufeff]+")


def tidy(name: str) -> str:
    """Full-width letters made plain, and runs of white space or padding made a single space."""
    return _SPACING.sub(" ", unicodedata.normalize("NFKC", name)).strip()


def without_accents(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)))


def folded(name: str) -> str:
    """The same for names that differ only in letter case, accents or a final dot, and so are likely one."""
    return without_accents(name).casefold().rstrip(".")


def similar_names(names: Iterable[str]) -> tuple[str, str] | None:
    """Two names that are the same when `folded`."""
    seen: dict[str, str] = {}
    pairs = ((seen.setdefault(folded(name), name), name) for name in names)
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


class StationNames:
    """Gives the canonical name of a station from any spelling, alias, code or device id."""

    def __init__(self, settings: Stations, official: Mapping[str, str] | None = None) -> None:
        """`official` gives the name for a code or another name, and applies after the settings' aliases."""
        self._official = official or {}
        self._aliases = {tidy(alias): tidy(name) for alias, name in settings.aliases.items()}
        self._aliases = {name: name for name in self._aliases.values()} | self._aliases
        self._devices = settings.devices
        self._prefix_lengths = sorted({len(prefix) for prefix in settings.devices}, reverse=True)
        self.canonical = lru_cache(maxsize=1 << 14)(self._canonical)

    @property
    def knows_devices(self) -> bool:
        return bool(self._devices)

    @cached_property
    def named(self) -> set[str]:
        """The stations that the aliases, the devices and the official list speak of."""
        spelled = [*self._aliases.values(), *self._devices.values()]
        return {*map(self.canonical, spelled), *self._official.values()}

    def read(self, column: pa.Array) -> tuple[np.ndarray, list[str]]:
        """Each row's index into a list of names, which may repeat."""
        index, spellings = distinct(column)
        return index, [self.canonical(spelling[: 10 * MAX_NAME_LENGTH]) for spelling in spellings]

    def aliased(self, spelling: str) -> str:
        """For a name that need not be a station's."""
        return self._aliases.get(tidy(spelling), tidy(spelling))

    def of_device(self, device: str) -> str:
        prefixes = (device[:length] for length in self._prefix_lengths)
        return self.canonical(next((self._devices[p] for p in prefixes if p in self._devices), ""))

    def _canonical(self, spelling: str) -> str:
        name = tidy(spelling)
        # 后海站 is 后海, but 城站 and 广州火车站 are names in their own right.
        if name not in self._aliases and len(name) > 2 and name.endswith("站") and not name.endswith("车站"):
            name = name.removesuffix("站")
        name = self._aliases.get(name, name)
        return self._official.get(name) or self._official.get(name.upper()) or name or UNKNOWN
