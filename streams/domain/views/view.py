"""A view, with the types of what it takes and gives. The API, its description and its tables follow from these."""

import inspect
import math
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import get_args, get_origin, get_type_hints

import msgspec
import pyarrow as pa

from streams.core.language import Language, language_in_use, speaking
from streams.domain.views.data import ViewData
from streams.domain.views.parameters import from_query


@dataclass(frozen=True, eq=False)
class View:
    """One route of the API. Its name, parameters and reply are those of the function that builds it."""

    name: str
    build: Callable[..., msgspec.Struct]
    query: type[msgspec.Struct]
    reply: type[msgspec.Struct]
    # The data's stamps: it is built anew when one changes. One with none is slow, so it is neither cached nor pushed.
    depends_on: tuple[str, ...]
    rebuild_every_s: float  # if it tells ages, how often it must be built anew
    # For a table of which the reply holds only a part: gives all of it, from the parameters that `build` takes.
    whole_tables: Mapping[str, Callable[..., pa.Table]]

    @classmethod
    def of(
        cls,
        build: Callable[..., msgspec.Struct],
        *depends_on: str,
        rebuild_every_s: float = math.inf,
        whole_tables: Mapping[str, Callable[..., pa.Table]] = {},
    ) -> "View":
        signature = inspect.signature(build)
        fields: list = [
            (one.name, one.annotation)
            if one.default is one.empty
            else (one.name, one.annotation, one.default)
            for one in list(signature.parameters.values())[1:]
        ]
        query = msgspec.defstruct(f"{build.__name__.title()}Query", fields, frozen=True)
        reply = signature.return_annotation
        return cls(build.__name__, build, query, reply, depends_on, rebuild_every_s, whole_tables)

    def stamp(self, data: ViewData) -> Hashable:
        return (*map(data.stamps.get, self.depends_on), time.monotonic() // self.rebuild_every_s)

    @property
    def tables(self) -> dict[str, type[msgspec.Struct]]:
        """The reply's lists of rows."""
        return {
            name: get_args(kind)[0]
            for name, kind in get_type_hints(self.reply).items()
            if get_origin(kind) is list and hasattr(get_args(kind)[0], "__struct_fields__")
        }

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.query.__struct_fields__

    def parse_request(self, parameters: Iterable[tuple[str, str]]) -> "ViewRequest":
        """For a reply in the language in use. It passes over empty parameters, and those that it does not take."""
        given: dict[str, list[str]] = {}
        for name, value in parameters:
            if value and name in self.parameters:
                given.setdefault(name, []).append(value)
        return ViewRequest(self, from_query(given, self.query), language_in_use())


@dataclass(frozen=True)
class ViewRequest:
    """A view with its parameters, checked. Equal requests share one cached reply."""

    view: View
    query: msgspec.Struct
    language: Language

    def answer(self, data: ViewData) -> msgspec.Struct:
        with speaking(self.language):
            return self.view.build(data, *msgspec.structs.astuple(self.query))

    def table(self, data: ViewData, name: str) -> pa.Table:
        """One of the view's tables, with every row."""
        if whole := self.view.whole_tables.get(name):
            return whole(data, *msgspec.structs.astuple(self.query))
        return table_of(self.view.tables[name], getattr(self.answer(data), name))


def table_of(kind: type[msgspec.Struct], rows: list) -> pa.Table:
    """Every cell is text, spelt as in the JSON."""
    columns = {name: [_cell(getattr(row, name)) for row in rows] for name in kind.__struct_fields__}
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})


def _cell(value: object) -> str | None:
    plain = msgspec.to_builtins(value)
    return plain if plain is None or isinstance(plain, str) else msgspec.json.encode(plain).decode()
