from datetime import timedelta

import numpy as np
import pytest

from models.calendar import Calendar
from streams.config import Settings
from streams.history.od import cells
from streams.history.queries import QueryDay, QueryHistory
from streams.local_time import EPOCH
from streams.outputs.records.base import Outputs
from streams.queries import monitor
from streams.queries.curves import Curves
from streams.queries.learners import PRESALE
from streams.refit.refit import refit
from streams.spine.registry import Registry
from streams.spine.shelf import Shelf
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
    monkeypatch.setattr(monitor, "MOST_RECORDS_A_COMMIT", most)
    settings, shelf = Settings(), Shelf()
    for back in range(1, 20):
        QueryHistory(shelf, settings.retention).write(WORKDAY - timedelta(back), day_of(["A", "B"]))
    refit(PRESALE, settings, shelf)
    leader, outputs = monitor.QueryMonitor(settings, shelf, Registry(2)), Outputs()
    leader.books.marks.closed = leader.books.time.midnight((WORKDAY - EPOCH).days) + 1
    for _ in range(6):
        leader.books.marks.closed += monitor.PROJECT_EVERY_MINUTES
        leader.publish(0, True, 0, outputs)
    assert [record.days_left for record in outputs.latest] == list(range(15))
