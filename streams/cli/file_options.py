"""Options on how to read a file. Many commands take them, and each only overrides a setting."""

import inspect
import os
from collections.abc import Callable
from contextvars import ContextVar
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from streams.core.errors import UserError

DateOrder = StrEnum("DateOrder", ["dmy", "mdy"])
OdTime = StrEnum("OdTime", ["entry", "exit"])
RunningTotals = StrEnum("RunningTotals", ["at-start", "at-end", "no"])


def _option(kind: Any, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(help=help, metavar=metavar)]


_OPTIONS = {
    "encoding": _option(str, "Of text that is not UTF-8: gbk, cp949, big5, cp932..."),
    "column": _option(list[str], "Such as station=Stop or time=Day+Hour. May be repeated.", "OURS=THEIRS"),
    "date_order": _option(DateOrder, "How to read 01/02/2027."),
    "running_totals": _option(RunningTotals, "When in its row's interval a running total was read."),
    "od_time": _option(OdTime, "Whether the od table's time is that of entry, or of exit."),
    "log_format": _option(str, "For access logs: the server's own log_format or LogFormat line."),
}
TEXT = ("encoding",)
LOGS = (*TEXT, "log_format")
TABLES = (*TEXT, "column", "date_order", "running_totals")
OD = (*TABLES, "od_time")
ALL = (*OD, "log_format")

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
    columns: dict[str, list[str]] = {}
    for one in given.get("column") or ():
        ours, equals, theirs = one.partition("=")
        if not equals:
            raise UserError(f"--column {one} lacks its other half. Write it like --column station=Stop.")
        columns.setdefault(ours.strip(), []).append(theirs)
    files = {name: given.get(name) for name in ("encoding", "date_order", "running_totals")}
    log = {"queries": {"mapping": {"log_format": given["log_format"]}}} if given.get("log_format") else {}
    return {"files": files | {"columns": columns}, "od": {"time_of": given.get("od_time")}} | log


def given_encoding() -> str | None:
    """For a command that reads no settings file."""
    from streams.core.config import load_settings

    return load_settings(Path(os.devnull), given_settings(), environment=False).files.encoding
