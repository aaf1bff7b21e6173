"""`railpulse backtest od`, on small tables."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.main import app
from streams.core.errors import UserError
from tests.reports import untranslated


def table(minutes=20, days=2, stations=("A", "B", "<C>")):
    times = pd.date_range("2025-03-10", periods=days * 1440 // minutes, freq=f"{minutes}min")
    rows = pd.MultiIndex.from_product([times[times.hour >= 7], stations, stations])
    frame = rows.to_frame(index=False, name=["time", "origin", "destination"])
    return frame.assign(
        trips=np.random.default_rng(0).poisson(np.resize([0.1, 40, 10, 5], 9), (len(rows) // 9, 9)).ravel()
    )


def run(frame, folder, *options, test_from="2025-03-11"):
    frame.to_csv(folder / "od.csv", index=False)
    arguments = [str(folder / "od.csv"), "--test-from", test_from, "--out", str(folder / "out.csv"), *options]
    return CliRunner().invoke(app, ["backtest", "od", *arguments], catch_exceptions=False).output


@pytest.fixture(autouse=True)
def untrained(monkeypatch):
    """The flow model has its own tests, and training it is slow."""
    monkeypatch.setattr("models.flow.training.train", lambda *_: None)


def test_every_pair_is_forecast_and_the_printed_scores_are_the_files(tmp_path):
    actual = table()
    printed = run(actual.query("trips > 0"), tmp_path, "--lang", "zh")
    written = pd.read_csv(tmp_path / "out.csv", parse_dates=["time"])
    both = written.query("steps == 1").merge(actual)
    errors = both["forecast"] - both["trips"]

    assert list(written) == ["time", "origin", "destination", "steps", "forecast"]
    assert len(written) == 2 * len(both) == len(actual)
    rmse, wmape = map(float, printed.splitlines()[1].split()[2:4])
    assert rmse == pytest.approx(np.sqrt((errors**2).mean()), abs=0.01)
    assert wmape == pytest.approx(100 * errors.abs().sum() / both["trips"].sum(), abs=0.01)
    assert rmse < np.sqrt(2 * both["trips"].mean())  # what copying the one earlier day would give
    assert "<C>" not in (tmp_path / "out.html").read_text() and untranslated("out.html") == []


def test_a_station_that_falls_silent_changes_no_forecast_made_before(tmp_path):
    def forecasts(frame):
        run(frame, tmp_path)
        return pd.read_csv(tmp_path / "out.csv").query("time <= '2025-03-11 12:00:00'")

    full = table().query("trips > 0")
    pd.testing.assert_frame_equal(
        forecasts(full), forecasts(full.query("time < '2025-03-11 12:00' or origin != 'A'"))
    )


@pytest.mark.parametrize(
    ("options", "test_from", "message"),
    [([], "2025-03-10", "after its first day"), (["--steps", "13"], "2025-03-11", "240 minutes")],
)
def test_what_cannot_be_scored_is_refused(tmp_path, options, test_from, message):
    with pytest.raises(UserError, match=message):
        run(table(), tmp_path, *options, test_from=test_from)
