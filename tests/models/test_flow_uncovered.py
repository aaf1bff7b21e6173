"""Forecasts for the times of day that the history does not cover."""

from dataclasses import replace

import numpy as np
import pytest

from models.flow.forecaster import Forecaster
from tests.models.flow_city import BUSY, SIZES, TODAY, YESTERDAY, ahead, city, expected_flow, is_sound

STEP = 5
ALL = slice(None)


def at(hour, minute=0):
    return (hour - 3) * 60 + minute


def covering(start, end, stations=ALL):
    """Two days by the minute, with no noise. Yesterday has data for `stations` only from `start` to `end`."""
    today = 10 * expected_flow("workday", 1).astype(np.float32)
    yesterday = today.copy()
    yesterday[:start, stations] = yesterday[end:, stations] = np.nan
    return replace(city(TODAY, slot_minutes=1, step_slots=STEP), days={YESTERDAY: yesterday, TODAY: today})


def largest_change(flow):
    """From one step to the next, as a share of the highest flow."""
    return (np.abs(np.diff(flow, axis=0)).max(axis=0) / flow.max(axis=0)).max()


@pytest.mark.parametrize("origin", [at(20), at(20, 3)])
@pytest.mark.parametrize("is_new", [False, True])
def test_an_evening_crowd_does_not_return_after_the_last_trains(origin, is_new):
    history = covering(at(5), at(23, 20))
    history.days[TODAY][at(19, 30) :, BUSY] *= 5
    if is_new:
        history.days[YESTERDAY][:, BUSY] = np.nan
    forecast = ahead(None, history, origin, None)
    night = (at(23, 10) - origin) // STEP
    assert forecast.p50[0, BUSY].min() > 5 * SIZES[BUSY]
    assert not forecast.p50[night:].any()
    assert forecast.p90[night:].max() < 3


@pytest.mark.parametrize("origin", [at(5, 30), at(6, 32), at(8), at(8, 33)])
@pytest.mark.parametrize("stations", [ALL, slice(BUSY, None), slice(1, None)], ids=["all", "one", "most"])
@pytest.mark.parametrize("with_new_station", [False, True])
def test_a_history_of_the_morning_peak_is_joined_at_both_ends(origin, stations, with_new_station):
    history = covering(at(7, 30), at(9, 30), stations)
    if with_new_station:
        history.days[YESTERDAY][:, 3] = np.nan
    forecast = ahead(None, history, origin, (at(22) - origin) // STEP)
    assert is_sound(forecast)
    assert largest_change(forecast.p50) < 0.1
    assert largest_change(forecast.p90) < 0.15


def test_a_hole_in_the_history_is_filled_from_both_sides():
    history = covering(0, 1440)
    history.days[YESTERDAY][at(17) : at(17, 30)] = np.nan
    actual = history.days[TODAY][at(17) : at(17, 30)].reshape(6, STEP, -1, 2).sum(axis=1)
    assert ahead(None, history, at(12), 66).p50[60:] == pytest.approx(actual, rel=0.05)


def test_a_station_follows_the_others_where_only_they_have_history():
    forecast = ahead(None, covering(0, at(12), 0), at(8), None)
    share = forecast.p50[: (at(22) - at(8)) // STEP, 0] / forecast.p50[: (at(22) - at(8)) // STEP, BUSY]
    assert share == pytest.approx(SIZES[0] / SIZES[BUSY], rel=0.05)


def test_once_the_cover_is_past_the_latest_flow_is_carried_forward():
    history = covering(at(7), at(9))
    history.days[TODAY][at(13) :] = 7
    assert ahead(None, history, at(14), None).p50 == pytest.approx(7 * STEP)


def test_the_band_does_not_narrow_where_the_cover_ends():
    history = covering(at(7), at(9))
    saturday = TODAY.replace(day=27)  # it borrows from workdays, so its band is wide
    forecast = Forecaster(None, history.before(TODAY), saturday).forecast(history.days[TODAY][: at(8)])
    width = (forecast.p90 - forecast.p50)[11:]
    assert (np.diff(width, axis=0) > -1e-3).all() and (width[-1] > 2 * width[0]).all()


@pytest.mark.parametrize("steps", [0, 1, 28, 31, 41, 50, 80])
def test_a_short_forecast_is_the_start_of_a_long_one(steps):
    history = covering(at(7, 30), at(9, 30))
    short, whole = (ahead(None, history, at(4), some) for some in (steps, None))
    np.testing.assert_allclose([short.p50, short.p90], [whole.p50[:steps], whole.p90[:steps]], rtol=1e-5)
