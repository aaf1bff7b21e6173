"""Hours that are called idle hold nothing that a detector would find."""

from datetime import date, timedelta

import numpy as np
import pytest

from models.anomalies.recent import LOOK_BACK_MINUTES
from streams.core.config import Settings
from streams.core.config.surges import Surges
from streams.metro.flow.past import flow_history
from streams.metro.flow.station_detector import StationDetector

DAY, STATIONS = date(2025, 3, 13), ["A", "B", "C", "D"]


@pytest.mark.parametrize("people_per_hour", [20, 750])
@pytest.mark.parametrize("past_days", [0, 3])
def test_no_idle_minute_has_a_finding(people_per_hour, past_days):
    """The flow grows from nothing through the day. Today has bursts, and stations that fall silent."""
    rng, settings = np.random.default_rng(0), Settings(surges=Surges(people_per_hour=people_per_hour))
    rate = np.geomspace(1e-4, 30, 1440)[:, None, None] * np.ones((len(STATIONS), 2))
    days = {DAY - timedelta(1 + n): rng.poisson(rate).astype(np.float32) for n in range(past_days)}
    detector = StationDetector(DAY, STATIONS, flow_history(days, STATIONS, settings), settings)
    counts = rng.poisson(rate)
    counts[300::200, 0, 0] += 45
    counts[np.arange(1440) % 200 > 120, 1] = 0

    outcomes = set()
    for end in range(1, 1440, 4):
        is_idle = detector.is_idle(counts[max(end - LOOK_BACK_MINUTES, 0) : end], end)
        seen = detector.detect(counts[:end], np.zeros(len(STATIONS), int), end)
        outcomes.add((is_idle, any(one.findings for one in seen.values())))
    assert outcomes == {(True, False), (False, False), (False, True)}
