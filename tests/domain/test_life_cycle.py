from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import msgspec
import pytest

from streams.catalog.streams import alert_kinds
from streams.core.config import Settings
from streams.core.language import LANGUAGES
from streams.core.local_time import LocalTime
from streams.domain.alerts.acts import ACTS_KEY, COUNT_KEY, MAX_ACTS, Act, kept
from streams.domain.alerts.finding import Finding
from streams.domain.alerts.service_health import StreamHealthCheck
from streams.domain.alerts.tracker import AlertTracker, log_key
from streams.domain.alerts.wording import explanation, headline
from streams.domain.outputs.records.alerts import Share
from streams.engine.state_store import StateStore
from tests.servers import assert_fits_schema

EIGHT = int(datetime(2026, 9, 1, tzinfo=UTC).timestamp()) // 60  # 08:00 in Shanghai
SETTINGS = Settings(
    alerts={"major": {"action": "Hold at the gates", "actions": {"feed_gap": "Call the AFC desk"}}}
)


def crowd(subject="Stadium", level=0, **more):
    return replace(
        Finding(subject, EIGHT, 10, 900, 300, level, measure="entries", ends=tuple(subject.split(">"))),
        **more,
    )


def moment(minutes):
    return datetime.fromtimestamp((EIGHT + minutes) * 60, UTC)


class Room:
    """Every minute has a new book, as if the leader had crashed in between."""

    def __init__(self):
        self.state, self.minutes, self.behind_s, self._acts, self._kinds = StateStore(), 0, 0, [], set()

    def minute(self, lingering=(), **findings):
        self.minutes += 1
        self._kinds |= findings.keys()
        book = AlertTracker(
            "taps", alert_kinds().values(), self.state, LocalTime(SETTINGS.time), SETTINGS.alerts
        )
        closed = EIGHT + self.minutes
        now_s = closed * 60 + self.behind_s
        kinds = [*findings, *(self._kinds - findings.keys())]
        changes = [
            one
            for kind in kinds
            for one in book.update(alert_kinds()[kind], closed, findings.get(kind, []), lingering, now_s)
        ]
        changes += book.review(closed, now_s)
        book.save()
        for change in changes:
            assert_fits_schema("alerts", msgspec.to_builtins(change))
        return changes

    def wait(self, minutes, **options):
        return [change for _ in range(minutes) for change in self.minute(**options)]

    def act(self, kind, minutes=None, **fields):
        now = moment(self.minutes)
        span = {"start": now, "end": now + timedelta(minutes=minutes)} if minutes else {}
        self._acts.append(
            Act(id=len(self._acts) + 1, kind=kind, operator="desk 1", at=now, time=now, **span, **fields)
        )
        self.state.put(ACTS_KEY, msgspec.json.encode(self._acts))
        self.state.put(COUNT_KEY, b"%d" % len(self._acts))


@pytest.fixture
def room():
    return Room()


def test_an_alert_opens_escalates_and_resolves_under_one_id_through_restarts(room):
    thread = room.minute(surge=[crowd()]) + room.wait(4) + room.minute(surge=[crowd(level=1)])
    thread += room.minute(surge=[crowd()]) + room.wait(20, lingering={"Stadium"}) + room.wait(9)

    assert [(one.change, one.severity, one.revision, one.action) for one in thread] == [
        ("opened", "warning", 1, None),
        ("escalated", "major", 2, "Hold at the gates"),
        ("resolved", "major", 3, "Hold at the gates"),
    ]
    assert len({one.id for one in thread}) == 1 and thread[-1].end == "2026-09-01T08:27:00+08:00"
    assert room.state.field_names(log_key("taps", date(2026, 9, 1))) == [thread[0].id]


def test_the_action_for_a_crowd_is_not_given_for_anything_else(room):
    changes = room.minute(feed_gap=[crowd("A", 1)], drop=[crowd("B", 1)])
    assert [one.action for one in changes] == ["Call the AFC desk", None]


def test_one_cause_makes_one_incident(room):
    from_the_stadium = {"origins": [Share("Stadium", 0.6), Share("Harbour", 0.05)]}
    first = room.minute(surge=[crowd()])[0]
    later = room.minute(
        surge=[crowd(), crowd("Harbour")],
        od_surge=[crowd("Stadium>Park", measure=None), crowd("Mill>Quay", measure=None)],
        predicted_surge=[crowd("Park", measure="exits", **from_the_stadium)],
        overload=[crowd("Bridge>Park", measure=None, **from_the_stadium)],
        feed_gap=[crowd("Park"), crowd("Gate")],
    )

    assert {(one.kind, one.subject) for one in later if one.incident == first.id} == {
        ("od_surge", "Stadium>Park"),
        ("predicted_surge", "Park"),
        ("overload", "Bridge>Park"),
    }
    assert (
        len({one.incident for one in later}) == 4
    )  # and Harbour, Mill, and the two silent stations together


def test_stations_that_stand_out_of_a_network_wide_rise_join_its_incident_unless_graver(room):
    changes = room.minute(surge=[crowd("network"), crowd("A"), crowd("B"), crowd("C", 2)])
    assert [one.incident == changes[0].id for one in changes] == [True, True, True, False]


def test_an_escalation_needs_acknowledging_again(room):
    alert = room.minute(surge=[crowd()])[0]
    room.act("acknowledge", alerts={alert.id: "warning"})
    thread = room.minute(surge=[crowd()]) + room.minute(surge=[crowd(level=2)])
    assert [(one.change, one.acknowledged_by) for one in thread] == [
        ("acknowledged", "desk 1"),
        ("escalated", None),
    ]


def test_a_silence_covers_its_station_and_time_and_what_outlasts_it_is_announced(room):
    room.act("silence", 10, station="Stadium")
    opened = room.minute(surge=[crowd(), crowd("Park")], od_surge=[crowd("Park>Stadium")])
    assert [one.silenced for one in opened] == [True, False, True]
    (again,) = [one for one in room.wait(12, surge=[crowd()]) if one.status == "open"]
    assert (again.subject, again.change, again.silenced) == ("Stadium", "reissued", False)


def test_a_silence_covers_all_that_the_stations_crowd_causes_but_not_the_crowd_that_reaches_it(room):
    from_there = {"origins": [Share("Stadium", 0.12)], "measure": None}
    findings = {
        "surge": [crowd()],
        "overload": [crowd("Bridge>Park", **from_there), crowd("Mill", **from_there)],
    }
    assert len({one.incident for one in room.minute(**findings)}) == 1
    room.act("silence", 10, station="Mill")
    assert [one.subject for one in room.minute(**findings) if one.silenced] == ["Mill"]
    room.act("silence", 10, station="Stadium")
    assert [one.subject for one in room.minute(**findings) if one.silenced] == ["Stadium", "Bridge>Park"]


def test_an_alert_from_a_backlog_is_announced_only_if_it_is_still_open_after_catching_up(room):
    room.behind_s = 3600
    assert [
        one.stale for one in room.minute(surge=[crowd(), crowd("Park")]) + room.wait(9, surge=[crowd()])
    ] == [True] * 3
    room.behind_s = 0
    assert [(one.subject, one.change, one.stale) for one in room.minute(surge=[crowd()])] == [
        ("Stadium", "reissued", False)
    ]


def test_a_gate_hold_keeps_the_alert_open_until_it_is_lifted(room):
    room.minute(surge=[crowd()])
    room.act("hold", 120, station="Stadium")
    assert [(one.change, one.held) for one in room.wait(40)] == [("held", True)]
    room.act("end", ends=1)
    assert [(one.change, one.held) for one in room.wait(6)] == [("held", False), ("resolved", False)]


def test_acts_are_bounded_and_declarations_outlive_acknowledgements():
    def act(number, kind, days_ago=0, **more):
        return Act(id=number, kind=kind, operator="desk", at=moment(-1440 * days_ago), time=moment(0), **more)

    acts = [
        act(1, "event", 200),
        act(2, "closure", 200, end=moment(60)),
        act(3, "end", 190, ends=2),
        act(4, "hold", 1),
    ]
    acts += [act(5 + n, "acknowledge") for n in range(MAX_ACTS)]
    left = kept(acts, 120)
    assert [one.id for one in left[:4]] == [2, 3, 4, 7] and len(left) == MAX_ACTS + 1


def test_an_alert_explains_itself_in_both_languages(room):
    (alert,) = room.minute(surge=[crowd("{0}", destinations=[Share("Park", 0.4), Share("{minutes}", 0.1)])])
    assert headline(alert, alert_kinds()[alert.kind], "en") == "[Warning] Surge: {0}"
    assert explanation(alert, alert_kinds()[alert.kind], "en") == (
        "900 entries in 10 minutes against a usual 300, since 08:00. Main destinations: Park 40%, {minutes} 10%."
    )
    assert all(
        explanation(alert, kind, language) for kind in alert_kinds().values() for language in LANGUAGES
    )


def test_a_crowd_does_not_go_because_its_data_does(room):
    room.minute(surge=[crowd(), crowd("Park")])
    changes = room.wait(70, feed_gap=[crowd()])
    assert [(one.kind, one.subject, one.unconfirmed) for one in changes if one.status == "resolved"] == [
        ("surge", "Park", False),
        ("surge", "Stadium", True),
    ]
    assert "lack of data" in explanation(changes[-1], alert_kinds()[changes[-1].kind], "en")


def test_a_silence_of_one_kind_leaves_the_others_alone(room):
    room.act("silence", 10, station="network", only="off_plan")
    assert [one.silenced for one in room.minute(off_plan=[crowd("network")], surge=[crowd()])] == [
        True,
        False,
    ]


def status_at(committed, closed=None, **more):
    return {
        "updated_at_s": str((EIGHT + committed) * 60),
        "closed_until": moment(closed or committed).isoformat(),
    } | more


def test_the_service_names_a_flood_of_rejects_and_a_live_feed_that_falls_behind():
    watch = StreamHealthCheck("taps")

    def troubles(minutes, closed, read, rejected, was_live="1"):
        status = status_at(minutes, closed, read=read, rejected=rejected, was_live=was_live) | {
            "rejected:bad_time": rejected
        }
        return [(kind.name, finding.detail) for kind, finding in watch.faults(status, (EIGHT + minutes) * 60)]

    assert troubles(0, -5000, 0, 0, was_live="0") == []
    assert troubles(1, 1, 10_000, 200) == []
    assert troubles(2, 2, 20_000, 3000) == [("reject_flood", "bad_time")]
    assert troubles(10, 4, 30_000, 3000) == [("lagging", None)]


def test_a_stall_is_seen_through_restarts_but_downtime_is_no_stall():
    stored, found = None, []
    for seconds in (0, 7200, 7203, 7240, 7243, 7280, 7283, 7320):
        watch = StreamHealthCheck("taps", stored)
        found.append(
            [kind.name for kind, _ in watch.faults(status_at(0, was_live="1"), EIGHT * 60 + seconds)]
        )
        stored = watch.state
    assert found == [[]] * 7 + [["stalled"]]
