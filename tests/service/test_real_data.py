import json
import signal
import subprocess

import pandas as pd

from tests import oracle
from tests.servers import RAILPULSE, eventually, railpulse


def test_shenzhen_replays_whole_with_no_config(data, tmp_path):
    railpulse("replay", data / "shenzhen" / "taps.csv", "--out", "out")

    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary == {
        "read": 37_000,
        "counted": 18_881,
        "duplicate": 0,
        "ignored": 18_119,
        "rejected": 0,
        "reasons": {"filtered": 18_119},
    }
    taps, counts = oracle.shenzhen_taps(data), pd.read_csv("out/counts.csv")
    assert oracle.from_csv("out/counts.csv", 2) == oracle.counts(taps)
    assert oracle.from_csv("out/od.csv", 3) == oracle.trips(taps, "min")
    assert (counts["entries"].sum(), counts["exits"].sum()) == (9620, 9261)
    by_station = counts.groupby("station")[["entries", "exits"]].sum().sum(axis=1)
    assert (by_station["unknown"], by_station["后海"]) == (1535, 114)


def test_shenzhen_gives_the_same_counts_through_the_service(data, service):
    service.command("send", data / "shenzhen" / "taps.csv")
    service.start_worker()
    status, taps = service.settled(37_000), oracle.shenzhen_taps(data)

    assert (status["read"], status["counted"], status["ignored"]) == ("37000", "18881", "18119")
    oracle.assert_exact(service, taps)
    assert oracle.counts_on_topic(service.records("counts"), "line") == oracle.counts(taps, "line")
    assert "inside" not in service.hash("now")  # a fragment: few taps pair


def test_a_hangzhou_weekday_is_exact_through_two_workers_and_a_kill(data, on_kafka):
    service, od = on_kafka, pd.read_parquet(data / "hangzhou" / "od.parquet")
    od[od["time"].between("2019-01-14", "2019-01-19")].to_parquet("history.parquet")
    od[od["time"].between("2019-01-21 03:00", "2019-01-22 03:00")].to_parquet("day.parquet")
    service.command("history", "import", "history.parquet")
    service.command("simulate", "--od", "day.parquet", "--surge", "HZ30@20:00", "--out", "taps.parquet")
    taps = pd.read_parquet("taps.parquet")
    assert 2_300_000 < len(taps) < 2_800_000

    service.make_topic(service.taps_topic, 5)
    first, second = service.start_worker().ready(), service.start_worker().ready()
    with subprocess.Popen([RAILPULSE, "send", "taps.parquet"], env=service.env) as sender:
        assert eventually(lambda: (read := service.read_so_far()) > 300_000 and read) < len(taps)
        leading = first if first.is_leading() else second
        leading.stop(signal.SIGKILL)
    assert sender.returncode == 0
    status = service.settled(len(taps))

    assert (int(status["read"]), int(status["rejected"])) == (len(taps), 0)
    assert int(status["counted"]) == len(oracle.distinct_taps(taps)) < len(taps)
    oracle.assert_exact(service, taps)
    forecasts = [one for one in service.records("forecasts") if one["kind"] == "flow"]
    assert {one["subject"] for one in forecasts} == {*taps["station"], "network"}
    assert all(one["status"] == "ok" for one in forecasts if one["time"][11:13] == "12")
    planted = [one for one in oracle.latest(service.records("alerts")) if one["subject"].startswith("HZ30")]
    assert {(one["kind"], one["status"]) for one in planted} == {
        ("surge", "resolved"),
        ("od_surge", "resolved"),
    }
    assert any(one["kind"] == "surge" and "20:00" < one["raised_at"][11:16] <= "20:05" for one in planted)
