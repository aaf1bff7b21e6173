"""New travellers, read as the survey was."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.modes.variables import Category, Number
from streams.offline.modes import cells
from streams.offline.modes.model import ChoiceModel
from streams.offline.modes.roles import NO_ANSWER_CODES
from streams.offline.modes.sheet import Column, Sheet, read_sheet, rows_of
from streams.offline.modes.survey import weights_of

MAX_ROWS = 1_000_000
NAMED_CATEGORIES = 5


@dataclass(frozen=True)
class Travellers:
    """The answers of the people to predict for, and their real modes where the table has them."""

    answers: np.ndarray
    chosen: np.ndarray  # -1 where the table does not say, or names a mode that the model lacks
    weights: np.ndarray | None
    notes: list[str]


def read_travellers(
    path: Path, model: ChoiceModel, weight: str | None = None, encoding: str | None = None
) -> Travellers:
    sheet = read_sheet(
        path, [variable.name for variable in model.variables], model.unknown, MAX_ROWS, encoding
    )
    notes: list[str] = []
    answers = [
        _numbers(sheet, one, notes) if isinstance(one, Number) else _categories(sheet[one.name], one, notes)
        for one in model.variables
    ]
    chosen = np.full(len(sheet.rows), -1)
    if target := sheet.find(model.target):
        chosen = _positions(target, model.modes)
        if (unknown_mode := (chosen < 0) & ~target.blank).any():
            notes.append(
                f"{_found(target, unknown_mode)}, which the model has no mode for. They are not scored."
            )
    return Travellers(np.column_stack(answers).astype(float), chosen, weights_of(sheet, weight), notes)


def _numbers(sheet: Sheet, variable: Number, notes: list[str]) -> np.ndarray:
    column = sheet[variable.name]
    values = sheet.numbers(column)
    sheet.refuse(column, np.isnan(values) & ~column.blank, "which is no number", "Mend it, or leave it blank")
    if variable.low >= 0:
        values[np.isin(values, NO_ANSWER_CODES)] = np.nan
    blank, span = np.isnan(values), variable.high - variable.low
    if blank.any() and (blank.all() or not variable.has_blanks):
        notes.append(
            f"{variable.name} is unknown in {rows_of(blank)}. Took the survey's median, {variable.median:g}."
        )
    if (far := (values < variable.low - span) | (values > variable.high + span)).any():
        notes.append(
            f"{variable.name} is far outside the survey's {variable.low:g} to {variable.high:g} in "
            f"{rows_of(far)}, where the model can only guess. Check its unit."
        )
    return values


def _categories(column: Column, variable: Category, notes: list[str]) -> np.ndarray:
    positions = _positions(column, variable.categories)
    if (unseen := positions < 0).any():
        commonest = variable.categories[0] or "a blank"
        notes.append(
            f"{_found(column, unseen)}, which the survey never had. Took its commonest answer, {commonest}."
        )
    return positions.clip(0)


def _positions(column: Column, names: list[str]) -> np.ndarray:
    known = {cells.key(name): at for at, name in enumerate(names)}
    return np.array([known.get(key, -1) for key in column.keys])[column.index]


def _found(column: Column, rows: np.ndarray) -> str:
    texts = [repr(column.texts[at]) if column.texts[at] else "blank" for at in np.unique(column.index[rows])]
    more = f" or {len(texts) - NAMED_CATEGORIES:,} more" if len(texts) > NAMED_CATEGORIES else ""
    return f"In {rows_of(rows)} {column.name} is {', '.join(texts[:NAMED_CATEGORIES])}{more}"
