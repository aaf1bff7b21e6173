"""What can become of a record, and why."""

from collections import Counter
from enum import IntEnum

import numpy as np


class Reason(IntEnum):
    """What became of a row. The numbers are stored, so never change them: 2 to 9 are ignored, 10 on rejected."""

    COUNTED = 0
    DUPLICATE = 1
    FILTERED = 2
    REFUSED = 3
    EMPTY_RECORD = 10
    OVERSIZE = 11
    BAD_JSON = 12
    BAD_ROW = 13
    WRONG_TYPE = 14
    MISSING_FIELD = 15
    BAD_VALUE = 16
    BAD_TIME = 17
    AMBIGUOUS_DATE = 18
    IMPLAUSIBLE_TIME = 19
    FUTURE_TIME = 20
    TOO_LATE = 21
    TOO_MANY_STATIONS = 22
    PAST_DATE = 23
    TOO_MANY_CLIENTS = 24
    AVRO = 25
    PROTOBUF = 26
    UNREADABLE_BATCH = 27
    UNKNOWN_SCHEMA = 28
    BAD_SCHEMA = 29
    CORRUPT_RECORD = 30
    BAD_LOG_LINE = 31

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def account(self) -> str:
        """The name under which such rows are counted, such as `rejected:bad_time`."""
        if self <= Reason.DUPLICATE:
            return self.label
        return f"{'ignored' if self < Reason.EMPTY_RECORD else 'rejected'}:{self.label}"


# The column that a rejection blames, by position. Also part of the chunk format.
FIELDS = (
    "",
    "time",
    "card",
    "station",
    "direction",
    "device",
    "line",
    "origin",
    "destination",
    "travel_date",
    "user",
    "ip",
    "agent",
    "status",
)
OUTCOMES = ("counted", "duplicate", "ignored", "rejected")


def is_rejected(rows: np.ndarray) -> np.ndarray:
    return rows["reason"] >= Reason.EMPTY_RECORD


def exclude(rows: np.ndarray, where: np.ndarray, reason: Reason | np.ndarray, field: str = "") -> None:
    """Give a reason to the rows in the mask `where` that have none yet."""
    if where.any():
        where = where & (rows["reason"] == Reason.COUNTED)
        rows["reason"][where] = reason[where] if isinstance(reason, np.ndarray) else reason
        rows["field"][where] = FIELDS.index(field)


def tally(rows: np.ndarray) -> dict[str, int]:
    """How many of the rows fall under each account."""
    return {Reason(code).account: n for code, n in enumerate(np.bincount(rows["reason"]).tolist()) if n}


def summarise(accounts: dict[str, int]) -> dict[str, int]:
    """`read` and the four outcomes that add up to it."""
    totals: Counter[str] = Counter()
    for account, n in accounts.items():
        totals[account.partition(":")[0]] += n
    return {"read": totals.total()} | {outcome: totals[outcome] for outcome in OUTCOMES}


def describe(accounts: dict[str, int]) -> str:
    """For example: 12 read, 9 counted, 0 duplicate, 0 ignored, 3 rejected (3 bad_time)."""
    totals = ", ".join(f"{n:,} {outcome}" for outcome, n in summarise(accounts).items())
    reasons = [
        f"{n:,} {name.removeprefix('rejected:')}" for name, n in accounts.items() if "rejected:" in name
    ]
    return f"{totals} ({', '.join(reasons)})" if reasons else totals
