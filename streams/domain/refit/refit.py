"""Judge a candidate on held-out days. If it is no worse than the model in service, learn from all days and serve.

The model in service has usually learnt some of those days, and would win for that alone. So each version keeps
its *candidate*, the weights that it was judged by, and the next candidate need only match those.
"""

import math
import time

import numpy as np

from streams.core.config import Settings
from streams.domain.history.days import IMPORTED_KEY, history_key
from streams.domain.refit.trainer import Exportable, Model, Trainer, TrainingTask
from streams.domain.refit.versions import Version, VersionStore
from streams.engine.state_store import StateStore

REQUESTS_KEY = "models:requested"  # a model's field changes when the service wants it refitted early


def history_stamp(trainer: Trainer, state: StateStore) -> str:
    """Changes when a day of event time joins the history, when history is imported, and on request."""
    days = state.field_names(history_key(trainer.history))
    causes = (state.get(IMPORTED_KEY), state.get_field(REQUESTS_KEY, trainer.name))
    return " ".join([days[-1], *((cause or b"").hex() for cause in causes)]) if days else ""


def is_due(trainer: Trainer, state: StateStore) -> bool:
    """Whether the history has changed since the last refit, or the weights in service cannot be read."""
    versions = VersionStore(state, trainer)
    catalogue = versions.catalogue()
    if history_stamp(trainer, state) != catalogue.answered:
        return True
    return catalogue.in_service is not None and versions.load(catalogue.in_service) is None


def refit(trainer: Trainer[Model], settings: Settings, state: StateStore) -> Version | None:
    """Train, and write the outcome to `state`. Returns it, or None if there was too little history."""
    versions = VersionStore(state, trainer)
    answered = history_stamp(trainer, state)
    started_s = time.monotonic()
    versions.retire_outdated()
    task = trainer.task(settings, state)
    version, model, candidate = _train(task, versions) if task else (None, None, None)
    if version:
        version.seconds = round(time.monotonic() - started_s, 1)
    versions.record(version, model, answered, candidate)
    return version


def _train(
    task: TrainingTask[Model], versions: VersionStore[Model]
) -> tuple[Version | None, Model | None, Model | None]:
    """The outcome, and if it is accepted, the model to serve and the candidate that was judged for it."""
    serving, candidate = versions.load(versions.catalogue().in_service), None
    version = Version(0, task.last_day, "accepted")
    if task.error:
        baseline = versions.baseline(task.held_out_from)
        if (candidate := task.fit(baseline, True)) is None:
            return None, None, None
        limit, version.error = _error_to_match(task, serving, baseline), float(task.error(candidate))
        version.error_in_service = None if math.isnan(limit) else limit
        if _has_nan(candidate) or not (math.isnan(limit) or version.error <= limit):
            version.outcome = "failed" if _has_nan(candidate) else "worse"
            return version, None, None
    if (model := task.fit(serving, False)) is None:
        return None, None, None
    if _has_nan(model):
        version.outcome = "failed"
        return version, None, None
    return version, model, candidate


def _error_to_match(task: TrainingTask[Model], serving: Model | None, baseline: Model | None) -> float:
    """NaN if there is nothing to compare a candidate with."""
    if serving and baseline and task.error:
        # The model in service may have gone wrong in a way that its candidate has not.
        return float(np.fmax(task.error(baseline), task.error(serving)))
    return float(task.fallback_error()) if task.fallback_error else math.nan


def _has_nan(model: Exportable) -> bool:
    return any(np.isnan(array).any() for array in model.to_arrays().values())
