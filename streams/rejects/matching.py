"""Which of a record's rows, as it reads now, take the place of those that were rejected. No I/O."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from streams.spine.rejected import record_numbers

_ROW = ["record", "line"]


@dataclass(frozen=True)
class Matches:
    successors: np.ndarray  # for each rejected row, one of the new rows that replace it; -1 if it stands
    taken: np.ndarray  # a mask of the new rows that replace some
    reshaped: np.ndarray  # a mask of the rejected rows that cannot be told from their counted neighbours


def match(old: np.ndarray, new: np.ndarray) -> Matches:
    """`new` are all the rows of the records that `old` came from.

    A record that divides as it did is matched line by line. One that does not, such as an envelope that is now
    opened, is replaced whole, and only if none of it was counted.
    """
    before, after = _frame(old).assign(size=old["size"]), _frame(new).reset_index(names="row")
    records = after.groupby("record").agg(record_rows=("row", "size"), record_first=("row", "first"))
    lines = after.groupby(_ROW).agg(
        line_rows=("row", "size"), line_first=("row", "first"), line_verdicts=("verdict", "sum")
    )
    both = before.join(records, on="record").join(lines, on=_ROW)
    of_line, of_record = both.groupby(_ROW)["verdict"], both.groupby("record")["verdict"]

    same_shape = (both["size"] == 0) | (both["size"] == both["record_rows"])
    by_line = same_shape & (of_line.transform("size") == both["line_rows"])
    whole = ~by_line.groupby(both["record"]).transform("all") & (of_record.transform("size") == both["size"])
    changed = by_line & ~whole & (of_line.transform("sum") != both["line_verdicts"])

    successors = np.select([whole, changed], [both["record_first"], both["line_first"]], -1).astype(np.int64)
    taken = after["record"].isin(both["record"][whole]).to_numpy() | pd.MultiIndex.from_frame(
        after[_ROW]
    ).isin(pd.MultiIndex.from_frame(both.loc[changed, _ROW]))
    return Matches(successors, taken, (~by_line & ~whole).to_numpy())


def _frame(rows: np.ndarray) -> pd.DataFrame:
    verdict = rows["reason"].astype(np.int64) << 8 | rows["field"]
    return pd.DataFrame(
        {"record": record_numbers(rows), "line": rows["line"].astype(np.int64), "verdict": verdict}
    )
