"""Refits that go wrong, and stations and settings that change."""

import json
from datetime import timedelta

import numpy as np
import pyarrow.csv
import pytest

from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.domain.history.flow import FlowHistory
from streams.domain.refit.refit import REQUESTS_KEY
from streams.engine.state_store import StateStore
from streams.offline.simulator.railway import RailwaySimulator
from tests.faults.both import STREAMS, Events
from tests.feeds import WORKDAY
from tests.metro.periods_line import EDGES, STATIONS, entries
from tests.servers import eventually

BAD_REFITS = """
    import os, time
    if sys.orig_argv[-1] in ("flow", "daily"):
        os._exit(1)
    if sys.orig_argv[-1] == "periods" and os.path.exists("worse"):
        until_s = time.monotonic() + 15  # over two sessions
        while time.monotonic() < until_s:
            pass
        os._exit(1)
    if os.path.exists("worse"):
        import numpy, models.presale.projection as projection
        projection.PresaleModel.to_arrays = lambda _: {"weights": numpy.array([numpy.nan])}
"""


@pytest.mark.chaos
def test_a_refit_that_is_slow_crashes_or_gives_nan_raises_an_alert_and_disturbs_nothing(
    both, events, tmp_path
):
    service, (first, second) = both.service, events.parts(2)
    store = RedisStore(service.redis_server.url, service.prefix)
    pyarrow.csv.write_csv(RailwaySimulator(0, 20_000).features(WORKDAY - timedelta(21), 21), "history.csv")
    service.command("history", "import", "history.csv")
    history = FlowHistory(state := StateStore(store), Settings().retention)
    for back in (1, 2, 5, 6):
        history.write(
            WORKDAY - timedelta(back), STATIONS, np.repeat(entries(EDGES)[..., None], 2, 2).astype(np.float32)
        )
    store.save(state)

    def outcomes(name):
        return [
            one["outcome"]
            for one in json.loads(store.get(f"models:{name}") or '{"versions": []}')["versions"]
        ]

    def epochs():
        return [json.loads(store.get(f"{stream}:position:0"))["epoch"] for stream in STREAMS]

    both.service.sabotage("streams.service.refitter", BAD_REFITS)
    service.start_worker()
    both.send(first)
    eventually(lambda: outcomes("periods") == outcomes("presale") == ["accepted"], 240)
    eventually(both.is_counted)
    before = epochs()
    (tmp_path / "worse").touch()
    store.redis.hset(store.key(REQUESTS_KEY), mapping={"periods": 1, "presale": 1})
    both.send(second)

    both.await_alert("refit_failed", ["periods", "presale"])
    assert (outcomes("periods"), outcomes("presale")) == (["accepted"], ["accepted", "failed"])
    assert service.command("models", "list").stdout.count("* version 1") >= 2
    both.assert_exact(events)
    assert epochs() == before  # a rebalance would have moved them on


@pytest.mark.chaos
def test_stations_may_open_close_and_be_renamed_but_shards_and_the_key_may_not_change(both, events):
    service, (first, second) = both.service, events.parts(2)
    old = {"station": first.taps["station"].unique(), "origin": first.queries["origin"].unique()}
    renamed = {names[0]: f"New {names[0]}" for names in old.values()}
    closed_and_opened = {names[1]: f"Opened {column}" for column, names in old.items()}
    second = Events(*(frame.replace(closed_and_opened) for frame in second))
    both.send(first)
    worker = service.start_worker()
    both.settled()
    assert worker.stop() == 0

    for name, value, advice in (
        ("SHARDS", "3", "Set shards back"),
        ("HASH_KEY", "sixteen characters", "same RAILPULSE_HASH_KEY"),
    ):
        service.env[f"RAILPULSE_{name}"] = value
        refused = service.command("run", check=False)
        assert refused.returncode == 1 and advice in refused.stderr
        del service.env[f"RAILPULSE_{name}"]

    service.env["RAILPULSE_STATIONS"] = json.dumps({"aliases": {new: name for name, new in renamed.items()}})
    service.start_worker()
    both.send(Events(*(frame.replace(renamed) for frame in second)))
    both.assert_exact(first.plus(second))
