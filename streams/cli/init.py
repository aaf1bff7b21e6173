"""The command that writes a first settings file from a sample."""

import typer

app = typer.Typer()
