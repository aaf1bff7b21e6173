"""Mode shares as they are, and as they would be in each scenario."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from models.modes.scores import shares
from streams.modes.model import Model
from streams.modes.scenarios import Scenario

Rows = list[list[object]]  # the first is the header, which holds users' text


@dataclass(frozen=True)
class Outlook:
    modes: list[str]
    scenarios: Sequence[Scenario]
    probabilities: np.ndarray  # [as it is and then each scenario, row, mode]
    shares: np.ndarray  # [the same, mode]

    @property
    def moves(self) -> np.ndarray:
        return self.shares[1:] - self.shares[0]

    def rows(self) -> Rows:
        rows: Rows = [["Shares, %", *(f"Mode {mode}" for mode in self.modes)]]
        rows.append(["As it is", *(f"{share:.1f}" for share in self.shares[0])])
        for scenario, *own in zip(self.scenarios, self.shares[1:], self.moves, strict=True):
            rows.append(
                [scenario.text, *(f"{share:.1f} ({by:+z.1f})" for share, by in zip(*own, strict=True))]
            )
        return rows

    def table(self) -> pa.Table:
        numbered = all(mode.isdecimal() and len(mode) < 10 and str(int(mode)) == mode for mode in self.modes)
        modes = pa.array([int(mode) for mode in self.modes] if numbered else self.modes)
        columns = {}
        for number, probabilities in enumerate(self.probabilities):
            prefix = f"if{number}_" if number else ""
            columns[f"{prefix}mode"] = modes.take(probabilities.argmax(axis=1))
            columns |= {f"{prefix}p_{mode}": p for mode, p in zip(self.modes, probabilities.T, strict=True)}
        return pa.table(columns)


def outlook(
    model: Model, answers: np.ndarray, weights: np.ndarray | None, scenarios: Sequence[Scenario]
) -> Outlook:
    changed = (scenario.applied_to(answers) for scenario in scenarios)
    probabilities = np.array([model.probabilities(answers), *map(model.probabilities, changed)])
    return Outlook(
        model.modes, scenarios, probabilities, np.array([shares(one, weights) for one in probabilities])
    )
