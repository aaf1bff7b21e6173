"""Scores the projections and clusters on simulated queries. Run as `python -m benchmarks.demand [PART]`.

Projections are scored on people's true clicks. Clusters are scored on 3,000 samples of one simulated line, with bots
left out of the features.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from benchmarks.query_runs import run_parts, show
from benchmarks.railway_truth import FEATURES, od_facts, true_presales
from models.presale.backtest import backtest
from models.presale.clusters import DEFAULT, PUBLISHED, day_classes, fit_clusters
from models.presale.comparison import compare_methods
from models.presale.hot import HOT_RATIO
from models.presale.presales import Presales
from models.presale.projection import fit_presale_model, project
from models.presale.scores import click_scores, hot_scores
from streams.offline.simulator.railway import RailwaySimulator

SEEDS = (7301, 7302, 7303)  # keep these out of development
LEADS, SCORED_DAYS = (1, 3, 5, 7, 10, 13), 14
# The first travel date scored, the days of history before it went on sale, and people's queries a day.
ORDINARY = date(2026, 8, 3)
SCENARIOS = {
    "dense": (ORDINARY, 56, 1_000_000),
    "thin": (ORDINARY, 56, 20_000),
    "a week of history": (ORDINARY, 7, 1_000_000),
    "first holiday": (date(2026, 9, 26), 56, 1_000_000),
}
TRIPLED_SHARE = 0.01


def score_presales(seeds: Sequence[int]) -> None:
    for name, (first, *history) in SCENARIOS.items():
        rows = pd.concat(_backtest(_truth(seed, first, *history), first, LEADS) for seed in seeds)
        by_lead = rows.groupby("days_left")
        show(
            f"{name}, in per cent",
            pd.concat([by_lead.apply(click_scores), by_lead.apply(hot_scores)], axis=1),
        )
        show(
            "By usual clicks",
            rows.groupby(pd.cut(rows.usual, [0, 3, 10, 100, 1000, np.inf])).apply(click_scores),
        )
        chances = rows.groupby(pd.cut(rows.p_hot, np.linspace(0, 1, 6), include_lowest=True))
        show("By the chance given", chances[["p_hot", "ended_hot"]].mean().assign(rows=chances.size()))


def score_tripled(seeds: Sequence[int]) -> None:
    """Some dates, none of them in the history, have three times their clicks from their first day on sale."""
    scores = {}
    for daily_queries in (1_000_000, 10_000_000):
        runs = []
        for seed in seeds:
            truth = _truth(seed, ORDINARY, 56, daily_queries)
            tripled = (np.random.default_rng(seed).random(len(truth)) < TRIPLED_SHARE) & (
                truth.days_left(ORDINARY) >= 0
            )
            truth.curves[tripled] *= 3
            cells = pd.DataFrame({"od": truth.od, "travel_date": truth.travel_date, "tripled": tripled})
            runs.append(_backtest(truth, ORDINARY, [10]).merge(cells))
        rows = pd.concat(runs)
        for name, some in {
            "all": rows,
            "200 clicks seen if tripled": rows.query("seen * (3 - 2 * tripled) >= 200"),
        }.items():
            scores[daily_queries, name] = {
                "tripled": some.tripled.sum(),
                "marked_hot": some.hot[some.tripled].mean(),
                "precision": some.ended_hot[some.hot].mean(),
            }
    show("Ten days before travel", pd.DataFrame(scores).T)


def _truth(seed: int, first: date, history_days: int, daily_queries: int) -> Presales:
    """People's true clicks, up to the last date that is scored."""
    railway, days_before = RailwaySimulator(seed, daily_queries, bot_ratio=0), history_days + 14
    return true_presales(railway, first - timedelta(days_before), days_before + SCORED_DAYS, "clicks")


def _backtest(truth: Presales, first: date, leads: Sequence[int]) -> pd.DataFrame:
    rows = pd.concat(table for day in backtest(truth, first, leads, HOT_RATIO) for table in day)
    return rows.dropna(subset="final")


def score_clusters(seeds: Sequence[int]) -> None:
    railway = RailwaySimulator(seeds[0])
    history = true_presales(railway, date(2026, 8, 20), 56, FEATURES)
    classes = od_facts(railway)["od_class"].to_numpy()[history.od]
    for scaling, settings in {"log min-max": DEFAULT, "published min-max": PUBLISHED}.items():
        for day_class, rows in day_classes(history).items():
            show(f"{day_class}, {scaling}", compare_methods(history.curves[rows], classes[rows], settings))


def score_assignment(seeds: Sequence[int]) -> None:
    """Fit on eight weeks, and assign the next eight weeks' curves."""
    railway = RailwaySimulator(seeds[0])
    history = true_presales(railway, date(2026, 8, 20), 56, FEATURES)
    model = fit_clusters(history)
    presale_model = fit_presale_model(replace(history, curves=history.curves[:, :, 0]))
    later = true_presales(railway, date(2026, 10, 15), 56, FEATURES)
    whole = later[~np.isnan(later.curves).any(axis=(1, 2))]
    final = model.assign(whole)[0]
    kept = np.mean(fit_clusters(later, previous=model).assign(whole)[0] == final)
    print(f"\nSame cluster after a refit on the next eight weeks: {kept:.3f}")
    for lead in (3, 7, 13):
        partial = replace(whole, curves=np.where(np.arange(15)[:, None] < lead, np.nan, whole.curves))
        projected = project(presale_model, replace(partial, curves=partial.curves[:, :, 0]), date.max).curves
        guided, alone = (np.mean(model.assign(partial, guide)[0] == final) for guide in (projected, None))
        print(f"Final cluster named with {lead} days left: {guided:.3f} projected, {alone:.3f} not")


def main() -> None:
    parts = {
        "presales": score_presales,
        "tripled": score_tripled,
        "clusters": score_clusters,
        "assignment": score_assignment,
    }
    run_parts(parts, SEEDS, __doc__)


if __name__ == "__main__":
    main()
