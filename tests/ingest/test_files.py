import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.local_time import LocalTime
from streams.domain.event_files import load_events
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdHistory
from streams.domain.history.tables import DayTable, import_days
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import COUNTS, OD, read_count_table
from streams.ingest.files import read_file
from streams.ingest.outcomes import Reason
from streams.ingest.pseudonyms import Pseudonyms
from streams.metro.stream import TAPS
from tests.feeds import WORKDAY
from tests.in_process import NOW_S

CLEAN = """time,card,station,direction
2025-03-13 08:00:00,007,深圳湾公园,in
2025-03-13 08:30:05,007,世界之窗,out
2025-03-13 20:00:00,12,世界之窗,in
"""


def load(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    registry = NameRegistry(100)
    decoder = TAPS.decoder(Settings(), Pseudonyms("k"))
    rows = load_events(
        [(0, read_file(Path(name), decoder.layouts))], decoder, registry, NOW_S, lambda _: None
    )
    return rows, registry.names


def meaning(loaded):
    rows, names = loaded
    return [
        (*rest, names[place])
        for *rest, place in rows[["time", "key", "direction", "reason", "place"]].tolist()
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("gbk"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        "Gate log, March\n\n" + CLEAN.replace("\n", "\n\n,,,\n").rstrip(),
        CLEAN.upper().replace(",", " , "),
        CLEAN.replace("2025-03-13", "13/03/2025"),
        CLEAN.replace("2025-03-13", "3/13/25"),
    ],
    ids=[
        "semicolons",
        "utf-16",
        "gbk",
        "cr",
        "bom",
        "title-and-blanks",
        "upper-case",
        "day-first",
        "month-first",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert meaning(load("saved.csv", content)) == meaning(load("clean.csv", CLEAN))


def test_every_format_reads_alike():
    frame = pd.read_csv(io.StringIO(CLEAN), dtype=str)
    frame.to_json("taps.jsonl", orient="records", lines=True)
    frame["time"] = pd.to_datetime(frame["time"])
    frame.to_excel("taps.xlsx", index=False, startrow=2, engine="xlsxwriter")
    frame.assign(time=frame["time"].dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")).to_parquet(
        "taps.parquet"
    )
    Path("taps.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))

    for name in ("taps.jsonl", "taps.xlsx", "taps.parquet", "taps.csv.gz"):
        assert meaning(load(name)) == meaning(load("clean.csv", CLEAN)), name


def test_a_rejected_row_is_named_by_its_line():
    rows, _ = load("taps.csv", "Title\n" + CLEAN + "\n1,2\nnoon,9,West,in\n")
    assert sorted(rows[rows["reason"] > 0][["offset", "reason"]].tolist()) == [
        (7, Reason.BAD_ROW),
        (8, Reason.BAD_TIME),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("taps.csv", CLEAN.replace("station", "stop"), "no column called station"),
        ("taps.csv", "", "is empty"),
        ("taps.csv", CLEAN.replace("2025-03-13", "03/04/2025"), "day first or month first"),
        ("taps.csv", CLEAN.replace(",in", ",1").replace(",out", ",2"), "bad_value in direction"),
        ("taps.csv", CLEAN.replace(",out", ',"out'), "never closed"),
        (
            "taps.csv",
            CLEAN.replace(",12,", ",6.84102E+15,"),
            "row 4, has a card that a spreadsheet has rounded",
        ),
        ("taps.parquet", CLEAN, "damaged"),
        ("taps.xlsx", CLEAN, "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_gets_a_message_that_names_the_cause(name, content, message):
    with pytest.raises(UserError, match=message):
        load(name, content)


def imported(*tables):
    state, settings = StateStore(), Settings()
    for table in tables:
        Path("table.csv").write_text(table.replace("DAY", str(WORKDAY)))
        days = DayTable.of(
            read_count_table(Path("table.csv"), (OD, COUNTS), settings), LocalTime(settings.time)
        )
        list(import_days(days, state, settings))
    return FlowHistory(state, settings.retention), OdHistory(state, settings.retention)


def test_a_counts_table_is_spread_over_its_minutes_and_absent_rows_stay_missing():
    flow, _ = imported(
        'time,station,entries\nDAY 08:00,A,"1,200"\nDAY 08:10,A,0\nDAY 08:00,B站名站,\nDAY 08:10,B站名,30\n'
    )
    entries = flow.read(WORKDAY, ["A", "B站名", "C"])[299:321, :, 0]  # from 07:59

    assert np.isnan(entries[[0, -1]]).all()
    np.testing.assert_equal(entries[1:-1, :2].reshape(2, 10, 2).sum(1), [[1200, np.nan], [0, 30]])
    assert np.isnan(entries[:, 2]).all()
    assert np.isnan(flow.read(WORKDAY, ["A"])[..., 1]).all()


def test_an_od_table_gives_entries_only_where_no_counts_table_has():
    counts = "time,station,entries\nDAY 08:00,A,90\nDAY 08:30,A,0\n"
    flow, od = imported(counts, "time,origin,destination,trips\nDAY 08:00,A,B,30\nDAY 08:30,B,A,60\n")

    assert np.nansum(flow.read(WORKDAY, ["A", "B"])[..., 0], 0).tolist() == [90, 60]
    assert od.matrix(WORKDAY, ["A", "B"]).toarray()[21].tolist() == [0, 15, 0, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("DAY 08:00,A,5\nDAY 08:10,A,many", "row 3, has entries that is not a count"),
        ("DAY 08:00,A,5\nDAY 08:10,A,1.234", "row 3, has entries whose dot"),
        ("DAY 08:00,A,5\nDAY 08:00,A,6", "row 3, has the time and place of row 2"),
        ("DAY 08:00,A,5\nnoon,A,5\nDAY 08:10,A,5", "row 3, has no date"),
        ("DAY 08:00,West,5\nDAY 08:00,WEST,5", "both West and WEST"),
        ("DAY,A,5\n2025-03-13,A,5", "needs .* counts by the hour or finer"),
    ],
)
def test_a_doubtful_table_is_refused_whole(rows, message):
    with pytest.raises(UserError, match=message):
        imported(f"time,station,entries\n{rows}\n")
