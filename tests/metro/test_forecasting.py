"""The flow model inside the service."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from models.flow import training
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.history.tables import DayTable, import_days
from streams.domain.refit.refit import history_stamp, is_due, refit
from streams.domain.refit.versions import Version, VersionStore
from streams.engine.state_store import StateStore
from streams.ingest.count_tables import COUNTS, read_count_table
from streams.metro.flow.trainer import FLOW
from streams.offline.analysis import flow as flow_analysis
from streams.offline.simulator.feed import CLEAN
from tests import oracle
from tests.feeds import WORKDAY, simulated_taps
from tests.in_process import InProcess
from tests.metro.test_detection import play, until

pytestmark = pytest.mark.slow


TRIPS, STATIONS = 20_000, 10


@pytest.fixture(scope="module")
def taps():
    return simulated_taps(TRIPS, STATIONS, faults=CLEAN)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Counts by the minute, zeros included, for twelve days up to and including the day of `taps`."""
    days = [simulated_taps(TRIPS, STATIONS, WORKDAY - timedelta(back), faults=CLEAN) for back in range(12)]
    counts = pd.DataFrame.from_dict(
        oracle.counts(pd.concat(days)), orient="index", columns=["entries", "exits"]
    )
    minutes = pd.date_range(f"{WORKDAY - timedelta(11)} 03:00", periods=12 * 1440, freq="min").strftime(
        "%Y-%m-%dT%H:%M"
    )
    grid = pd.MultiIndex.from_product([minutes, days[0]["station"].unique()], names=["time", "station"])
    path = tmp_path_factory.mktemp("counts") / "counts.parquet"
    counts.set_axis(pd.MultiIndex.from_tuples(counts.index)).reindex(
        grid, fill_value=0
    ).reset_index().to_parquet(path)
    return DayTable.of(read_count_table(Path(path), [COUNTS], Settings()), LocalTime(Settings().time))


def with_history(table, state):
    past = replace(table, rows_by_day={day: rows for day, rows in table.rows_by_day.items() if day < WORKDAY})
    list(import_days(past, state, Settings()))
    return state


@pytest.fixture(scope="module")
def model(table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "MAX_UPDATES", 30)
        return FLOW.task(Settings(), with_history(table, StateStore())).fit(None, True)


def serving(table, model, **settings):
    spine = InProcess(**settings)
    if model:
        VersionStore(spine.state, FLOW).record(Version(0, None, "accepted"), model, "")
    with_history(table, spine.state)
    return spine


def latest(spine, horizon="next_2_hours"):
    return {
        (one["scope"], one["subject"]): one
        for one in spine.records("forecasts")
        if one.get("horizon") == horizon
    }


def test_the_live_service_and_the_backtest_give_the_same_numbers(table, taps, model, monkeypatch):
    spine = serving(table, model)
    play(spine, until(taps, "09:00"), 100)
    monkeypatch.setattr(flow_analysis, "train", lambda *_: model)
    backtest = (
        flow_analysis.FlowStudy(table, Settings(), 5)
        .backtest(WORKDAY, [1, 6], lambda _: None)
        .table.to_pandas()
    )

    live = [
        one
        for one in spine.records("forecasts")
        if one.get("scope") == "station" and one["time"][15] in "05" and one["time"][11:13] == "08"
    ]
    assert len(live) >= 2 * STATIONS
    expected = backtest.astype({"time": str}).set_index(["time", "station", "measure", "steps"])
    for one in live:
        for steps in (1, 6):
            target = str(pd.Timestamp(one["time"][:19]) + pd.Timedelta(minutes=5 * (steps - 1)))
            found = [one["entries"][quantile][steps - 1] for quantile in ("p10", "p50", "p90")]
            assert found == pytest.approx(
                expected.loc[target, one["subject"], "entries", steps].tolist(), abs=0.011
            )


def test_lines_and_the_network_agree_with_their_stations_to_the_end_of_the_day(table, taps, model):
    spine = serving(table, model)
    play(spine, until(taps, "08:00"), 1000)
    spine.restart()
    spine.feed([], after_s=100)

    line_of = dict(zip(taps["station"], taps["line"], strict=True))
    for horizon, fewest_steps in (("next_2_hours", 24), ("rest_of_day", 19 * 12)):
        medians = {subject: np.array(one["exits"]["p50"]) for subject, one in latest(spine, horizon).items()}
        assert len(medians["network", "network"]) >= fewest_steps
        assert medians["network", "network"] == pytest.approx(
            sum(medians["station", name] for name in line_of), abs=0.1
        )
        on_line = sum(medians["station", name] for name, line in line_of.items() if line == "Line 2")
        assert medians["line", "Line 2"] == pytest.approx(on_line, abs=0.1)


def test_declared_events_and_closures_shape_the_forecast(table, taps):
    busiest = taps["station"].value_counts().drop("Stadium").index[0]
    span = {"start": f"{WORKDAY}T08:30", "end": f"{WORKDAY}T09:00"}
    declared = {
        "events": [span | {"station": "Stadium", "entries": 3000}],
        "closures": [span | {"station": busiest}],
    }
    plain, planned = serving(table, None), serving(table, None, **declared)
    for spine in (plain, planned):
        play(spine, until(taps, "08:00"), 4000)

    def ahead(spine, station):
        return latest(spine)["station", station]["entries"]["p50"]

    assert sum(ahead(planned, "Stadium")) - sum(ahead(plain, "Stadium")) == pytest.approx(3000, abs=1)
    assert ahead(planned, busiest).count(0) >= 5 > ahead(plain, busiest).count(0)


def test_a_bad_model_is_set_aside_asks_for_a_refit_and_is_replaced_with_no_restart(
    table, taps, model, monkeypatch
):
    broken = replace(model, biases=(*model.biases[:-1], model.biases[-1] + np.float32([8, 0, 0])))
    spine = serving(table, broken)
    VersionStore(spine.state, FLOW).record(None, None, history_stamp(FLOW, spine.state))
    play(spine, until(taps, "07:30"), 200)
    assert not is_due(FLOW, spine.state) and latest(spine)["network", "network"]["status"] == "ok"

    spine.restart()
    play(spine, until(taps, "09:30")[len(until(taps, "07:30")) :], 200)
    quality = spine.hash("forecasts:quality")
    assert quality["fallen_back"] == "1" and float(quality["wmape"]) > 2 * float(quality["baseline_wmape"])
    assert is_due(FLOW, spine.state) and latest(spine)["network", "network"]["status"] == "fallback"

    monkeypatch.setattr(training, "train", lambda *_: model)
    assert refit(FLOW, spine.settings, spine.state).outcome == "accepted"
    play(spine, until(taps, "09:50")[len(until(taps, "09:30")) :], 200)
    assert latest(spine)["network", "network"]["status"] == "ok"
