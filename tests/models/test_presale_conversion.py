import numpy as np
import pytest

from models.presale.conversion import fit_conversion

ODS = 60


def market(seed, dates, seats_over_demand=1.1):
    rng, od = np.random.default_rng(seed), np.repeat(np.arange(ODS), dates)
    rate, size = np.geomspace(0.02, 0.2, ODS), np.tile([200, 2000, 20_000], ODS // 3)
    clicks = size[od] * rng.lognormal(0, 0.3, len(od))
    demand = rng.poisson(clicks * rate[od] * rng.lognormal(0, 0.15, len(od)))
    seats = np.ceil(seats_over_demand * size * rate)[od]
    return rate, demand, (od, clicks, np.minimum(demand, seats), demand >= seats)


def test_conversion_is_not_lowered_by_dates_that_sold_out():
    rate, _, sales = market(0, 40)
    assert sales[3].mean() > 0.3
    learnt = fit_conversion(ODS, *sales).rate / rate
    assert learnt.mean() == pytest.approx(1, abs=0.03)
    assert np.abs(learnt - 1).mean() < 0.06


def test_the_band_of_passengers_holds_four_in_five_where_clicks_are_known():
    conversion, (_, demand, (od, clicks, *_)) = fit_conversion(ODS, *market(0, 40)[2]), market(1, 40)
    low, _, high = conversion.passengers(od, np.tile(clicks[:, None], 3)).T
    assert 0.75 < np.mean((low <= demand) & (demand <= high)) < 0.85


def test_an_od_without_sales_takes_the_others_rate_and_a_wider_band():
    rate, _, sales = market(0, 40)
    conversion = fit_conversion(ODS + 1, *sales)
    assert conversion.rate[ODS] == pytest.approx(rate.mean(), rel=0.1)
    assert conversion.variance[ODS] > 5 * conversion.variance[:ODS].max()


def test_an_od_that_always_sells_out_converts_at_least_as_well_as_it_sold():
    od, clicks = np.repeat([0, 1], 10), np.full(20, 1000.0)
    conversion = fit_conversion(2, od, clicks, np.repeat([100.0, 300.0], 10), od == 1)
    assert conversion.rate[0] == pytest.approx(0.1, rel=0.02)
    assert 0.3 <= conversion.rate[1] < 0.6


def test_nothing_is_learnt_where_every_date_sold_out():
    with pytest.raises(ValueError, match="selling out"):
        fit_conversion(1, np.zeros(3, int), np.ones(3), np.ones(3), np.ones(3, bool))
