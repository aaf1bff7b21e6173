"""New travellers, read as the survey was."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.modes.variables import Category, Number
from streams.core.language import listed, say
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
                say(
                    "{found}, which the model has no mode for. They are not scored.",
                    found=_found(target, unknown_mode),
                )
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
            say(
                "{name} is unknown in {rows}. Took the survey's median, {median:g}.",
                name=variable.name,
                rows=rows_of(blank),
                median=variable.median,
            )
        )
    if (far := (values < variable.low - span) | (values > variable.high + span)).any():
        notes.append(
            say(
                "{name} is far outside the survey's {low:g} to {high:g} in {rows}, where the model can only guess. "
                "Check its unit.",
                name=variable.name,
                low=variable.low,
                high=variable.high,
                rows=rows_of(far),
            )
        )
    return values


def _categories(column: Column, variable: Category, notes: list[str]) -> np.ndarray:
    positions = _positions(column, variable.categories)
    if (unseen := positions < 0).any():
        commonest = variable.categories[0] or say("a blank")
        notes.append(
            say(
                "{found}, which the survey never had. Took its commonest answer, {commonest}.",
                found=_found(column, unseen),
                commonest=commonest,
            )
        )
    return positions.clip(0)


def _positions(column: Column, names: list[str]) -> np.ndarray:
    known = {cells.key(name): at for at, name in enumerate(names)}
    return np.array([known.get(key, -1) for key in column.keys])[column.index]


def _found(column: Column, rows: np.ndarray) -> str:
    texts = [
        repr(column.texts[at]) if column.texts[at] else say("blank") for at in np.unique(column.index[rows])
    ]
    more = say(" or {n:,} more", n=len(texts) - NAMED_CATEGORIES) if len(texts) > NAMED_CATEGORIES else ""
    return say(
        "In {rows} {name} is {values}",
        rows=rows_of(rows),
        name=column.name,
        values=listed(texts[:NAMED_CATEGORIES]) + more,
    )
