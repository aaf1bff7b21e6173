"""An od table by time of exit, against the entries of the same simulated trips."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streams.core.config import Settings
from streams.ingest.count_tables import COUNTS, OD, read_count_table
from streams.ingest.tables.exit_times import checked_against

RIDE = pd.Timedelta("30min")


@pytest.fixture(autouse=True)
def tables():
    random = np.random.default_rng(0)
    entered = pd.Timestamp("2025-03-03 09:00") + pd.to_timedelta(random.normal(0, 50, 9000).round(), "min")
    trips = pd.DataFrame(
        {"origin": np.resize(list("ABC"), 9000), "destination": np.resize(list("BCA"), 9000)}
    )
    for name, times in {"entry": entered, "exit": entered + RIDE}.items():
        od = trips.assign(time=times.floor("15min")).value_counts().rename("trips")
        od.to_csv(f"{name}.csv")
    counts = trips.assign(time=entered.floor("5min")).value_counts(["time", "origin"]).rename("entries")
    counts.rename_axis(["time", "station"]).to_csv("counts.csv")


def read(name, **od):
    settings = Settings(od=od)
    counts = read_count_table(Path("counts.csv"), [COUNTS], settings)
    return checked_against(read_count_table(Path(name), [OD], settings), [counts], settings)


def cells(table):
    return sorted(
        zip(table.minutes, np.array(table.names)[table.keys].tolist(), table.values[:, 0], strict=True)
    )


def test_table_by_exit_is_moved_to_entry_when_the_user_says_so_or_the_counts_show_it():
    assert cells(read("exit.csv", time_of="exit")) == cells(read("exit.csv")) == cells(read("entry.csv"))
    assert "30 minutes after the counts' entries" in " ".join(read("exit.csv").notes)
    assert "exit" not in " ".join(read("entry.csv").notes)


def test_users_word_overrules_the_counts():
    assert read("exit.csv", time_of="entry").minutes.min() == read("entry.csv").minutes.min() + 30


@pytest.mark.parametrize("minutes", [7, 38, 700])
def test_moved_trips_stay_whole_and_none_is_lost(minutes):
    moved = read("exit.csv", time_of="exit", journey_minutes=minutes).values
    assert moved.sum() == 9000 and not (moved % 1).any() and moved.min() > 0


def test_bengalurus_table_is_noticed_and_hangzhous_is_left_alone(data):
    for city, is_by_exit in {"bengaluru": True, "hangzhou": False}.items():
        od, counts = (
            read_count_table(data / city / f"{one.name}.parquet", [one], Settings()) for one in (OD, COUNTS)
        )
        assert (checked_against(od, [counts], Settings()) is not od) == is_by_exit
