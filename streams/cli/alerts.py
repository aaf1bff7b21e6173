"""The command that tries alert thresholds on past counts."""

import typer

app = typer.Typer()
