import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from benchmarks.daily_series import simulate
from models.calendar import Calendar
from models.daily.backtest import backtest, held_out_error
from models.daily.history import DailySeries
from models.daily.model import DailyModel
from models.daily.training import train

HISTORY = simulate(series=4, days=300)
START = 240  # the test span holds the Mid-Autumn Festival and National Day
TEST_FROM = HISTORY.date_of(START)
METHODS = ["calendar", "published"]


@pytest.fixture(scope="module")
def models():
    trained = {method: train(HISTORY.before(TEST_FROM), method, budget=2) for method in METHODS}
    return trained | {"untrained": DailyModel.untrained()}


@pytest.fixture(params=[*METHODS, "untrained"])
def model(request, models):
    return models[request.param]


def with_future_changed(history, origin):
    """Other passengers after the origin, some of them missing, and other clicks made after it."""
    values, queries = history.values.copy(), history.queries.copy()
    values[:, origin + 1 :] *= 3
    values[:, origin + 2 :: 3] = np.nan
    clicked_on = np.arange(queries.shape[1])[:, None] - np.arange(queries.shape[2])
    queries[:, clicked_on > origin] *= 5
    return replace(history, values=values, queries=queries)


def test_changing_the_future_leaves_earlier_forecasts_unchanged(model):
    origins, steps = range(START, START + 20), (1, 2, 7, 14, 60)
    before = model.forecast_from(HISTORY, origins, steps)
    after = model.forecast_from(with_future_changed(HISTORY, origins[9]), origins, steps)
    np.testing.assert_allclose(after[:, :10], before[:, :10], rtol=1e-9)
    assert not np.allclose(after[:, 10:], before[:, 10:], rtol=0.05)


def test_training_is_seeded_and_blind_to_the_future(models):
    again = train(with_future_changed(HISTORY, START - 1).before(TEST_FROM), budget=2)
    np.testing.assert_equal(again.to_arrays(), models["calendar"].to_arrays())


def test_backtest_gives_the_numbers_of_a_live_forecast(model):
    result = backtest(model, HISTORY, TEST_FROM, steps=(1, 30))
    live = model.forecast(HISTORY.before(HISTORY.date_of(START + 10)), steps=30).quantiles
    np.testing.assert_allclose(result.quantiles[:, 10, 0], live[:, 0], rtol=1e-5)
    np.testing.assert_allclose(result.quantiles[:, 39, 1], live[:, 29], rtol=1e-5)


def test_stored_model_forecasts_the_same(model):
    arrays = model.to_arrays()
    assert all(array.dtype.kind in "fiu" and array.flags.c_contiguous for array in arrays.values())
    restored = DailyModel.from_arrays(arrays)
    np.testing.assert_array_equal(
        restored.forecast(HISTORY, 5).quantiles, model.forecast(HISTORY, 5).quantiles
    )


def test_forecasting_does_not_import_torch():
    script = "import sys, models.daily.backtest; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


def test_default_beats_last_week_and_on_holidays_the_published_model(models):
    default, published = (backtest(models[method], HISTORY, TEST_FROM) for method in METHODS)
    assert default.scores().mape < 0.6 * default.scores().baseline_mape
    assert published.scores().mape < published.scores().baseline_mape
    assert default.scores(days="holidays").mape < 0.6 * published.scores(days="holidays").mape


def test_band_holds_about_eight_days_in_ten(models):
    assert 70 < backtest(models["calendar"], HISTORY, TEST_FROM).scores().coverage < 90


def test_band_widens_without_a_refit_when_a_series_turns_rough(models):
    values = HISTORY.values.copy()
    values[:, -40:] *= np.random.default_rng(0).lognormal(0, 0.25, (4, 40))
    calm, rough = (
        models["calendar"].forecast(h, 7).quantiles for h in (HISTORY, replace(HISTORY, values=values))
    )
    assert np.log(rough[..., 2] / rough[..., 0]).mean() > 2 * np.log(calm[..., 2] / calm[..., 0]).mean()


def test_a_series_that_trails_another_is_forecast_from_it():
    swings = np.random.default_rng(0).lognormal(0, 0.1, 401)
    history = DailySeries(
        1000 * np.array([swings[1:], swings[:-1]]), ["out", "back"], HISTORY.first_day, HISTORY.calendar
    )
    since = history.date_of(340)
    model = train(history.before(since), budget=1)
    shared = replace(model, forecaster=replace(model.forecaster, habits=0 * model.forecaster.habits))
    own, without = (backtest(each, history, since).scores(series=1).mape for each in (model, shared))
    assert own < 0.8 * without


def test_presale_queries_improve_the_forecast(models):
    blind = replace(HISTORY, queries=None)
    without = backtest(train(blind.before(TEST_FROM), budget=2), blind, TEST_FROM).scores()
    assert backtest(models["calendar"], HISTORY, TEST_FROM).scores().mape < 0.9 * without.mape


def test_held_out_error_prefers_the_better_model(models):
    trained, untrained = (held_out_error(models[k], HISTORY, TEST_FROM) for k in ("calendar", "untrained"))
    assert trained < untrained


@pytest.mark.parametrize(("days", "share"), [(1, 0), (3, 0), (10, 0), (3, 0.3)])
def test_a_disruption_is_not_a_new_level(models, days, share):
    usual = replace(HISTORY, queries=None)
    values = usual.values.copy()
    values[0, -days:] *= share
    before, after = (
        models["calendar"].forecast(h, 14).quantiles for h in (usual, replace(usual, values=values))
    )
    assert after[0, 7:, 1].sum() == pytest.approx(before[0, 7:, 1].sum(), rel=0.07)


@pytest.mark.parametrize(("days", "factor"), [(10, 3), (10, 0.3), (35, 0.02)])
def test_lasting_shift_becomes_the_new_level(models, days, factor):
    usual = replace(HISTORY, queries=None)
    values = usual.values.copy()
    values[:, -days:] *= factor
    before, after = (
        models["calendar"].forecast(h, 30).quantiles for h in (usual, replace(usual, values=values))
    )
    np.testing.assert_allclose(
        after[:, -1, 1], factor * before[:, -1, 1], rtol=0.25, atol=0.03 * before.max()
    )


def test_series_are_matched_by_name_and_newcomers_warm_up(models):
    usual = models["calendar"].forecast(HISTORY, 3)
    shuffled = models["calendar"].forecast(HISTORY.select(["new", *reversed(HISTORY.names)]), 3)
    assert shuffled.warming_up.tolist() == [True, False, False, False, False]
    np.testing.assert_allclose(shuffled.quantiles[:0:-1], usual.quantiles)


def test_model_still_forecasts_years_after_its_training(models):
    later = simulate(series=4, days=1050)
    forecast = models["calendar"].forecast(later, 7).quantiles[..., 1]
    np.testing.assert_allclose(forecast.mean(axis=1), later.values[:, -28:].mean(axis=1), rtol=0.3)


@pytest.mark.parametrize("method", METHODS)
def test_awkward_series_get_ordered_finite_forecasts(method):
    days = np.arange(100)
    series = {
        "gappy": np.where((days % 3 == 0) | ((days > 50) & (days < 75)), np.nan, 500),
        "never runs": 0 * days,
        "constant": 0 * days + 10_000_000,
        "weekly train": 800 * (days % 7 == 2),
        "sparse": np.random.default_rng(0).poisson(0.3, 100),
        "gone silent": np.where(days < 40, 500, np.nan),
        "just opened": np.where(days > 90, 500, np.nan),
        "no data": days * np.nan,
    }
    history = DailySeries(np.array(list(series.values())), list(series), date(2025, 6, 9), Calendar("CN"))
    forecast = train(history, method, budget=1).forecast(history, 60)
    assert forecast.warming_up.tolist() == [False] * 6 + [True] * 2
    assert np.isfinite(forecast.quantiles).all()
    assert (np.diff(forecast.quantiles, prepend=0) >= 0).all()
    if method == "calendar":
        np.testing.assert_allclose(forecast.quantiles[3, :7, 1], [800, 0, 0, 0, 0, 0, 0], atol=80)


def test_short_history_warms_up_on_the_same_weekday():
    week = [100.0, 110, 120, 130, 140, 50, 40]
    history = DailySeries(np.array([week * 2]), ["a"], date(2025, 3, 3), Calendar("CN"))
    forecast = train(history).forecast(history, 7)
    assert forecast.warming_up.all()
    np.testing.assert_allclose(forecast.quantiles[0, :, 1], week)


def test_misuse_is_refused_with_a_reason(models):
    model = models["calendar"]
    with pytest.raises(ValueError, match="1 to 60 days"):
        model.forecast(HISTORY, 61)
    with pytest.raises(ValueError, match="calendar of CN"):
        model.forecast(replace(HISTORY, calendar=Calendar("US")), 1)
    with pytest.raises(ValueError, match="seen the test days"):
        backtest(model, HISTORY, HISTORY.date_of(START - 1))
    with pytest.raises(ValueError, match="negative"):
        replace(HISTORY, values=-HISTORY.values)
