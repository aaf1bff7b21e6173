"""A survey to learn from: who chose what, and which of its columns are variables."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.modes.scores import FOLDS
from models.modes.variables import Variable
from streams.core.errors import UserError
from streams.core.language import say, sentences
from streams.offline.modes import cells
from streams.offline.modes.roles import NO_ANSWER_CODES, RoleGuesser, Roles
from streams.offline.modes.sheet import Column, Sheet, read_sheet, rows_of

MIN_ROWS, MAX_ROWS = 30, 100_000
MAX_MODES = 20
MAX_INPUTS = 400
MAX_GROUP_ROWS = 500
FEW_ROWS = 30


@dataclass(frozen=True)
class Survey:
    """A survey ready to train on, with notes for the user on how it was read."""

    path: Path
    roles: Roles
    modes: list[str]
    chosen: np.ndarray
    groups: np.ndarray
    weights: np.ndarray | None
    variables: list[Variable]
    answers: np.ndarray
    notes: list[str]


def read_survey(path: Path, roles: Roles, encoding: str | None = None) -> Survey:
    whole = read_sheet(path, [roles.target], roles.unknown, MAX_ROWS, encoding)
    named = [roles.target, roles.group, roles.weight, *roles.ignore]
    set_aside = {whole[name].name for name in named if name}
    for name in filter(None, roles.unknown):
        whole[name]  # a misspelt name must not pass unnoticed
    unanswered = whole[roles.target].blank
    sheet = whole.only(~unanswered)
    if len(sheet.rows) < MIN_ROWS:
        raise UserError(f"{path} has {len(sheet.rows)} rows with a {roles.target}. A model needs {MIN_ROWS}.")
    notes = (
        [say("Left out {rows} whose {name} is unknown.", rows=rows_of(unanswered), name=roles.target)]
        if unanswered.any()
        else []
    )
    modes, chosen = _modes(sheet, sheet[roles.target], notes)

    guesser = RoleGuesser(sheet, roles, modes, chosen, notes)
    for column in sheet.columns:
        if column.name not in set_aside:
            guesser.take(column)
    if not guesser.variables:
        raise UserError(f"{path} has no variable to learn from. {' '.join(notes) or 'Add some columns.'}")
    if (inputs := sum(len(variable.labels()) for variable in guesser.variables)) > MAX_INPUTS:
        raise UserError(
            f"{path} has {inputs} numbers and categories, over {MAX_INPUTS}. Leave some out with --ignore."
        )

    groups = _groups(sheet, roles.group, guesser.identifiers, notes)
    choosers = np.bincount(np.unique(np.column_stack([chosen, groups]), axis=0)[:, 0])
    if (choosers >= FOLDS).sum() < 2:
        raise UserError(f"{path} needs two modes that {FOLDS} or more people or households chose. Add rows.")
    weights, answers = weights_of(sheet, roles.weight), np.column_stack(guesser.answers).astype(float)
    return Survey(path, roles, modes, chosen, groups, weights, guesser.variables, answers, notes)


def weights_of(sheet: Sheet, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    weights = sheet.numbers(sheet[name])
    sheet.refuse(
        sheet[name], ~(weights >= 0) | (weights == 0).all(), "which is no weight", "Give a number above 0"
    )
    return weights


def _modes(sheet: Sheet, target: Column, notes: list[str]) -> tuple[list[str], np.ndarray]:
    """In order of their numbers, or else of their names."""
    index, names = target.categories()
    if not 2 <= len(names) <= MAX_MODES:
        raise UserError(
            f"{sheet.path}: {target.name} has {len(names):,} different values, and a model takes 2 to "
            f"{MAX_MODES} modes. Check --target."
        )
    order = np.lexsort([np.array([cells.key(name) for name in names]), cells.numbers(names, ".")])
    for name, count in zip(names, np.bincount(index), strict=True):
        advice = say(
            'If it means "not known", add --unknown "{column}={name}".', column=target.name, name=name
        )
        if count < FEW_ROWS:
            rare = say("Mode {name} has only {n} of the rows, so its figures are rough.", name=name, n=count)
            notes.append(sentences(rare, advice))
        elif name in map(str, NO_ANSWER_CODES):
            notes.append(sentences(say("{name} counts as a mode.", name=name), advice))
    return [names[at] for at in order], order.argsort()[index]


def _groups(sheet: Sheet, name: str | None, identifiers: list[Column], notes: list[str]) -> np.ndarray:
    """Without a name, by the coarsest identifier that repeats. A row with a blank is a group of its own."""

    def numbered(column: Column) -> np.ndarray:
        apart = np.where(column.blank, -1 - np.arange(len(sheet.rows)), column.categories()[0])
        return np.unique(apart, return_inverse=True)[1]

    def usable(groups: np.ndarray) -> bool:
        return bool(groups.max() + 1 >= 2 * FOLDS and np.bincount(groups).max() <= MAX_GROUP_ROWS)

    if name:
        if not usable(groups := numbered(sheet[name])):
            raise UserError(
                f"--group {name} must make {2 * FOLDS} groups or more, of at most {MAX_GROUP_ROWS} rows. "
                "Name the column of the person or the household."
            )
        return groups
    options = {column.name: groups for column in identifiers if usable(groups := numbered(column))}
    name = min(options, key=lambda one: options[one].max(), default=None)
    if name is None or options[name].max() + 1 == len(sheet.rows):
        notes.append(
            say("Each row counts as another traveller. If some share a person or household, add --group.")
        )
        return np.arange(len(sheet.rows))
    notes.append(
        say(
            "Rows with the same {name} stay together in cross-validation. To change that, add --group.",
            name=name,
        )
    )
    return options[name]
