from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.offline.analysis.passengers import passengers_of_hot_table, read_sales

HOT = pd.DataFrame(
    [
        ("A", "B", date(2026, 7, 21), 500, 1800, 2000, 2400, 1000),
        ("A", "B", date(2026, 7, 22), 400, 900, 1000, 1100, 1000),
    ],
    columns=["origin", "destination", "travel_date", "seen", "p10", "p50", "p90", "usual"],
)


def converted(tmp_path, *rows):
    path = Path(tmp_path, "sales.csv")
    path.write_text("\n".join(["travel_date,origin,destination,seats,sales,clicks", *rows]))
    return passengers_of_hot_table(HOT, read_sales(path, Settings()), Settings())


@pytest.mark.parametrize(
    "rows",
    [
        ["2026-07-14,A,B,900,300,3000"],  # its own clicks
        ["2026-07-14,A,B,300,60,", "2026-07-14,A,B,300,40,"],  # usual clicks, and two trains
        ["2026-07-21,A,B,300,50,", "2026-07-22,A,B,20,20,"],  # clicks so far, and a date sold out
    ],
)
def test_sales_are_set_against_the_clicks_that_they_came_from(tmp_path, rows):
    found = converted(tmp_path, *rows)
    assert found["p50"].tolist() == pytest.approx([200, 100], rel=0.02)
    assert found.eval("p10 < 0.9 * p50 and p90 > 1.1 * p50").all()


def test_no_passengers_are_invented_without_sales(tmp_path):
    with pytest.raises(UserError, match="cannot be turned into passengers"):
        converted(tmp_path, "2026-07-14,A,B,900,,")
