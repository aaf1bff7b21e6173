"""dynFWA beside random search at an equal budget: python -m benchmarks.fireworks [DATA].

The five test functions have 10 dimensions and a shifted optimum. The tuning jobs are West Kowloon's, without its test
days.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.daily_series import read
from models.daily import tuning, window_mlp
from models.daily.calendar_mlp import SeriesParameters
from models.daily.training import BUDGET
from models.fireworks import minimise

Function = Callable[[np.ndarray], float]

DIMENSIONS = 10
TEST_DAYS = 120


def sphere(x: np.ndarray) -> float:
    return np.sum(x**2)


def rosenbrock(x: np.ndarray) -> float:
    return np.sum(100 * (x[1:] + 1 - (x[:-1] + 1) ** 2) ** 2 + x[:-1] ** 2)


def rastrigin(x: np.ndarray) -> float:
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


def ackley(x: np.ndarray) -> float:
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def griewank(x: np.ndarray) -> float:
    return 1 + np.sum(x**2) / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1))))


REACHES: dict[Function, float] = {sphere: 100, rosenbrock: 30, rastrigin: 5.12, ackley: 32, griewank: 600}


def shifted(function: Function, reach: float) -> Function:
    """Off-centre, since some fireworks variants only look good with the optimum at zero."""
    optimum = np.random.default_rng(2014).uniform(-0.7 * reach, 0.7 * reach, DIMENSIONS)
    return lambda point: function(point - optimum)


def race(
    name: str, error_at: Function, bounds: Sequence[tuple[float, float]], budget: int, seeds: int
) -> None:
    low, high = np.array(bounds).T
    ours, random = np.empty((2, seeds))
    for seed in range(seeds):
        ours[seed] = minimise(error_at, bounds, budget, seed=seed).errors.min()
        random[seed] = min(map(error_at, np.random.default_rng(seed).uniform(low, high, (budget, len(low)))))
    print(
        f"{name:16} budget {budget:5}: median {np.median(ours):10.4g}, random {np.median(random):10.4g};"
        f" dynFWA wins {np.sum(ours < random)}, loses {np.sum(ours > random)} of {seeds}",
        flush=True,
    )


def tuning_jobs(data: Path) -> dict[str, tuning.TuningJob]:
    """West Kowloon, without its test days."""
    history = read(data, "west-kowloon")
    history = history.before(history.date_of(history.days - TEST_DAYS))
    rng = np.random.default_rng(0)
    return {
        "default MLP": tuning.TuningJob(
            SeriesParameters.fit(history).examples(history, rng), tuning.CALENDAR
        ),
        "published MLP": tuning.TuningJob(window_mlp.examples(history, rng), tuning.PUBLISHED),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    for function, reach in REACHES.items():
        for budget in (BUDGET, 5000):
            race(
                function.__name__, shifted(function, reach), [(-reach, reach)] * DIMENSIONS, budget, seeds=20
            )
    for name, job in tuning_jobs(data).items():
        race(name, job.error_at, job.recipe.bounds, BUDGET, seeds=5)


if __name__ == "__main__":
    main()
