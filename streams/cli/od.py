"""The command that scores the OD forecast."""

import typer

app = typer.Typer()
