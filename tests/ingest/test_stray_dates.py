"""A mistyped date would move the end of the history, and every forecast with it."""

from datetime import date, timedelta
from pathlib import Path

import pytest

from streams.core.config import Settings
from streams.core.errors import UserError
from streams.ingest.count_tables import COUNTS, DAILY, FEATURES, OD, SEATS, read_count_table

MISTYPED = Path(__file__).parent / "cases" / "mistyped-year.csv"
TABLES = {
    "daily": ("date,series,passengers", "{day},North,{n}"),
    "own headings": ("日期,甲,乙", "{day},{n},{n}"),
    "counts": ("time,station,entries", "{day} 08:00,North,{n}"),
    "od": ("time,origin,destination,trips", "{day} 08:00,North,South,{n}"),
    "features": ("travel_date,origin,destination,lead_days,clicks", "{day},North,South,2,{n}"),
}


def run(first, days):
    return [date.fromisoformat(first) + timedelta(n) for n in range(days)]


def read(kind, days, blank=()):
    header, row = TABLES[kind]
    rows = [row.format(day=day, n=5) for day in days] + [row.format(day=day, n="") for day in blank]
    Path("table.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return read_count_table(Path("table.csv"), [COUNTS, DAILY, OD, FEATURES], Settings())


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("stray", ["2092-03-10", "2025-03-10", "2023-03-10", "2004-03-10", "2024-08-10"])
def test_date_in_the_future_or_far_from_the_rest_is_refused_by_its_row(kind, stray):
    days = run("2024-03-01", 40)
    days[9] = stray
    with pytest.raises(UserError, match=f"row 11, .*{stray}[^(]*$"):
        read(kind, days)


@pytest.mark.parametrize("kind", TABLES)
def test_run_of_days_in_the_future_is_refused(kind):
    with pytest.raises(UserError, match=r"row 32, .*future"):
        read(kind, run("2024-03-01", 30) + run("2094-03-31", 30))


@pytest.mark.parametrize(
    "days",
    [
        run("2019-06-01", 240) + run("2023-01-15", 3),  # closed for three years
        run("2022-10-01", 7) + run("2023-10-01", 7) + run("2024-03-01", 200),
        [date(2024, month, 1) for month in (1, 4, 7, 10)],  # a survey day each quarter
    ],
)
def test_real_gaps_are_read(days):
    assert len(read("daily", days).minutes) == len(days)


def test_lone_day_is_read_once_blank_rows_beside_it_vouch_for_it():
    days = [*run("2019-06-01", 240), date(2023, 1, 15)]
    assert len(read("daily", days, blank=run("2023-01-13", 2)).minutes) == 243


@pytest.mark.parametrize("kind", ["daily", "counts"])
def test_blank_rows_in_the_future_or_far_from_the_rest_are_passed_over(kind):
    blank = ["2014-03-01", *run("2094-03-01", 5)]
    assert len(read(kind, run("2024-03-01", 40), blank).minutes) == 40


def test_travel_dates_may_lie_ahead():
    rows = [f"{date.today() + timedelta(lead)},North,South,{lead},5" for lead in [*range(20), 200]]
    for schema, header in ((FEATURES, "lead_days,clicks"), (SEATS, "seats,sales")):
        Path("table.csv").write_text("\n".join([f"travel_date,origin,destination,{header}", *rows]))
        assert len(read_count_table(Path("table.csv"), [schema], Settings()).minutes) == 21


def test_table_wholly_in_the_future_can_be_studied_but_not_imported(without_broker):
    assert len(read("daily", run("2094-03-01", 1)).minutes) == 1
    assert (
        "row 2, has a date, 2094"
        in without_broker.command("history", "import", "table.csv", check=False).stderr
    )


def test_commands_refuse_a_mistyped_year_and_store_nothing(without_broker):
    for command in (["forecast", "--out", "next.csv"], ["history", "import"]):
        done = without_broker.command(*command, MISTYPED, check=False)
        assert done.returncode and "row 22" in done.stderr and "2052-03-23" in done.stderr
    assert not Path("next.csv").exists() and not without_broker.redis.keys("*history*")
