"""The parts of the comparison with other engines that need none of them installed."""

import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.peers.by_hand import Tally
from benchmarks.peers.check import true_counts, written_cells, wrong_shares
from benchmarks.peers.protocol import OUTPUTS, UPDATES, Task

SEVEN = 29_029_380  # the minute of 2025-03-12 07:00
TAPS = [
    ("2025-03-12 07:00:10", "a", "North", "in"),
    ("2025-03-12 07:30:00", "a", "South", "out"),
    ("2025-03-12 07:00:10", "a", "North", "in"),  # a repeat
    ("2025-03-12 07:10:00", "a", "Middle", "out"),  # late: the trip ended here
    ("2025-03-12 11:00:21", "b", "South", "out"),
    ("2025-03-12 07:00:20", "b", "North", "in"),  # a second too long before
    ("2025-03-12 07:20:00", "c", "South", "out"),
    ("2025-03-12 07:00:30", "c", "North", "in"),  # after its exit
]


@pytest.fixture
def task(tmp_path):
    for output in OUTPUTS:
        (tmp_path / output).mkdir()
    return Task("", "", 1, len(TAPS), 0, "", str(tmp_path))


@pytest.fixture
def truth():
    return true_counts(
        pa.Table.from_pandas(pd.DataFrame(TAPS, columns=["time", "card", "station", "direction"]))
    )


def test_the_check_pairs_by_time_and_counts_a_repeat_once(truth):
    assert truth["stations"][SEVEN, "North", "in"] == 3
    assert truth["trips"].to_dict() == {(SEVEN, "North", "Middle"): 1, (SEVEN, "North", "South"): 1}


def test_the_peers_own_counting_is_exact_in_any_order(task, truth):
    tally, cards = Tally(task), {}
    for time, card, station, direction in TAPS:
        tally.add(cards.setdefault(card, []), time, station, direction)
        tally.write()
    assert wrong_shares(written_cells(task.path()), truth) == {"stations": 0, "trips": 0}


def test_missing_and_invented_cells_are_wrong_but_a_row_taken_back_is_not(task, truth):
    task.path("trips", UPDATES).write_text(
        "minute,station,other,count,time,diff\n"
        "2025-03-12 07:00,North,Middle,2,0,1\n"
        "2025-03-12 07:00,North,Middle,2,2,-1\n"
        "2025-03-12 07:00,North,Middle,1,2,1\n"
        "2025-03-12 07:00,North,Nowhere,1,2,1\n"
    )
    assert wrong_shares(written_cells(task.path()), truth) == {"stations": 1, "trips": 2 / 3}
