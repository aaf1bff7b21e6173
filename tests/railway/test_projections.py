from datetime import timedelta

import numpy as np
import pytest

from models.calendar import Calendar
from streams.core.config import Settings
from streams.core.local_time import EPOCH
from streams.domain.history.od import cells
from streams.domain.history.queries import QueryDay, QueryHistory
from streams.domain.outputs.records.base import Outputs
from streams.domain.refit.refit import refit
from streams.domain.runner import Runner
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.railway import aggregator as aggregator
from streams.railway.curves import Curves
from streams.railway.frame import FRAMES
from streams.railway.stream import QUERIES
from streams.railway.trainers import PRESALE
from tests.feeds import WORKDAY


def day_of(stations, clicks=20, ips=10):
    """The same queries at each lead, from the first station to the second."""
    keys = cells(np.arange(15), np.zeros(15, int), np.ones(15, int))
    return QueryDay(stations, keys, np.tile([clicks, 5, 5, ips, 0], (15, 1)), whole=True)


def test_an_od_is_known_by_its_names_and_a_day_not_seen_is_missing_not_zero():
    days = {WORKDAY: day_of(["A", "B"]), WORKDAY + timedelta(2): day_of(["B", "A"], 30)}
    curves = Curves(days, Calendar(), 15)
    clicks = curves.of([WORKDAY + timedelta(2)]).curves[:, :3, 0]
    by_name = {curves.name(od): curve for od, curve in enumerate(clicks)}
    np.testing.assert_array_equal(by_name["A>B"], [0, np.nan, 20])
    np.testing.assert_array_equal(by_name["B>A"], [30, np.nan, 0])


@pytest.mark.parametrize("most", [4, 100])
def test_each_projection_is_sent_once_however_many_commits_it_takes(monkeypatch, most):
    monkeypatch.setattr(aggregator, "MAX_RECORDS_A_COMMIT", most)
    settings, state = Settings(), StateStore()
    for back in range(1, 20):
        QueryHistory(state, settings.retention).write(WORKDAY - timedelta(back), day_of(["A", "B"]))
    refit(PRESALE, settings, state)
    leader, outputs = Runner(QUERIES, settings, state, NameRegistry(2)).aggregator, Outputs()
    leader.aggregates.checkpoint.closed = leader.aggregates.time.midnight((WORKDAY - EPOCH).days) + 1
    for _ in range(6):
        leader.aggregates.checkpoint.closed += aggregator.PROJECT_EVERY_MINUTES
        leader.prepare_commit(0, True, 0, outputs)
    assert [record.days_left for record in outputs.latest] == list(range(15))


def test_a_date_tripled_from_its_first_day_is_watched_and_its_record_has_the_chance():
    settings, state, travel = Settings(), StateStore(), WORKDAY + timedelta(9)
    for back in range(1, 30):
        day = day_of(["A", "B"], clicks=100, ips=0)
        day.features[9 + back :][:1, 0] *= 3
        QueryHistory(state, settings.retention).write(WORKDAY - timedelta(back), day)
    refit(PRESALE, settings, state)
    leader, outputs = Runner(QUERIES, settings, state, NameRegistry(2)).aggregator, Outputs()
    leader.aggregates.checkpoint.closed = leader.aggregates.time.midnight((WORKDAY - EPOCH).days) + 1
    leader.prepare_commit(0, True, 0, outputs)

    (watched,), (record,) = FRAMES.get(state).watched, [one for one in outputs.latest if one.hot]
    assert (watched.od, watched.travel_date, record.travel_date) == ("A>B", travel, travel)
    assert watched.p_hot == pytest.approx(record.p_hot, abs=0.01) and watched.p50 == record.p50
