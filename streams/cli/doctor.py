"""The command that checks an installation."""

import typer

app = typer.Typer()
