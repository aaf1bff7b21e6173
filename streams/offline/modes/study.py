"""A survey's models, and the tables that say how good they are and what moves them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from models.modes.comparison import BLEND, ModelComparison, compare_models
from models.modes.scores import score
from models.modes.variables import inputs_of
from streams.core.language import listed, say
from streams.offline.modes.model import ChoiceModel
from streams.offline.modes.scenarios import Scenario
from streams.offline.modes.shares import ModeShares, Rows, mode_labels, shares_with_intervals
from streams.offline.modes.survey import Survey


@dataclass(frozen=True)
class Study:
    """A survey, the comparison of the models trained on it, and the model chosen to be saved."""

    survey: Survey
    comparison: ModelComparison
    saved: str  # the candidate's name
    model: ChoiceModel

    @property
    def verdict(self) -> str:
        parts = listed(f"{weight:.0%} {say(name)}" for name, weight in self.model.weights.items())
        what = say("the blend ({parts})", parts=parts) if self.saved == BLEND else say(self.saved)
        if self.saved == self.comparison.winner:
            return say("Saved {what}, which has the least log loss.", what=what)
        return say(
            "Saved {what}, as asked; {winner} has the least log loss.",
            what=what,
            winner=say(self.comparison.winner),
        )

    def shares(self, scenarios: Sequence[Scenario]) -> ModeShares:
        """Of the people whom the survey stands for."""
        survey = self.survey
        return shares_with_intervals(
            self.model, survey.answers, survey.weights, scenarios, self.comparison.halves
        )

    def scores(self) -> Rows:
        rows: Rows = [[say("Model"), say("Log loss"), say("Accuracy"), *mode_labels(self.model.modes)]]
        for name, held_out in self.comparison.held_out.items():
            scores = score(held_out, self.survey.chosen, self.comparison.folds)
            rows.append(
                [say(name), f"{scores.log_loss:.3f}", *map(_with_spread, scores.accuracy, scores.spread)]
            )
        return rows


def study(
    survey: Survey,
    candidate: str | None = None,
    published: bool = False,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> Study:
    inputs = inputs_of(survey.variables, survey.answers)
    comparison = compare_models(inputs, survey.chosen, survey.groups, published, seed, advance)
    saved = str(candidate or comparison.winner)
    model = ChoiceModel(
        survey.roles.target,
        survey.modes,
        {column: list(codes) for column, codes in survey.roles.unknown.items()},
        survey.variables,
        comparison.ensemble,
        comparison.weights(saved),
        comparison.half_ensembles,
    )
    return Study(survey, comparison, saved, model)


def _with_spread(accuracy: float, spread: float) -> str:
    return f"{accuracy:.1f}" if np.isnan(spread) else f"{accuracy:.1f} ± {spread:.1f}"
