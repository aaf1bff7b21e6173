"""Checks what a caller of the API has sent against the type that takes it."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import TypeVar, get_args, get_type_hints

import msgspec

from streams.core.errors import UserError
from streams.core.language import language_in_use, say, sentences

Taken = TypeVar("Taken", bound=msgspec.Struct)


def converted(given: Mapping[str, object], kind: type[Taken], *, from_text: bool = False) -> Taken:
    """A time may be in any form of ISO 8601, so also without seconds. `from_text` reads numbers from text."""
    times = {name: _time(value) for name, value in given.items() if name in _time_fields(kind)}
    try:
        return msgspec.convert({**given, **times}, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        cause = f"{error}."
        if language_in_use() != "en":  # msgspec has only English, and names the field last
            cause = say("`{name}` is wrong or missing.", name=re.findall(r"`(?:\$\.)?([^`]*)`", cause)[-1])
        raise UserError(sentences(cause, say("See /api/openapi.json."))) from None


@cache
def _time_fields(kind: type) -> set[str]:
    return {name for name, hint in get_type_hints(kind).items() if datetime in (hint, *get_args(hint))}


def _time(value: object) -> datetime | None:
    try:
        return None if value is None else datetime.fromisoformat(str(value))
    except ValueError:
        raise UserError(
            say("{value!r} is not a time. Write it like 2027-01-31T08:30.", value=value)
        ) from None
