"""Mode choice on held-out rows, and its cost: python -m benchmarks.modes [DATA].

The defaults were chosen on the training rows, and on the Swissmetro survey. Optima's split is that of Martín-Baos and
others (2023). London's survey is from Hillel and others.
"""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from models.modes.comparison import BLEND, MEMBERS
from models.modes.intervals import HALVES
from models.modes.scores import FOLDS, accuracies, log_loss
from models.modes.tuning import tune
from models.modes.variables import inputs_of
from streams.offline.modes.report import write_report
from streams.offline.modes.roles import Roles
from streams.offline.modes.study import study
from streams.offline.modes.survey import read_survey
from streams.offline.modes.travellers import read_travellers

ROLES = {"optima": Roles("Choice", "ID"), "london": Roles("travel_mode", "household_id")}
LARGE_ROWS = 30_000


def split(name: str, data: Path, scratch: Path) -> tuple[Path, Path]:
    """Optima's is published. Of London, three households in ten are held out, by their number."""
    if name == "optima":
        return data / "optima-train.csv", data / "optima-test.csv"
    table = pd.read_csv(data / "london.csv")
    testing = table[ROLES[name].group] % 10 < 3
    table[~testing].to_csv(scratch / "train.csv", index=False)
    table[testing].to_csv(scratch / "test.csv", index=False)
    return scratch / "train.csv", scratch / "test.csv"


def compare(name: str, training: Path, testing: Path, seeds: int, published: bool) -> None:
    survey, records = read_survey(training, ROLES[name]), []
    for seed in range(seeds):
        started = time.process_time()
        found = study(survey, seed=seed)
        seconds = time.process_time() - started
        tested = read_travellers(testing, found.model)
        known = tested.chosen >= 0
        inputs, chosen = inputs_of(survey.variables, tested.answers[known]), tested.chosen[known]
        results = {
            candidate: found.comparison.ensemble.probabilities(inputs, found.comparison.weights(candidate))
            for candidate in (*MEMBERS, BLEND)
        }
        results["saved"] = results[found.saved]
        if published:
            rows = inputs_of(survey.variables, survey.answers), survey.chosen, survey.groups
            results["published"] = tune(*rows, True, seed).fit(*rows).probabilities(inputs)
        records += [[one, log_loss(p, chosen), *accuracies(p, chosen)] for one, p in results.items()]
        gamma, sigma2 = found.comparison.tuning.evolution.best
        print(
            f"seed {seed}: {seconds:.0f} s of CPU, γ {gamma:.3g}, σ² {sigma2:.3g}, "
            f"{found.comparison.tuning.recipe.shape}, {found.comparison.rounds} rounds. {found.verdict}",
            flush=True,
        )
    by_model = pd.DataFrame(records, columns=["model", "log loss", "accuracy", *survey.modes])
    summary = by_model.groupby("model", sort=False).mean()
    summary.insert(2, "spread", by_model.groupby("model")["accuracy"].std())
    print(
        f"{name}: {len(survey.chosen):,} rows train, {len(chosen):,} test\n{summary.round(3)}\n", flush=True
    )


def cost(name: str, data: Path, scratch: Path) -> None:
    """Of the search alone, and of all that `modes fit` does. London is short, so some households come twice."""
    path = data / "optima-train.csv"
    if name == "london":
        table = pd.read_csv(data / "london.csv")
        pd.concat([table, table]).head(LARGE_ROWS).to_csv(path := scratch / "large.csv", index=False)
    started = time.process_time()
    survey, steps = read_survey(path, ROLES[name]), list[float]()
    found = study(survey, advance=lambda _: steps.append(time.process_time()))
    write_report(scratch / "report.html", found, found.shares([]), [])
    searched = steps[-FOLDS - HALVES - 2]  # a step follows for each fold, each half, and all rows
    print(
        f"{len(survey.chosen):,} rows: tuning {searched - started:.0f} s of CPU, "
        f"everything {time.process_time() - started:.0f} s, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", choices=["cost", *ROLES], default=["cost", *ROLES])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    data = arguments.data / "modes"
    with TemporaryDirectory() as folder:
        if "cost" in arguments.only:
            cost("optima", data, Path(folder))
            cost("london", data, Path(folder))
        for name in ROLES:
            if name in arguments.only:
                compare(name, *split(name, data, Path(folder)), arguments.seeds, published=name == "optima")


if __name__ == "__main__":
    main()
