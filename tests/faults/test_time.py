"""Wrong clocks, late uploads, silence, backlogs and long runs."""

import json
import os
import time
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

from streams.offline.simulator.feed import CLEAN
from tests import oracle
from tests.faults.both import STREAMS, Events, records_of
from tests.feeds import WORKDAY, as_records, query, simulated_queries, simulated_taps, tap
from tests.notify.stand_ins import Webhook
from tests.servers import eventually, fetch

NO_REFITS = "import time; time.sleep(3600)"


def shifted(frame, **by):
    moved = {"time": (pd.to_datetime(frame["time"]) + timedelta(**by)).astype(str)}
    if "travel_date" in frame:
        moved["travel_date"] = (pd.to_datetime(frame["travel_date"]) + timedelta(by.get("days", 0))).astype(
            str
        )
    return frame.assign(**moved)


def at_one_station(events, people):
    taps, queries = (
        frame[frame[at] == frame[at].mode()[0]]
        for frame, at in zip(events, ("station", "origin"), strict=True)
    )
    return Events(taps[-people:], queries[-people:])


def between(frame, start, end):
    return frame["time"].str[11:16].between(start, end, "left")


def test_wrong_clocks_make_nothing_late_even_as_the_very_first_records(both, events):
    both.service.sabotage("streams.service.refitter", NO_REFITS)
    both.service.start_worker()
    ahead = Events(*(shifted(frame, days=2) for frame in at_one_station(events, 70)))
    both.send(ahead, partition=0)
    eventually(lambda: all(both.service.hash(f"{one}:status").get("closed_until") for one in STREAMS), 120)
    times = ("2099-01-01 00:00:00", "1970-01-01 08:00:05", "174173760000")
    both.send_records("taps", as_records([tap(one) for one in times]))
    both.send_records("queries", as_records([query(one) for one in times]))
    fast = events.taps["device"] == events.taps["device"][0]
    taps = events.taps.assign(time=shifted(events.taps, minutes=20)["time"].where(fast, events.taps["time"]))
    both.send(events := Events(taps, events.queries))

    both.assert_exact(events.plus(ahead))
    assert [status["rejected"] for status in both.settled().values()] == ["3", "3"]


def test_a_late_upload_out_of_order_and_twice_is_a_feed_gap_and_then_exact_history(both):
    day = Events(simulated_taps(60_000, 8, faults=CLEAN), simulated_queries(4000))
    day = Events(*(frame[between(frame, "04:00", "09:30")] for frame in day))
    busiest = day.taps.query("direction == 'in'")["station"].mode()[0]
    held = [
        between(day.taps, "07:30", "08:15") & (day.taps["station"] == busiest),
        between(day.queries, "07:30", "08:15"),
    ]

    def on_time(start, end):
        return Events(*(one[between(one, start, end) & ~late] for one, late in zip(day, held, strict=True)))

    both.service.start_worker()
    both.send(on_time("04:00", "08:15"))
    both.await_alert("feed_gap", [busiest])
    upload = Events(*(frame[late][::-1] for frame, late in zip(day, held, strict=True)))
    for part in (upload, upload, on_time("08:15", "09:30")):
        both.send(part)

    both.assert_exact(day.plus(upload))  # equal taps are one tap, but equal queries are separate clicks
    assert {one["status"] for one in both.alerts("feed_gap")} == {"resolved"}
    assert not both.alerts("surge") + both.alerts("od_surge")


@pytest.mark.chaos
def test_minutes_close_through_silence_and_a_night_though_the_workers_clocks_disagree(both, say):
    service, night = both.service, Path("night").resolve()
    clock = f"""
        import os, time, streams.adapters.redis.store as store
        own, shared = time.time, store.RedisStore.now_s
        time.time = lambda: own() + float(os.environ["WRONG_BY_S"])
        store.RedisStore.now_s = lambda self: shared(self) + os.path.getsize("{night}")  # seconds skipped
    """
    night.touch()
    both.service.sabotage(("run", "streams.service.leader"), clock)
    for wrong_by_s in (-7200, 300):
        service.env["WRONG_BY_S"] = str(wrong_by_s)
        service.start_worker().ready(120)

    def send(ago_s, partition):
        now = datetime.now(ZoneInfo("Asia/Shanghai")) - timedelta(seconds=ago_s)
        stamp, date_ = now.isoformat(), str(now.date() + timedelta(3))
        taps = [tap(stamp, f"{stamp}{n}", f"S{n % 5}") for n in range(70)]
        queries = [
            query(stamp, f"{stamp}{n}", origin=f"S{n % 5}") | {"travel_date": date_} for n in range(70)
        ]
        both.send(Events(taps, queries), partition)

    def closed_s():
        until = [service.hash(f"{one}:status").get("closed_until", "2000-01-01") for one in STREAMS]
        return min(datetime.fromisoformat(one).timestamp() for one in until)

    send(600, 1)
    send(-2 * 86_400, 1)
    eventually(lambda: send(0, 0) or closed_s() > time.time() - 90, 120)  # partition 1 is silent
    assert [status["rejected"] for status in both.settled().values()] == ["70", "70"]
    assert closed_s() <= time.time()
    silent_from_s = time.time()
    eventually(lambda: closed_s() > silent_from_s, 120)
    for skipped_s in range(2700, 6 * 3600 + 1, 2700):
        os.truncate(night, skipped_s)
        eventually(lambda skipped_s=skipped_s: closed_s() > silent_from_s + skipped_s)

    time.sleep(20)
    before_s = sum(worker.cpu_s() for worker in service.workers)
    time.sleep(20)
    busy = (sum(worker.cpu_s() for worker in service.workers) - before_s) / 20
    say(f"Two idle workers use {busy:.0%} of a core")
    assert busy < 0.25
    assert [fetch(f"{worker.url}/readyz")[0] for worker in service.workers] == [200, 200]


@pytest.mark.chaos
def test_an_uneven_backlog_is_never_too_late_and_notifies_nobody(both, say):
    taps = simulated_taps(400_000, 20, faults=CLEAN)
    day = Events(
        taps[~(between(taps, "10:00", "11:00") & (taps["station"] == "Stadium"))], simulated_queries(200_000)
    )
    for stream, frame in zip(STREAMS, day, strict=True):
        few = frame.index % 20 == 0  # this partition is read to its end while the other is still at dawn
        for partition, some in enumerate((frame[~few], frame[few])):
            both.send_records(
                stream, records_of(pa.Table.from_pandas(some, preserve_index=False)), len(some), partition
            )
    with closing(Webhook()) as webhook:
        both.service.env["RAILPULSE_DELIVERY"] = json.dumps({"targets": {"room": webhook.target}})
        both.service.env["RAILPULSE_TIME__LATENESS_HOURS"] = "1"
        worker = both.service.start_worker()
        both.assert_exact(day)
        assert all(one["stale"] for one in both.await_alert("feed_gap", ["Stadium"]))
        assert not webhook.requests
    say(f"A backlog of {both.sent.total():,} events: largest process {worker.peak_bytes() >> 20} MiB")
    assert worker.peak_bytes() < 1500 << 20


@pytest.mark.chaos
def test_memory_and_redis_level_off_within_a_week(both, say):
    """But for the history, which has its own, longer, retention."""
    service, day = both.service, Events(simulated_taps(20_000, 6, faults=CLEAN), simulated_queries(20_000))
    service.env["RAILPULSE_QUERIES__PRESALE_DAYS"] = "2"
    both.service.sabotage("streams.service.refitter", NO_REFITS)
    worker, stored, resident = service.start_worker(), [], []
    for days in range(9):
        both.send(Events(*(shifted(frame, days=days) for frame in day)))
        both.settled()
        time.sleep(7)  # expiry follows the next heartbeat and tick
        keys = [key for key in service.redis.scan_iter(count=1000) if b":history:" not in key]
        stored.append(sum(service.redis.memory_usage(key) or 0 for key in keys))
        resident.append(worker.resident_bytes())

    say(f"Day by day, Redis KiB {[n >> 10 for n in stored]}, worker MiB {[n >> 20 for n in resident]}")
    assert max(stored[5:]) < 1.1 * max(stored[:5]) and resident[-1] < 1.1 * resident[5]
    assert date.fromisoformat(min(service.hashes("minute"))[:10]) >= WORKDAY + timedelta(6)
    assert oracle.counts_in_redis(service).items() >= oracle.counts(shifted(day.taps, days=8)).items()
