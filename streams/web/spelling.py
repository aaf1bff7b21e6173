"""Whether what someone has typed names a station: by its own letters, by pinyin, or by pinyin initials."""

import unicodedata
from functools import lru_cache

NO_MATCH, WITHIN, AT_START, WHOLE = range(4)

Readings = tuple[tuple[str, ...], ...]  # for each character of a name, the ways of typing it


def folded(text: str) -> str:
    """Its letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def match(typed: str, name: str) -> int:
    """How well `typed`, which is folded, fits. `hh`, `houh` and `后h` all fit 后海 as a whole."""
    readings = _readings(name)
    if ends := _ends(typed, readings, {0}):
        return WHOLE if len(readings) in ends else AT_START
    return WITHIN if _ends(typed, readings, set(range(1, len(readings)))) else NO_MATCH


def _ends(typed: str, readings: Readings, starts: set[int]) -> set[int]:
    """Where in the name `typed` can end, if each character from a start takes the beginning of a reading."""
    reached = [starts, *(set() for _ in typed)]  # by how much of `typed` has been used
    for used, positions in enumerate(reached[:-1]):
        for position in positions - {len(readings)}:
            for reading in readings[position]:
                for length in range(1, min(len(reading), len(typed) - used) + 1):
                    if reading[length - 1] != typed[used + length - 1]:
                        break
                    reached[used + length].add(position + 1)
    return reached[-1]


@lru_cache(1 << 16)
def _readings(name: str) -> Readings:
    return tuple(map(_readings_of_character, folded(name)))


@lru_cache(1 << 14)
def _readings_of_character(character: str) -> tuple[str, ...]:
    """All of them, since place names often take a rare one, as 六安 does."""
    if character.isascii():
        return (character,)
    from pypinyin import Style, pinyin  # its tables take half a second to load

    return character, *pinyin(character, Style.NORMAL, heteronym=True)[0]
