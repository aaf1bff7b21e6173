"""A survey's questions, and the inputs that the models get from its answers.

Answers are [row, variable]: a number, NaN for a blank, or the position of a category.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

MIN_CATEGORY_ROWS = 5
MAX_CATEGORIES = 40


class Number(msgspec.Struct, frozen=True, tag=True):
    """A survey question with numeric answers. Blanks count as the median."""

    name: str
    low: float
    median: float
    high: float
    has_blanks: bool  # not answering often tells something, so it gets an input of its own

    @classmethod
    def of(cls, name: str, answers: np.ndarray) -> "Number":
        low, median, high = np.nanquantile(answers, [0, 0.5, 1]).tolist()
        return cls(name, low, median, high, bool(np.isnan(answers).any()))

    def labels(self, unknown: str = "unknown", other: str = "any other") -> list[str]:
        return [self.name, f"{self.name} {unknown}"][: 1 + self.has_blanks]

    def inputs(self, answers: np.ndarray) -> np.ndarray:
        blank = np.isnan(answers)
        return np.column_stack([np.where(blank, self.median, answers), blank][: 1 + self.has_blanks])


class Category(msgspec.Struct, frozen=True, tag=True):
    """A survey question whose answers are categories, which the models get one-hot encoded."""

    name: str
    categories: list[str]  # the commonest first; "" is a blank
    common: int  # so many have an input each, and the rest share one

    @classmethod
    def of(cls, name: str, categories: list[str], answers: np.ndarray) -> "Category":
        common = int((np.bincount(answers) >= MIN_CATEGORY_ROWS).sum())
        return cls(name, categories, min(common, MAX_CATEGORIES) or 1)

    def labels(self, unknown: str = "unknown", other: str = "any other") -> list[str]:
        names = [category or unknown for category in self.categories[: self.common]] + [other]
        return [f"{self.name}: {names[at]}" for at in self._order]

    def inputs(self, answers: np.ndarray) -> np.ndarray:
        return (np.minimum(answers, self.common)[:, None] == self._order).astype(float)

    @property
    def _order(self) -> np.ndarray:
        """The commonest comes last, where the logit takes it as the one to compare with."""
        return np.roll(np.arange(min(self.common + 1, len(self.categories))), -1)


Variable = Number | Category


def inputs_of(variables: Sequence[Variable], answers: np.ndarray) -> np.ndarray:
    return np.hstack([one.inputs(column) for one, column in zip(variables, answers.T, strict=True)])
