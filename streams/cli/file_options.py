"""Options on how to read a file. Many commands take them, and each only overrides a setting."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

OdTime = StrEnum("OdTime", ["entry", "exit"])

_OPTIONS: dict[str, Any] = {
    "od_time": Annotated[
        OdTime | None, typer.Option(help="Whether the od table's time is that of entry, or of exit.")
    ],
}
OD = ("od_time",)

_given: ContextVar[dict[str, Any]] = ContextVar("file_options")


def takes(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds these options to a command. Their values reach it through `settings_from`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**arguments: Any) -> None:
            token = _given.set({name: arguments.pop(name) for name in names})
            try:
                command(**arguments)
            finally:
                _given.reset(token)

        own, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None, annotation=_OPTIONS[name]) for name in names]
        run.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | {name: _OPTIONS[name] for name in names}
        return run

    return decorate


def given_settings() -> dict[str, Any]:
    """The running command's file options, nested like the settings file. None is not given."""
    given = _given.get({})
    return {"od": {"time_of": given.get("od_time")}}
