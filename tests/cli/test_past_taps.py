from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.adapters.redis.store import RedisStore
from streams.cli.main import app
from streams.core.config import Settings
from streams.domain.history.daily import DailyHistory
from streams.domain.history.flow import FlowHistory
from streams.domain.history.od import SLOT_MINUTES, OdHistory, parts_of
from streams.engine.state_store import StateStore
from tests import oracle

STATIONS = ["Central", "Harbour", "Stadium"]


@pytest.fixture
def taps():
    """Round the clock, so that trips span the turn of the day. Some come twice, and all in any order."""
    random, n = np.random.default_rng(0), 30_000
    times = pd.Timestamp("2025-03-10 03:00") + pd.to_timedelta(random.integers(0, 2 * 86_400, n), "s")
    columns = {"card": random.integers(1000, 2000, n).astype(str), "station": random.choice(STATIONS, n)}
    taps = pd.DataFrame({"time": times, **columns, "direction": random.choice(["in", "out"], n)})
    return pd.concat([taps, taps[:500]], ignore_index=True)


def run(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).output


def stored(redis_server):
    state, retention, counts, trips = (
        StateStore(RedisStore(redis_server.url, "railpulse")),
        Settings().retention,
        {},
        {},
    )
    for day in (history := FlowHistory(state, retention)).dates():
        flow, od = np.nan_to_num(history.read(day, STATIONS)), OdHistory(state, retention).read(day)
        for minute, station in zip(*flow.sum(2).nonzero(), strict=True):
            counts[at(day, minute), STATIONS[station]] = tuple(flow[minute, station].tolist())
        for slot, origin, destination, n in zip(*parts_of(od.cells), od.trips, strict=True):
            trips[at(day, slot * SLOT_MINUTES), od.stations[origin], od.stations[destination]] = n
    return counts, trips


def at(day: date, minute):
    return f"{datetime(day.year, day.month, day.day, 3) + timedelta(minutes=int(minute)):%Y-%m-%dT%H:%M}"


def test_taps_split_over_files_in_any_order_become_exact_history(taps, redis_server):
    taps[:20_000].to_csv("a.csv", index=False)
    taps[20_000:].to_json("b.jsonl", orient="records", lines=True, date_format="iso")
    Path("stray.csv").write_text(
        "time,card,station,direction\n2019-01-01 08:00,1,Central,in\nsoon,1,Central,in\n"
    )
    said = run("history", "import", "a.csv", "b.jsonl", "stray.csv", "--redis", redis_server.url)
    twice = int(taps.duplicated().sum())
    assert f"30,502 read, {30_501 - twice:,} counted, {twice} duplicate, 0 ignored, 1 rejected" in said
    assert "Days left out" in said and "2025-03-10 to 2025-03-11" in said
    assert stored(redis_server) == (oracle.counts(taps), oracle.trips(taps))


def test_an_extract_of_a_few_hours_leaves_its_days_total_alone(taps, redis_server):
    def totals():
        return DailyHistory(
            StateStore(RedisStore(redis_server.url, "railpulse")), Settings().retention
        ).read()

    taps.to_csv("all.csv", index=False)
    taps[taps["time"].between("2025-03-10 07:00", "2025-03-10 09:00")].to_csv("peak.csv", index=False)
    run("history", "import", "all.csv", "--redis", redis_server.url)
    whole = totals()
    assert "Imported" in run("history", "import", "peak.csv", "--redis", redis_server.url)
    assert whole and totals() == whole


def test_export_laid_out_unlike_the_feed_takes_its_own_mapping(taps, redis_server, monkeypatch):
    taps.rename(columns={"card": "mediaSerial", "station": "locName"}).to_csv("a.csv", index=False)
    Path("railpulse.toml").write_text(
        'taps.mapping.columns.card = "ticket.id"\ndelivery.targets.duty.type = "webhook"'
    )
    monkeypatch.setenv("RAILPULSE_DELIVERY__TARGETS__DUTY__URL", "http://127.0.0.1/")
    run("init", "a.csv", "--out", "export.toml")
    run("history", "import", "a.csv", "--mapping", "export.toml", "--redis", redis_server.url)
    assert stored(redis_server)[0] == oracle.counts(taps)


def test_mapping_of_an_export_leaves_that_of_the_network_alone(taps, redis_server):
    taps.to_csv("a.csv", index=False)
    Path("links.csv").write_text("a,b\nCentral,Harbour\nHarbour,Stadium\n")
    Path("railpulse.toml").write_text(
        '[network]\nfiles = "links.csv"\nmapping.columns = { from = "a", to = "b" }'
    )
    run("init", "a.csv", "--out", "export.toml")
    run("history", "import", "a.csv", "--mapping", "export.toml", "--redis", redis_server.url)
    assert stored(redis_server)[0] == oracle.counts(taps)


def test_mapping_of_an_od_table_says_which_end_its_times_are_of(redis_server):
    Path("od.csv").write_text(
        "time,origin,destination,trips\n2025-03-10 08:00,Central,Harbour,5\n2025-03-10 08:15,Central,Harbour,7\n"
    )
    run("init", "od.csv", "--od-time", "exit", "--out", "export.toml")
    said = run("history", "import", "od.csv", "--mapping", "export.toml", "--redis", redis_server.url)
    assert "moved from their exit" in said
