"""The page of commands, from their help."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

from infra.reference_docs.markdown import code, table
from streams.cli.main import app


def commands(command: Any = None, path: str = "railpulse") -> Iterator[tuple[str, Any]]:
    """Each command that can be run, with its full name."""
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def page() -> Iterator[str]:
    yield "# Commands"
    yield "`--help` after any command prints the same text."
    yield table(
        ["Command", "What it does"],
        [(f"[`{name}`](#{name.replace(' ', '-')})", one.help.split("\n\n")[0]) for name, one in commands()],
    )
    for name, command in commands():
        yield f"## `{name}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        if command.params:
            yield table(["Takes", "Default", "Meaning"], map(_option_row, command.params))


def _option_row(option: Any) -> tuple[str, str, str]:
    names = [one if one.startswith("-") else one.upper() for one in (*option.opts, *option.secondary_opts)]
    is_unset = option.default is None or option.default is False
    default = "required" if option.required else "" if is_unset else code(option.default)
    choices = code(*getattr(option.type_descriptor.annotation, "__members__", ()))
    return code(*names), default, (option.help or "") + (f" One of {choices}." if choices else "")
