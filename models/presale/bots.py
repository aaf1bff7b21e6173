"""Tells ticket-grabbing software from people, by rate, regularity, persistence and spread of targets.

A client is a user name, or else an IP and agent. Its day is folded into one 88-byte summary, which starts as
zeros and comes out the same in any order of queries. The verdict depends on the summary alone, and may change
either way as the day fills.

A bot and a crowd that share an address and agent get one verdict, which is the bot's only if it drowns them out. Bots
that rotate addresses, or poll less often than every 4 s, mostly pass.
"""

import numpy as np
from numba import njit

_SLOT_S, _SLOTS = 600, 160  # room for the 25-hour day on which clocks go back
_PHASE_S, _PHASES = 10, 12
_SKETCHES, _WEIGHT_VARIANCE = 6, 21_845  # of the odd numbers from -255 to 255

SUMMARY = np.dtype(
    [
        ("targets", np.uint64),  # a bit for each hashed OD and date
        ("queries", np.uint32),
        ("first_s", np.uint32),
        ("last_s", np.uint32),
        ("slots", np.uint8, (_SLOTS // 8,)),  # a bit for each ten minutes with a query
        ("phases", np.uint16, (_PHASES,)),  # queries in each ten seconds of a two-minute cycle; these wrap
        ("sketch", np.int32, (_SKETCHES,)),  # sums of a random weight per target; see `_concentration`
    ]
)

_MIN_QUERIES = 40
_POLLING_PER_S = 0.25  # a query every 3 s, with some stalls
_SUPERHUMAN_PER_S = 1.5
_TIRELESS_S = 900  # longer than people keep refreshing
_TIRELESS_QUERIES = 3000
_CLOCKWORK_S = 90
_CLOCKWORK_DISPERSION = 0.2
_BURSTY_DISPERSION = 2.0
_FEW_TARGET_BITS = 12
_SOME_TARGET_BITS = 48  # about 90 targets
_FIXATED = 0.03  # a crowd's concentration is under a tenth of this


@njit(cache=True)
def fold(summary: np.void, second: int, target_hash: int) -> None:
    """Add one query to one SUMMARY record, in place. The hash must be well mixed."""
    if summary["queries"] == 0 or second < summary["first_s"]:
        summary["first_s"] = second
    if second > summary["last_s"]:
        summary["last_s"] = second
    summary["queries"] += 1
    summary["targets"] |= np.uint64(1) << (np.uint64(target_hash) & np.uint64(63))
    slot = np.int64(second) // _SLOT_S % _SLOTS
    summary["slots"][slot // 8] |= 1 << slot % 8
    summary["phases"][np.int64(second) // _PHASE_S % _PHASES] += 1
    for n in range(_SKETCHES):
        summary["sketch"][n] += (
            2 * np.int64(np.uint64(target_hash) >> np.uint64(8 * n + 8) & np.uint64(255)) - 255
        )


@njit(cache=True)
def is_bot(summary: np.void, named: bool) -> bool:
    """The verdict on one SUMMARY record; `named` says that the client is a user name."""
    queries = summary["queries"]
    if queries < _MIN_QUERIES:
        return False
    active_s, lasting_s = _time_spent(summary)
    polling = queries >= _POLLING_PER_S * active_s
    target_bits = _bits(summary["targets"])

    if not named and target_bits > _FEW_TARGET_BITS:
        # This may be a crowd behind one address. A crowd is fast and tireless too, but it keeps
        # no beat, and does not go round one short list thousands of times.
        repetitive = target_bits <= _SOME_TARGET_BITS and queries >= 100 * target_bits
        clockwork = polling and _dispersion(summary) < _CLOCKWORK_DISPERSION
        # A bot that drowns out the crowd at its address shows in how few targets get most of the queries.
        fixated = queries >= _TIRELESS_QUERIES and _concentration(summary) >= _FIXATED
        return polling and lasting_s >= _TIRELESS_S and (repetitive or clockwork or fixated)
    if queries >= _TIRELESS_QUERIES or (polling and lasting_s >= _TIRELESS_S):
        return True
    if not polling:
        return False
    if queries >= _SUPERHUMAN_PER_S * max(active_s, 60):
        return named or _dispersion(summary) < _BURSTY_DISPERSION
    if _near_release(summary["first_s"]) and queries < active_s:
        return False
    if lasting_s >= _TIRELESS_S // 2:
        return named or _dispersion(summary) < _BURSTY_DISPERSION
    return lasting_s >= _CLOCKWORK_S and _dispersion(summary) < _CLOCKWORK_DISPERSION


@njit(cache=True)
def _time_spent(summary: np.void) -> tuple[int, int]:
    """Seconds of activity, generously for taking a rate and sparingly for showing persistence."""
    slots = 0
    for byte in summary["slots"]:
        slots += _bits(byte)
    span_s = np.int64(summary["last_s"]) - np.int64(summary["first_s"]) + 1
    if span_s <= slots * _SLOT_S:
        return int(span_s), int(span_s)
    return slots * _SLOT_S, (slots - 3) * _SLOT_S  # two short sittings can touch four slots


@njit(cache=True)
def _near_release(second: int) -> bool:
    """Tickets go on sale at half hours from 08:00 to 18:00, and people refresh steadily from just before."""
    early_s = second + 300
    return 8 * 3600 <= early_s < 18.5 * 3600 and early_s % 1800 < 420


@njit(cache=True)
def _dispersion(summary: np.void) -> float:
    """Variance over mean of the phase counts: near 0 for a timer, 1 for random arrivals, more for bursts."""
    start_s, end_s = np.int64(summary["first_s"]), np.int64(summary["last_s"]) + 1
    chi_square = 0.0
    for phase in range(_PHASES):
        share = (_seconds_in_phase(end_s, phase) - _seconds_in_phase(start_s, phase)) / (end_s - start_s)
        expected = summary["queries"] * share
        excess = (summary["phases"][phase] - expected + 32_768) % 65_536 - 32_768  # undoes the wrap
        chi_square += excess**2 / max(expected, 1.0)
    return chi_square / (_PHASES - 1)


@njit(cache=True)
def _concentration(summary: np.void) -> float:
    """About the chance that two of the queries have one target: the sketch of Alon, Matias and Szegedy."""
    squares = 0.0
    for total in summary["sketch"]:
        squares += (total / summary["queries"]) ** 2
    return squares / (_SKETCHES * _WEIGHT_VARIANCE)


@njit(cache=True)
def _seconds_in_phase(until_s: int, phase: int) -> int:
    cycles, rest_s = divmod(until_s, _PHASE_S * _PHASES)
    return cycles * _PHASE_S + min(max(rest_s - phase * _PHASE_S, 0), _PHASE_S)


@njit(cache=True)
def _bits(word: int) -> int:
    rest, count = np.uint64(word), 0
    while rest:
        rest &= rest - np.uint64(1)
        count += 1
    return count
