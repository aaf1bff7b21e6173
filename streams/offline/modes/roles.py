"""What part each column of a survey plays: as the user says, or else as its values suggest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from models.modes.variables import Category, Number, Variable
from streams.core.language import listed, say, sentences
from streams.offline.modes import screening
from streams.offline.modes.sheet import EVERY_COLUMN, Column, Sheet, Unknown, rows_of

MAX_MIXED_ANSWERS = 12  # so few numbers and words, as in 0, 1, 2, "3+", are categories
NO_ANSWER_CODES = (-1, -7, -8, -9, -77, -88, -97, -98, -99, -999, -9999)


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    target: str
    group: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    category: Sequence[str] = ()
    unknown: Unknown = field(default_factory=dict)


def unknown_answers(options: Sequence[str]) -> Unknown:
    """From the likes of "CHOICE=0", and of "refused", which holds for every column."""
    unknown: dict[str, list[str]] = {}
    for option in options:
        column, value = option.split("=", 1) if "=" in option else (EVERY_COLUMN, option)
        unknown.setdefault(column.strip(), []).append(value)
    return unknown


class RoleGuesser:
    """Makes a variable of a column, or says why not."""

    def __init__(
        self, sheet: Sheet, roles: Roles, modes: list[str], chosen: np.ndarray, notes: list[str]
    ) -> None:
        self._sheet, self._modes, self._chosen, self._notes = sheet, modes, chosen, notes
        self._categories = {sheet[name].name for name in roles.category}
        self._kept = {sheet[name].name for name in roles.keep}
        self.variables: list[Variable] = []
        self.answers: list[np.ndarray] = []
        self.identifiers: list[Column] = []

    def take(self, column: Column) -> None:
        name, kept = column.name, column.name in self._kept
        if len(set(column.keys)) == 1:
            self._notes.append(say("Left out {name}, which is the same in every row.", name=name))
            return
        variable, answers = self._read(column)
        if not kept and (reason := self._objection(column, variable, answers)):
            self._notes.append(
                say(
                    'Left out {name}, which {reason}. To use it, add --keep "{name}".',
                    name=name,
                    reason=reason,
                )
            )
            return
        if not kept and len(given_away := screening.modes_given_away(answers, self._chosen)):
            modes = say(" or ").join(self._modes[at] for at in given_away)
            told = say("{name} alone all but tells who chose {modes}.", name=name, modes=modes)
            advice = say(
                'If it follows from the choice, the scores are too good: add --ignore "{name}".', name=name
            )
            self._notes.append(sentences(told, advice))
        self.variables.append(variable)
        self.answers.append(answers)

    def _objection(self, column: Column, variable: Variable, answers: np.ndarray) -> str | None:
        if column.name not in self._categories and screening.is_identifier(column.name, answers):
            self.identifiers.append(column)
            return say("looks like an identifier")
        if isinstance(variable, Category) and len(variable.categories) > (~column.blank).sum() / 2 + 5:
            return say("is text that seldom repeats")
        return say("gives the mode away") if screening.copies_the_mode(answers, self._chosen) else None

    def _read(self, column: Column) -> tuple[Variable, np.ndarray]:
        if column.name not in self._categories:
            values = self._sheet.numbers(column)
            words = np.isnan(values) & ~column.blank
            if not words.any():
                values = values if column.name in self._kept else self._without_codes(column.name, values)
                return Number.of(column.name, values), values
            numbers = np.unique(values[np.isfinite(values)])
            if len(numbers) > max(MAX_MIXED_ANSWERS, len(np.unique(column.index[words]))):
                word = column.texts[column.index[words.argmax()]]
                fix = f'Mend it, or add --unknown "{column.name}={word}" or --category "{column.name}"'
                self._sheet.refuse(column, words, "among numbers", fix)
            if len(numbers):
                self._notes.append(
                    say("{name} has both numbers and words, and is read as categories.", name=column.name)
                )
        index, names = column.categories()
        return Category.of(column.name, names, index), index

    def _without_codes(self, name: str, values: np.ndarray) -> np.ndarray:
        """-1 among ages is a code. On a scale from -1 to 1, or among other negatives, it is a number."""
        coded = np.isin(values, NO_ANSWER_CODES)
        rest = values[~coded & np.isfinite(values)]
        if (
            not coded.any()
            or not len(rest)
            or rest.min() < 0
            or (rest.max() <= 1 and values[coded].min() == -1)
        ):
            return values
        codes = listed(f"{code:.0f}" for code in np.unique(values[coded]))
        self._notes.append(
            say(
                'Read {codes} in {name} as unknown ({rows}). If wrong, add --keep "{name}".',
                codes=codes,
                name=name,
                rows=rows_of(coded),
            )
        )
        return np.where(coded, np.nan, values)
