"""What-if scenarios, as typed: "TimePT -20%", "fare = 0, parking +2", "dur_pt_* -20%", "licence = yes"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.modes.variables import Category, Number, Variable
from streams.core.errors import UserError
from streams.core.language import say
from streams.ingest.headers import simplified
from streams.offline.modes import cells

_AMOUNT = r"[+\-−]\s*\d*[.,]?\d+"
_CHANGE = re.compile(
    rf"\s*(?P<columns>[^=]+?)\s*(?:=\s*(?P<value>(?:[^,;]|(?<=\d),(?=\d))+)|(?P<amount>{_AMOUNT})\s*(?P<percent>%)?)"
    r"\s*(?:[,;]|$)"
)
FAR_SHARE = 0.05


@dataclass(frozen=True)
class Change:
    """A change to one variable: multiply by `times` and add `plus`. With no `times`, set it to `plus`, blanks too."""

    variable: int
    times: float | None
    plus: float


@dataclass(frozen=True)
class Scenario:
    """One what-if: changes that apply to every traveller's answers."""

    text: str
    variables: Sequence[Variable]
    changes: list[Change]

    def applied_to(self, answers: np.ndarray) -> np.ndarray:
        changed = answers.copy()
        for change in self.changes:
            column, variable = changed[:, change.variable], self.variables[change.variable]
            column[:] = change.plus if change.times is None else column * change.times + change.plus
            if isinstance(variable, Number) and variable.low >= 0:
                column[column < 0] = 0  # five minutes off a walk of three
        return changed

    def warnings(self, answers: np.ndarray) -> list[str]:
        changed = self.applied_to(answers)
        return [
            say(
                '"{scenario}" takes {share:.0%} of the rows beyond the surveyed {name} ({low:g} to {high:g}), '
                "where the model can only guess.",
                scenario=self.text,
                share=share,
                name=variable.name,
                low=variable.low,
                high=variable.high,
            )
            for at in sorted({change.variable for change in self.changes})
            if isinstance(variable := self.variables[at], Number)
            and (share := np.mean((changed[:, at] < variable.low) | (changed[:, at] > variable.high)))
            > FAR_SHARE
        ]


def read_scenario(text: str, variables: Sequence[Variable]) -> Scenario:
    plain, changes, at = text.strip().translate(str.maketrans("，；％＝＋", ",;%=+")), list[Change](), 0
    while at < len(plain) or not changes:
        if not (found := _CHANGE.match(plain, at)):
            raise UserError(f'Cannot read --what-if "{text}". Write "time -20%", "fare +1.5" or "fare = 0".')
        changes += [_change(found, one, variables[one]) for one in _named(found["columns"], variables)]
        at = found.end()
    return Scenario(text.strip(), variables, changes)


def _named(pattern: str, variables: Sequence[Variable]) -> list[int]:
    def plain(name: str) -> str:
        return simplified(cells.key(name))

    wanted = re.compile(".*".join(map(re.escape, plain(pattern).split("*"))))
    if named := [at for at, variable in enumerate(variables) if wanted.fullmatch(plain(variable.name))]:
        return named
    names = ", ".join(variable.name for variable in variables)
    raise UserError(f"--what-if names {pattern}, which the model does not use. Take one of {names}.")


def _change(found: re.Match, at: int, variable: Variable) -> Change:
    if isinstance(variable, Category):
        keys = [cells.key(category) for category in variable.categories]
        if not found["value"] or cells.key(found["value"]) not in keys:
            names = ", ".join(filter(None, variable.categories))
            raise UserError(
                f'--what-if can only set {variable.name} to a category. After "=", put one of {names}.'
            )
        return Change(at, None, keys.index(cells.key(found["value"])))
    written = (found["value"] or found["amount"]).replace(" ", "")
    (amount,) = cells.numbers([written], "," if "," in written else ".")
    if np.isnan(amount) or "%" in written or re.fullmatch(r"\D?[1-9]\d{0,2},\d{3}", written):
        raise UserError(
            f'--what-if cannot read {written} for {variable.name}. Write "= 1250.5", "+2" or "-20%".'
        )
    if found["value"]:
        return Change(at, None, amount)
    return Change(at, 1 + amount / 100, 0) if found["percent"] else Change(at, 1, amount)
