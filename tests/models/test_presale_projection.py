from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.railway_truth import gather_presales, true_presales
from models.calendar import Calendar
from models.presale.backtest import backtest, plain_pick_up
from models.presale.dates import DateKind, date_kind, date_kinds
from models.presale.presales import Presales
from models.presale.projection import PresaleModel, fit_presale_model, held_out_error, project
from streams.offline.simulator.railway import RailwaySimulator

TODAY = date(2026, 8, 10)
FACTOR = np.array([1, 1, 2, 1, 2, 5, 5, 2.5, 5, 2])


def sales(today=TODAY, history_days=56, presale_days=15, holiday_size=1.0):
    """Whole curves for 40 ODs, future leads included; leads before the history began are NaN."""
    rng = np.random.default_rng(0)
    offsets = np.tile(np.arange(-history_days, presale_days), 40)
    od, travel_date = np.repeat(np.arange(40), len(offsets) // 40), np.datetime64(today) + offsets
    kind = date_kinds(Calendar(), travel_date)
    leads = np.arange(presale_days)
    size = 300 * (1 + od / 4) * FACTOR[kind] * rng.lognormal(0, 0.1, len(od))
    size[kind >= DateKind.HOLIDAY_EVE] *= holiday_size
    curves = rng.poisson(size[:, None] * np.exp(-leads / (2 + od[:, None] % 5))).astype(np.float32)
    curves[offsets[:, None] - leads < -history_days] = np.nan
    return Presales(curves, od * 1000, travel_date, kind)


@pytest.fixture(scope="module")
def model():
    return fit_presale_model(sales().as_of(TODAY))


@pytest.fixture
def selling():
    return sales().on_sale(TODAY)


def test_days_are_known_by_their_role():
    kinds = [date_kind(Calendar(), date(2026, 10, day)).name for day in (1, 4, 7, 8, 9, 10, 11)]
    holiday = ["HOLIDAY_FIRST", "HOLIDAY_MIDDLE", "HOLIDAY_LAST", "HOLIDAY_AFTER"]
    assert kinds == [*holiday, "MIDWEEK", "FRIDAY", "SUNDAY"]  # the 10th is a make-up Saturday


def test_a_day_without_any_query_is_missing_but_a_cell_without_one_is_zero():
    dates = np.array(["2026-08-10"] * 3, dtype="datetime64[D]")
    presales = gather_presales(
        np.array([7, 9, 7]), dates, np.array([0, 2, 30]), np.array([5, 6, 1]), Calendar(), 3
    )
    curves = presales[presales.travel_date == dates[0]].curves
    np.testing.assert_array_equal(curves, [[5, np.nan, 0], [0, np.nan, 6]])


def test_projections_are_close_and_their_intervals_hold_four_in_five(model, selling):
    ahead = selling[selling.days_left(TODAY) > 0]
    projection, final = project(model, ahead, TODAY), ahead.curves.sum(axis=1)
    assert np.abs(projection.p50 / final - 1).mean() < 0.07
    assert 0.7 < np.mean((projection.p10 <= final) & (final <= projection.p90)) < 0.9
    assert (projection.seen <= projection.p10).all()


def test_a_projection_never_sees_the_future(model, selling):
    blind = project(model, selling.as_of(TODAY), TODAY)
    np.testing.assert_array_equal(project(model, selling, TODAY).p50, blind.p50)


def test_only_a_date_far_above_its_usual_level_is_hot_even_if_the_fit_saw_it():
    history = sales().as_of(TODAY)
    planted = (history.od == 5000) & (history.days_left(TODAY) == 4)
    history.curves[planted] *= 3
    np.testing.assert_array_equal(project(fit_presale_model(history), history, TODAY).hot, planted)


def test_a_first_holiday_that_is_busy_everywhere_is_not_hot():
    today = date(2026, 9, 22)
    truth = sales(today, holiday_size=2.5)
    model = fit_presale_model(truth.as_of(date(2026, 9, 8)))
    selling = truth.on_sale(today)
    planted = (selling.od == 5000) & (selling.days_left(today) == 3)
    selling.curves[planted] *= 4
    assert not model.past_holiday
    np.testing.assert_array_equal(project(model, selling, today).hot, planted)


def test_an_unobserved_lead_is_not_a_zero(model, selling):
    before = project(model, selling, TODAY).p50
    selling.curves[:, 8:12] = np.nan
    assert project(model, selling, TODAY).p50.sum() == pytest.approx(before.sum(), rel=0.02)


def test_a_part_day_is_weighed_by_its_share(model, selling):
    evening = project(model, selling, TODAY)
    selling.curves[np.arange(len(selling)), selling.days_left(TODAY)] *= 0.3
    assert project(model, selling, TODAY, day_share=0.3).p50.sum() == pytest.approx(
        evening.p50.sum(), rel=0.02
    )


def test_an_unseen_od_is_projected_but_has_no_usual_level(model, selling):
    near = selling[selling.days_left(TODAY) == 2]
    projection = project(model, replace(near, od=near.od + 1), TODAY)
    assert np.isnan(projection.usual).all()
    assert np.isnan(projection.p_hot).all() and not projection.hot.any()
    assert projection.p50.sum() == pytest.approx(near.curves.sum(), rel=0.1)


@pytest.mark.parametrize(("history_days", "presale_days"), [(0, 15), (6, 15), (13, 30), (3, 1)])
def test_a_short_history_still_projects_and_says_so(model, history_days, presale_days):
    truth = sales(history_days=history_days, presale_days=presale_days)
    young = fit_presale_model(truth.as_of(TODAY))
    selling = truth.on_sale(TODAY)
    projection = project(young, selling, TODAY)
    assert young.warming_up
    assert not model.warming_up
    assert not projection.hot.any()
    assert projection.curves[~np.isnan(selling.curves)].sum() == pytest.approx(
        np.nansum(selling.curves), rel=0.15
    )


def test_a_history_without_queries_is_refused(selling):
    with pytest.raises(ValueError, match="no queries"):
        fit_presale_model(replace(selling, curves=selling.curves * 0))


def test_a_model_survives_export(model, selling):
    restored = PresaleModel.from_arrays(model.to_arrays())
    np.testing.assert_array_equal(project(restored, selling, TODAY).p90, project(model, selling, TODAY).p90)
    assert restored.whole_dates == model.whole_dates


def test_the_held_out_error_prefers_the_better_model():
    truth, cut = sales().as_of(TODAY), TODAY - timedelta(days=3)
    history = truth.as_of(cut)
    good, bad = fit_presale_model(history), fit_presale_model(replace(history, od=history.od[::-1]))
    assert held_out_error(good, truth, [cut]) < held_out_error(bad, truth, [cut]) / 2
    assert np.isnan(held_out_error(good, truth, [TODAY]))


def test_plain_pick_up_adds_or_scales_by_what_followed_on_that_weekday():
    def dated(days, *curves):
        return Presales(
            np.array(curves), np.ones(len(days), int), np.datetime64(TODAY) + days, np.ones(len(days))
        )

    history, now = dated(np.array([-6, -5]), [300.0, 100.0], [9.0, 9.0]), dated(np.array([1]), [5.0, 200.0])
    assert plain_pick_up(history, now, TODAY) == {"additive": [500], "multiplicative": [800]}


def test_a_date_tripled_from_its_first_day_is_hot_ten_days_before_travel(model, selling):
    planted = (selling.od % 5000 == 4000) & (selling.days_left(TODAY) == 10)
    selling.curves[planted] *= 3
    projection = project(model, selling, TODAY)
    np.testing.assert_array_equal(projection.hot, planted)
    assert projection.p_hot[planted].min() > 0.8


def test_a_surge_of_four_weeks_has_not_become_usual(model, selling):
    truth = sales()
    truth.curves[(truth.od == 5000) & (truth.days_left(TODAY) > -28)] *= 2.5
    after = project(fit_presale_model(truth.as_of(TODAY)), truth.on_sale(TODAY), TODAY)
    surging = (selling.od == 5000) & (selling.days_left(TODAY) <= 7)
    assert after.usual[surging] == pytest.approx(project(model, selling, TODAY).usual[surging], rel=0.15)
    ends_hot = truth.on_sale(TODAY).curves.sum(axis=1) >= after.threshold
    assert after.hot[surging].tolist() == ends_hot[surging].tolist() and ends_hot[surging].sum() == 7


def test_a_finished_presale_is_certain(model, selling):
    ended = selling[selling.days_left(TODAY) == 0]
    ended.curves[0] *= 2.5
    projection = project(model, ended, TODAY)
    assert (projection.p10 == projection.p90).all()
    assert projection.p_hot.tolist() == [1] + [0] * 39


def test_the_chance_does_not_jump_at_midnight(model, selling):
    selling = selling[selling.days_left(TODAY) == 6]
    selling.curves[:, 6:9] *= np.linspace(1, 3, 40)[:, None]
    evening, selling.curves[:, 5] = project(model, selling, TODAY).p_hot, 0
    morning = project(model, selling, TODAY + timedelta(1), day_share=0.001).p_hot
    assert evening.max() > 0.9 and morning == pytest.approx(evening, abs=0.15)


def backtested(ods, mean_of, scored=21):
    """Nine weeks of history, then `scored` dates. `mean_of` gives the mean counts [sample, lead] of 20 leads."""
    rng, dates = np.random.default_rng(0), np.datetime64(TODAY) + np.arange(-63, scored)
    curves = rng.poisson(mean_of(rng, (ods * len(dates), 1)) * np.ones(20)).astype(np.float32)
    truth = Presales(
        curves, np.repeat(np.arange(ods), len(dates)), np.tile(dates, ods), np.ones(len(curves), int)
    )
    return pd.concat(table for day in backtest(truth, TODAY, [3, 7], 1.8) for table in day)


def error(rows, method):
    return (rows[method] - rows["final"]).abs().sum()


def test_where_each_date_keeps_its_own_pace_two_months_teach_multiplicative_pick_up():
    rows = backtested(1, lambda rng, shape: 30 * rng.lognormal(0, 0.3, shape), scored=14)
    assert error(rows, "p50") < 1.1 * error(rows, "multiplicative") < 0.6 * error(rows, "additive")


def test_where_early_counts_say_nothing_they_teach_additive_pick_up():
    rows = backtested(
        3, lambda rng, shape: np.where(np.arange(20) < 7, 10, 10 * rng.lognormal(0, 0.5, shape)), 14
    )
    assert error(rows, "p50") < 1.3 * error(rows, "additive") < 0.6 * error(rows, "multiplicative")


def test_bands_and_chances_hold_on_small_counts():
    rows = backtested(100, lambda rng, shape: 0.2 * rng.lognormal(0, 0.5, shape), scored=7)
    assert 0.75 < rows["final"].between(rows["p10"], rows["p90"]).mean() < 0.85
    assert rows["p_hot"].sum() == pytest.approx(rows["ended_hot"].sum(), rel=0.2)
    assert rows.query("p_hot > 0.5")["ended_hot"].mean() > 0.75


def test_many_ods_with_hardly_a_click_leave_the_bands_of_busy_ones_narrow():
    history = true_presales(RailwaySimulator(11, 2000, bot_ratio=0), TODAY - timedelta(27), 28, "clicks")
    projection = project(fit_presale_model(history), history.on_sale(TODAY), TODAY)
    assert (projection.p90 < 5 * projection.p50.clip(10)).all()
