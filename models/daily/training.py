"""From a history to a model."""

from typing import Literal

import numpy as np

from models.daily import tuning, window_mlp
from models.daily.calendar_mlp import CalendarMlp, SeriesParameters
from models.daily.history import DailySeries
from models.daily.model import DailyModel
from models.fireworks import Progress

Method = Literal["calendar", "published"]

BUDGET = 40
WARM_UP_DAYS = 28  # days with data that a series needs to be trained on
MIN_EXAMPLES = 8


def train(
    history: DailySeries,
    method: Method = "calendar",
    budget: int = BUDGET,
    seed: int = 0,
    progress: Progress | None = None,
) -> DailyModel:
    """Train on all series at once, trying `budget` networks. Series that are too young are left out."""
    history = training_window(history)
    if not history.names:
        return DailyModel.untrained()
    rng = np.random.default_rng(seed)
    if method == "calendar":
        profiles = SeriesParameters.fit(history)
        examples, recipe = profiles.examples(history, rng), tuning.CALENDAR
    elif method == "published":
        examples, recipe = window_mlp.examples(history, rng), tuning.PUBLISHED
    else:
        raise ValueError(f"unknown method {method!r}: choose calendar or published")
    if len(examples.targets) < MIN_EXAMPLES:
        return DailyModel.untrained()

    network, trials = tuning.TuningJob(examples, recipe).best_ensemble(budget, seed, progress)
    return DailyModel(
        tuple(history.names),
        history.calendar.countries,
        history.first_day,
        history.date_of(history.days - 1),
        CalendarMlp.with_series_corrections(history, profiles, network)
        if method == "calendar"
        else window_mlp.WindowMlp.with_band(history, network),
        trials,
    )


def training_window(history: DailySeries) -> DailySeries:
    """The series and days to train on: four years, or down to two where hundreds of series share the time."""
    days = int(np.clip(1500 * np.sqrt(50 / max(1, len(history.names))), 770, 1500))
    recent = history.since(history.date_of(max(0, history.days - days)))
    old_enough = np.isfinite(recent.values).sum(axis=1) >= WARM_UP_DAYS
    return recent.select([name for name, keep in zip(recent.names, old_enough, strict=True) if keep])
