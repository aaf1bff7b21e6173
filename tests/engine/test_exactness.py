import json

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.metro import publisher
from tests import oracle
from tests.feeds import as_records, simulated_taps, tap
from tests.in_process import InProcess

# Few cards, stations and seconds, so that ties, twins and the four-hour limit all come up.
TIMES = [
    "07:59:59",
    "08:00:00",
    "08:00:01",
    "08:20:00",
    "11:59:59",
    "12:00:00",
    "12:00:01",
    "16:00:01",
    "23:59:59",
]
TAPS = st.lists(
    st.builds(
        tap,
        time=st.sampled_from(TIMES),
        card=st.sampled_from(["A", "A", "B", ""]),
        station=st.sampled_from(["West", "East", "中心"]),
        direction=st.sampled_from(["in", "out"]),
        line=st.sampled_from(["1", "2"]),
    ),
    min_size=1,
    max_size=30,
)


@settings(max_examples=150)
@given(TAPS, st.integers(1, 3), st.integers(1, 3), st.randoms(use_true_random=False))
def test_any_order_batching_duplication_and_redelivery_gives_the_same_counts(
    taps, shards, partitions, random
):
    sent = taps + [one for one in taps if one["card"] and random.random() < 0.4]
    random.shuffle(sent)
    spine, records = InProcess(partitions=partitions, shards=shards), as_records(sent, random.randint(1, 3))
    while records:
        size = random.randint(1, 8)
        spine.feed(records[:size], random.randrange(partitions), after_s=random.choice([0.1, 3]))
        records = records[size:]
        if random.random() < 0.3:
            spine.restart(rewind=random.randint(0, 10))
    spine.go_quiet()

    frame = pd.DataFrame(taps).sort_values("line")  # of twins, the first line by name counts
    assert oracle.counts_on_topic(spine.records("counts")) == oracle.counts(frame)
    assert oracle.counts_on_topic(spine.records("counts"), "line") == oracle.counts(frame, "line")
    assert oracle.trips_on_topic(spine.records("od")) == oracle.trips(frame)
    counted = len(oracle.distinct_taps(frame))
    expected = {"read": len(sent), "counted": counted, "duplicate": len(sent) - counted}
    assert spine.accounts() == expected | {"ignored": 0, "rejected": 0}


def test_a_crowd_at_one_station_in_one_minute_is_counted_whole():
    taps = [tap("08:00:30", f"C{n}", "Stadium") for n in range(1000)]
    service = InProcess(shards=1)
    service.feed(as_records(taps, 100))
    service.go_quiet()
    assert oracle.counts_on_topic(service.records("counts")) == oracle.counts(pd.DataFrame(taps))


def test_a_backlog_is_published_over_many_commits_and_a_crash_between_them_loses_none(monkeypatch):
    monkeypatch.setattr(publisher, "MAX_COMMIT_SIZE", 1)
    taps, service = simulated_taps(2000), InProcess()
    service.feed(as_records(taps, 100))
    service.go_quiet()
    assert service.hash("taps:status")["quiet"] == "0"
    assert "published_until" not in service.hash("taps:status")
    for commits in range(300):
        if commits in (5, 40):
            service.restart()
        service.feed([], after_s=2.5)
        if service.hash("taps:status")["quiet"] == "1":
            break

    assert commits > 40
    assert oracle.counts_on_topic(service.records("counts")) == oracle.counts(taps)
    assert oracle.trips_on_topic(service.records("od")) == oracle.trips(taps)


def test_nothing_expires_while_a_backlog_of_days_is_still_being_published(monkeypatch):
    monkeypatch.setattr(publisher, "MAX_COMMIT_SIZE", 1)
    times = pd.date_range("2025-03-10", periods=96, freq="h").astype(str)
    taps = [tap(time, f"C{time}{n}", f"S{n % 5}") for time in times for n in range(20)]
    service = InProcess()
    for start in range(0, len(taps), 20):
        service.count(as_records(taps[start : start + 20], 20))
        if start == 90 * 20:
            service.feed([])  # the first of many commits
            service.restart()
    for _ in range(250):
        service.feed([], after_s=2.5)
        service.expire()
    assert int(service.state.get("taps:floor")) > 0
    assert oracle.counts_on_topic(service.records("counts")) == oracle.counts(pd.DataFrame(taps))


def test_a_day_stays_exact_when_old_hours_leave_memory_and_late_taps_recall_them():
    taps = simulated_taps(20_000)
    late = taps.sample(frac=0.02, random_state=1)
    spine, records = InProcess(), as_records(pd.concat([taps.drop(late.index), late, late]), 100)
    for start in range(0, len(records), 5):
        spine.feed(records[start : start + 5])
    spine.go_quiet()

    assert oracle.counts_on_topic(spine.records("counts")) == oracle.counts(taps)
    assert oracle.trips_on_topic(spine.records("od")) == oracle.trips(taps)
    journeys = oracle.journeys(taps)
    means = (
        journeys.groupby([journeys["time"].dt.floor("15min"), "origin", "destination"])["s"].mean().round()
    )
    published = [one | {"trips": one["mean_journey_s"]} for one in spine.records("od")]
    assert oracle.trips_on_topic(published) == oracle.as_dict(means.reset_index(), 3)


def test_a_late_tap_takes_a_published_trip_back():
    spine = InProcess()
    spine.feed(as_records([tap("08:00"), tap("08:40", station="East", direction="out")]))
    spine.go_quiet()
    spine.feed(as_records([tap("08:20", station="Middle")]))
    spine.go_quiet()

    assert [(one["origin"], one["revision"], one["trips"]) for one in spine.records("od")] == [
        ("West", 1, {"East": 1}),
        ("West", 2, {}),
        ("Middle", 1, {"East": 1}),
    ]


def test_rejects_read_twice_are_tallied_and_published_once():
    spine = InProcess()
    spine.feed([b"{", *as_records([tap("08:00", direction="sideways"), tap("08:00")])])
    spine.restart(rewind=3)
    spine.go_quiet()

    assert spine.accounts() == {"read": 3, "counted": 1, "duplicate": 0, "ignored": 0, "rejected": 2}
    assert sorted((one["offset"], one["reason"]) for one in spine.records("rejects")) == [
        (0, "bad_json"),
        (1, "bad_value"),
    ]


def test_a_future_tap_whose_time_has_come_when_it_is_read_again_is_accounted_for_once():
    spine = InProcess(shards=8)
    spine.feed([json.dumps(tap("08:00", f"C{n}") | {"time": spine.now_s + 7200}).encode() for n in range(20)])
    spine.restart(rewind=20)
    spine.feed([], after_s=7200)

    assert spine.accounts() == {"read": 20, "counted": 0, "duplicate": 0, "ignored": 0, "rejected": 20}


def test_lost_chunks_are_noticed_and_replaced_by_reading_again():
    spine, records = InProcess(), as_records([tap("08:00", f"C{n}") for n in range(30)])
    spine.feed(records[:10])
    spine.feed(records[10:20], lose_chunks=True)
    spine.feed(records[20:])
    assert all(shard.saw_gap for shard in spine.shards)
    assert spine.accounts()["read"] == 10

    spine.restart(rewind=20)
    spine.go_quiet()
    assert spine.accounts()["counted"] == spine.accounts()["read"] == 30


def test_a_flood_of_rejects_travels_in_small_deltas_and_each_is_published():
    spine = InProcess(shards=1)
    spine.feed([b"junk\n" * 12_000])
    assert len({one["id"] for one in spine.records("rejects")}) == spine.accounts()["rejected"] == 12_000
