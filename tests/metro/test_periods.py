"""Refitting the plans, and following them through a day."""

from datetime import timedelta

import msgspec
import numpy as np
import pytest

from streams.catalog.streams import alert_kinds
from streams.core.config import Settings
from streams.core.local_time import LocalTime
from streams.domain.alerts.tracker import AlertTracker
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import OdDay, OdHistory, cells
from streams.domain.refit.refit import refit
from streams.domain.refit.versions import ServingModel, VersionStore
from streams.engine.registry import NameRegistry
from streams.engine.state_store import StateStore
from streams.ingest.network.reading import load_network
from streams.metro.frame import Section
from streams.metro.periods.now import current_periods
from streams.metro.periods.tracker import PeriodTracker
from streams.metro.periods.trainer import PERIODS
from streams.metro.taps.aggregates import TapAggregates
from streams.metro.taps.count_changes import COUNT
from streams.metro.taps.places import MAX_PLACES, place_name
from tests.feeds import WORKDAY
from tests.metro.periods_line import EDGES, STATIONS, entries, write_network

TODAY = WORKDAY + timedelta(35)  # a Wednesday
WORKDAYS = [day for back in range(34, 0, -1) if (day := TODAY - timedelta(back)).weekday() < 5][-7:]


class Leader:
    def __init__(self, line="", **settings):
        self.settings, self.state, self.rng = Settings(**settings), StateStore(), np.random.default_rng(0)
        registry = NameRegistry(MAX_PLACES)
        registry.numbers([place_name(station, line) for station in STATIONS])
        self.aggregates = TapAggregates(self.settings, self.state, registry)
        self.first = int(LocalTime(self.settings.time).minutes_of(TODAY)[0])
        self.records = []
        self.restart()

    def restart(self):
        self.alerts = AlertTracker("taps", alert_kinds().values(), self.state, self.aggregates.time)
        self.watch = PeriodTracker(self.settings, self.state, self.aggregates, self.alerts)

    def learn(self, days=WORKDAYS, edges=EDGES):
        for day in days:
            counts = np.repeat(self.rng.poisson(entries(edges))[..., None], 2, 2).astype(np.float32)
            FlowHistory(self.state, self.settings.retention).write(day, STATIONS, counts)
        return refit(PERIODS, self.settings, self.state)

    def count(self, rates):
        taps = self.rng.poisson(rates)
        minute, place = np.repeat(np.nonzero(taps), taps[taps > 0], 1)
        counts = np.zeros(len(minute), COUNT)
        counts["minute"], counts["place"], counts["taps"] = self.first + minute, place, 1
        self.aggregates.apply([{"counts": counts.tobytes(), "trips": b""}])

    def close(self, *slots):
        for slot in slots:
            self.records += self.watch.advance(self.first + slot, (self.first + slot) * 60)
            self.alerts.save()
        return self

    def published(self, kind, topic="periods"):
        records = [msgspec.to_builtins(one) for one in self.records if one.topic_name == topic]
        return [one for one in records if one["kind"] == kind]

    def hash(self, key):
        return {
            name: msgspec.json.decode(self.state.get_field(key, name)) for name in self.state.field_names(key)
        }

    @property
    def plans(self):
        return ServingModel(self.state, PERIODS).model().about.plans


@pytest.fixture
def leader():
    leader = Leader()
    leader.learn()
    return leader


def test_with_no_history_nothing_is_fitted_or_published():
    leader = Leader()
    assert leader.learn([]) is None
    assert leader.close(0, 500).records == []


def test_a_first_day_that_began_at_noon_makes_no_plan():
    leader, counts = Leader(), np.repeat(entries()[..., None], 2, 2)
    counts[:540] = np.nan
    FlowHistory(leader.state, leader.settings.retention).write(WORKDAYS[0], STATIONS, counts)
    assert leader.learn([]) is None


def test_each_change_of_period_is_published_once_and_the_night_is_one_period(leader):
    leader.close(0, 250)
    assert leader.hash("periods:now")["network"]["level"] == 3
    leader.close(*range(300, 1701, 100))
    changes = [(one["start"][11:16], one["level"]) for one in leader.published("period")]
    assert changes == [
        *[("03:00", None), ("06:00", 2), ("07:00", 3), ("09:00", 2), ("17:00", 3)],
        *[("19:00", 2), ("22:00", 1), ("23:00", None), ("06:00", 2), ("07:00", 3)],
    ]


@pytest.mark.parametrize(
    ("edges", "reason", "starts", "ends"),
    [
        ([180, 240, 360, 800, 960, 1140, 1200], "early_peak", "16:", "17:01"),
        ([180, 240, 420, 840, 960, 1140, 1200], "long_peak", "08:5", "10:1"),
    ],
)
def test_a_peak_out_of_its_hours_opens_and_resolves_a_record_and_an_alert(
    leader, edges, reason, starts, ends
):
    leader.count(entries(edges))
    opened, resolved = leader.close(0, 1300).published("off_plan")
    assert (opened["reason"], opened["id"], resolved["status"]) == (reason, resolved["id"], "resolved")
    assert opened["start"][11:].startswith(starts)
    assert resolved["end"][11:].startswith(ends)
    assert opened["suggested_headway_s"] == 120 < opened["planned_headway_s"]
    assert [one["status"] for one in leader.published("off_plan", "alerts")] == ["open", "resolved"]


def test_neither_an_ordinary_day_nor_a_silent_station_is_off_plan(leader):
    rates = entries()
    rates[230:700, 0] = 0
    leader.count(rates)
    assert leader.close(0, 1400).published("off_plan") == []


def test_records_do_not_depend_on_how_minutes_close_or_on_restarts():
    def run(step, restarting):
        leader = Leader()
        leader.learn()
        leader.count(entries([180, 240, 420, 800, 960, 1140, 1200]))
        for slot in range(0, 1261, step):
            leader.close(slot)
            if restarting:
                leader.restart()
        return sorted(
            map(msgspec.json.encode, (one for one in leader.records if one.topic_name == "periods"))
        )

    assert run(1260, False) == run(7, True)


def test_a_refit_on_noise_changes_nothing_and_publishes_nothing(leader):
    (first,) = leader.close(300).published("plan")
    assert (first["changes"], first["plan"]) == (
        ["First plan"],
        leader.hash("periods:plans")["network:workday"],
    )
    leader.records.clear()
    assert [leader.learn().outcome for _ in range(3)] == ["accepted"] * 3
    assert leader.close(300).records == []


def test_a_real_shift_and_its_rollback_are_published_with_what_changed(leader):
    leader.close(300).learn(edges=[180, 240, 390, 840, 960, 1140, 1200])
    leader.close(300)
    VersionStore(leader.state, PERIODS).roll_back()
    leader.restart()
    plans = leader.close(300).published("plan")
    assert [(one["revision"], one["changes"]) for one in plans[1:]] == [
        (2, ["09:00 moved to 09:30"]),
        (3, ["09:30 moved to 09:00"]),
    ]
    assert [one["end"][11:16] for one in leader.published("period")] == ["09:00", "09:30", "09:00"]
    assert len({one["id"] for one in plans}) == len({one["id"] for one in leader.published("period")}) == 1


def test_periods_that_fit_the_newest_day_worse_stay_out_of_service(leader):
    assert leader.learn(WORKDAYS[:-1], [180, 240, 480, 840, 960, 1140, 1200]).outcome == "worse"


def test_a_day_with_no_plan_has_no_current_period(leader):
    assert leader.close(2 * 1440 + 300).hash("periods:now")
    assert not leader.close(3 * 1440 + 300).hash("periods:now")


def test_without_a_network_lines_are_the_feeds_own():
    leader = Leader(line="Blue")
    leader.close(0).learn()
    assert set(leader.close(300).hash("periods:now")) == {"network", "line:Blue"}


@pytest.mark.parametrize(("trips", "basis"), [(70_000, "od"), (700, "balanced")])
def test_a_refit_sizes_headways_by_the_stored_trips_unless_few_taps_pair(trips, basis):
    write_network()
    leader = Leader(network={"files": "network"})
    od = OdDay(STATIONS, cells(20, np.array([0]), np.array([2])), np.array([trips]))
    OdHistory(leader.state, leader.settings.retention).write(WORKDAYS[0], od)
    leader.learn()
    assert [(plan.subject, plan.basis) for plan in leader.plans] == [("network", basis), ("Red", basis)]
    assert leader.plans[1].periods[1].load_factor == pytest.approx(0.8, abs=0.03)


def test_the_headway_beside_a_live_load_is_the_one_that_this_load_needs():
    write_network(capacity=500)
    leader = Leader(network={"files": "network"})
    leader.learn()
    leader.close(499, 500)

    def headways(flow, load):
        sections = [Section("A", "B", "Red", False, flow, flow, load, load)]
        periods = current_periods(
            leader.state, sections, load_network(leader.settings), leader.settings.headways
        )
        return {period.subject: (period.headway_s, period.planned_headway_s) for period in periods}

    planned_s = headways(6000, None)["Red"][1]
    assert headways(6000, None) == dict.fromkeys(["network", "Red"], (planned_s, planned_s))
    # 6,000 people an hour fill 15 trains to 80 % of 500.
    assert headways(6000, 1.6) == dict.fromkeys(["network", "Red"], (240, planned_s))
    assert planned_s > 240
