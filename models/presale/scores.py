"""Scores for the rows of a `backtest`."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from models.presale.backtest import BASELINES


def click_scores(rows: pd.DataFrame) -> pd.Series:
    """WMAPE of the projection and the baselines, and the share within the band, in per cent."""
    methods = {"wmape": "p50"} | {f"{name}_wmape": name for name in BASELINES}
    total = rows["final"].sum() or np.nan
    found = {name: (rows[column] - rows["final"]).abs().sum() / total for name, column in methods.items()}
    return 100 * pd.Series(
        found | {"within_band": rows["final"].between(rows["p10"], rows["p90"]).mean()}, dtype=float
    )


def hot_scores(rows: pd.DataFrame) -> pd.Series:
    """How well the dates that ended hot were picked out, in per cent, beside plain rules."""
    hot, flagged = rows["ended_hot"], rows["hot"]

    def ranking(score: pd.Series) -> float:
        return average_precision_score(hot, score) if hot.any() else np.nan

    shares = {
        "recall": flagged[hot].mean(),
        "precision": hot[flagged].mean(),
        "average_precision": ranking(rows["p_hot"]),
        "by_seen_over_usual": ranking(rows["seen"] / rows["usual"].clip(lower=0.01)),
        "brier_score": ((rows["p_hot"] - hot) ** 2).mean(),
        "by_constant_chance": hot.var(ddof=0),
    }
    return pd.Series(
        {"ended_hot": hot.sum()} | {name: 100 * share for name, share in shares.items()}, dtype=float
    )
