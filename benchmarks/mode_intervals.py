"""How often the intervals of what-if shares hold the truth, on simulated surveys whose true shares are known.

Each survey has three modes and two trips to a household. The scenarios are a shorter bus time, a higher fare, and a
licence for all. Every link in these surveys is a true cause.
"""

import argparse
from collections.abc import Callable
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import softmax

from streams.offline.modes.roles import Roles
from streams.offline.modes.scenarios import read_scenario
from streams.offline.modes.study import study
from streams.offline.modes.survey import read_survey

MODES = ["bus", "car", "walk"]
TRIPS_A_HOUSEHOLD, POPULATION = 2, 400_000
SURVEYS = {400: 20, 1500: 10}  # of each size in rows, for each way of choosing
SCENARIOS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "bus_time -20%": lambda trips: trips.assign(bus_time=0.8 * trips["bus_time"]),
    "fare +1": lambda trips: trips.assign(fare=trips["fare"] + 1),
    "licence = yes": lambda trips: trips.assign(licence="yes"),
}


def simulated_trips(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Times and fares rise with distance, so a model must tell their effects apart. Age has none."""
    household = np.arange(rows) // TRIPS_A_HOUSEHOLD
    km = rng.lognormal(1.3, 0.7, rows)
    return pd.DataFrame(
        {
            "household_id": household,
            "km": km,
            "bus_time": (8 + 3 * km) * rng.lognormal(0, 0.3, rows),
            "car_time": (5 + 1.8 * km) * rng.lognormal(0, 0.25, rows),
            "fare": (1.5 + 0.15 * km) * rng.lognormal(0, 0.35, rows),
            "income": rng.lognormal(0, 0.5, rows)[household],
            "licence": rng.choice(["yes", "no"], rows, p=[0.65, 0.35])[household],
            "age": rng.integers(18, 80, rows),
            "taste": rng.normal(size=rows)[household],  # for the car; no survey sees it
        }
    ).round(3)


def linear(trips: pd.DataFrame) -> np.ndarray:
    bus = 2.4 - 0.07 * trips["bus_time"] - 0.4 * trips["fare"]
    car = -0.5 - 0.07 * trips["car_time"] + 1.8 * (trips["licence"] == "yes")
    return np.column_stack([bus, car, 1.5 - 0.7 * trips["km"]])


def curved(trips: pd.DataFrame) -> np.ndarray:
    """Times count by their ratio, fares by income, and few walk past 3 km."""
    bus = 1.9 - 2.2 * np.log(trips["bus_time"] / trips["car_time"]) - 0.4 * trips["fare"] / trips["income"]
    car = -1.2 + (trips["licence"] == "yes") * (1.8 + np.log(trips["income"]))
    return np.column_stack([bus, car, np.where(trips["km"] < 3, 0.7, -2.5)])


def with_habits(trips: pd.DataFrame) -> np.ndarray:
    return linear(trips) + np.outer(trips["taste"], [0, 2, 0])


def true_shares(utilities: Callable[[pd.DataFrame], np.ndarray]) -> np.ndarray:
    """Of the whole population: [as it is and then each scenario, mode]."""
    everyone = simulated_trips(POPULATION, np.random.default_rng(0))
    changed = [everyone, *(change(everyone) for change in SCENARIOS.values())]
    return 100 * np.array([softmax(utilities(trips), axis=1).mean(axis=0) for trips in changed])


def write_survey(path: Path, utilities: Callable[[pd.DataFrame], np.ndarray], rows: int, seed: int) -> None:
    trips = simulated_trips(rows, rng := np.random.default_rng(seed))
    chosen = (utilities(trips) + rng.gumbel(size=(rows, len(MODES)))).argmax(axis=1)
    trips.drop(columns="taste").assign(mode=np.take(MODES, chosen)).to_csv(path, index=False)


def trial(path: Path, truth: np.ndarray) -> dict[str, float]:
    """The per cent of one survey's intervals that hold the truth, and their mean width in points."""
    survey = read_survey(path, Roles("mode", "household_id"))
    found = study(survey).shares([read_scenario(text, survey.variables) for text in SCENARIOS]).intervals
    assert found
    figures: dict[str, float] = {}
    for name, (low, high), true in (
        ("as it is", found.shares[:, 0], truth[0]),
        ("what-if share", found.shares[:, 1:], truth[1:]),
        ("change", found.moves, truth[1:] - truth[0]),
    ):
        figures |= {
            name: 100 * np.mean((low <= true) & (true <= high)),
            f"{name}: width": np.mean(high - low),
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    seeds, trials = count(parser.parse_args().first_seed), []
    with TemporaryDirectory() as folder:
        for rows, surveys in SURVEYS.items():
            for utilities in (linear, curved, with_habits):
                truth = true_shares(utilities)
                for seed in islice(seeds, surveys):
                    write_survey(path := Path(folder, "survey.csv"), utilities, rows, seed)
                    trials.append({"rows": rows, "choices": utilities.__name__} | trial(path, truth))
    table = pd.DataFrame(trials)
    print(table.groupby(["rows", "choices"], sort=False).mean().round(1).to_string())
    print(table.drop(columns=["rows", "choices"]).agg(["mean", "sem"]).round(1).to_string())


if __name__ == "__main__":
    main()
