"""`railpulse backtest alerts`, as a user runs it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.alerts import app
from streams.core.errors import UserError
from tests.reports import untranslated

COLUMNS = ["id", "kind", "subject", "start", "end", "severity", "observed", "expected"]
STADIUM = "<b>Stadium</b>"


def write_counts(minutes=60):
    """Three days. On the last, a crowd comes at 15:00, and East has no rows from 09:00 to 11:00."""
    times = pd.date_range("2025-03-10 06:00", "2025-03-12 17:59", freq=f"{minutes}min")
    counts = pd.MultiIndex.from_product(
        [times[times.hour >= 6], [STADIUM, "East", "West"]], names=["time", "station"]
    )
    counts = counts.to_frame(index=False)
    hour = counts["time"].dt.strftime("%d %H")
    crowd = (counts["station"] == STADIUM) & (hour == "12 15")
    counts["entries"] = np.random.default_rng(0).poisson(minutes * np.where(crowd, 90, 30))
    counts[~((counts["station"] == "East") & hour.isin(["12 09", "12 10"]))].to_csv("counts.csv", index=False)


def backtest(*options):
    arguments = ["counts.csv", "--test-from", "2025-03-12", "--out", "out.csv", *options]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    return said, pd.read_csv("out.csv")


@pytest.mark.parametrize("minutes", [2, 15, 60])
def test_alerts_are_found_on_the_tables_own_slots(minutes):
    write_counts(minutes)
    said, alerts = backtest()

    assert list(alerts.columns) == COLUMNS and "Wrote 2 alerts" in said
    gap, surge = alerts.itertuples()
    assert (gap.kind, gap.subject, gap.start[11:16], gap.end[11:16]) == ("feed_gap", "East", "09:00", "11:00")
    assert (surge.kind, surge.subject, surge.severity) == ("surge", STADIUM, "major")
    assert "14:56" <= surge.start[11:16] <= "15:00" and "16:00" <= surge.end[11:16] <= "16:10"
    assert STADIUM not in Path("out.html").read_text().split("<body>")[1]


def test_thresholds_come_from_options_over_the_config():
    write_counts()
    Path("railpulse.toml").write_text("[surges]\nratio = 5\n")
    assert "surge" not in set(backtest()[1]["kind"])
    assert "surge" in set(backtest("--ratio", "2")[1]["kind"])


def test_known_events_are_scored_by_overlap():
    write_counts()
    rows = [f"2025-03-12 12:30,2025-03-12 13:00,{STADIUM}", "2025-03-12 15:00,2025-03-12 16:00,West"]
    Path("events.csv").write_text(
        "\n".join(["start,end,station", *rows, "2025-03-10 15:00,2025-03-10 16:00,West"])
    )
    lines = [line.split() for line in backtest("--events", "events.csv", "--lang", "zh")[0].splitlines()]
    assert ["railpulse", "2", "1", "1.00", "0.50", "0.67"] in lines
    assert untranslated("out.html", STADIUM, "East", "West") == []


def test_a_mistaken_station_is_named():
    write_counts()
    Path("events.csv").write_text("start,end,station\n2025-03-12 15:00,2025-03-12 16:00,Wset\n")
    with pytest.raises(UserError, match="row 2, names a station"):
        backtest("--events", "events.csv")
    Path("railpulse.toml").write_text('[surges.stations."Wset"]\nratio = 2\n')
    with pytest.raises(UserError, match="Wset"):
        backtest()
