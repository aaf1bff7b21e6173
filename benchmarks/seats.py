"""`railpulse seats` on a simulated line of 200 trains and 506 ODs: `python -m benchmarks.seats PART`.

`sales` sells request by request. A request takes any direct train that has a seat for it, or is lost. Requests come
in random order, with long trips earlier, or with short trips earlier. The plan is given true bands. `peers` plans one
train with 23 stops.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers.environments import python_with
from benchmarks.seat_sales import ORDERS, Demand, Requests, Sales, requests_of, tickets_of, timetable
from models.seats.allocation import allocate
from models.seats.demand import outcomes_of
from models.seats.programme import Programme
from models.seats.tickets import Tickets, Train
from streams.offline.simulator.railway_line import DESTINATION, ORIGIN, STATIONS

LOADS, SPREADS = (1.0, 1.3, 1.6), (0.2, 0.4)
TEST_SEEDS = (100, 101, 102)  # the selling rules were chosen on 0 and 1
RELEASE, REPLAN = 0.8, 0.5  # shares of the presale
PEERS = "revmng==0.2.0 revpy==0.1.1 pulp==3.3.2 scipy==1.17.1 pandas==3.1.2"


def sales(seeds: list[int]) -> None:
    """Passenger-km under each way of selling, and the share that it closes of the gap to hindsight."""
    rows = pd.DataFrame([row for case in itertools.product(seeds, LOADS, SPREADS) for row in _sold(*case)])
    for by in (["load", "spread"], "order", "seed", lambda _: "all"):
        totals = rows.groupby(by)[list(rows.loc[:, "hindsight":])].sum()
        gains = totals.sub(totals["first come"], axis=0)
        print(
            "Per cent of hindsight",
            (100 * totals.div(totals["hindsight"], axis=0)).round(1).to_string(),
            sep="\n",
        )
        print(
            "Per cent of the gap",
            (100 * gains.div(gains["hindsight"], axis=0)).round().to_string(),
            "",
            sep="\n",
        )
    print(
        "Million passenger-km a day", (rows.loc[:, "hindsight":].mean() / 1e6).round(1).to_string(), sep="\n"
    )


def _sold(seed: int, load: float, spread: float) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng([seed, round(load * 10), round(spread * 10)])
    tickets = tickets_of(timetable(rng))
    demand = Demand.of(tickets, load, spread, rng)
    plan = allocate(tickets, outcomes_of(demand.bands(rng))).seats
    on_means = allocate(tickets, demand.means.round().astype(int)[:, None]).seats
    for order in ORDERS:
        later = demand.sharpened(rng)
        passengers = later.draw(rng, 1)[0]
        known, requests = Programme(tickets, passengers[:, None]), requests_of(passengers, order, rng)
        hindsight = known.worth(known.best(np.arange(len(tickets)), np.zeros(tickets.ods), "interior point"))
        halfway = Sales(tickets, requests).until(REPLAN, plan)
        ways = {
            "first come": Sales(tickets, requests).until(1),
            "fixed, on means": Sales(tickets, requests).until(1, on_means),
            "fixed": halfway.until(1, plan),
            "released": halfway.until(RELEASE, plan).until(1),
            "replanned, same forecast": halfway.until(1, _replanned(tickets, halfway, demand, requests, rng)),
            "replanned, better forecast": halfway.until(
                1, _replanned(tickets, halfway, later, requests, rng)
            ),
        }
        case = {"seed": seed, "load": load, "spread": spread, "order": order, "hindsight": hindsight}
        yield case | {name: way.sold @ tickets.km for name, way in ways.items()}


def _replanned(
    tickets: Tickets, so_far: Sales, demand: Demand, requests: Requests, rng: np.random.Generator
) -> np.ndarray:
    to_come = replace(demand, means=demand.means * requests.share_after(REPLAN))
    return so_far.sold + allocate(tickets.without(so_far.sold), outcomes_of(to_come.bands(rng))).seats


def speed(seeds: list[int]) -> None:
    """CPU seconds of the whole command, and how near whole seats come to the linear programme."""
    for seed, small_stops, spread in itertools.product(seeds, (0.3, 0.7, 1), (0, 0.3)):
        rng = np.random.default_rng(seed)
        trains = timetable(rng, small_stops=small_stops)
        demand = Demand.of(tickets_of(trains), 1.3, spread, rng)
        bands = demand.bands(rng) if spread else np.repeat(demand.means.round()[:, None], 3, 1)
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), trains, bands)
            command: list[str | Path] = [
                Path(sys.executable).with_name("railpulse"),
                "seats",
                "demand.csv",
                "--trains",
                "trains.csv",
            ]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*command, "--out", "."], cwd=folder, check=True, capture_output=True)
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        short = 1 - allocate(tickets_of(trains), outcomes_of(bands)).of_optimum
        print(f"seed {seed}, small stops {small_stops}, spread {spread}: {cpu_s:.1f} s, short by {short:.1e}")


def write_inputs(folder: Path, trains: list[Train], bands: np.ndarray) -> None:
    names = np.array([station.name for station in STATIONS])
    stops = [
        (f"G{number}", names[stop], order, STATIONS[stop].km, train.seats[0])
        for number, train in enumerate(trains, 1)
        for order, stop in enumerate(train.stops, 1)
    ]
    pd.DataFrame(stops, columns=["train", "station", "order", "km", "seats"]).to_csv(
        folder / "trains.csv", index=False
    )
    demand = pd.DataFrame(
        {"origin": names[ORIGIN], "destination": names[DESTINATION], "travel_date": "2027-02-05"}
    )
    demand[["p10", "p50", "p90"]] = bands.round()
    demand.to_csv(folder / "demand.csv", index=False)


def peers(seeds: list[int]) -> None:
    """One train of 23 stops, since the peers cannot share an OD's demand among trains. They are given the means."""
    python, script = python_with("seats", PEERS), Path(__file__).with_name("seat_peers.py")
    rows = []
    for seed, spread in itertools.product(seeds, (0, *SPREADS)):
        rng = np.random.default_rng(seed)
        stops, km = np.arange(len(STATIONS)), np.diff([station.km for station in STATIONS]).astype(float)
        tickets = tickets_of([Train(stops, km, np.full(len(km), 1193))])
        demand = Demand.of(tickets, 2.6, spread, rng)  # half of it goes the other way
        means = demand.means.round().astype(int)
        actual = demand.draw(rng, 2000).T if spread else means[:, None]
        started = time.process_time()
        ours = allocate(tickets, outcomes_of(demand.bands(rng)) if spread else actual).seats
        plans = {"railpulse": (ours, time.process_time() - started)} | _of_peers(
            [python, script], tickets, means
        )
        worth = Programme(tickets, actual).worth
        rows += [(spread, name, worth(np.round(seats)), cpu_s) for name, (seats, cpu_s) in plans.items()]
    frame = pd.DataFrame(rows, columns=["spread", "planner", "passenger_km", "cpu_s"])
    print(frame.groupby(["spread", "planner"]).mean().round(3).to_string(float_format="{:,.3f}".format))


def _of_peers(command: list[Path], tickets: Tickets, means: np.ndarray) -> dict:
    problem = [tickets.km, means[tickets.od], tickets.section_seats, tickets.sections.T.toarray()]
    asked = json.dumps([one.tolist() for one in problem])
    said = subprocess.run(command, input=asked, text=True, capture_output=True, check=True).stdout
    return json.loads(said.splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["sales", "speed", "peers"])
    parser.add_argument("--seeds", type=int, nargs="+", default=TEST_SEEDS)
    arguments = parser.parse_args()
    {"sales": sales, "speed": speed, "peers": peers}[arguments.part](arguments.seeds)
