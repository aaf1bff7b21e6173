from datetime import date

import numpy as np
import pandas as pd
import pytest

from models.calendar import Calendar
from models.daily.backtest import backtest
from models.daily.history import DailySeries
from models.daily.model import DailyModel


def backtest_from_day_21(values, steps=(1,), first_day=date(2025, 3, 3)):
    history = DailySeries(np.array([values], dtype=float), ["a"], first_day, Calendar("CN"))
    return backtest(DailyModel.untrained(), history, history.date_of(21), steps)


def test_zero_and_missing_days_are_not_scored():
    scores = backtest_from_day_21([100] * 21 + [0, np.nan, 200, 100]).scores()
    assert (scores.days, scores.mape, scores.coverage) == (2, pytest.approx(25), 50)
    assert scores.smape == pytest.approx(100 / 3)


def test_baseline_is_the_latest_same_weekday_known_at_the_origin():
    values = np.arange(30.0)
    values[15] = np.nan
    baseline = backtest_from_day_21(values, steps=(1, 7, 8)).baseline
    assert baseline[0, :2].tolist() == [[14, 14, 7], [8, 8, 8]]


def test_no_forecast_starts_inside_the_training_span():
    result = backtest_from_day_21([100] * 31, steps=(1, 7, 60))
    assert [result.scores(step).days for step in result.steps] == [10, 4, 0]


def test_holidays_are_scored_apart():
    result = backtest_from_day_21([100] * 35, first_day=date(2025, 4, 7))  # Labour Day ran from 1 to 5 May
    assert (result.scores(days="holidays").days, result.scores(days="others").days) == (5, 9)


@pytest.mark.parametrize(
    ("day", "like_day"),
    [
        ("2025-01-24", "2024-02-05"),  # five days before the lunar new year
        ("2025-06-01", "2024-06-11"),  # the day after the Dragon Boat Festival
        ("2025-03-12", "2024-03-13"),  # an ordinary Wednesday
    ],
)
def test_analysts_rule_is_last_years_like_day_times_the_growth_known_at_the_origin(day, like_day):
    days = pd.date_range("2023-12-01", "2025-06-30")
    flow = pd.Series(np.random.default_rng(0).uniform(1, 2, len(days)).cumsum(), days)
    history = DailySeries(flow.to_numpy()[None], ["a"], days[0].date(), Calendar("CN"))
    result = backtest(DailyModel.untrained(), history, date(2025, 1, 1), steps=(14,))

    now, then = (flow[:one].iloc[-42:-14].median() for one in (day, like_day))
    assert result.rule[0, result.dates.index(date.fromisoformat(day)), 0] == pytest.approx(
        flow[like_day] * now / then
    )
    assert result.scores(14, days="spring_festival").days == 13


def test_analysts_rule_is_not_scored_without_a_last_year():
    scores = backtest_from_day_21([100] * 21 + [200, 100]).scores()
    assert np.isnan([scores.rule_mape, scores.rule_wmape]).all() and scores.wmape == pytest.approx(100 / 3)
