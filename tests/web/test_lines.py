"""The latest flow of each line, on taps whose counts are plain to see."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from streams.core.local_time import LocalTime
from streams.domain.alerts.acts import Acts
from streams.domain.views.data import ViewData
from streams.metro.flow.usual import put_usual
from streams.metro.views.count_range import counts
from streams.metro.views.lines import LatestFlow, lines
from streams.metro.views.metro import metro
from tests.feeds import WORKDAY, as_records, tap
from tests.in_process import InProcess

ENTRIES_A_MINUTE = {("A", "Red"): 40, ("Hub", "Red"): 30, ("Hub", "Blue"): 10, ("B", "Blue"): 20}
USUAL_A_MINUTE = {"A": 20, "Hub": 40, "B": 20}


class DataInMemory(ViewData):
    def __init__(self, service):
        super().__init__(service.settings, service.state, Acts(service.state), "", {})
        self._service, self.status = service, lambda stream: service.hash(f"{stream}:status")

    def names(self, stream):
        return self._service.registry

    def resolved_on(self, day, stream):
        return []


def morning(late_by=0, silent_from=60, usual=USUAL_A_MINUTE):
    """Closed from 08:00 to 08:30. Only station B is late or silent."""
    service = InProcess()
    for now in range(31):
        taps = [
            tap(f"08:{minute:02}:30", f"{minute} {station} {line} {n}", station, line=line)
            for (station, line), people in ENTRIES_A_MINUTE.items()
            for minute in [now - late_by * (station == "B")]
            if 0 <= minute < (silent_from if station == "B" else 60)
            for n in range(people)
        ]
        service.feed(as_records(taps, 50))
    by_minute = np.zeros((1440, len(usual), 2), np.float32)
    time = LocalTime(service.settings.time)
    eight = time.day_and_slot(time.minute_of(datetime(2025, 3, 12, 8)))[1]
    by_minute[eight : eight + 60, :, 0] = list(usual.values())
    put_usual(service.state, WORKDAY, list(usual), by_minute, service.settings)
    return DataInMemory(service)


def figures(flow):
    return flow.line, flow.until[11:16], flow.entries, flow.usual_entries, flow.against_usual


def assert_is_a_step_of_the_boards_chart(network, data):
    flow = metro(data).flow
    step = flow[[step.time for step in flow].index(network.until) - 1]
    assert not step.incomplete
    for field in ("entries", "exits", "usual_entries", "usual_exits"):
        assert getattr(network, field) == getattr(step, field)


def test_a_line_has_its_own_gates_taps_and_its_share_of_an_interchanges_usual():
    view = lines(data := morning())
    assert list(map(figures, [view.network, *view.lines])) == [
        (None, "08:30", 500, 400, 1.25),
        ("Red", "08:30", 350, 250, pytest.approx(1.4, abs=0.005)),
        ("Blue", "08:30", 150, 150, pytest.approx(1, abs=0.005)),
    ]
    assert_is_a_step_of_the_boards_chart(view.network, data)


def test_a_line_that_uploads_late_gives_its_newest_whole_minutes_and_holds_back_no_other():
    view = lines(data := morning(late_by=8))
    assert [figures(one)[:3] for one in (view.network, *view.lines)] == [
        (None, "08:20", 500),
        ("Red", "08:30", 350),
        ("Blue", "08:20", 150),
    ]
    assert_is_a_step_of_the_boards_chart(view.network, data)


@pytest.mark.parametrize("usual", [USUAL_A_MINUTE, {"Elsewhere": 1}], ids=["usual", "no usual"])
def test_a_silent_station_makes_its_line_unknown_and_not_low(usual):
    view = lines(morning(silent_from=20, usual=usual))
    assert (view.network, view.lines[1]) == (LatestFlow(line=None), LatestFlow(line="Blue"))
    assert view.lines[0].entries == 350


def test_a_station_with_no_usual_day_is_counted_but_is_no_rise():
    red = lines(morning(usual={"Hub": 40, "B": 20})).lines[0]
    assert figures(red) == ("Red", "08:30", 350, 150, pytest.approx(1, abs=0.005))


@pytest.mark.parametrize("trouble", [{}, {"late_by": 8}, {"silent_from": 20}], ids=["none", "late", "silent"])
def test_a_range_of_counts_has_the_same_figures_and_is_incomplete_where_a_line_is_unknown(trouble):
    view = lines(data := morning(**trouble))
    for flow in (view.network, *view.lines):
        until = datetime.fromisoformat(flow.until or "2025-03-12T08:30")
        subject = {"line": (flow.line,)} if flow.line else {"station": ("network",)}
        (step,) = counts(data, until - timedelta(minutes=5), until, 5, **subject).counts
        assert step.incomplete == (flow.entries is None)
        assert step.incomplete or (step.entries, step.exits) == (flow.entries, flow.exits)
