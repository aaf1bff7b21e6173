"""The commands that need no service."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import chain

import typer

from benchmarks.corners.costs import Cost, cost_of_command
from benchmarks.corners.inputs import Inputs
from streams.cli.main import app

FIT = "modes fit survey.csv --target mode --out modes.model"
SMALL_REPLAY = "replay thousand.csv --out out/thousand"
WHATIF = "whatif od.parquet --network network --config crowd.toml --date {yesterday} --out out/whatif"
WARM_UP = "warm-up"
# Each runs in the folder of its inputs.
COMMANDS = {
    "simulate, taps": "simulate --stations {it.stations} --trips {it.trips} --date {yesterday} --out out/taps.csv",
    "simulate, queries": "simulate --queries {it.queries} --date {yesterday} --out out/log.csv",
    "init": "init taps.csv --force --out out/railpulse.toml",
    "replay, taps": "replay taps.csv --out out/taps",
    "replay, with history": "replay taps.csv --history counts.csv --history od.parquet --out out/history",
    "replay, sparse": "replay sparse.csv --out out/sparse",
    "replay, 6,000 taps in 2 days": "replay 2-days.csv --out out/thin",
    "replay, 6,000 taps in 30 days": "replay 30-days.csv --out out/thin",
    "replay, 16,383 trips in 203 days": "replay 203-days.csv --out out/thin",
    "replay, queries": "replay log.csv --out out/log",
    "forecast, counts": "forecast counts.csv --out out/forecast.csv",
    "forecast, daily": "forecast daily.csv --out out/days.csv",
    "backtest flow": "backtest flow counts.csv --test-from {yesterday} --out out/flow.csv",
    "backtest od": "backtest od od.parquet --test-from {yesterday} --out out/od.parquet",
    "backtest daily": "backtest daily daily.csv --test-from {last_month} --out out/daily.csv",
    "backtest alerts": "backtest alerts counts.csv --test-from {yesterday} --out out/alerts.csv",
    "backtest hot": "backtest hot queries.csv --test-from {last_week} --days-left 3,7 --out out/hot-test.csv",
    "periods": "periods counts.csv --out out/periods.csv",
    "periods, with loads": "periods counts.csv --network network --od od.parquet --out out/loads.csv",
    "whatif": WHATIF,
    "whatif --advise": f"{WHATIF} --advise",
    "hot": "hot queries.csv --out out/hot.csv --report out/hot.html",
    "clusters": "clusters queries.csv --out out/clusters.csv",
    "seats": "seats demand.csv --trains trains.csv --out out/seats",
    "modes fit": FIT,
    "modes predict": "modes predict modes.model travellers.csv --out out/modes.xlsx",
}


def command_costs(inputs: Inputs, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Cost]]:
    def cost_of(command: str, **environment: str) -> Cost:
        return cost_of_command(inputs.make(command), inputs.folder, **environment)

    if inputs.scale < 1 and wanted("--help, the slowest"):
        yield "--help, the slowest", max(cost_of(f"{words} --help") for words in every_command())
    if inputs.scale < 1 and wanted("replay, 1,000 taps"):
        with tempfile.TemporaryDirectory() as empty:
            yield "replay, 1,000 taps, first run", cost_of(SMALL_REPLAY, NUMBA_CACHE_DIR=empty)
            yield "replay, 1,000 taps", cost_of(SMALL_REPLAY, NUMBA_CACHE_DIR=empty)
    if inputs.scale < 1 and wanted(WARM_UP):
        with tempfile.TemporaryDirectory() as empty:
            yield WARM_UP, cost_of(WARM_UP, NUMBA_CACHE_DIR=empty)
    for name, command in COMMANDS.items():
        if wanted(name) and inputs.allows(name):
            if "modes.model" in command and command != FIT and not (inputs.folder / "modes.model").exists():
                cost_of(FIT)
            yield name, cost_of(command)


def every_command() -> list[str]:
    """The groups too, and `railpulse` alone."""

    def below(words: str, command: object) -> Iterator[str]:
        inner = getattr(command, "commands", {}).items()
        return chain([words], *(below(f"{words} {name}".strip(), one) for name, one in inner))

    return list(below("", typer.main.get_command(app)))
