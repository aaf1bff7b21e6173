"""A service's life with no broker: given history, refitted, started, fed, asked, backed up and restored."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import psutil

from benchmarks.corners.costs import ENVIRONMENT, RAILPULSE, Cost, cost_of_command, cost_of_work
from benchmarks.corners.inputs import Inputs
from benchmarks.corners.routes import ROUTES, route_cost
from infra.local_kafka import LocalKafka, free_port
from streams.adapters.redis.connect import connect
from streams.adapters.redis.store import RedisStore
from streams.catalog.streams import all_trainers
from streams.core.config import Settings
from streams.core.config.network import NetworkFiles
from streams.domain.refit.refit import history_stamp
from streams.domain.refit.versions import VersionStore
from streams.engine.state_store import StateStore

PATIENCE_S = 900
HISTORY = {"counts": "counts.csv", "od": "od.parquet", "daily": "daily.csv", "queries": "queries.csv"}
FEEDS = {"taps": "until-evening.csv", "queries": "log.csv"}
ASKING = {
    "tail": "tail counts --no-follow",
    "models list": "models list",
    "rejects list": "rejects list",
    "doctor": "doctor",
    "report": "report --date {today} --out out/report.xlsx",
    "history export": "history export backup",
}
REFITS = [f"models refit {name}" for name in all_trainers()]
TRAININGS = ["models refit flow", "models refit daily"]  # long, and no other step needs them
RESTORE, DEMO = "history import, a backup", "demo, to its first estimate"
DELETE, RETRY = "history delete, a day of queries", "rejects retry, all rejected again"
NAMES = [
    *(f"history import, {kind}" for kind in HISTORY),
    *REFITS,
    "models rollback",
    "run, until ready",
    *(f"{step} {stream}" for stream in FEEDS for step in ("send,", "run, counting")),
    *ASKING,
    *ROUTES,
    RESTORE,
]


def service_costs(inputs: Inputs, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Cost]]:
    """Each step needs those before it, so all but the trainings are run if any is wanted."""
    inputs.make("network")
    (inputs.folder / "state").mkdir(exist_ok=True)
    if any(map(wanted, NAMES)):
        with _redis() as store:
            yield from _life(inputs, store, wanted)
        with _redis() as store:
            yield RESTORE, _command(inputs, store, "history import backup --history-only")
    if wanted(DELETE):
        with _redis() as store:
            _command(inputs, store, "history import queries.csv")
            yield DELETE, _command(inputs, store, "history delete --from {last_week} --to {last_week}")
    if wanted(RETRY):
        yield RETRY, _retry(inputs)
    if wanted(DEMO) and inputs.allows(DEMO):
        with _started(f"demo --stations {max(inputs.stations, 10)}", inputs, ENVIRONMENT) as (demo, url):
            yield (
                DEMO,
                cost_of_work(partial(_await, lambda: b'"estimated_at":"' in _get(f"{url}/api/metro")), demo),
            )


def _life(inputs: Inputs, store: RedisStore, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Cost]]:
    command = partial(_command, inputs, store)
    settings = Settings(network=NetworkFiles(files=[inputs.folder / "network"]))
    for kind, file in HISTORY.items():
        yield f"history import, {kind}", command(f"history import {file}")
    yield from ((words, command(words)) for words in REFITS if words not in TRAININGS)
    command("models refit presale")
    yield "models rollback", command("models rollback presale")
    _call_off_refits(store)
    with _started("run", inputs, ENVIRONMENT | _variables(store)) as (worker, url):
        yield "run, until ready", cost_of_work(partial(_await, lambda: _get(f"{url}/readyz")), worker)
        for stream in FEEDS:
            yield from _fed(stream, inputs, store, worker)
        yield from ((name, command(words)) for name, words in ASKING.items())
    yield from ((name, route_cost(name, settings, store)) for name in ROUTES)
    yield from ((words, command(words)) for words in TRAININGS if wanted(words) and inputs.allows(words))


def _fed(stream: str, inputs: Inputs, store: RedisStore, worker: psutil.Process) -> list[tuple[str, Cost]]:
    """The sender's cost, and the worker's until it has read everything and fallen quiet."""
    file, sending = inputs.make(FEEDS[stream]), []
    done = {"read": str((inputs.folder / file).read_bytes().count(b"\n") - 1), "quiet": "1"}

    def feed() -> None:
        sending.append(_command(inputs, store, f"send {file}"))
        _await(lambda: done.items() <= store.text_fields(f"{stream}:status").items())

    counting = cost_of_work(feed, worker)
    return [(f"send, {stream}", sending[0]), (f"run, counting {stream}", counting)]


def _retry(inputs: Inputs) -> Cost:
    with tempfile.TemporaryDirectory() as folder, LocalKafka(Path(folder)) as kafka, _redis() as store:
        broker, rows = f"--broker {kafka.address}", str(inputs.trips // 10)
        with _started(f"run {broker}", inputs, ENVIRONMENT | _variables(store)) as (_, url):
            _await(lambda: _get(f"{url}/readyz"))
            _command(inputs, store, f"send rejected.csv {broker}")
            _await(lambda: store.text_fields("taps:status").get("read") == rows)
            return _command(inputs, store, f"rejects retry {broker}")


def _call_off_refits(store: RedisStore) -> None:
    """The worker would otherwise train, beside the work that is timed."""
    state = StateStore(store)
    for trainer in all_trainers().values():
        VersionStore(state, trainer).record(None, None, history_stamp(trainer, state))
    store.save(state)


def _command(inputs: Inputs, store: RedisStore, words: str) -> Cost:
    return cost_of_command(inputs.make(words), inputs.folder, **_variables(store))


def _variables(store: RedisStore) -> dict[str, str]:
    return {
        "RAILPULSE_REDIS__URL": store.url,
        "RAILPULSE_NETWORK__FILES": "network",
        "RAILPULSE_STATE_DIR": "state",
        "RAILPULSE_HASH_KEY": "a key for simulated cards, which hides nothing",
    }


@contextmanager
def _redis() -> Iterator[RedisStore]:
    with tempfile.TemporaryDirectory() as folder, connect(Settings(state_dir=Path(folder)), "own") as store:
        yield store


@contextmanager
def _started(words: str, inputs: Inputs, environment: dict[str, str]) -> Iterator[tuple[psutil.Process, str]]:
    command = [RAILPULSE, *words.split(), "--port", str(port := free_port())]
    with (
        (inputs.folder / "service.log").open("w") as log,
        subprocess.Popen(command, cwd=inputs.folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield psutil.Process(process.pid), f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _get(url: str) -> bytes:
    with suppress(OSError), urlopen(url, timeout=PATIENCE_S) as reply:
        return bytes(reply.read())
    return b""


def _await(condition: Callable[[], object]) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise TimeoutError("The service did not get that far. See service.log, beside the inputs.")
        time.sleep(0.2)
