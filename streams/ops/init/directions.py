"""Which of a feed's codes is an entry, and which an exit."""

from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np

from streams.core.config.base import Mapping
from streams.core.errors import UserError
from streams.ingest.columns import distinct
from streams.ingest.decoder import PLACEHOLDERS
from streams.ingest.layouts import MappedRows
from streams.ingest.times import read_times
from streams.ingest.vocabulary import direction_of
from streams.ops.init.questions import Answers, comma_list

MAX_CODES, MAX_CODE_DIGITS = 30, 4  # past these it is some other column, whose values must not be shown
MAX_RIDE_S = 2 * 3600
MIN_RIDES, MIN_MAJORITY = 20, 0.9


def with_directions(taps: MappedRows, answers: Answers) -> tuple[Mapping, str]:
    """The mapping with its values and filter, and how they were found.

    Only the other codes in the sample are ignored: one that turns up later is rejected, and so noticed.
    """
    mapping, (column,) = taps.layout.mapping, taps.layout.sources_of("direction")
    if "direction" in mapping.values:
        return mapping, "as in the built-in layout"
    codes = sorted(filter(None, set(distinct(taps["direction"])[1])))
    if len(codes) > MAX_CODES or not codes:
        raise UserError(
            f"Column {column} has {len(codes):,} different values, so it is no direction. Give --column direction=NAME."
        )
    cards = set(distinct(taps["card"])[1])
    codes = [code for code in codes if len(code) <= MAX_CODE_DIGITS or not (code in cards or code.isdigit())]
    meanings = {code: meaning for code in codes if (meaning := direction_of(code))}
    given = dict.fromkeys(answers.entries, "in") | dict.fromkeys(answers.exits, "out")
    if both := set(answers.entries) & set(answers.exits):
        raise UserError(f"{min(both)} is given as both --entry and --exit. Choose one.")
    meanings, how = (meanings | given, "as given") if given else (meanings, "by their words")
    if not meanings and len(codes) == 2 and (ride := _usual_ride(taps)):
        meanings, how = dict(zip(ride, ("in", "out"), strict=True)), "by the order of each card's taps"
    for meaning, word in (("in", "entry"), ("out", "exit")):
        rest = [code for code in codes if code not in meanings]
        if meaning in meanings.values() or not rest:
            continue
        if len(rest) > 1 or not meanings or how == "by their words":
            question = f"Which value of {column} is an {word}?"
            answer = answers.ask(question, rest, "--entry VALUE and --exit VALUE")
            rest = [answer] if answer in rest else list(map(str.strip, answer.split("+")))
        meanings, how = meanings | dict.fromkeys(rest, meaning), "as given"
    if codes and not meanings.keys() & codes:
        raise UserError(
            f"Column {column} has no value {comma_list(list(meanings))}. It has {comma_list(codes)}."
        )
    others = [code for code in codes if code not in meanings]
    changes = {"values": {"direction": meanings}, "drop": {column: others} if others else {}}
    return mapping.model_copy(update=changes), how


def _usual_ride(taps: MappedRows) -> tuple[str, str] | None:
    """The two codes in the order of a ride: a card's taps that follow each other closely, at two stations."""
    (card, cards), (station, _), (code, codes) = (
        distinct(taps[one]) for one in ("card", "station", "direction")
    )
    times, faults = read_times(taps["time"], ZoneInfo("UTC"), taps.layout.mapping.date_order)
    order = np.lexsort((times, card))
    order = order[(faults == 0)[order] & ~np.isin(cards, list(PLACEHOLDERS))[card[order]]]
    first, then = order[:-1], order[1:]
    rides = (card[first] == card[then]) & (station[first] != station[then]) & (code[first] != code[then])
    rides &= times[then] - times[first] <= MAX_RIDE_S
    seen = Counter(zip(code[first[rides]].tolist(), code[then[rides]].tolist(), strict=True))
    for (entry, leaving), n in seen.most_common(1):
        if n >= max(MIN_RIDES, MIN_MAJORITY * seen.total()) and codes[entry] and codes[leaving]:
            return codes[entry], codes[leaving]
    return None
