from datetime import date, timedelta

import numpy as np
import pytest

from models.calendar import Calendar
from models.daily.calendar_process import look_ahead
from models.daily.covariance import Patterns
from models.daily.history import MAX_STEPS, DailySeries
from models.daily.training import train

FIRST_DAY, NEW_YEARS = date(2024, 12, 1), (date(2025, 1, 29), date(2026, 2, 17))
# From five days before the new year to seven after.
HOMEWARD = np.array([1.3, 1.6, 2.0, 2.2, 1.5, 0.8, 0.7, 0.8, 0.9, 1.0, 1.0, 1.0, 1.0])
BACK = np.array([1.0, 0.9, 0.8, 0.7, 0.4, 0.7, 1.2, 1.6, 2.0, 2.2, 2.0, 1.6, 1.3])


def test_each_direction_repeats_its_own_lunar_days_whatever_the_days_off():
    days = (NEW_YEARS[1] - FIRST_DAY).days - 12
    weekend = np.array([(FIRST_DAY + timedelta(n)).weekday() >= 4 for n in range(days)])
    values = 10_000 * (1 + 0.3 * weekend) * np.random.default_rng(0).lognormal(0, 0.03, (2, days))
    start = (NEW_YEARS[0] - FIRST_DAY).days - 5
    values[:, start : start + 13] = expected = 10_000 * np.array([HOMEWARD, BACK])
    history = DailySeries(values, ["homeward", "back"], FIRST_DAY, Calendar("CN"))

    forecast = train(history, budget=1).forecast(history, 20).quantiles[:, 7:, 1]
    assert np.abs(forecast / expected - 1).mean() < 0.08
    assert forecast[1, 4] < 5000  # the eve's trough is not flattened


def test_the_first_festival_is_forecast_as_a_long_holiday():
    calendar, first_day = Calendar("CN"), date(2024, 4, 1)
    days = (NEW_YEARS[0] - first_day).days - 10
    holiday = np.array([calendar.day_type(first_day + timedelta(n)) == "holiday" for n in range(days)])
    history = DailySeries(1000 * (1.0 + holiday[None]), ["a"], first_day, calendar)
    forecast = train(history, budget=1).forecast(history, 16).quantiles[0, 10:, 1]
    assert forecast == pytest.approx(2000, rel=0.1)


def test_without_large_surprises_the_process_gives_the_textbook_forecast():
    days = 100
    patterns = Patterns.of(Calendar("CN"), FIRST_DAY, days + MAX_STEPS)
    weights = patterns.typical_weights
    logs = np.random.default_rng(0).normal(0, 0.01, days)
    logs[40:45] = np.nan
    found = look_ahead(patterns, weights, logs)

    covariance = np.tensordot(weights, patterns.covariances, 1) + 1e-4 * weights.sum() * np.eye(
        days + MAX_STEPS
    )
    seen = np.flatnonzero(np.isfinite(logs))
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, days:]).T
    np.testing.assert_allclose(found.mean[-1], gain @ logs[seen], atol=1e-4)
    variance = (covariance[days:, days:] - gain @ covariance[seen, days:]).diagonal()
    np.testing.assert_allclose(found.spread[-1] ** 2, variance, rtol=1e-3)


@pytest.mark.parametrize(
    ("countries", "keeps"), [("CN", True), ("HK", True), ("KR", True), (["US", "TW"], True), ("US", False)]
)
def test_the_lunar_new_year_is_found_where_it_is_kept(countries, keeps):
    # The first fell on a Sunday.
    assert Calendar(countries).lunar_new_years(2023, 2024) == [date(2023, 1, 22), date(2024, 2, 10)] * keeps
