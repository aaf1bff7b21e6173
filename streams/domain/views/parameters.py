"""Checks what a caller of the API has sent against the type that takes it."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import TypeVar, get_args, get_origin, get_type_hints

import msgspec

from streams.core.errors import UserError
from streams.core.language import language_in_use, listed, say, sentences

Taken = TypeVar("Taken", bound=msgspec.Struct)

_hints = cache(get_type_hints)


def check_known(given: Iterable[str], known: Iterable[str]) -> None:
    """A parameter that was passed over would give the answer to another question."""
    known = [*dict.fromkeys(known), "lang"]
    if unknown := [name for name in given if name not in known]:
        names = listed(f"`{name}`" for name in known)
        is_a_range = unknown[0] in ("since", "until", "step")
        raise UserError(
            sentences(
                say("This route does not know `{name}`. It takes {names}.", name=unknown[0], names=names),
                say("For a range of time, use `/api/counts` or `/api/od`.") if is_a_range else None,
            )
        )


def from_query(given: Mapping[str, list[str]], kind: type[Taken]) -> Taken:
    """Only a parameter whose type is a tuple may be given more than once."""
    lists = {name for name, hint in _hints(kind).items() if get_origin(hint) is tuple}
    if repeated := [name for name, values in given.items() if len(values) > 1 and name not in lists]:
        raise UserError(say("Give `{name}` only once.", name=repeated[0]))
    return converted(
        {name: values if name in lists else values[0] for name, values in given.items()}, kind, from_text=True
    )


def converted(given: Mapping[str, object], kind: type[Taken], *, from_text: bool = False) -> Taken:
    """A time may be in any form of ISO 8601, so also without seconds. `from_text` reads numbers from text."""
    hints = _hints(kind)
    times = {name: _time(value) for name, value in given.items() if datetime in get_args(hints.get(name))}
    try:
        return msgspec.convert({**given, **times}, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        cause = f"{error}."
        if language_in_use() != "en":  # msgspec has only English, and names the field last
            cause = say("`{name}` is wrong or missing.", name=re.findall(r"`(?:\$\.)?([^`]*)`", cause)[-1])
        raise UserError(sentences(cause, say("See /api/openapi.json."))) from None


def _time(value: object) -> datetime | None:
    try:
        return None if value is None else datetime.fromisoformat(str(value))
    except ValueError:
        raise UserError(
            say("{value!r} is not a time. Write it like 2027-01-31T08:30.", value=value)
        ) from None
