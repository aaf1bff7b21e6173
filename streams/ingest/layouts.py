"""Which of a feed's columns is which of ours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streams.core.config import Settings
from streams.core.config.base import Mapping, as_tuple
from streams.core.errors import UserError
from streams.ingest.columns import as_text, distinct, per_value
from streams.ingest.times import DATE_THEN_CLOCK


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of input. A file must have the `required` ones.

    A JSON event is recognised as this kind by having the `telltale` ones.
    """

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    telltale: tuple[str, ...] = ()
    built_in: tuple[Mapping, ...] = ()
    # For input that also comes as lines of text: which of these lines are such, and their rows.
    read_lines: Callable[[list[bytes], Mapping], tuple[np.ndarray, "MappedRows"]] | None = None
    free_columns: bool = False  # every column is read, under the file's own name; there is no mapping
    other_form: "Schema | None" = None  # for a mapping that names one of its required columns

    @property
    def has_mapping(self) -> bool:
        """Whether the settings have a section for it, which a message may then point to."""
        return self.name in Settings.model_fields and not self.free_columns

    def layouts(self, configured: Mapping | None = None) -> list["Layout"]:
        """The configured mapping alone, or else our own names and then the built-in mappings."""
        if configured is None:
            return [Layout(self, mapping) for mapping in (Mapping(), *self.built_in)]
        layout = Layout(self, configured)
        fields = layout.form.required + layout.form.optional
        if unknown := {*configured.columns, *configured.values} - set(fields):
            raise UserError(
                f"[{self.name}.mapping] names {', '.join(sorted(unknown))}, which railpulse does not have. "
                f"Put one of {', '.join(fields)} on the left of the = sign."
            )
        return [layout]


@dataclass(frozen=True, eq=False)
class Layout:
    """A schema with a mapping: which columns of a feed to read, under the feed's own names."""

    schema: Schema
    mapping: Mapping = field(default_factory=Mapping)

    @cached_property
    def form(self) -> Schema:
        """The schema whose columns are read. An event in `other_form` needs only one of its `telltale` fields."""
        other = self.schema.other_form
        return other if other and self.mapping.columns.keys() & other.required else self.schema

    def sources_of(self, *ours: str) -> list[str]:
        return [name for one in ours for name in as_tuple(self.mapping.columns.get(one, one))]

    @property
    def required(self) -> list[str]:
        """A column that is mapped to "" is one that the feed lacks."""
        ours = self.sources_of(*self.form.required)
        return list(dict.fromkeys([*filter(None, ours), *self.mapping.keep, *self.mapping.drop]))

    @property
    def wanted(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.sources_of(*self.form.optional)]))


@dataclass(frozen=True)
class MappedRows:
    """Parsed rows that share one layout. `part[name]` is the schema's column, with the mapping applied."""

    layout: Layout
    size: int
    columns: dict[str, pa.Array]  # under the feed's own names

    def source(self, theirs: str) -> pa.Array:
        return self.columns[theirs] if theirs in self.columns else pa.nulls(self.size)

    def only(self, mask: np.ndarray) -> "MappedRows":
        return MappedRows(
            self.layout, int(mask.sum()), {name: column.filter(mask) for name, column in self.columns.items()}
        )

    def __getitem__(self, ours: str) -> pa.Array:
        column, *clock = map(self.source, self.layout.sources_of(ours))
        if clock:
            column = self._with_clock(column, clock[0])
        if ours in self.layout.mapping.values:
            index, values = distinct(column)
            return pa.array(map(self.layout.mapping.translation(ours), values), pa.string()).take(index)
        return column

    def _with_clock(self, dates: pa.Array, clocks: pa.Array) -> pa.Array:
        index, texts = distinct(clocks)
        if digits := self.layout.mapping.clock_digits:
            texts = [
                text.zfill(digits) + "00" * (3 - digits // 2) if text.isdigit() else text for text in texts
            ]
        return pc.binary_join_element_wise(
            as_text(dates), pa.array(texts, pa.string()).take(index), DATE_THEN_CLOCK
        )

    def filtered_out(self) -> np.ndarray:
        out = np.zeros(self.size, bool)
        for name, values in self.layout.mapping.keep.items():
            out |= ~self._is_one_of(name, values)
        for name, values in self.layout.mapping.drop.items():
            out |= self._is_one_of(name, values)
        return out

    def _is_one_of(self, name: str, values: list[str]) -> np.ndarray:
        folded = {value.casefold() for value in values}
        return per_value(self.source(name), lambda value: value.casefold() in folded, bool)
