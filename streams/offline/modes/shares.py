"""Mode shares as they are, and as they would be in each scenario."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
import pyarrow as pa

from models.modes.comparison import MEMBERS, Ensemble
from models.modes.intervals import LEVEL, interval
from models.modes.scores import shares
from models.modes.variables import inputs_of
from streams.core.language import listed, say, sentences
from streams.offline.modes.model import ChoiceModel
from streams.offline.modes.scenarios import Scenario

DISAGREEMENT_POINTS = 2.0
INTERVAL_ROWS = 10_000  # enough to tell how far the models differ
Rows = list[list[object]]  # the first is the header, which holds users' text


@dataclass(frozen=True)
class Intervals:
    """The lows and then the highs of a `ModeShares`' figures of the same names."""

    shares: np.ndarray
    moves: np.ndarray


@dataclass(frozen=True)
class ModeShares:
    """Predicted probabilities and mode shares, as things are and in each scenario."""

    modes: list[str]
    scenarios: Sequence[Scenario]
    probabilities: np.ndarray  # [as it is and then each scenario, row, mode]
    shares: np.ndarray  # [the same, mode]
    moves_by_member: dict[str, np.ndarray]  # in points, [scenario, mode]
    intervals: Intervals | None = None

    @property
    def moves(self) -> np.ndarray:
        return self.shares[1:] - self.shares[0]

    def rows(self) -> Rows:
        rows: Rows = [[say("Shares, %"), *mode_labels(self.modes)]]
        for at, name in enumerate([say("As it is"), *(scenario.text for scenario in self.scenarios)]):
            rows.append([name, *_cells(self.shares[None, at], self.moves[None, at - 1] if at else None)])
            if bounds := self.intervals:
                label = "  " + say("{level:.0%} interval", level=LEVEL)
                rows.append([label, *_cells(bounds.shares[:, at], bounds.moves[:, at - 1] if at else None)])
        return rows

    def about_intervals(self) -> str:
        if not self.intervals:
            return say("This model file gives no intervals. For those, fit it again.")
        return sentences(
            say(
                "The intervals allow for the survey's sampling error, and for how far the three models differ."
            ),
            say("They do not allow for a biased survey, or for a link that is not cause and effect."),
        )

    def doubts(self) -> list[str]:
        """A sentence for each scenario on which the three models disagree strongly."""
        lines = []
        for at, scenario in enumerate(self.scenarios):
            moves = np.array([one[at] for one in self.moves_by_member.values()])
            mode = int(np.ptp(moves, axis=0).argmax())
            if np.ptp(moves[:, mode]) > max(DISAGREEMENT_POINTS, np.abs(moves[:, mode]).max() / 2):
                each = listed(map("{} {:+z.1f}".format, map(say, self.moves_by_member), moves[:, mode]))
                lines.append(
                    say(
                        'The models disagree on "{scenario}". Mode {mode} moves by: {each}.',
                        scenario=scenario.text,
                        mode=self.modes[mode],
                        each=each,
                    )
                )
        return lines

    def table(self) -> pa.Table:
        numbered = all(mode.isdecimal() and len(mode) < 10 and str(int(mode)) == mode for mode in self.modes)
        modes = pa.array([int(mode) for mode in self.modes] if numbered else self.modes)
        names = [re.sub(r'[,"\r\n]', "_", mode) for mode in self.modes]  # a CSV header is not quoted
        columns = {}
        for number, probabilities in enumerate(self.probabilities):
            prefix = f"if{number}_" if number else ""
            columns[f"{prefix}mode"] = modes.take(probabilities.argmax(axis=1))
            columns |= {f"{prefix}p_{mode}": p for mode, p in zip(names, probabilities.T, strict=True)}
        return pa.table(columns)


def mode_labels(modes: Sequence[str]) -> list[str]:
    return [say("Mode {mode}", mode=mode) for mode in modes]


def predict_shares(
    model: ChoiceModel, answers: np.ndarray, weights: np.ndarray | None, scenarios: Sequence[Scenario]
) -> ModeShares:
    probabilities = np.zeros((1 + len(scenarios), len(answers), len(model.modes)))
    moves = {}
    for name in MEMBERS if scenarios else model.weights:
        own = np.array(
            [
                model.probabilities(answers, name),
                *(model.probabilities(one.applied_to(answers), name) for one in scenarios),
            ]
        )
        probabilities += model.weights.get(name, 0) * own
        moves[name] = shares(own - own[0], weights)[1:]
    return ModeShares(model.modes, scenarios, probabilities, shares(probabilities, weights), moves)


def shares_with_intervals(
    model: ChoiceModel,
    answers: np.ndarray,
    weights: np.ndarray | None,
    scenarios: Sequence[Scenario],
    halves: Sequence[np.ndarray] = (),
) -> ModeShares:
    """For these very rows; or, if they are the survey's and its `halves` are given, for all whom they stand for."""
    found = predict_shares(model, answers, weights, scenarios)
    if not model.refits:
        return found
    weights = np.ones(len(answers)) if weights is None else weights

    def figures(ensemble: Ensemble, mix: Mapping[str, float], rows: np.ndarray) -> np.ndarray:
        cases = [answers[rows], *(one.applied_to(answers[rows]) for one in scenarios)]
        likely = np.array([ensemble.probabilities(inputs_of(model.variables, one), mix) for one in cases])
        return _then_moves(shares(likely, weights[rows]))

    counted = np.flatnonzero(weights)
    sample = np.random.default_rng(0).permutation(counted)[:INTERVAL_ROWS]
    by_member = {name: figures(model.chooser, {name: 1}, sample) for name in MEMBERS}
    own_rows = [own if len(own := counted[half[counted]]) else counted for half in halves]
    by_half = map(figures, model.refits, repeat(model.weights), own_rows or repeat(sample))
    # From the sample to all rows, so that each interval holds its figure.
    shift = _then_moves(found.shares) - sum(
        weight * by_member[name] for name, weight in model.weights.items()
    )
    bounds = interval(np.array(list(by_member.values())) + shift, np.array(list(by_half)))
    of_shares, of_moves = np.split(bounds, [len(found.shares)], axis=1)
    return replace(found, intervals=Intervals(of_shares.clip(0, 100), of_moves))


def _then_moves(by_case: np.ndarray) -> np.ndarray:
    return np.vstack([by_case, by_case[1:] - by_case[0]])


def _cells(percents: np.ndarray, moves: np.ndarray | None) -> list[str]:
    """Both are [figure, mode], with one figure or an interval's two."""

    def shown(values: np.ndarray, form: str) -> list[str]:
        return [say(" to ").join(format(value, form) for value in one) for one in values.T]

    texts = shown(percents, ".1f")
    return texts if moves is None else list(map("{} ({})".format, texts, shown(moves, "+z.1f")))
