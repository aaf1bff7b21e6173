"""The command that plans the day's periods and headways."""

import typer

app = typer.Typer()
